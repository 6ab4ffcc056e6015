from datetime import date

import pytest

from tests.formats.support import followed, links, only, read


@pytest.mark.parametrize(
    "link",
    [
        "[[rye starter]]",
        "[[Rye Starter#Feeding|feed it]]",
        "[[Doughs/Rye Starter#^a1]]",
        "[[Mother]]",
        "![[Rye Starter]]",
        "[x](Doughs/Rye%20Starter.md#top)",
    ],
)
def test_every_form_of_link_finds_its_note(link: str) -> None:
    reading = read({"v/Plan.md": f"See {link}.", "v/Doughs/Rye Starter.md": "---\naliases: [Mother]\n---\n# Care"})
    assert links(reading) == {("Plan", "relates_to", "Rye Starter")}


def test_code_and_comments_hold_no_links_or_tags() -> None:
    text = "#real/tag #12 `#no [[B]]` %%#hidden\n\n[[B]]%%\n\n```\n%% kept %% #no [[B]]\n```"
    reading = read({"A.md": text, "B.md": "b"})
    note = reading.records[0]
    assert (note.tags, note.links) == (("real/tag",), ())
    assert "hidden" not in note.text
    assert "%% kept %%" in note.text


def test_basic_memory_notes_keep_categories_and_typed_relations() -> None:
    burnt = """---
title: Burnt batch: Monday
tags: #ovens, loss
created: 2024-03-14
---
- [cause] The timer failed #timer (again)
- [x] Order a timer
- [10:30] Smoke
- caused_by [[kit/timer]]
- "paid by" [[Insurer]] (in part)
- requires [[Nothing yet]]
"""
    reading = read({"a.md": burnt, "b.md": "---\ntitle: Timer\npermalink: kit/timer\n---\nx", "Insurer.md": "y"})
    (note,) = (record for record in reading.records if record.title == "Burnt batch: Monday")
    assert (note.date, set(note.tags)) == (date(2024, 3, 14), {"ovens", "loss", "cause", "timer"})
    assert [(link.type, link.end, link.label) for link in followed(reading)] == [
        ("caused_by", "file:b.md", None),
        ("relates_to", "file:Insurer.md", "paid by"),
    ]


def test_a_daily_note_is_a_journal() -> None:
    note = only("Daily/2024-03-14.md", "Sold out by ten.")
    assert (note.kind, note.date) == ("journal", date(2024, 3, 14))


def test_an_edit_keeps_the_origin() -> None:
    assert only("a.md", "# One\n\nx").origin == only("a.md", "# Two\n\ny").origin


def test_a_cursor_rule_with_invalid_yaml_keeps_its_globs() -> None:
    rule = only(
        ".cursor/rules/units.mdc", "---\ndescription: Units: metric\nglobs: *.py,*.ts\nalwaysApply:\n---\nGrams."
    )
    assert rule.text == "# Units: metric\n\nGrams.\n\n- globs: *.py,*.ts"


def test_an_instruction_file_links_to_what_it_includes() -> None:
    reading = read({"CLAUDE.md": "# Bakery\n\nSee @docs/ovens.md.", "docs/ovens.md": "# Ovens\n\nHot."})
    assert links(reading) == {("Bakery", "relates_to", "Ovens")}


def test_a_comment_in_a_fence_is_no_place_to_split() -> None:
    fence = "```sh\n# not a heading\nmake\n```"
    reading = read({"AGENTS.md": f"# A\n\n{'x ' * 1000}\n\n## Build\n\n{fence}\n\n{'y ' * 2000}"})
    assert reading.records[0].more[0].startswith(f"# A\n\n## Build\n\n{fence}")


def test_tags_past_the_limits_are_reported() -> None:
    reading = read({"a.md": " ".join(["#" + "x" * 101, *(f"#t{n} #T{n}" for n in range(70))])})
    assert reading.records[0].tags == tuple(f"t{n}" for n in range(64))
    assert len(reading.problems) == 2


@pytest.mark.parametrize(
    "text",
    [
        "In a batch file, write %%f for the loop variable.\n\nMore.\n\nAnd a literal percent is %% in printf.",
        "Run for %%f in (*.txt) do echo %%f each night.",
        "Write %%i there.\n\nA literal percent is written %%",
        "Use %% for the remainder.\n\nIn printf it is %%",
        "%%time opens a cell.\n\n%%bash opens another.",
        "It is 100%% rye and 50%% water, so print %d%% and %s%%.",
        "Match with LIKE '%%rye bread%%' in psycopg.",
        "The build replaces %%VERSION%% and %%build_id%% in each page.",
        "Set root=%%home%% and read /etc/%%name%% too.",
    ],
)
def test_percent_signs_that_open_no_comment_lose_no_text(text: str) -> None:
    assert only("A.md", text).text == f"# A\n\n{text}"


@pytest.mark.parametrize("text", ["%%\nhush\n\nhush\n%%", "An %%oh hush%% aside.", "Go. %% hush %%", "%%I said hush%%"])
def test_a_comment_is_left_out(text: str) -> None:
    assert "hush" not in only("A.md", f"Start.\n\n{text}").text


@pytest.mark.parametrize("text", ["Use %% here and %% there.", "The title ends in %%sitename%%"])
def test_a_comment_that_may_be_text_is_reported(text: str) -> None:
    (problem,) = read({"A.md": f"Start.\n\n{text}"}).problems
    assert (problem.place, "left out" in problem.message) == ("line 3", True)


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("Paint it #ff0000, #FFF or #0af. Run #e2e for #b2b, on the #facade.", ("e2e", "b2b", "facade")),
        ("#हिन्दी #ไทย #عربي 好。#会议 #🍞", ("हिन्दी", "ไทย", "عربي", "会议", "🍞")),
        ("#dotnet is written in C# here", ("dotnet",)),
        ("---\n标签: 行政、预算\n---\nx", ("行政", "预算")),
        ("# A\n\nTags:: #rye [[deck oven]]\n\nx", ("rye", "deck oven")),
    ],
)
def test_tags_in_any_script_and_no_colours(text: str, tags: tuple[str, ...]) -> None:
    assert only("A.md", text).tags == tags


@pytest.mark.parametrize("folder", ["log", "adr"])
@pytest.mark.parametrize(
    ("line", "day"),
    [
        *(
            (line, date(2024, 4, 3))
            for line in (
                "_3 de abril de 2024_",
                "**Wednesday, April 3, 2024**",
                "2024年4月3日",
                "Posted: x\nDate: 2024-04-03",
            )
        ),
        ("We ship on 3 April 2024 at the latest.", date(2024, 2, 1)),
        ("Release 2024-04-03", date(2024, 2, 1)),
    ],
)
def test_a_date_under_the_title_comes_before_the_one_in_the_name(folder: str, line: str, day: date) -> None:
    text = f"# Use a queue\n\n{line}\n\n## Context\n\nSlow.\n\n## Decision\n\nQueue."
    assert (
        only(f"{folder}/2024-02-01.use-a-queue.md", text if folder == "adr" else text[: text.index("## C")]).date == day
    )


@pytest.mark.parametrize(
    ("path", "text", "title"),
    [
        ("shop/payments/README.md", "It takes cards.", "payments: README"),
        ("shop/docs/USAGE.md", "# Usage\n\nRun it.", "shop: Usage"),
        ("shop/README.md", "[![CI](ci.svg)](ci)\n\n# The shop\n\nIt sells.", "The shop"),
        ("shop/README.md", '<h1 align="center"><img src="a.png"> The shop</h1>\n\nIt sells.', "The shop"),
        ("shop/CLAUDE.md", "# CLAUDE.md\n\nUse tabs.", "shop: CLAUDE.md"),
        ("vault/Roadmap.md", "Soon.", "Roadmap"),
    ],
)
def test_a_title_names_its_subject(path: str, text: str, title: str) -> None:
    assert only(path, text).title == title


def test_custom_front_matter_becomes_metadata_with_its_types() -> None:
    front = "title: A\ntags: [x]\nOwner: Ana\npriority: 2\nversion: 1.10\nzip: '7'\ndraft: true\nwho: {team: [ops]}"
    assert only("a.md", f"---\n{front}\n---\nx").metadata == {
        "Owner": "Ana",
        "priority": 2,
        "version": "1.10",
        "zip": "7",
        "draft": True,
        "who": {"team": ["ops"]},
    }

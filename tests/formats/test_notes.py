from datetime import date

import pytest

from tests.formats.support import links, only, read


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
    assert [(link.type, link.target, link.label) for link in note.links] == [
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
    assert reading.records[1].text.startswith(f"# A\n\n## Build\n\n{fence}")


def test_tags_past_the_limits_are_reported() -> None:
    reading = read({"a.md": " ".join(["#" + "x" * 101, *(f"#t{n} #T{n}" for n in range(70))])})
    assert reading.records[0].tags == tuple(f"t{n}" for n in range(64))
    assert len(reading.problems) == 2

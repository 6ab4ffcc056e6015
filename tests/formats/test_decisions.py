from datetime import date

import pytest

from keepwell.domain.transfer.records import Reading
from tests.formats.support import links, obsolete, only, read

OLD, NEW = "[1. Gas](0001-gas.md)", "[2. Wood](0002-wood.md)"


def record(title: str, status: str = "Accepted", body: str = "We will.", label: str = "Status") -> str:
    return f"# {title}\n\n## {label}\n\n{status}\n\n## Decision\n\n{body}\n"


def pair(old: str = record("Gas"), new: str = record("Wood")) -> Reading:
    reading = read({"adr/0001-gas.md": old, "adr/0002-wood.md": new})
    assert not reading.problems
    return reading


def assert_relation(reading: Reading, type_: str) -> None:
    assert links(reading) == {("Wood", type_, "Gas")}
    assert obsolete(reading) == [type_ == "replaces", False]


@pytest.mark.parametrize(
    ("label", "status"),
    [
        ("Status", f"Superseded by {NEW}"),
        ("STATUS", "SUPERCEDED BY ADR-0002"),
        ("Status", "~~Accepted~~ Superseded by 2"),
        ("Status", f"Accepted\n\nSuperseded on 2024-03-01 by {NEW}"),
        ("Status", f"Superseded by:\n\n- {NEW}"),
        ("Status", "Superseded, see [[0002-wood]]"),
        ("Status", "Deprecated in favour of [this](https://example.com/blob/main/adr/0002-wood.md)"),
        ("Status", "Superseded by [ADR 2][new]\n\n[new]: 0002-renamed.md"),
        ("Estado", f"**Reemplazada** por {NEW}"),
        ("Situação", "SUBSTITUIDO PELA ADR 002"),
        ("Statut", f"Remplacée par l'{NEW}"),
        ("Status", f"Durch {NEW} ersetzt"),
        ("Status", f"Abgelöst von {NEW}"),
        ("Stato", f"Sostituito dall'{NEW}"),
        ("Status", f"Vervangen door {NEW}"),
        ("ステータス", "ADR-0002により置き換えられた"),
        ("状态", "已被ADR-0002取代"),
        ("Статус", f"Заменено {NEW}"),
    ],
)
def test_a_replacement_stated_by_the_old_record(label: str, status: str) -> None:
    assert_relation(pair(old=record("Gas", status, label=label)), "replaces")


@pytest.mark.parametrize(
    "status",
    [
        f"Accepted\nSupersedes {OLD}",
        f"Aceptado. Sustituye a {OLD}",
        f"Remplace {OLD}",
        f"Ersetzt {OLD}",
        "Angenommen, löst ADR-1 ab",
        f"Vervangt {OLD}",
        "承認済み。ADR-0001を置き換える",
        "已接受，取代 ADR-0001",
    ],
)
def test_a_replacement_stated_by_the_new_record(status: str) -> None:
    assert_relation(pair(new=record("Wood", status)), "replaces")


@pytest.mark.parametrize(
    "new",
    [
        record("Wood", body=f"Since gas is dear, this ADR supersedes {OLD}."),
        "# Wood\n\nStatus: Accepted\nSupersedes: 1\n",
        "---\nsupersedes: [1]\n---\n" + record("Wood"),
        record("Wood", body=f"This decision\nsupersedes {OLD}."),
        f"# Wood\n\n- Status: accepted\n\n## Links\n\n- Supersedes {OLD}\n",
        f"# Wood\n\n| Field | Value |\n|-|-|\n| Status | Accepted |\n| Supersedes | {OLD} |\n| Superseded by | - |\n",
    ],
)
def test_a_replacement_stated_outside_the_status(new: str) -> None:
    assert_relation(pair(new=new), "replaces")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (record("Gas", f"Amended by {NEW}"), record("Wood")),
        (record("Gas", f"Parcialmente reemplazado por {NEW}"), record("Wood")),
        (record("Gas", f"Superseded in part by {NEW}"), record("Wood")),
        (record("Gas", f"Teilweise ersetzt durch {NEW}"), record("Wood")),
        (record("Gas", "Partly superseded"), record("Wood", f"Supersedes {OLD}")),
        (record("Gas", body=f"The burner sizes were replaced by {NEW}."), record("Wood")),
        (record("Gas"), record("Wood", body=f"This ADR replaces the flue rules of {OLD}.")),
        (record("Gas"), record("Wood", "ADR-0001の一部を置き換える")),
    ],
)
def test_a_partial_replacement_leaves_the_old_record_current(old: str, new: str) -> None:
    assert_relation(pair(old, new), "refines")


@pytest.mark.parametrize(
    "body",
    [
        f"This does not supersede {OLD}.",
        f"Each oven has a badge (superseded by {OLD}, say).",
        f"If it works, it supersedes {OLD}.",
        f"This replaces the kettle, as foreseen in {OLD}.",
        f"See {OLD}.\n\n```\nStatus: rejected\nSupersedes {OLD}\n```",
    ],
)
def test_talk_of_replacing_is_only_a_mention(body: str) -> None:
    assert_relation(pair(new=record("Wood", body=body)), "relates_to")


@pytest.mark.parametrize(
    "status", ["Proposed", "**Draft**", "Propuesta", "- [x] Proposed\n- [ ] Accepted", "🟡 In review"]
)
def test_a_proposed_record_is_shown_as_proposed_and_replaces_nothing(status: str) -> None:
    reading = pair(new=record("Wood", f"{status}\n\nSupersedes {OLD}"))
    assert (links(reading), obsolete(reading)) == ({("Proposed: Wood", "relates_to", "Gas")}, [False, False])


@pytest.mark.parametrize(
    "status",
    [
        "~~Proposed~~ Accepted",
        "Proposed 2024-01-02\n\nAccepted 2024-02-01",
        "Proposed → Accepted",
        "Accepted as proposed",
    ],
)
def test_a_record_that_was_proposed_and_then_accepted_is_decided(status: str) -> None:
    assert only("adr/0001-gas.md", record("Gas", status)).title == "Gas"


def test_a_rejected_record_replaces_nothing() -> None:
    reading = pair(new=record("Wood", f"Rejected\n\nSupersedes {OLD}"))
    assert obsolete(reading) == [False, True]


@pytest.mark.parametrize(
    ("status", "is_ended"),
    [
        *(
            (word, True)
            for word in ("Deprecated", "❌ REJECTED", "Rechazada", "Obsolète", "Verworfen", "廃止", "已废弃")
        ),
        ("Accepted 2020-01-01, deprecated 2021-01-01", True),
        ("- [x] Accepted\n- [ ] Rejected", False),
        ("Accepted\n\nSuperseded by: N/A", False),
        ("Accepted, though the vendor has deprecated its API", False),
        ("On hold", False),
    ],
)
def test_the_status_decides_whether_a_record_is_obsolete(status: str, is_ended: bool) -> None:
    assert only("adr/0001-gas.md", record("Gas", status)).obsolete is is_ended


@pytest.mark.parametrize(
    ("heading", "title"),
    [
        ("7. Gas", "Gas"),
        ("ADR 007 – Gas", "Gas"),
        ("[ADR-7] Gas", "Gas"),
        ("Architecture Decision Record: Gas", "Gas"),
        ("Decisión 7: Gas", "Gas"),
        ("ADR007: [deprecated] Gas", "Gas"),
        ("3 ovens: a trial", "3 ovens: a trial"),
        ("Decision tables for prices", "Decision tables for prices"),
    ],
)
def test_a_title_loses_its_number_and_prefix(heading: str, title: str) -> None:
    assert only("adr/0007-gas.md", record(heading)).text.startswith(f"# {title}\n\n## Status")


def test_a_prefix_that_the_whole_set_shares_is_dropped() -> None:
    reading = read({f"adr/{n}-x.md": record(f"Bakery choice {n}: Oven {n}") for n in (1, 2, 3)})
    assert [record.title for record in reading.records] == ["Oven 1", "Oven 2", "Oven 3"]


@pytest.mark.parametrize(
    "line",
    [
        "Date: 2024-03-14",
        "- **Date:** March 14th, 2024 (revised in May)",
        "DATE: 14/03/2024",
        "Date: 14 March 2024 (revised 2025-01-31)",
        "Date: 14/03/2024, revised 2025-01-31",
        "Date: 09:30 2024-03-14, revised 31 May 2025",
        "Status: Accepted (2024-03-14)",
        "Estado: aceptada el 14 de marzo de 2024",
        "## Status\n\n- 2024-03-14: accepted\n- 2025-01-31: deprecated",
        "Date: 3/14/2024",
        "Datum: 14. März 2024",
        "Fecha: 14 de marzo de 2024",
        "Date : 14 mars 2024",
        "日付：2024年3月14日",
        "## Data\n\n14 marzo 2024",
        "| Status | Date | Who |\n|-|-|-|\n| Accepted | 2024/03/14 | Ada |",
    ],
)
def test_dates_are_read_in_any_spelling(line: str) -> None:
    assert only("adr/0001-gas.md", f"# Gas\n\n{line}\n\n## Decision\n\nGas.").date == date(2024, 3, 14)


@pytest.mark.parametrize(
    ("written", "cause"), [("01/02/2024", "ambiguous"), ("2024-02-30", "calendar"), ("May 2024", "no clear day")]
)
def test_an_unclear_date_is_reported_and_not_guessed(written: str, cause: str) -> None:
    reading = read({"adr/0001-gas.md": f"---\nstatus: accepted\n---\n# Gas\n\nDate: {written}\n"})
    assert [record.date for record in reading.records] == [None]
    assert [(problem.place, cause in problem.message) for problem in reading.problems] == [("line 6", True)]


@pytest.mark.parametrize("status", ["Deprecated on 2025-01-31", "Accepted, then deprecated on 2025-01-31"])
def test_the_day_that_a_record_ended_is_not_its_date(status: str) -> None:
    found = only("adr/0001-gas.md", record("Gas", status))
    assert (found.date, found.obsolete) == (None, True)


def test_templates_and_indexes_are_not_records() -> None:
    names = ("0001-page-templates.md", "README.md", "index.md", "adr-template.md", "0000-plantilla.md")
    reading = read({f"adr/{name}": record("Gas") for name in names})
    assert [record.origin for record in reading.records] == ["file:adr/0001-page-templates.md"]
    assert len(reading.skipped) == 4


def test_records_cannot_replace_each_other() -> None:
    reading = read({"adr/1.md": record("A", "Supersedes ADR-2"), "adr/2.md": record("B", "Supersedes ADR-1")})
    assert (links(reading), obsolete(reading)) == ({("A", "replaces", "B")}, [False, True])


def test_a_long_record_is_split_at_its_headings() -> None:
    sections = "".join(f"## Part {n}\n\n{'Flour and water. ' * 170}\n\n" for n in range(4))
    reading = pair(f"# Gas\n\nDate: 2024-03-14\nTags: heat\n\n{sections}Heron.", record("Wood", f"Supersedes {OLD}"))
    gas, _ = reading.records

    assert [part[:16] for part in gas.more] == [f"# Gas\n\n## Part {n}" for n in (1, 2, 3)]
    assert gas.more[-1].endswith("Heron.")
    assert (gas.title, gas.date, gas.tags, obsolete(reading)[0]) == ("Gas", date(2024, 3, 14), ("heat",), True)

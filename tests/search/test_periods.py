import pytest

from keepwell.search.periods import named_periods
from tests.search.memory import TODAY


@pytest.mark.parametrize(
    ("question", "first", "last"),
    [
        ("what broke yesterday?", "2026-07-14", "2026-07-14"),
        ("the day before yesterday", "2026-07-13", "2026-07-13"),
        ("¿qué pasó ayer?", "2026-07-14", "2026-07-14"),
        ("deploys last week", "2026-07-06", "2026-07-12"),
        ("la semana pasada", "2026-07-06", "2026-07-12"),
        ("letzte Woche", "2026-07-06", "2026-07-12"),
        ("last weekend", "2026-07-11", "2026-07-12"),
        ("this month", "2026-07-01", "2026-07-31"),
        ("last quarter", "2026-04-01", "2026-06-30"),
        ("el año pasado", "2025-01-01", "2025-12-31"),
        ("in the last 3 days", "2026-07-12", "2026-07-15"),
        ("the past week", "2026-07-08", "2026-07-15"),
        ("seven months ago", "2025-12-01", "2025-12-31"),
        ("hace dos días", "2026-07-13", "2026-07-13"),
        ("last Friday", "2026-07-10", "2026-07-10"),
        ("in June 2026", "2026-06-01", "2026-06-30"),
        ("in October", "2025-10-01", "2025-10-31"),
        ("on May 3rd, 2024", "2024-05-03", "2024-05-03"),
        ("el 3 de mayo de 2024", "2024-05-03", "2024-05-03"),
        ("on 29 February", "2024-02-29", "2024-02-29"),
        ("between 2026-01-05 and 2026-02-01", "2026-01-05", "2026-02-01"),
        ("between March and May 2025", "2025-03-01", "2025-05-31"),
        ("Q3 2025", "2025-07-01", "2025-09-30"),
        ("during 2023", "2023-01-01", "2023-12-31"),
    ],
)
def test_a_named_date_is_understood(question: str, first: str, last: str) -> None:
    assert [str(day) for day in named_periods(question, TODAY, "en")[0]] == [first, last]


def test_months_are_understood_in_the_scopes_language() -> None:
    assert str(named_periods("im März 2026", TODAY, "de")[0][0]) == "2026-03-01"


@pytest.mark.parametrize("question", ["may we march on", "port 2024", "2026-13-45", "weekly days", "31 June 2026"])
def test_lookalikes_name_no_date(question: str) -> None:
    assert named_periods(question, TODAY, "en") == []

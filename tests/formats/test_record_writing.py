from datetime import date

import pytest

from keepwell.formats.markup.record_writing import NewRecord, written
from tests.formats.support import read

NEW = NewRecord("Bake with wood", "Gas is dear.", date(2026, 3, 4))


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (
            None,
            (
                "0001-bake-with-wood.md",
                "# 1. Bake with wood\n\nDate: 2026-03-04\n\n## Status\n\nAccepted\n\n## Decision\n",
            ),
        ),
        (
            (
                "ADR_009_use_gas.md",
                "# ADR-009: Use gas\n\n**Estado:** Aceptada\n\n## Contexto\n\nx\n\n## Decisión\n\ny",
            ),
            ("ADR_010_bake_with_wood.md", "# ADR-010: Bake with wood\n\n**Estado:** Aceptada\n\n## Decisión\n"),
        ),
        (
            (
                "0012-gas.md",
                "---\nstatus: accepted\ndate: 2020-01-01\ndeciders: Ana\n---\n# Gas\n\n## Decision Outcome\n\ny",
            ),
            (
                "0013-bake-with-wood.md",
                "---\nstatus: accepted\ndate: 2026-03-04\n---\n\n# Bake with wood\n\n## Decision Outcome\n",
            ),
        ),
        (
            ("20200101-gas.md", "# Gas\n\n- Status: superseded\n- Date: 2020-01-01\n\n## Decision\n\ny"),
            (
                "20260304-bake-with-wood.md",
                "# Bake with wood\n\n- Status: Accepted\n- Date: 2026-03-04\n\n## Decision\n",
            ),
        ),
    ],
)
def test_a_record_takes_the_style_and_the_next_number_of_the_others(model, expected):
    name, text = written(NEW, [("0000-template.md", "# TITLE"), *filter(None, [model])], [])
    assert (name, text) == (expected[0], f"{expected[1]}\nGas is dear.\n")
    (record,) = read({f"adr/{name}": text}).records
    assert (record.title, record.obsolete) == (NEW.title, False)


def test_a_number_that_the_default_branch_has_taken_is_skipped():
    assert written(NEW, [("0001-gas.md", "# 1. Gas")], ["0002-peat.md"])[0] == "0003-bake-with-wood.md"

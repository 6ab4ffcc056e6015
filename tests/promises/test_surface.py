"""The public surface changes only on purpose, and never loses what a release had."""

from pathlib import Path

import pytest

from tests.promises.surface import surface

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def today():
    return set(surface())


def lines(name):
    return set((HERE / name).read_text().splitlines())


def test_the_snapshot_is_todays_surface(today):
    assert today ^ lines("surface.txt") == set(), "if this is meant, run scripts/reference"


def test_all_that_was_released_is_still_there(today):
    assert {line for line in lines("released_surface.txt") - today if not line.endswith("!")} == set()


def test_no_released_call_needs_an_argument_that_it_did_not_need(today):
    released = lines("released_surface.txt")
    newly_required = (line[:-1] for line in today - released if line.endswith("!"))
    assert [
        line
        for line in newly_required
        if line.replace("(", " (").rpartition(" (" if "(" in line else " ")[0] in released
    ] == []

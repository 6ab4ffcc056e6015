import pytest

from keepwell.domain.code.anchors import Anchor
from keepwell.domain.errors import InvalidError


@pytest.mark.parametrize(
    ("written", "canonical"),
    [("./src//oven.py", "src/oven.py"), ("src\\oven.py:3-9", "src/oven.py:3-9"), ("a b:4-4", "a b:4"), ("src/", "src")],
)
def test_a_value_has_one_spelling(written: str, canonical: str) -> None:
    assert str(Anchor.parse(written)) == canonical


@pytest.mark.parametrize(
    "value", ["", ".", ":3", "/etc/hosts", "C:\\a", "../a", "a:0", "a:9-3", "a\0b", "a:" + "9" * 5000]
)
def test_a_value_that_names_nothing_in_a_repository_is_refused(value: str) -> None:
    with pytest.raises(InvalidError):
        Anchor.parse(value)


@pytest.mark.parametrize(
    ("other", "shared"), [("src", True), ("sr", False), ("src/a", True), ("src/a:9-12", True), ("src/a:10", False)]
)
def test_overlap(other: str, shared: bool) -> None:
    assert Anchor.parse("src/a:3-9").overlaps(Anchor.parse(other)) is shared

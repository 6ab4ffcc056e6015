import pytest

from keepwell.client.code.drift import AnchorNotFoundError, Drift, Tracker
from keepwell.domain.code.anchors import Anchor
from tests.support.checkout import Checkout, function

MIX, BAKE, COOL = map(function, ("mix", "bake", "cool"))
EDITED = BAKE.replace("30", "45")


def drift(checkout: Checkout, value: str, at: str) -> Drift:
    return Tracker(checkout.repository).drift(Anchor.parse(value), at)


def outcome(checkout: Checkout, value: str, at: str) -> tuple[str, str | None]:
    found = drift(checkout, value, at)
    assert bool(found.diff) is found.stale
    return found.state, str(found.now) if found.now else None


@pytest.mark.parametrize("committed", [True, False])
@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, ("unchanged", "oven.py:5-8")),
        ({"oven.py": MIX + BAKE + "# note\n" + COOL}, ("unchanged", "oven.py:5-8")),
        ({"oven.py": (MIX + BAKE + COOL).replace("\n", "\r\n")}, ("unchanged", "oven.py:5-8")),
        ({"oven.py": MIX + "# note\n" + BAKE + COOL}, ("moved", "oven.py:6-9")),
        ({"oven.py": MIX + COOL + BAKE}, ("moved", "oven.py:9-12")),
        ({"oven.py": MIX + "from heat import bake\n" + COOL, "heat.py": "\n" + BAKE}, ("moved", "heat.py:2-5")),
        ({"oven.py": MIX + EDITED + COOL}, ("changed", "oven.py:5-8")),
        ({"oven.py": MIX + BAKE.replace("30\n", "30\n    wait()\n") + COOL}, ("changed", "oven.py:5-9")),
        ({"oven.py": MIX + EDITED + COOL, "copy.py": BAKE}, ("changed", "oven.py:5-8")),
        ({"oven.py": MIX + COOL}, ("gone", None)),
        ({"oven.py": MIX + COOL, "twin.py": "# note\n" + BAKE}, ("gone", None)),
    ],
)
def test_what_became_of_lines(
    checkout: Checkout, files: dict[str, str], expected: tuple[str, str | None], committed: bool
) -> None:
    at = checkout.commit(files={"oven.py": MIX + BAKE + COOL, "twin.py": BAKE})
    for path, text in files.items():
        checkout.write(path, text)
    if committed:
        checkout.commit()
    assert outcome(checkout, "oven.py:5-8", at) == expected


def test_the_diff_shows_only_the_anchored_lines_by_their_numbers(checkout: Checkout) -> None:
    at = checkout.commit(files={"oven.py": MIX + BAKE})
    checkout.write("oven.py", "\n" + MIX.replace("30", "99") + EDITED)
    assert drift(checkout, "oven.py:7", at).diff == (
        "--- oven.py\n+++ oven.py\n@@ -7 +8 @@\n-    bake_b = 30\n+    bake_b = 45\n"
    )


def test_an_identical_line_elsewhere_does_not_hide_an_edit(checkout: Checkout) -> None:
    at = checkout.commit(files={"a.py": "limit = 3\n" + MIX + "limit = 3\n"})
    checkout.write("a.py", "limit = 3\n" + MIX + "limit = 4\n")
    assert outcome(checkout, "a.py:6", at) == ("changed", "a.py:6")


@pytest.mark.parametrize("committed", [True, False])
@pytest.mark.parametrize("name", ["oven.py", "four à pain.py", "--all", ":(glob)*.py"])
def test_a_renamed_file_is_not_stale(checkout: Checkout, name: str, committed: bool) -> None:
    at = checkout.commit(files={name: MIX + BAKE, "other.py": COOL})
    checkout.move(name, "lib/窯.py")
    if committed:
        checkout.commit()
    assert outcome(checkout, name, at) == ("moved", "lib/窯.py")
    assert outcome(checkout, f"{name}:5-8", at) == ("moved", "lib/窯.py:5-8")


def test_a_file_is_followed_when_rewritten_after_its_rename(checkout: Checkout) -> None:
    at = checkout.commit(files={"a.py": MIX + BAKE})
    checkout.move("a.py", "b.py")
    checkout.commit()
    checkout.commit(files={"b.py": COOL * 5 + EDITED})
    assert outcome(checkout, "a.py", at) == ("changed", "b.py")
    assert Tracker(checkout.repository).drift(Anchor.parse("a.py:7"), at).now == Anchor("b.py", 23, 23)


def test_a_folder_moves_changes_and_goes(checkout: Checkout) -> None:
    at = checkout.commit(files={"src/a.py": MIX, "src/deep/b.py": BAKE, "srcs.py": COOL})
    checkout.write("srcs.py", "")
    assert outcome(checkout, "src", at) == ("unchanged", "src")
    checkout.write("src/new.py", "x = 1\n")
    assert outcome(checkout, "src", at) == ("changed", "src")
    (checkout.root / "src/new.py").unlink()
    checkout.move("src", "app/core")
    checkout.commit()
    assert outcome(checkout, "src", at) == ("moved", "app/core")
    checkout.git("rm", "-r", "app")
    assert outcome(checkout, "src", at) == outcome(checkout, "src/a.py", at) == ("gone", None)


@pytest.mark.parametrize("value", ["missing.py", "a.py:50", "*.py"])
def test_an_anchor_that_never_held_is_an_error(checkout: Checkout, value: str) -> None:
    at = checkout.commit(files={"a.py": MIX})
    with pytest.raises(AnchorNotFoundError):
        drift(checkout, value, at)

import pytest

from keepwell.client.code.git import ShallowCloneError
from keepwell.client.code.history import History, history
from keepwell.domain.code.anchors import Anchor
from keepwell.domain.errors import InvalidError, NotFoundError
from tests.support.checkout import Checkout, function

MIX, BAKE = function("mix"), function("bake")


def why(checkout: Checkout, value: str) -> History:
    return history(checkout.repository, Anchor.parse(value))


def subjects(checkout: Checkout, value: str) -> list[str]:
    return [commit.subject for commit in why(checkout, value).commits]


@pytest.mark.parametrize("name", ["src/four à pain.py", "--all", "a:b*.py"])
def test_history_runs_through_renames(checkout: Checkout, name: str) -> None:
    checkout.commit("Start", {"old.py": MIX + BAKE})
    checkout.commit("Mix longer", {"old.py": MIX.replace("30", "45") + BAKE})
    checkout.move("old.py", name)
    checkout.commit("Rename")
    checkout.commit("Bake longer", {name: (MIX + BAKE).replace("30", "45")})

    assert subjects(checkout, name) == ["Bake longer", "Rename", "Mix longer", "Start"]
    assert subjects(checkout, f"{name}:3") == ["Mix longer", "Start"]
    assert why(checkout, f"{name}:3").paths == (name, "old.py")


def test_lines_are_numbered_as_in_the_working_tree(checkout: Checkout) -> None:
    checkout.commit("Mix", {"a.py": MIX})
    checkout.commit("Bake", {"a.py": MIX + BAKE})
    (checkout.root / "a.py").unlink()
    checkout.write("b.py", "# new\n" * 4 + MIX + BAKE)

    assert [subjects(checkout, f"b.py:{line}") for line in (1, 5, 12)] == [[], ["Mix"], ["Bake"]]


def test_only_the_merge_that_brought_a_commit_in_counts(checkout: Checkout) -> None:
    checkout.commit("Start")
    for number, branch, path in ((6, "before", "x"), (7, "oven-31-heat", "src/a.py"), (8, "after", "y")):
        checkout.git("switch", "-c", branch)
        checkout.commit(f"BAKE-{number} Read UTF-8\n\nFixes #4{number}", {path: function(f"f{number}")})
        checkout.git("switch", "main")
        checkout.git("merge", "--no-ff", branch, "-m", f"Merge pull request #{number} from team/{branch}")
    checkout.commit("Squashed (#9)", {"src/a.py": function("f7") + BAKE})

    assert why(checkout, "src/a.py").pull_requests == why(checkout, "src").pull_requests == (9, 7)
    line = why(checkout, "src/a.py:2")
    assert (line.pull_requests, line.issues) == ((7,), ("BAKE-7", "#47", "OVEN-31"))


def test_a_copy_does_not_take_on_the_past_of_its_original(checkout: Checkout) -> None:
    checkout.commit("Original", {"a.py": MIX + BAKE})
    checkout.commit("Copy", {"b.py": MIX + BAKE})
    assert (subjects(checkout, "b.py"), why(checkout, "b.py").paths) == (["Copy"], ("b.py",))


def test_what_cannot_be_answered_says_why(checkout: Checkout) -> None:
    checkout.commit("One", {"a.py": MIX})
    checkout.commit("Two")
    with pytest.raises(NotFoundError):
        why(checkout, "*.py")
    with pytest.raises(InvalidError, match="only 4 lines"):
        why(checkout, "a.py:5")
    with pytest.raises(ShallowCloneError):
        history(checkout.shallow_clone(), Anchor("a.py"))

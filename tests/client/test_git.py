from pathlib import Path

import pytest

from keepwell.client.code.git import (
    GitMissingError,
    NotARepositoryError,
    Repository,
    ShallowCloneError,
    UnknownCommitError,
)
from keepwell.domain.errors import InvalidError
from tests.support.checkout import Checkout


def test_a_repository_is_found_from_a_subfolder(checkout: Checkout) -> None:
    assert checkout.repository.head() is None
    commit = checkout.commit(files={"src/oven.py": "x\n"})

    repository = Repository.find(checkout.root / "src")

    assert (repository.head(), repository.name()) == (commit, "bakery")
    assert repository.relative(checkout.root / "src/../src/oven.py") == "src/oven.py"
    with pytest.raises(InvalidError, match="outside"):
        repository.relative(checkout.root / "../elsewhere.py")


def test_the_origin_gives_the_name(checkout: Checkout) -> None:
    checkout.git("remote", "add", "origin", "git@example.com:team/ovens.git")
    assert checkout.repository.name() == "ovens"


def test_a_linked_working_tree_has_the_name_of_its_checkout(checkout: Checkout) -> None:
    checkout.commit()
    checkout.git("worktree", "add", "../topic")
    assert Repository.find(checkout.root.parent / "topic").name() == "bakery"


def test_a_branch_changed_its_own_files_and_not_the_trunks(checkout: Checkout) -> None:
    checkout.commit(files={"same": "1", "edited": "1"})
    checkout.git("branch", "topic")
    checkout.commit(files={"on trunk": "1"})
    checkout.git("switch", "topic")
    checkout.commit(files={"crème brûlée.py": "1"})
    checkout.write("edited", "2")
    checkout.write("untracked", "2")

    assert checkout.repository.changed_on_branch() == ["crème brûlée.py", "edited", "untracked"]


@pytest.mark.parametrize("revision", ["f" * 40, "--output=oops", "HEAD..HEAD", "", "HEAD\0"])
def test_an_unknown_commit_is_named(checkout: Checkout, revision: str) -> None:
    checkout.commit()
    with pytest.raises(UnknownCommitError):
        checkout.repository.commit(revision)


def test_a_shallow_clone_is_told_to_fetch_more(checkout: Checkout) -> None:
    first, last = checkout.commit("One"), checkout.commit("Two")
    clone = checkout.shallow_clone()
    assert clone.commit(last[:8]) == last
    with pytest.raises(ShallowCloneError, match="unshallow"):
        clone.commit(first)


def test_no_repository(home: Path) -> None:
    with pytest.raises(NotARepositoryError):
        Repository.find(home)


def test_no_git(home: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", str(home))
    with pytest.raises(GitMissingError):
        Repository.find(home)

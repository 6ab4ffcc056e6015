"""A team's scope follows the remote's default branch."""

import pytest

from tests.support.checkout import function


def messages(laptop):
    return [each["text"] for each in laptop.at(laptop.shop).json("history", "--kind", "commit")["history"]]


@pytest.fixture
def joined(team):
    team.lead.join()
    team.bob.join()
    return team.lead, team.bob


def test_a_commit_is_shown_to_the_team_once_it_is_pushed_and_only_as_amended(joined):
    lead, bob = joined
    bob.shop.git("switch", "-c", "topic")
    bob.shop.commit("Work around our useless manager")
    bob.end_turn(bob.shop)
    assert (messages(lead), messages(bob)) == ([], ["Work around our useless manager"])

    bob.shop.git("commit", "--amend", "--allow-empty", "-m", "Round prices to cents")
    bob.end_turn(bob.shop)
    assert (messages(lead), messages(bob)) == ([], ["Round prices to cents"])

    bob.shop.git("push", "origin", "topic")
    bob.shop.git("switch", "main")
    bob.end_turn(bob.shop)
    assert messages(lead) == messages(bob) == ["Round prices to cents"]


def test_a_commit_is_erased_by_its_hash_for_the_whole_team(joined):
    lead, bob = joined
    commit = bob.shop.commit("The safe opens with 4711")
    bob.shop.git("push")
    bob.end_turn(bob.shop)

    assert bob.at(bob.shop)("history", "--erase", commit[:10].upper()).code == 0

    lead.shop.git("pull")
    for laptop in joined:
        laptop.at(laptop.shop)("capture")
        assert messages(laptop) == []


@pytest.mark.parametrize("state", ["on a branch", "not pushed", "not committed"])
def test_code_that_is_not_merged_is_reported_and_changes_nothing(joined, state):
    lead, bob = joined
    entry = lead.at(lead.shop).add("Wait thirty seconds", "--file", "pay.py:3")
    before = lead.at(lead.shop).json("show", entry)
    bob.shop.git("switch", "-C", "topic" if state == "on a branch" else "main")
    bob.shop.write("pay.py", function("pay").replace("30", "45"))
    if state != "not committed":
        bob.shop.commit()
    if state == "on a branch":
        bob.shop.git("push", "origin", "topic")

    marking, confirming = bob.at(bob.shop)("check", "--mark"), bob.at(bob.shop)("check", "--confirm", entry)

    assert (marking.code, "1 not marked" in marking.out, confirming.code) == (1, True, 2)
    assert lead.at(lead.shop).json("show", entry) == before
    assert lead.at(lead.shop).json("check")["checked"] == 1


def test_a_flag_goes_with_a_revert_and_stays_for_a_checkout_that_is_behind(joined):
    lead, bob = joined
    entry = lead.at(lead.shop).add("Wait thirty seconds", "--file", "pay.py:3")

    def is_flagged_after_a_check_by(laptop):
        laptop.at(laptop.shop)("check", "--mark")
        return "stale" in laptop.at(laptop.shop).json("show", entry)

    lead.shop.commit("Wait longer", {"pay.py": function("pay").replace("30", "45")})
    lead.shop.git("push")
    assert (is_flagged_after_a_check_by(lead), is_flagged_after_a_check_by(bob)) == (True, True)

    lead.shop.git("revert", "--no-edit", "HEAD")
    assert is_flagged_after_a_check_by(lead)
    lead.shop.git("push")
    assert not is_flagged_after_a_check_by(lead)


def test_a_branch_does_not_claim_a_reference_that_has_no_commit(joined):
    lead, bob = joined
    lead.person.save("Wait thirty seconds", refs=[{"type": "file", "value": "pay.py:3"}])
    bob.shop.git("switch", "-c", "topic")
    bob.shop.commit("Wait longer", {"pay.py": function("pay").replace("30", "45")})

    assert bob.at(bob.shop).json("check")["adopted"] == []
    assert lead.at(lead.shop).json("check")["checked"] == 1

"""A repository's decision records reach the team's scope from the default branch, and only ever forwards."""

import pytest

from keepwell.cli import following
from tests.support.servers import eventually
from tests.team.conftest import RECORD

RETRIES, QUEUE = "docs/adr/0001-retries.md", "docs/adr/0002-queue.md"


def listed(laptop):
    found = laptop.at(laptop.shop).json("list", "--obsolete")["entries"]
    return {entry["title"]: entry for entry in found}


def test_a_teammate_who_is_one_commit_behind_rolls_nothing_back(team):
    lead, bob = team.lead, team.bob
    lead.join()
    lead.shop.git("mv", QUEUE, "docs/adr/0002-streams.md")
    lead.shop.commit("Retry less", {RETRIES: RECORD.format(1, "Retry payments", "Accepted", "Retry only once.")})
    lead.shop.git("push")
    lead.join()
    before = listed(lead)
    assert "only once" in before["Retry payments"]["text"]

    assert "Pull to catch up" in bob.join().err

    assert listed(lead) == before
    bob.shop.git("pull")
    bob.shop.commit("Retry more", {RETRIES: RECORD.format(1, "Retry payments", "Accepted", "Retry twice.")})
    bob.shop.git("push")
    bob.join()
    assert "Retry twice" in listed(lead)["Retry payments"]["text"]


@pytest.mark.parametrize("state", ["untracked", "not pushed", "on a pushed branch"])
def test_a_record_that_is_not_merged_changes_nothing_for_the_team(team, state):
    team.lead.join()
    before, shop = listed(team.lead), team.bob.shop
    shop.git("switch", "-C", "topic" if state == "on a pushed branch" else "main")
    shop.write("docs/adr/0003-kafka.md", RECORD.format(3, "Use Kafka", "Accepted\n\nSupersedes ADR-2", "Kafka."))
    shop.write(RETRIES, RECORD.format(1, "Retry payments", "Accepted", "Never retry."))
    if state != "untracked":
        shop.commit()
    if state == "on a pushed branch":
        shop.git("push", "origin", "topic")
    team.bob.join()
    assert listed(team.lead) == before


def test_a_merged_proposal_is_shown_as_proposed_and_replaces_nothing_until_it_is_accepted(team):
    lead = team.lead
    for status, titles in [("Proposed", {"Proposed: Use Kafka", "Queue orders"}), ("Accepted", {"Use Kafka"})]:
        record = RECORD.format(3, "Use Kafka", f"{status}\n\nSupersedes ADR-2", "Kafka.")
        lead.shop.commit(status, {"docs/adr/0003-kafka.md": record})
        lead.shop.git("push")
        lead.join()
        assert {title for title, entry in listed(lead).items() if not entry["obsolete"]} == {"Retry payments", *titles}


def test_setup_repairs_what_an_explicit_import_of_a_draft_changed(team):
    team.bob.join()
    team.bob.shop.write(RETRIES, RECORD.format(1, "Retry payments", "Accepted", "Never retry."))
    team.bob.at(team.bob.shop)("import", "docs/adr")
    assert "Never retry" in listed(team.bob)["Retry payments"]["text"]
    team.lead.join()
    assert "three times" in listed(team.bob)["Retry payments"]["text"]


def test_records_that_were_erased_or_trashed_return_only_by_an_explicit_import(team):
    lead = team.lead
    lead.join()
    ids = {title: entry["id"] for title, entry in listed(lead).items()}
    lead.person.http.post(f"/api/keepwell/entries/{ids['Retry payments']}/erase", json={"scope": "shop"})
    lead.at(lead.shop)("delete", ids["Queue orders"])
    lead.shop.commit("Reword", {QUEUE: RECORD.format(2, "Queue orders", "Accepted", "Orders wait.")})
    lead.shop.git("push")
    team.bob.shop.git("pull")
    lead.join()
    team.bob.join()
    assert listed(lead) == {}
    lead.at(lead.shop)("import", "docs/adr")
    assert listed(lead).keys() == ids.keys()


def test_a_record_that_was_erased_on_the_laptop_does_not_reach_the_server(team):
    keepwell = team.lead.at(team.lead.shop)
    keepwell("setup", "--yes", "--no-capture")
    keepwell("delete", listed(team.lead)["Retry payments"]["id"], "--forever")
    team.lead.join()
    assert listed(team.lead).keys() == {"Queue orders"}


def test_a_merged_record_arrives_with_the_next_hook_after_a_pull(team):
    lead, bob = team.lead, team.bob
    bob.join("--no-capture")
    lead.shop.commit("Kafka", {"docs/adr/0003-kafka.md": RECORD.format(3, "Use Kafka", "Accepted", "Kafka.")})
    lead.shop.git("push")
    bob.shop.git("pull")
    assert "0003-kafka.md" in bob.at(bob.shop)("doctor").out

    bob.hook(bob.shop, "prompt", prompt="Hello")

    eventually(lambda: "Use Kafka" in listed(bob))
    assert "has the records of the default branch" in bob.at(bob.shop)("doctor").out
    assert not list((bob.shop.root / ".git/hooks").glob("post-merge"))


def test_a_team_with_no_server_shares_a_decision_through_git(team):
    lead, bob = team.lead, team.bob
    for laptop in (lead, bob):
        laptop.at(laptop.shop)("setup", "--yes", "--no-capture")
    old = listed(lead)["Queue orders"]["id"]
    written = lead.at(lead.shop).json(
        "add", "--record", "# Use Kafka\n\nRedis lost orders.", "--replaces", old, "--file", "pay.py"
    )
    assert written["path"] == "docs/adr/0003-use-kafka.md"
    lead.shop.commit("Kafka")
    lead.shop.git("push")
    bob.shop.git("pull")

    bob.at(bob.shop)
    following.follow(bob.shop.root, bob.shop.root)

    for laptop in (lead, bob):
        assert {title for title, each in listed(laptop).items() if not each["obsolete"]} == {
            "Retry payments",
            "Use Kafka",
        }
        assert "Use Kafka" in laptop.at(laptop.shop)("why", "pay.py").out


def test_a_record_for_a_teams_scope_waits_for_its_merge(team):
    team.lead.join()
    assert "once it is on the default branch" in team.lead.at(team.lead.shop)("add", "--record", "Use Kafka.").out
    assert "Use Kafka" not in listed(team.lead)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("0007-pens.rst", "7. Use pens\n===========\n\nStatus\n------\n\nAccepted\n\nDecision\n--------\n\nPens.\n"),
        ("0007-pens.adoc", "= 7. Use pens\n\n== Status\n\nAccepted\n\n== Decision\n\nPens.\n"),
    ],
)
def test_records_in_another_markup_are_found_and_keep_their_folder_and_numbering(team, name, text):
    diary = team.lead.repository("diary")
    diary.commit("wip", {f"doc/adr/{name}": text})
    keepwell = team.lead.at(diary)
    keepwell("setup", "--yes", "--no-capture")

    assert [each["title"] for each in keepwell.json("list")["entries"]] == ["Use pens"]
    assert keepwell.json("add", "--record", "Use ink.")["path"] == "doc/adr/0008-use-ink.md"

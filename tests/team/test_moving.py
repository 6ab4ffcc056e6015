"""`keepwell move` takes a repository's memory from a laptop to the team's server."""

import json
import time

import pytest

from keepwell import Memory
from keepwell.cli import following, moving
from keepwell.client.api import Api
from keepwell.domain.errors import NotFoundError, UnavailableError
from keepwell.operations.curation import review
from keepwell.operations.entries import attachments, trash
from keepwell.operations.identity import membership, scopes
from keepwell.operations.transfer import exporting, parts
from tests.support.clients import ids
from tests.support.clock import travel


def move(laptop, *options, repository=None):
    place = ("--url", laptop.person.server.url, "--key", laptop.person.key, "--scope", "shop")
    return laptop.at(repository or laptop.shop)("move", *place, *options)


def entries(team):
    asked = {"scope": team.scope_id, "include_obsolete": True, "limit": 1000}
    listed = team.lead.person.http.get("/api/keepwell/entries", params=asked).json()["entries"]
    assert len({each["text"] for each in listed}) == len(listed), "an entry is there twice"
    return {each["title"] or each["text"]: each for each in listed}


@pytest.fixture
def bob(team):
    """Bob has worked alone on his laptop, and the lead has already imported the decision records."""
    team.lead.join()
    bob = team.bob
    bob.talk(bob.shop, "Kathmandu in July")
    bob.shop.commit("Pushed to Lisbon", {"a.txt": "a"})
    bob.shop.git("push", "-q")
    bob.shop.commit("Unpushed to Timbuktu", {"b.txt": "b"})
    keepwell = bob.at(bob.shop)
    keepwell("setup", "--yes")
    old = keepwell.add("Pay by cheque", "--file", "pay.py")
    with Memory() as memory:
        memory.update(old, text="Pay by crossed cheque")
        new = memory.add("Pay by card", replaces=old, tags=["money"])
        memory.link(new.id, next(each.id for each in memory.list() if "Retry" in each.text), "refines")
        memory.delete(memory.add("Trashed in Zanzibar").id)
    return bob


def test_a_writer_moves_entries_links_anchors_and_history_and_keeps_what_is_private(team, bob):
    before = entries(team)
    shown = move(bob, "--dry-run")
    assert ("Pay by card" in shown.out, "Lead, Bob" in shown.out, entries(team)) == (True, True, before)

    done = move(bob, "--yes")

    assert done.code == 0, done
    found = entries(team)
    old, new = found["Pay by crossed cheque"], found["Pay by card"]
    assert (len(found), old["replaced_by"], old["version"], old["refs"][0]["value"]) == (4, new["id"], 2, "pay.py")
    assert (new["author"], new["tags"]) == ("Bob", ["money"])
    (retries,) = (each for title, each in before.items() if "Retry" in title)
    assert {link["entry_id"] for link in new["links"]} == {old["id"], retries["id"]}
    words = ("Lisbon", "Timbuktu", "Kathmandu", "Zanzibar")
    assert [word for word in words if word in team.lead.reads()] == ["Lisbon"]
    assert [word for word in words if word in bob.reads()] == ["Lisbon", "Timbuktu", "Kathmandu"]

    bob.at(bob.shop).add("Saved after the move")
    bob.talk(bob.shop, "Samarkand in May")
    bob.end_turn(bob.shop)
    assert ("Saved after the move" in entries(team), "Samarkand" in bob.reads()) == (True, True)


def test_the_plan_counts_the_entries_of_an_applications_users_which_members_will_see_too(team, bob, monkeypatch):
    assert "application" not in move(bob, "--dry-run").out
    monkeypatch.setattr(moving, "_PAGE", 1)
    with Memory() as memory:
        for user, text in (("ana", "Likes tea"), ("ana", "Lives in Quito"), ("raj", "Likes coffee")):
            memory.add(text, user=user)
    assert "They will also see 3 entries of 2 users of an application." in move(bob, "--dry-run").out


def test_a_move_that_failed_halfway_is_run_again_and_doubles_nothing(team, bob, monkeypatch):
    monkeypatch.setattr(parts, "_AT_ONCE", 1)
    send, sent = Api.import_part, []

    def failing(api, content):
        sent.append(answer := send(api, content))
        if len(sent) == 4:
            raise UnavailableError("The network is gone.")
        return answer

    monkeypatch.setattr(Api, "import_part", failing)
    assert "Run the same command again" in move(bob, "--yes").err
    assert move(bob, "--yes").code == 0
    found, history = entries(team), bob.at(bob.shop).json("history")
    team.lead.person.call("delete_entry", entry_id=found["Pay by card"]["id"])

    assert "Moved 0 entries, 0 links and 0 records" in move(bob, "--yes").out
    assert (len(found), len(entries(team)), bob.at(bob.shop).json("history")) == (4, 3, history)


@pytest.mark.parametrize("is_first", [False, True])
def test_a_record_that_is_not_merged_stays_behind_and_retires_nothing(team, is_first):
    if not is_first:
        team.lead.join()
    bob = team.bob
    (bob.shop.root / "CLAUDE.md").write_text("# Mine\n\nCall me Ishmael.\n")
    keepwell = bob.at(bob.shop)
    keepwell("setup", "--yes")
    (queue,) = (each["id"] for each in keepwell.json("list")["entries"] if "Redis" in each["text"])
    keepwell("add", "--record", "# Use Kafka\n\n" + "It loses no orders.\n\n" * 400, "--replaces", str(queue))

    done = move(bob, "--yes")
    following.follow(bob.shop.root, bob.shop.root)

    assert (done.code, "docs/adr/0003-use-kafka.md" in done.out) == (0, True), done
    assert {title: each["obsolete"] for title, each in entries(team).items()} == {
        "Retry payments": False,
        "Queue orders": False,
    }


def test_a_move_brings_back_nothing_that_the_team_has_erased(team, bob):
    (retries,) = (each for title, each in entries(team).items() if "Retry" in title)
    trash.erase_entry(team.lead.person.scope, retries["id"])
    assert move(bob, "--yes").code == 0
    trash.erase_entry(team.lead.person.scope, entries(team)["Pay by card"]["id"])

    assert move(bob, "--yes").code == 0
    assert sorted(entries(team)) == ["Pay by crossed cheque", "Queue orders"]


def test_an_entry_that_the_team_deleted_stays_away_once_the_trash_is_emptied(ana, luis):
    ana.save("Pay by cheque")
    moved = list(parts.parts_of(ana.scope))
    for part in moved:
        parts.take_part(luis.scope, part)
    (entry,) = ids(luis.search())
    with travel(time.time() - trash.TRASH_SECONDS - 60):
        trash.delete_entry(luis.scope, entry)
    trash.expire(luis.server.runtime)
    with pytest.raises(NotFoundError):
        trash.restore_entry(luis.scope, entry)

    for part in moved:
        parts.take_part(luis.scope, part)

    assert ids(luis.search(include_obsolete=True)) == []


@pytest.mark.one_database
def test_attachments_marks_archived_entries_and_settings_reach_a_new_scope(ana, luis):
    later = [ana.save(f"Filler {n}") for n in range(parts._AT_ONCE + 1)]
    ana.call("update_entry", entry_id=later[0], obsolete=True, replaced_by=later[-1])
    attachments.attach(ana.scope, later[1], "plan.txt", b"The plan")
    review.archive(ana.scope, later[2])
    scopes.configure_scope(ana.scope, name="Work", context="Shop", instructions="", language="es", context_ranking=True)

    for part in [*parts.parts_of(ana.scope)] * 2:
        parts.take_part(luis.scope, part)

    moved = {each.now.text: each for each in exporting.newest(luis.scope, luis.scope.db)[0]}
    assert moved["Filler 0"].now.marked_replaced_by == moved[f"Filler {parts._AT_ONCE}"].uid
    assert ([file.name for file in moved["Filler 1"].attachments], len(moved)) == (["plan.txt"], len(later))
    assert moved["Filler 2"].archived_at
    assert (luis.scope.info.language, scopes.describe_scope(luis.scope).context) == ("es", "Shop")


def test_nothing_moves_without_consent_as_a_reader_or_from_a_scope_that_other_folders_use(team, bob, monkeypatch):
    before, diary = entries(team), bob.repository("diary")
    bob.at(diary).add("Thoughts of no project")
    assert "--from" in move(bob, "--yes", repository=diary).err
    monkeypatch.setattr("typer.confirm", lambda *_: False)
    assert "Nothing was moved" in move(bob).out
    membership.set_role(team.lead.person.scope, bob.person.caller.user.id, "reader")
    assert "only read" in move(bob, "--yes").err
    assert entries(team) == before


def test_a_person_exports_their_own_history_and_nobody_elses(team, tmp_path):
    for laptop, words in ((team.lead, "Kathmandu"), (team.bob, "Timbuktu")):
        laptop.talk(laptop.shop, words)
        laptop.join()
    team.bob.at(team.bob.shop)("history", "--export", str(file := tmp_path / "mine.jsonl"))

    records = [json.loads(line) for line in file.read_text().splitlines()]
    assert [each["prompt"] for each in records] == ["Timbuktu"]
    again = team.bob.person.http.post("/api/keepwell/history", json={"scope": team.scope_id, "records": records})
    assert again.json()["unchanged"] == 1

"""What a person forgot, paused or turned off holds for every later run, server and scope."""

import pytest

from keepwell.operations.history import forgetting
from keepwell.operations.transfer import backups
from tests.support import transcripts
from tests.support.transcripts import Claude, write_lines
from tests.team.conftest import everything_in


def prompts(laptop, repository=None):
    found = laptop.at(repository or laptop.shop).json("history")["history"]
    return sorted(each.get("prompt") or each["text"] for each in found)


@pytest.mark.parametrize("then", ["another server", "another scope", "an undo", "a new clone"])
def test_a_forgotten_conversation_stays_out(team, then):
    bob, repository = team.bob, team.bob.shop
    talk = bob.talk(repository, "Zanzibar in May")
    bob.talk(repository, "Why rye?")
    bob.at(repository)("setup", "--yes")
    assert bob.at(repository).json("forget", talk.id)["forgotten"] == 1

    if then == "another server":
        bob.join()
    elif then == "a new clone":
        bob.at(repository := bob.shop.clone("again"))("capture", "--from", talk.file, "--scope", "Work")
    else:
        bob.at(repository)("setup", *(["--undo"] if then == "an undo" else ["--yes", "--scope", "Other"]))
        bob.at(repository)("capture")

    assert prompts(bob, repository) == ["Why rye?"]
    assert b"Zanzibar" not in everything_in(bob.data, team.data) + b"".join(team.requests)


@pytest.mark.parametrize("where", ["the terminal", "the web app"])
def test_forgetting_reaches_the_place_that_the_repository_had_before(team, where):
    bob = team.bob
    talk = bob.talk(bob.shop, "Zanzibar in May")
    bob.at(bob.shop)("setup", "--yes")
    bob.join()

    if where == "the terminal":
        bob.at(bob.shop)("forget", talk.id)
    else:
        forgetting.forget(bob.person.caller.scope(team.scope_id), talk.id)
        bob.at(bob.shop)("setup", "--yes", "--local")

    assert b"Zanzibar" not in everything_in(bob.data, team.data)


def test_after_a_restore_hooks_send_the_later_turns_again_and_the_forgotten_stays_gone(team, tmp_path):
    bob = team.bob
    talk = bob.talk(bob.shop, "Zanzibar in May")
    bob.join()
    backups.back_up(team.server.runtime, tmp_path / "backup")
    bob.talk(bob.shop, "Why rye?")
    bob.end_turn(bob.shop)
    bob.at(bob.shop)("forget", talk.id)

    backups.restore(team.server.runtime, tmp_path / "backup")
    bob.talk(bob.shop, "Why spelt?")
    bob.end_turn(bob.shop)

    assert prompts(bob) == ["Why rye?", "Why spelt?"]


@pytest.mark.parametrize("turning_off", [["capture", "--off"], ["setup", "--yes", "--no-capture"]])
def test_what_is_said_during_a_pause_stays_out(team, turning_off):
    bob = team.bob
    talk = bob.talk(bob.shop, "Before")
    clone, slug = bob.shop.clone("clone"), str(bob.shop.root).strip("/").replace("/", "-")
    bob.at(bob.shop)("setup", "--yes")
    bob.at(clone)("capture")

    bob.at(bob.shop)(*turning_off)
    talk.ask("During", "I see.")
    bob.talk(clone, "During, in a clone")
    timeless = bob.home / f".cursor/projects/{slug}/agent-transcripts/c.jsonl"
    write_lines(timeless, transcripts.cursor_lines("During, with no time", "I see."))
    bob.end_turn(clone)
    bob.at(bob.shop)("setup", "--yes")
    assert prompts(bob) == ["Before"]

    bob.at(bob.shop)("capture")
    talk.ask("After", "I see.")
    write_lines(timeless, transcripts.cursor_lines("After, with no time", "I see."))
    bob.end_turn(clone)
    bob.end_turn(bob.shop)
    assert prompts(bob) == ["After", "After, with no time", "Before"]
    bob.join()
    assert prompts(bob) == ["After", "After, with no time", "Before"]


def test_commits_stay_out_until_they_are_asked_for(team):
    bob = team.bob
    bob.shop.commit("Open the bakery")
    bob.at(bob.shop)("capture", "--no-commits")
    bob.at(bob.shop)("capture")
    assert prompts(bob) == []
    bob.join()
    bob.end_turn(bob.shop)
    assert prompts(bob) == []

    bob.at(bob.shop)("capture", "--commits")
    assert prompts(bob) == ["Open the bakery"]


@pytest.mark.parametrize("forgotten", [0, 1])
def test_a_turn_that_an_unnamed_fork_shares_is_forgotten_with_either(team, forgotten):
    bob = team.bob
    talk = bob.talk(bob.shop, "Zanzibar in May")
    both = [talk.fork(bob.home).ask("Go on", "Yes."), talk.ask("Go on", "No.")]
    bob.join()

    done = bob.at(bob.shop)("forget", both[forgotten].id)

    assert f"keepwell forget {both[1 - forgotten].id}" in done.out
    assert (prompts(bob), b"Zanzibar" in everything_in(team.data)) == (["Go on"], False)


def test_choices_that_the_last_release_noted_still_hold(team):
    bob = team.bob
    Claude(bob.home, bob.shop.root).ask("Zanzibar in May")
    (bob.shop.root / ".git/keepwell-capture").write_text('{"/somewhere/server": null}')

    assert "Capture is off" in bob.join().out
    assert prompts(bob) == []

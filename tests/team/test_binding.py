"""A repository is bound to one place, and words go nowhere else."""

import json
import os
import sys

import pytest
from mcp import Client, StdioServerParameters

from keepwell.client.files import journal_file
from keepwell.client.target import saved_file
from tests.support.clients import Blocking
from tests.team.conftest import everything_in

TOKEN = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1C2"


@pytest.mark.parametrize("is_set_up", [True, False])
def test_joining_a_team_in_one_repository_leaves_the_others_on_this_machine(team, is_set_up):
    bob, diary = team.bob, team.bob.repository("diary")
    if is_set_up:
        bob.at(diary)("setup", "--yes")
    bob.at(diary).add("Earlier thoughts")
    bob.join()
    team.requests.clear()

    bob.at(diary).add("Zanzibar in May")
    command = StdioServerParameters(command=sys.executable, args=["-m", "keepwell", "mcp"], env=dict(os.environ))
    with Blocking(Client(command)) as mcp:
        mcp.keepwell_save(text="Timbuktu in June")
    bob.talk(diary, "Kathmandu in July")
    bob.end_turn(diary)
    told = bob.hook(diary, "session-start") + bob.hook(diary, "prompt", prompt="How often do we retry payments?")

    assert (team.requests, "Retry" in told) == ([], False)
    assert len(bob.at(diary).json("list")["entries"]) == 3
    assert ("Kathmandu" in bob.at(diary)("history").out) == is_set_up
    assert "Retry three times" in bob.hook(bob.shop, "session-start")


def test_a_machine_wide_server_gets_no_prompt_and_shows_no_save_to_others(team):
    bob, side, diary = team.bob, team.bob.repository("side"), team.bob.repository("diary")
    bob.at(diary)("setup", "--yes")
    bob.at(side)("connect", "claude", "--url", team.server.url, "--key", bob.person.key)
    assert "url" not in json.loads((bob.home / ".claude.json").read_text())["mcpServers"]["keepwell"]

    bob.at(side).add("Zanzibar in May")
    assert "Hooks send nothing" in bob.at(side)("capture").out
    team.requests.clear()
    bob.at(diary).add("Timbuktu in June")
    bob.talk(side, "Kathmandu in July")
    bob.end_turn(side)
    bob.hook(side, "prompt", prompt="Kathmandu in July")

    assert team.requests == []
    assert ("Zanzibar" in bob.reads(), "Zanzibar" in team.lead.reads()) == (True, False)


def test_connecting_another_assistant_in_a_bound_repository_binds_nothing_more(team):
    team.bob.join()
    team.bob.at(team.bob.shop)("connect", "codex")

    team.bob.at(team.bob.repository("diary")).add("Zanzibar in May")

    assert b"Zanzibar" not in everything_in(team.data)
    assert team.server.url not in (team.bob.home / ".codex/config.toml").read_text()


def test_all_clones_follow_a_repository_to_its_new_place_and_a_copy_does_not(team):
    bob = team.bob
    bob.shop.git("remote", "set-url", "origin", "git@example.com:team/shop.git")
    clone, copy = bob.shop.clone("clone", origin="git@example.com:team/shop.git"), bob.shop.clone("mine")
    copy.git("remote", "remove", "origin")
    bob.join()

    def modes():
        return [bob.at(each).json("status")["mode"] for each in (bob.shop, clone, copy)]

    assert modes() == ["server", "server", "off"]
    assert f"stay on {team.server.url}" in bob.at(bob.shop)("setup", "--yes", "--local").err
    assert modes() == ["off"] * 3


def test_a_prompt_loses_its_secrets_and_mentioned_files_before_it_leaves(team):
    team.bob.join()
    prompt = f"Why is {TOKEN} refused for @a.csv?\n--- Content from referenced files ---\nZanzibar,90k"

    team.bob.hook(team.bob.shop, "prompt", prompt=prompt, hook_event_name="BeforeAgent")

    sent = b"".join(team.requests).decode()
    assert ("refused for @a.csv" in sent, TOKEN in sent, "Zanzibar" in sent) == (True, False, False)


def test_capture_goes_on_with_the_scope_that_was_named(team):
    lead = team.lead
    lead.join("--scope", "Work", "--no-capture")
    lead.talk(lead.shop, "Why rye?")
    lead.at(lead.shop)("capture", "--scope", "shop")
    lead.talk(lead.shop, "Why spelt?")

    for command in (["capture"], ["setup", "--yes"], ["capture", "--off"], ["capture"]):
        assert lead.at(lead.shop)(*command).code == 0

    assert [len(lead.at(lead.shop).json("history", "--scope", name)["history"]) for name in ("shop", "Work")] == [2, 0]


@pytest.mark.parametrize("chosen_by", ["setup", "connect"])
def test_a_laptop_that_used_a_server_everywhere_is_told_once(team, chosen_by):
    bob, url, diary = team.bob, team.server.url, team.bob.repository("diary")
    bob.person.save("Saved before the upgrade")
    keepwell = bob.at(diary)
    saved_file().parent.mkdir()
    saved_file().write_text(json.dumps({"usual": url, "keys": {url: bob.person.key}}))
    kept = {"before": None, "after": "", "parts": [], "folders": []}
    journal_file().write_text(json.dumps({str(saved_file()): kept} if chosen_by == "setup" else {}))

    first, second = keepwell("add", "Zanzibar in May"), keepwell("list")
    told = [bob.hook(diary, "prompt", prompt="Timbuktu in June") for _ in range(2)]

    assert (url in first.err, url in second.err, url in told[0], told[1]) == (True, False, True, "")
    assert url in keepwell("doctor").out
    assert ("before the upgrade" in second.out) == (b"Zanzibar" in everything_in(team.data)) == (chosen_by == "connect")
    assert ("Zanzibar" in team.lead.reads(), b"Timbuktu" in b"".join(team.requests)) == (False, False)
    assert keepwell("setup", "--yes", "--url", url, "--scope", "Work").code == 0
    assert "before the upgrade" in keepwell("list").out

import shutil
import subprocess

import pytest

from tests.support.clients import Refused
from tests.support.needs import need


@pytest.fixture(params=["/api/mcp", "/mcp"])
def melso(request, ana):
    return ana.mcp_with(ana.key, request.param)


def memories(answer):
    return [line[2:] for line in answer.splitlines() if line.startswith("- ")]


def test_its_own_path_lists_its_four_tools(ana):
    names = [tool.name for tool in ana.mcp_with(ana.key, "/api/mcp").tools()]
    assert names == ["memories_search", "memories_list", "memories_save", "memories_forget"]


def test_a_memory_is_found_by_meaning_and_by_the_other_dialect(ana, melso):
    melso.memories_save(content="Writes everything in Spanish.")
    melso.memories_save(content="Has two cats.")
    assert memories(melso.memories_search(query="preferred language"))[0] == "Writes everything in Spanish."
    assert ana.search("pets", scope_id=ana.personal_id)["entries"][0]["entry_text"] == "Has two cats."


def test_static_memories_lead_the_list_and_are_marked(melso):
    melso.memories_save(content="Is called Ana.", static=True)
    for n in range(21):
        melso.memories_save(content=f"Fact {n}")

    first, second = melso.memories_list(), melso.memories_list(page=2)
    assert memories(first)[:2] == ["[static] Is called Ana.", "Fact 20"]
    assert "more on page 2" in first
    assert memories(second) == ["Fact 1", "Fact 0"]
    assert "last page is 2" in melso.memories_list(page=3)


def test_a_repeated_save_is_one_memory(melso):
    melso.memories_save(content="Prefers tea.")
    assert "already saved" in melso.memories_save(content="Prefers tea.", static=True)
    assert memories(melso.memories_list()) == ["[static] Prefers tea."]


def test_a_save_names_similar_memories(melso):
    melso.memories_save(content="Lives in a flat in Madrid.")
    assert memories(melso.memories_save(content="Lives in a house in Madrid.")) == ["Lives in a flat in Madrid."]


def test_forgetting_takes_every_exact_match_and_nothing_else(ana, melso):
    melso.memories_save(content="Prefers concise updates.")
    melso.memories_save(content="Prefers concise updates by email.")
    ana.save("Prefers concise updates.", ana.personal_id, event_date="2026-01-01")

    near_miss = melso.memories_forget(content="prefers concise")
    assert "nothing was forgotten" in near_miss
    assert "Prefers concise updates." in memories(near_miss)
    assert melso.memories_forget(content="Prefers concise updates.") == "Forgot 2 memories."
    assert memories(melso.memories_list()) == ["Prefers concise updates by email."]


def test_the_end_of_a_long_memory_is_found(melso):
    melso.memories_save(
        content="The weekly notes cover routine upkeep. " * 310 + "\n\nThe heron cluster retires in May."
    )
    melso.memories_save(content="Likes birdwatching.")
    first, *_ = melso.memories_search(query="heron").split("\n- ")[1:]
    assert "The heron cluster retires in May." in first
    assert "[excerpt: get_entry" in first


@pytest.mark.parametrize(
    ("tool", "arguments", "field"),
    [
        ("memories_save", {"content": " "}, "content"),
        ("memories_save", {"content": "x" * 100_001}, "content"),
        ("memories_search", {}, "query"),
        ("memories_list", {"page": 0}, "page"),
    ],
)
def test_a_bad_argument_is_named(melso, tool, arguments, field):
    with pytest.raises(Refused, match=f"^{field}: "):
        melso.call(tool, **arguments)


def test_a_key_without_the_personal_scope_is_told_what_to_grant(ana):
    with pytest.raises(Refused, match="with the personal scope"):
        ana.mcp_with(ana.add_key(scopes={ana.scope_id: True})).memories_list()


def test_one_curl_call_needs_no_handshake(ana):
    call = (
        '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"memories_save","arguments":{"content":"Hi"}}}'
    )
    headers = ["-H", f"Authorization: Bearer {ana.key}", "-H", "Content-Type: application/json"]
    command = [need(shutil.which("curl"), "curl"), "-sS", ana.server.url + "/api/mcp", *headers, "-d", call]
    assert '"text":"Memory saved."' in subprocess.check_output(command, text=True)

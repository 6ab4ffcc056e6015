"""History holds what the person really said and chose, and marks what they took back."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from keepwell.assistants import ASSISTANTS
from keepwell.cli.history import catching_up
from tests.history.test_hooks import hook
from tests.support.transcripts import RULE, Claude, stamp, write_lines

__all__ = ["hook"]
pytestmark = pytest.mark.one_database


def exchanges(keepwell):
    assert keepwell("capture").code == 0
    return keepwell.json("history", "--kind", "exchange")["history"][::-1]


def quotes(keepwell):
    return [each["quote"] for each in keepwell.json("review")["proposals"]]


def call(talk, name, given, result, *, content="Done", **flags):
    talk.add("assistant", [{"type": "tool_use", "id": name, "name": name, "input": given}])
    talk.add("user", [{"type": "tool_result", "tool_use_id": name, "content": content, **flags}], toolUseResult=result)


def test_what_the_client_queues_or_adds_is_no_prompt(keepwell, checkout, home):
    talk = Claude(home, checkout.root)
    talk.ask(
        "Implement the following plan:\n\nBake.\n\nIf you need specific details from before exiting plan mode, see x"
    )
    for content in ('{"task_id":"x1","description":"Run the linter","task_type":"local_bash"}', "/model"):
        for operation in ("enqueue", "remove"):
            write_lines(talk.file, [{"type": "queue-operation", "operation": operation, "content": content}])
    talk.edit("oven.py", "HEAT = 230\n").say("Baked.").ask("<error-message> is not shown, why?", "A typo.")
    assert [(each["prompt"], each["answer"], each["files"]) for each in exchanges(keepwell)] == [
        ("Implement the following plan:\n\nBake.", "Baked.", ["oven.py"]),
        ("<error-message> is not shown, why?", "A typo.", []),
    ]


def test_choices_refusals_and_approved_plans_are_kept_and_proposed(keepwell, checkout, home):
    plan = "Keep them in one Parquet file, because the harbour's laptop has no database."
    talk = Claude(home, checkout.root).ask("Plan how to store tide tables")
    answers = {"Which cache?": "Memcached, never Redis", "How should I proceed?": "Push the commit"}
    call(talk, "AskUserQuestion", {}, {"answers": answers})
    call(talk, "ExitPlanMode", {"plan": plan}, {"plan": plan})
    refusal = (
        "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nNot there"
    )
    call(talk, "Edit", {}, "Error", content=refusal, is_error=True)
    talk.say("Done as planned.")

    (exchange,) = exchanges(keepwell)

    assert all(each in exchange["prompt"] for each in ("Which cache?", "Memcached, never Redis", "Not there"))
    assert keepwell.json("search", "--history", "why Parquet?")["history"][0]["id"] == exchange["id"]
    assert quotes(keepwell) == ["Question: Which cache?\nMy answer: Memcached, never Redis", plan]


def codex_turns(home, root):
    def event(type, **payload):
        return {"timestamp": stamp(time.time()), "type": "event_msg", "payload": {"type": type, **payload}}

    meta = {"type": "session_meta", "payload": {"id": "0197", "cwd": str(root), "git": {"branch": "main"}}}
    turns = [
        event(*each[:1], message=each[1]) for each in zip(["user_message", "agent_message"] * 2, TURNS, strict=True)
    ]
    file = write_lines(home / ".codex/sessions/rollout-0197.jsonl", [meta, *turns])
    return lambda: write_lines(file, [event("thread_rolled_back", num_turns=1)])


def claude_turns(home, root):
    talk = Claude(home, root).ask(*TURNS[:2])
    before = talk._last
    talk.ask(*TURNS[2:])
    return lambda: talk.add("user", "Go on", parentUuid=before)


def copilot_turns(home, root):
    def lines(*said):
        start = {"type": "session.start", "data": {"sessionId": "c1", "context": {"cwd": str(root), "branch": "main"}}}
        events = [
            {"type": type, "id": text, "timestamp": stamp(1_790_000_000 + len(text)), "data": {"content": text}}
            for type, text in zip(["user.message", "assistant.message"] * 2, said, strict=False)
        ]
        (file := home / ".copilot/session-state/c1/events.jsonl").unlink(missing_ok=True)
        write_lines(file, [start, *events])

    lines(*TURNS)
    return lambda: lines(*TURNS[:2])


def opencode_turns(home, root):
    (folder := next(iter(ASSISTANTS["opencode"].transcript_folders([]))).path).mkdir(parents=True)

    def run(statement, *rows):
        with closing(sqlite3.connect(folder / "opencode.db")) as database, database:
            database.executemany(statement, rows) if rows else database.executescript(statement)

    run("""CREATE TABLE session (id, parent_id, directory, revert, time_updated);
        CREATE TABLE message (id, session_id, time_created, data); CREATE TABLE part (id, message_id, data)""")
    for session, cwd, texts in (("s1", root, TURNS), ("s2", home, ["Another project's prompt"])):
        run("INSERT INTO session VALUES (?, NULL, ?, NULL, 1790000000000)", (session, str(cwd)))
        for number, text in enumerate(texts):
            id, role = f"{session}m{number}", json.dumps({"role": "assistant" if number % 2 else "user"})
            run("INSERT INTO message VALUES (?, ?, ?, ?)", (id, session, int(time.time() * 1000) + number, role))
            run("INSERT INTO part VALUES (?, ?, ?)", (id, id, json.dumps({"type": "text", "text": text})))
    return lambda: run("""UPDATE session SET revert = '{"messageID": "s1m2"}', time_updated = 1790000000001""")


TURNS = ["Plan the table for all our bookings", "One row per slot.", RULE, "We will use the staging database."]


@pytest.mark.parametrize("turns", [codex_turns, claude_turns, copilot_turns, opencode_turns])
def test_a_turn_that_was_taken_back_is_neither_told_nor_proposed(keepwell, checkout, home, hook, monkeypatch, turns):
    monkeypatch.setattr(catching_up, "LAG_SECONDS", 0)
    checkout.commit("wip")
    take_back = turns(home, checkout.root)
    assert [each["prompt"] for each in exchanges(keepwell)] == TURNS[::2]
    assert quotes(keepwell) == [RULE]

    take_back()
    catching_up.catch_up(checkout.root, checkout.root, "")

    listed = keepwell.json("history", "--kind", "exchange")["history"][::-1]
    assert [each["taken_back"] for each in listed[:2]] == [False, True]
    assert (quotes(keepwell), "From now on" in keepwell("search", "--history", "staging database").out) == ([], False)
    brief = hook("session-start", Claude(home, checkout.root))
    assert ("our bookings" in brief, "staging" in brief) == (True, False)


def test_vs_codes_agent_is_captured_in_its_own_workspace_only(keepwell, checkout, home):
    for name, folder in (("ab12", checkout.root), ("cd34", home)):
        storage = ASSISTANTS["vscode"].folder / "workspaceStorage" / name
        said = [("user.message", f"Why do buoys of {name} report hourly?"), ("assistant.message", "For the batteries.")]
        events = [{"type": type, "id": name + type, "data": {"content": text}} for type, text in said]
        start = {"type": "session.start", "data": {"sessionId": name, "producer": "copilot-agent"}}
        write_lines(storage / f"GitHub.copilot-chat/transcripts/{name}.jsonl", [start, *events])
        (storage / "workspace.json").write_text(json.dumps({"folder": folder.as_uri()}))
    assert [(each["client"], each["prompt"], each["answer"]) for each in exchanges(keepwell)] == [
        ("vscode", "Why do buoys of ab12 report hourly?", "For the batteries.")
    ]


def test_capture_points_to_the_conversations_from_before_the_folder_was_renamed(keepwell, checkout, home, tmp_path):
    line = "ROUND_FARES_TO_CENTS = 10  # machines take no small coins\n"
    ours = Claude(home, tmp_path / "old name").ask("Round fares").edit("fare.py", line).say("Rounded.")
    Claude(home, tmp_path / "diary").ask("Dear diary").edit("fare.py", "SOMETHING_ELSE_ENTIRELY = 'private'\n")
    for folder in ("old name", "diary"):
        (tmp_path / folder).rename(tmp_path / f"{folder} moved")
    checkout.commit("Fares", {"fare.py": line})

    assert keepwell.json("capture")["elsewhere"] == [str(ours.file.parent)]
    assert f"keepwell capture --from {ours.file.parent}" in keepwell("capture").err
    keepwell("capture", "--from", ours.file.parent)
    assert "Round fares" in keepwell("why", "fare.py:1").out


def test_of_a_conversation_in_the_folder_above_only_the_turns_that_edit_this_repository_count(keepwell, checkout, home):
    talk = Claude(home, checkout.root.parent).ask("Something private", "I see.")
    talk.ask("Round fares").edit(f"{checkout.root.name}/fare.py", "CENTS = 10\n")
    assert [(each["prompt"], each["files"]) for each in exchanges(keepwell)] == [("Round fares", ["fare.py"])]


def test_the_brief_gives_the_last_task_its_conclusion_and_what_is_open(keepwell, checkout, home, hook):
    checkout.commit("wip")
    talk = Claude(home, checkout.root).ask("Make refunds go back to the card that paid", "Let me read the files.")
    talk.say("Refunds now go to the paying card. " + "The ledger notes each of them. " * 10)
    talk.ask("then commit", "Committed. Partial refunds are still to do.")
    keepwell("capture")
    brief = hook("session-start", Claude(home, checkout.root))
    assert 'that paid" Answer: "Refunds now go' in brief
    assert ('Open: "Partial refunds are still to do."' in brief, "Let me" in brief) == (True, False)


def test_a_mailmap_doubles_no_commit_and_cut_clones_name_no_wrong_files(keepwell, checkout, monkeypatch):
    checkout.commit("Open the bakery", {"a.py": "A = 1\n"})
    checkout.commit("Price the loaves", {"b.py": "B = 1\n"})
    checkout.git("config", "uploadpack.allowFilter", "true")
    for name, option in (("shallow", "--depth=1"), ("treeless", "--filter=tree:0")):
        monkeypatch.chdir((clone := checkout.clone(name, option, origin="/nowhere")).root)
        assert keepwell("capture").code == 0
    assert [each["files"] for each in keepwell.json("history")["history"]] == [[], []]
    clone.write(".mailmap", "Ada <ada@example.org> <ada@example.com>\n")
    assert keepwell.json("capture")["added"] == 0

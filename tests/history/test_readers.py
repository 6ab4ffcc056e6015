"""A reader gives every prompt that the person typed, and nothing that they did not."""

import json
import zipfile
from pathlib import Path
from uuid import uuid4

import pytest

from keepwell.assistants.transcripts.reading import Transcript, zstd
from keepwell.domain.errors import InvalidError
from keepwell.domain.private_text import without_private
from tests.support import transcripts
from tests.support.transcripts import Claude, codex_lines, write_lines

ASKED, SAID = "Why three retries?", "The bank locks the card."


def read(file, bookmark=None):
    return list(Transcript(file, bookmark).exchanges())


def pairs(file):
    return [(each.prompt, each.answer) for each in read(file)]


def written(exchange):
    lines = ((edit.path, line) for edit in exchange.edits for hunk in edit.hunks for line in hunk.lines)
    return [(Path(path).name, line[1:]) for path, line in lines if line[0] == "+"]


LINES = {
    "codex": lambda: codex_lines("/shop", {str(uuid4()): (ASKED, SAID)}),
    "legacy codex": lambda: codex_lines("/shop", {"1": (ASKED, SAID)}, paginated=False),
    "gemini": lambda: transcripts.gemini_lines(ASKED, SAID),
    "cursor": lambda: transcripts.cursor_lines(ASKED, SAID),
}


@pytest.mark.parametrize("name", LINES)
def test_each_format_gives_the_prompt_the_answer_and_the_edit(tmp_path, name):
    first, *rest = LINES[name]()
    file = write_lines(tmp_path / "talk.jsonl", [first, {"type": "from-the-future"}, [1], None, *rest])
    with file.open("a") as stream:
        stream.write('\n{"half a line')

    (exchange,) = read(file)

    assert (exchange.client, exchange.prompt, exchange.answer) == (name.split()[-1], ASKED, SAID)
    assert written(exchange) == [("pay.py", "RETRIES = 3")]


@pytest.mark.parametrize("export", [transcripts.chatgpt_export, transcripts.claude_ai_export])
def test_a_chat_export_is_read_bare_and_in_its_zip(tmp_path, export):
    text = json.dumps([{"odd": "conversation"}, *export(ASKED, SAID)])
    (tmp_path / "conversations.json").write_text(text, "utf-8-sig")
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("export/conversations-000.json", text)
        archive.writestr("export/users.json", "[]")

    assert pairs(tmp_path / "conversations.json") == pairs(tmp_path / "export.zip") == [(ASKED, SAID)]


def test_claude_code_keeps_only_what_the_person_typed(home, tmp_path):
    talk = Claude(home, tmp_path)
    talk.add("attachment", attachment={"type": "hook_success", "content": "From Keepwell"})
    talk.add("user", "Caveat", isMeta=True).ask("<command-name>/clear</command-name>")
    talk.ask("<local-command-stdout>Cleared</local-command-stdout>")
    talk.ask(f"<system-reminder>Be brief</system-reminder><ide_selection>x</ide_selection>{ASKED}")
    talk.edit("pay.py", "RETRIES = 3\n").say(SAID)
    talk.add("attachment", attachment={"type": "queued_command", "prompt": "Also fix the test."}).say("Fixed.")
    talk.add("user", "Find the retry code.", isSidechain=True)
    talk.add("user", "This is the summary", isCompactSummary=True)
    for notice in (
        "[Request interrupted by user]",
        "<task-notification>Done</task-notification>",
        "Stop hook feedback: no",
    ):
        talk.ask(notice)
    talk.ask(
        "<command-message>review</command-message><command-name>/review</command-name><command-args>42</command-args>",
        "Fine.",
    )
    talk.add("user", "Check the deploy", turnOrigin="scheduled")
    talk.add("user", "What does a <system-reminder> tag do?", turnOrigin="sdk", promptSource="sdk")

    assert pairs(talk.file) == [
        (ASKED, SAID),
        ("Also fix the test.", "Fixed."),
        ("/review 42", "Fine."),
        ("What does a <system-reminder> tag do?", ""),
    ]
    assert written(read(talk.file)[0]) == [("pay.py", "RETRIES = 3")]


def test_an_edit_that_failed_wrote_nothing(home, tmp_path):
    talk = Claude(home, tmp_path).ask(ASKED)
    given = {"file_path": "pay.py", "old_string": "a", "new_string": "b"}
    talk.add("assistant", [{"type": "tool_use", "id": "t", "name": "Edit", "input": given}])
    talk.add("user", [{"type": "tool_result", "tool_use_id": "t", "is_error": True}], toolUseResult="Error")

    assert [(each.prompt, each.edits) for each in read(talk.file)] == [(ASKED, [])]


def test_a_huge_image_is_passed_over_and_its_prompt_is_kept(home, tmp_path):
    image = {"type": "image", "source": {"type": "base64", "data": "QUJD" * 7_000_000}}
    talk = Claude(home, tmp_path).ask([image, {"type": "text", "text": ASKED}], SAID)

    assert pairs(talk.file) == [(ASKED, SAID)]


def test_reading_goes_on_from_its_bookmark(home, tmp_path):
    talk = Claude(home, tmp_path)
    for number in range(10):
        talk.ask(f"Question {number}", "Answer")
    list((first := Transcript(talk.file)).exchanges())
    talk.say("More").ask("Question 10", "Answer")

    later = read(talk.file, first.bookmark)

    assert [(each.key, each.answer) for each in later] == [(each.key, each.answer) for each in read(talk.file)[8:]]


def test_a_compressed_rollout_is_read_and_a_damaged_one_is_named(tmp_path):
    plain = write_lines(tmp_path / "rollout.jsonl", LINES["codex"]())
    (packed := tmp_path / "rollout.jsonl.zst").write_bytes(zstd.compress(plain.read_bytes()))
    assert pairs(packed) == [(ASKED, SAID)]

    packed.write_bytes(b"not compressed")
    with pytest.raises(InvalidError, match=r"rollout\.jsonl\.zst"):
        read(packed)


def test_a_codex_subagent_types_nothing_and_edits_for_its_parent(tmp_path):
    lines = codex_lines("/shop", {"1": ("A brief", SAID)}, id="child", session_id="parent", thread_source="subagent")

    (exchange,) = read(write_lines(tmp_path / "rollout.jsonl", lines))

    assert (exchange.prompt, exchange.conversation, written(exchange)) == ("", "parent", [("pay.py", "RETRIES = 3")])


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <private>b</private> c", "a  c"),
        ("a <PRIVATE>b\n<private>c</private> d</Private> e", "a  e"),
        ("a <private>never closed", "a"),
        ("a </private> b", "a  b"),
    ],
)
def test_private_tags_hide_what_they_hold(text, kept):
    assert without_private(text) == kept


def test_claude_code_drops_notices_and_the_marks_around_pasted_text(home, tmp_path):
    talk = Claude(home, tmp_path).ask('Why?\n<pasted_content id="a1">\nA log\n</pasted_content id="a1">', SAID)
    talk.ask('<scheduled-task name="nightly">Check the deploy</scheduled-task>')

    assert pairs(talk.file) == [("Why?\nA log", SAID)]


@pytest.mark.parametrize(
    ("message", "typed"),
    [
        (f'<in-app-browser-context source="ui">A page</in-app-browser-context>\n\n## My request:\n{ASKED}', [ASKED]),
        (f"# Files mentioned by the user:\n\n## pay.py\n\n## My request for Codex:\n{ASKED}", [ASKED]),
        (
            '<send_user_message_question_reply>[{"question":"How many?","answer":"Three"}]'
            "</send_user_message_question_reply>",
            ["Three"],
        ),
        ("<app-context>The desktop app</app-context>", []),
    ],
)
def test_codex_keeps_only_the_persons_part_of_a_message(tmp_path, message, typed):
    file = write_lines(tmp_path / "rollout.jsonl", codex_lines("/shop", {"1": (message, SAID)}))

    assert [each.prompt for each in read(file) if each.prompt] == typed


def test_gemini_drops_shell_output_and_summaries_and_keeps_steering(tmp_path):
    messages = [
        ("user", "I ran the following shell command:\n```sh\ncat .env\n```\n\nThis produced the following result: …"),
        ("user", "<scratchpad>Thoughts</scratchpad><state_snapshot>A summary</state_snapshot>"),
        ("gemini", "Got it. Thanks for the additional context!"),
        ("user", "User steering update:\n<user_input>\nBe brief\n</user_input>\nNow plan again."),
    ]
    added = [{"id": str(id), "type": type, "content": [{"text": text}]} for id, (type, text) in enumerate(messages)]
    file = write_lines(tmp_path / "talk.jsonl", [*LINES["gemini"](), *added])

    assert pairs(file) == [(ASKED, SAID), ("Be brief", "")]


def test_cursor_drops_its_own_prompts_and_reads_the_time(tmp_path):
    first, answer = LINES["cursor"]()
    first["message"]["content"][0]["text"] += "<timestamp>Monday, Nov 23, 2026, 12:51 PM (UTC-3:30)</timestamp>"
    notice = transcripts.cursor_lines("Briefly inform the user about the task result and go on.", "It passed.")

    one, two = read(write_lines(tmp_path / "talk.jsonl", [first, answer, *notice, first]))

    assert (one.answer, two.prompt) == (f"{SAID}\n\nIt passed.", ASKED)
    assert (transcripts.stamp(one.at), one.at < two.at) == ("2026-11-23T16:21:00.000Z", True)


@pytest.mark.parametrize("filler", ["a word ", 'a "quote" \\ ', "商店", "x"])
def test_a_huge_prompt_keeps_its_ends_and_its_answer(home, tmp_path, filler):
    huge = filler * (26_000_000 // len(json.dumps(filler)[1:-1]))
    talk = Claude(home, tmp_path).ask("Before", "One.").ask(f"Why? {huge} Tell me.", SAID)

    before, (prompt, answer) = pairs(talk.file)

    assert (before, answer, len(prompt) < 3_000_000) == (("Before", "One."), SAID, True)
    assert (prompt[:20_000], prompt[-20_000:]) == (f"Why? {huge}"[:20_000], f"{huge} Tell me."[-20_000:])


def test_a_private_tag_in_the_middle_of_a_huge_prompt_still_hides_its_end(home, tmp_path):
    talk = Claude(home, tmp_path).ask(f"{'word ' * 600_000}<Private>{'word ' * 600_000}salary")

    assert "salary" not in without_private(read(talk.file)[0].prompt)


def test_what_codex_has_imported_from_other_assistants_is_left_out(tmp_path):
    turns = {"external-import-turn-1": ("Forgotten elsewhere", "A file's rows"), str(uuid4()): (ASKED, SAID)}

    assert pairs(write_lines(tmp_path / "rollout.jsonl", codex_lines("/shop", turns))) == [(ASKED, SAID)]

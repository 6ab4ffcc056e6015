"""What of an exchange or a commit is quoted and encoded."""

from dataclasses import replace

import pytest

from keepwell.domain.answers import conclusion_end, conclusion_start
from keepwell.domain.history import Captured


def exchange(answer, prompt="Why is it slow?"):
    return Captured(kind="exchange", key="1", at=0, prompt=prompt, answer=answer)


@pytest.mark.parametrize(
    ("remarks", "conclusion"),
    [
        ("", "The index is missing."),
        ("", "Let me look."),
        ("Let me read the files.\n\nFound it. Now I’ll run the tests.\n\n", "The index is missing.\n\nI added one."),
        ("I'm checking the plan.\n\nNow the migration:\n\n", "It is fixed.\n\nIf you like, I'll add a test."),
        ("", "Run this:\n\n```sh\n# Let me in\n\nmake\n```\n\nLet me know how it goes.\n\nIt takes a minute."),
    ],
)
def test_a_conclusion_follows_the_last_running_remark(remarks, conclusion):
    said = exchange(remarks + conclusion)
    assert said.text[conclusion_start(said) :] == conclusion


def test_the_reply_after_the_last_tool_call_is_the_conclusion_unless_it_says_little():
    reason = "The index is missing. " * 10
    told, terse = exchange(f"Reading.\n\n{reason}"), exchange(f"Let me see.\n\n{reason}\n\nPushed.")
    assert told.text[conclusion_start(replace(told, conclusion_length=len(reason))) :] == reason
    assert terse.text[conclusion_start(replace(terse, conclusion_length=7)) :].startswith(reason)


def test_a_commits_conclusion_lies_between_its_subject_and_its_trailers():
    said = Captured(kind="commit", key="1", at=0, answer="Fix it\n\nNote: it was slow.\n\nSigned-off-by: Ana\n")
    assert said.text[conclusion_start(said) : conclusion_end(said)] == "Note: it was slow."


def test_only_the_prompt_and_the_start_of_a_long_conclusion_are_encoded(encoder):
    said = exchange("Let me look around.\n\n```\n" + "code()\n" * 99 + "```\n\n" + "The index is missing. " * 300)
    prompt, *others = (said.text[passage.start : passage.end] for passage in encoder.embed_record(said))
    assert prompt == said.prompt
    assert all(text.strip() in "The index is missing. " * 300 for text in others)
    assert 0.3 < sum(map(len, others)) / len(said.text) < 0.55


@pytest.mark.parametrize("text", ["", "```", "\n\n", "x" * 100_000, "Let me\n\n" * 9_000], ids=len)
def test_every_record_gets_a_passage(encoder, text):
    assert encoder.embed_record(exchange(text, prompt="?"))
    assert encoder.embed_record(Captured(kind="commit", key="1", at=0, answer=text))

"""What the benchmarks store: LoCoMo from a path that the user gives, or invented text."""

import json
import random
import re
from collections.abc import Iterator
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple


class Turn(NamedTuple):
    id: str
    text: str
    day: date


class Question(NamedTuple):
    text: str
    evidence: set[str]


class Conversation(NamedTuple):
    name: str
    turns: list[Turn]
    questions: list[Question]


def locomo(folder: Path) -> list[Conversation]:
    """One conversation per JSON file, with the questions of categories 1 to 4 whose evidence exists."""
    conversations = [_conversation(file) for file in sorted(folder.glob("*.json"))]
    if not conversations:
        raise SystemExit(f"{folder} holds no LoCoMo conversation (a .json file each).")
    return conversations


def adversarial(file: Path) -> list[str]:
    """Return a conversation's questions of category 5, which mostly credit one speaker with what the other said."""
    return [qa["question"] for qa in json.loads(file.read_bytes())["qa"] if qa["category"] == 5]


def _conversation(file: Path) -> Conversation:
    raw = json.loads(file.read_bytes())
    sessions = raw.get("conversation", raw)
    turns = []
    for number in sorted(int(name[8:]) for name in sessions if re.fullmatch(r"session_\d+", name)):
        day = datetime.strptime(sessions[f"session_{number}_date_time"], "%I:%M %p on %d %B, %Y").date()  # noqa: DTZ007
        for turn in sessions[f"session_{number}"]:
            image = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            turns.append(Turn(turn["dia_id"], f"{turn['speaker']}: {turn['text']}{image}", day))
    known = {turn.id for turn in turns}
    questions = [
        Question(qa["question"], set(re.findall(r"D\d+:\d+", " ".join(qa.get("evidence", [])))) & known)
        for qa in raw["qa"]
        if qa["category"] in (1, 2, 3, 4)
    ]
    return Conversation(file.stem, turns, [question for question in questions if question.evidence])


def pairs_of_turns(conversations: list[Conversation], seed: int = 0) -> Iterator[str]:
    """Endless entries of two random turns each."""
    texts = [turn.text for conversation in conversations for turn in conversation.turns]
    chance = random.Random(seed)
    while True:
        yield "\n".join(chance.sample(texts, 2))


_SUBJECTS = [
    "billing",
    "search",
    "checkout",
    "gateway",
    "worker",
    "exports",
    "webhooks",
    "invoices",
    "sessions",
    "backups",
    "alerts",
    "catalog",
]
_CHOICES = ["a queue", "a cache", "a nightly job", "PostgreSQL", "a feature flag", "a read replica", "a rate limit"]
_REASONS = [
    "it timed out under load",
    "it cost too much",
    "support asked for it",
    "the audit requires it",
    "it lost data",
]


def invented_decisions(seed: int = 0) -> Iterator[str]:
    """Endless short decision records, for benchmarks in which the words do not matter."""
    chance = random.Random(seed)
    while True:
        subject, choice, number = chance.choice(_SUBJECTS), chance.choice(_CHOICES), chance.randrange(10**6)
        reason = chance.choice(_REASONS)
        yield f"# Change {number} to {subject}\n\nDecision: {subject} moves to {choice}, because {reason}."

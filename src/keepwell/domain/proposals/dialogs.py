"""What a person has settled in an assistant's dialogs: an answer to its question, and the reasons in a plan."""

import re
from collections.abc import Iterator

from keepwell.domain.history import CHOICE, PLAN, QUESTION

_ASKED = re.compile(rf"^{QUESTION}(.+)\n{CHOICE}(.+)", re.MULTILINE)
_ABOUT_FACTS = re.compile(r"(?i)\b(?:did|(?:do|have|are) you (?!want|prefer|like))")
# These settle how the work is handed in, and not what is built.
_ABOUT_THE_ROUTINE = re.compile(
    r"(?i)\b(?:commits?|PR|pull request|repl(?:y|ies)|branch|proceed|continue)\b|^push|^v?[\d.]+$"
)
_UNDECIDED = re.compile(r"(?i)\?|^\W*(?:hmm|not sure|i don't know|you decide|whatever)\b")
_PLAN_AS_PROMPT = "Implement the following plan:"


def choices_in(prompt: str) -> Iterator[str]:
    """Yield each question about the design, with the person's answer."""
    for found in _ASKED.finditer(prompt):
        question, label = found[1], found[2].partition(" (")[0].strip()
        if not (_ABOUT_FACTS.search(question) or _ABOUT_THE_ROUTINE.search(label) or _UNDECIDED.search(label)):
            yield found[0]


def without_dialogs(prompt: str) -> str:
    return "" if prompt.startswith(_PLAN_AS_PROMPT) else _ASKED.sub("", prompt)


def plan_in(prompt: str, answer: str) -> str:
    """Return the plan that the person approved, or an empty text."""
    return prompt.removeprefix(_PLAN_AS_PROMPT) if prompt.startswith(_PLAN_AS_PROMPT) else answer.partition(PLAN)[2]

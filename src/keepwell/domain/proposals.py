"""Finding the passages of a conversation or a commit message that state a decision, a rule or a correction."""

import re
from typing import Literal, NamedTuple


class Proposal(NamedTuple):
    kind: Literal["decision", "rule", "correction"]
    quote: str
    said_by: Literal["person", "assistant"]


_SENTENCE = re.compile(r"[^\n.!?]{20,600}[.!]")
_RULE = re.compile(r"(?i)^(?:always|never|from now on)\b")
_DECISION = re.compile(r"(?i)\bwe(?:'ve| have)? (?:decided|chose|agreed)\b")


def proposals_in(prompt: str, answer: str) -> list[Proposal]:
    """Return at most three passages that are worth remembering, word for word."""
    sentences = [found[0].strip() for found in _SENTENCE.finditer(prompt)]
    rules = [Proposal("rule", each, "person") for each in sentences if _RULE.search(each)]
    return [*rules, *(Proposal("decision", each, "person") for each in sentences if _DECISION.search(each))][:3]

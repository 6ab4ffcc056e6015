"""The reason that a commit's message or an answer gives, by the English and Spanish words that introduce one."""

import re

from keepwell.domain.text import shortened

REASON_LENGTH = 300
WHY = re.compile(
    r"(?i)\b(?:because|since (?:it|they|the|we|this|there|an?)\b|so that|otherwise|to (?:avoid|prevent)|due to"
    r"|(?:which|that) (?:caused|meant|broke|made)|caus(?:ed|ing)\b|porque|ya que|para (?:evitar|que))"
)
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<=[.!?])\s+|\n\s*\n|\n(?=\s*[-*] )")


def reason_in(message: str) -> str | None:
    """Return a commit's subject with the first sentence that says why, or None if no sentence does."""
    subject, _, body = message[:5_000].partition("\n")
    for sentence in (subject, *_SENTENCE_END.split(body)):
        if WHY.search(sentence):
            said = subject if sentence is subject else f"{subject.rstrip('.')}. {sentence.strip().lstrip('-* ')}"
            return shortened(said, REASON_LENGTH)
    return None

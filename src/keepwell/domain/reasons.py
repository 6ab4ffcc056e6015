"""The reason that a commit's message gives. By git's custom, that is the prose below its subject."""

import re

from keepwell.domain.text import shortened

REASON_LENGTH = 400
_FEWEST_WORDS = 6
_WHY = re.compile(r"(?i)\b(?:because|so that|to avoid|to prevent|due to|porque|ya que|para evitar)\b")
_NOT_PROSE = re.compile(r"[-*+#>] |\d+[.)] |[\w-]+: \S|\W*(?:Generated with|cherry picked|This reverts)| {4}|\t")


def reason_in(message: str) -> str | None:
    """Return a commit's subject and its first paragraph of prose, or None if it only lists what was done."""
    subject, _, body = message[:5_000].partition("\n")
    paragraphs = [each for each in re.split(r"\n\s*\n", body.strip("\n")) if len(each.split()) >= _FEWEST_WORDS]
    prose = (each for each in paragraphs if not (_NOT_PROSE.match(each) or re.search(r":\s*(?:\n\s*[-*] |$)", each)))
    items = (item for each in paragraphs for item in re.split(r"(?m)^\s*[-*] ", each) if _WHY.search(item))
    if reason := next(prose, None) or next(items, None):
        return shortened(f"{subject.rstrip('.')}. {reason}", REASON_LENGTH)
    return shortened(subject, REASON_LENGTH) if _WHY.search(subject) else None

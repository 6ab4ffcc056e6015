"""Telling what an assistant concluded from what it said while it worked, and what of a record is worth encoding."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, zip_longest

from keepwell.domain.history import PLAN, Captured

Span = tuple[int, int]

LONGEST_REMARK = 500  # A longer paragraph explains something, even if it also announces the next step.
SHORTEST_CONCLUSION = 200  # A shorter last reply, such as "Committed.", leaves the reason to what came before it.
SHORTEST_PASSAGE = 40  # Fewer characters than this between two blocks of code say nothing by themselves.
ENCODED_SHARE = 0.45  # This share of an exchange's characters is encoded,
ALWAYS_ENCODED = 600  # or this many, if that is more.
COMMIT_PASSAGES = 3

_PARAGRAPH = re.compile(r"(?ms)^[ \t]*```.*?(?:^[ \t]*```[ \t]*$|\Z)|\S(?:(?!\n[ \t]*(?:\n|```)).)*")
_ANNOUNCEMENT = re.compile(
    r"""(?:^|[.!:;—]\s+)(?:(?:now|next|first|then|so|ok|okay|good|great),?\s+)?
    (?:let\ me(?!\ know)|let['’]s|i['’]ll|i\ will|i\ need\ to|i['’]m\ (?:now\ |also\ )?\w+ing|voy\ a|déjame)\b
    |^(?:now|next)\b[^\n]*:$""",
    re.VERBOSE | re.IGNORECASE,
)
_TRAILER = re.compile(r"\s*|\n[A-Za-z]+(?:-[A-Za-z]+)+: .*|\n.{0,3}Generated with .*")


def conclusion_start(said: Captured) -> int:
    """Return where in a record's text its conclusion begins. A commit's is its message below the subject.

    An answer's conclusion is the reply after its last tool call. Where that is unknown or says little, it is what
    follows the last paragraph that announces a step, such as "Let me look". The closing paragraph is never taken for
    such a remark, because it usually offers to do more.
    """
    text = said.text
    if said.kind == "commit":
        return len(text) - len(text.partition("\n")[2].lstrip())
    if (said.conclusion_length or 0) >= SHORTEST_CONCLUSION:
        return len(text) - len(said.conclusion)
    start = len(text) - len(said.answer)
    paragraphs = list(_PARAGRAPH.finditer(text, start))
    remarks = (place for place in reversed(range(1, len(paragraphs))) if _is_remark(paragraphs[place - 1][0]))
    return next((paragraphs[place].start() for place in remarks), start)


def conclusion_end(said: Captured) -> int:
    """Return where a record's text ends, apart from a commit's trailers such as `Co-Authored-By`."""
    end = len(text := said.text.rstrip())
    while said.kind == "commit" and (line := text.rfind("\n", 0, end)) > 0 and _TRAILER.fullmatch(text, line, end):
        end = line
    return end


def worth_encoding(said: Captured, passages_in: Callable[[int, int], list[Span]]) -> list[Span]:
    """Choose the passages that are encoded. An exchange's prompt, conclusion and plan take turns, without code."""
    text = said.text
    if said.kind == "commit":
        return passages_in(0, conclusion_end(said))[:COMMIT_PASSAGES]

    def prose(start: int, end: int) -> Iterator[Span]:
        spans = (span for stretch in _prose_in(text, start, end) for span in passages_in(*stretch))
        return (span for span in spans if span[1] - span[0] > SHORTEST_PASSAGE)

    prompt = list(prose(0, len(said.prompt))) or passages_in(0, len(said.prompt))[:1]
    start = conclusion_start(said)
    plan = text.find(PLAN, len(said.prompt), start)
    parts = (prompt, prose(start, len(text)), prose(plan, start) if plan >= 0 else ())
    chosen, room = [], max(ENCODED_SHARE * len(text), ALWAYS_ENCODED)
    for span in filter(None, chain.from_iterable(zip_longest(*parts))):
        chosen.append(span)
        if (room := room - (span[1] - span[0])) <= 0:
            break
    return sorted(chosen)


def _is_remark(paragraph: str) -> bool:
    is_prose = not paragraph.lstrip().startswith(("```", "- ", "* ", ">", "|", "#"))
    return is_prose and len(paragraph) <= LONGEST_REMARK and _ANNOUNCEMENT.search(paragraph) is not None


def _prose_in(text: str, start: int, end: int) -> list[Span]:
    """Return the stretches of a part of a text that lie between its blocks of code."""
    spans: list[Span] = []
    is_open = False
    for paragraph in _PARAGRAPH.finditer(text, start, end):
        if is_prose := not paragraph[0].lstrip().startswith("```"):
            spans.append((spans.pop()[0] if is_open else paragraph.start(), paragraph.end()))
        is_open = is_prose
    return spans

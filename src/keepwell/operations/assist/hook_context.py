"""What an assistant is told without asking, beside a prompt. It holds no secret."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from keepwell.access import ReadScope
from keepwell.domain.entries import Entry
from keepwell.domain.errors import ForbiddenError
from keepwell.domain.secrets.redaction import finds_in, with_markers
from keepwell.domain.secrets.screening import cleaned
from keepwell.domain.transfer.records import whole_of
from keepwell.operations.assist import prompts
from keepwell.operations.history import reading as history
from keepwell.operations.history.reading import Match
from keepwell.operations.retrieval import searching
from keepwell.operations.retrieval.excerpts import Excerpt, excerpts
from keepwell.operations.retrieval.searching import Search

PER_SECTION = 20
BEARING = 3
PREFERENCES = 2
TELLING_WORDS = 5  # A shorter order, such as "run the tests", matches its every earlier use and learns nothing from it.
PASSAGE_LENGTH = 600


def _redacted(entry: Entry, *, keep_positions: bool = False) -> Entry:
    """Redact an entry whole, since the piece of a secret that an excerpt cuts off could not be recognised."""
    text = entry.content.text
    text = with_markers(text, finds_in(text), padded=True) if keep_positions else text
    return entry._replace(content=cleaned(replace(entry.content, text=text)))


def offered_for(scope: ReadScope, prompt: str, exclude: Collection[int] = ()) -> list[Excerpt]:
    """Return the few entries that clearly bear on a prompt, each with its best passage. Usually there are none.

    Excluded entries are dropped after the best are chosen, so that asking again does not bring up weaker matches.
    """
    heard = prompts.hear(prompt)
    searches = [Search(question=text, limit=BEARING, matches_first=True, unasked=True) for text in heard.texts]
    if heard.codes:
        searches.append(Search(question=" ".join(heard.codes), limit=BEARING, mode="lexical", matches_first=True))
    offered: dict[int | str, Excerpt] = {}
    for search in searches:
        if len(offered) < BEARING:
            found = searching.find(scope, search)
            # A code counts only whole: its parts, such as "ERR", are in many entries.
            matches = [
                each._replace(entry=_redacted(each.entry, keep_positions=True))
                for each in found.results
                if each.hit and (each.hit.named if search.mode == "lexical" else not each.hit.related)
            ]
            for excerpt in excerpts(scope, matches, found.corrected or search.question, PASSAGE_LENGTH, marked=False):
                offered.setdefault(whole_of(excerpt.entry.origin or "") or excerpt.entry.id, excerpt)
    return [excerpt for excerpt in list(offered.values())[:BEARING] if excerpt.entry.id not in exclude]


def preferences(personal: ReadScope, question: str, length: int) -> list[Excerpt]:
    """Return the few clear matches in a personal scope that are shown beside the hits of a project's scope."""
    found = searching.find(personal, Search(question=question, limit=PREFERENCES, matches_first=True))
    matches = [each for each in found.results if each.hit and not each.hit.related]
    return excerpts(personal, matches, found.corrected or question, length, marked=False)


def personal_beside(scope: ReadScope) -> ReadScope | None:
    """Return the caller's personal scope, if it is another one than this, is in reach and has ever held anything."""
    with suppress(ForbiddenError):
        personal = scope.caller.personal_scope()
        return personal if personal.id != scope.id and personal.info.counter else None
    return None


def past_exchange(scope: ReadScope, prompt: str, conversation: str, exclude: Collection[int] = ()) -> Match | None:
    """Return the one exchange of another conversation that clearly bears on a prompt. Usually there is none."""
    for text in prompts.hear(prompt).texts if scope.history_stores() else ():
        if len(text.split()) >= TELLING_WORDS or text.endswith(("?", "？")):
            found = history.find(
                scope, text, PER_SECTION // 2, excerpt_length=PASSAGE_LENGTH, kind="exchange", unasked=True
            )
            for match in found.matches:
                said = match.record.said
                if not match.excerpt.is_related and said.conversation != conversation and said.answer:
                    return None if match.record.id in exclude else match
    return None

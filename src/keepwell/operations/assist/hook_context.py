"""What an assistant is told without asking, beside a prompt. It holds no secret."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from keepwell.access import ReadScope
from keepwell.domain.errors import ForbiddenError
from keepwell.domain.history import Captured
from keepwell.domain.transfer.records import whole_of
from keepwell.operations.assist import prompts
from keepwell.operations.retrieval import searching
from keepwell.operations.retrieval.excerpts import Excerpt, excerpts
from keepwell.operations.retrieval.searching import Search

BEARING = 3
PREFERENCES = 2
LOOKED_AT = 10  # The best hits may be exchanges of the very conversation that asks.
PASSAGE_LENGTH = 600


def offered_for(
    scope: ReadScope, prompt: str, exclude: Collection[int] = (), conversation: str | None = None
) -> list[Excerpt]:
    """Return the few hits that clearly bear on a prompt, each with its best passage. Usually there are none.

    With the id of the `conversation`, history is searched too, apart from that conversation. Excluded hits are dropped
    after the best are chosen, so that asking again does not bring up weaker matches.
    """
    heard = prompts.hear(prompt)
    search = Search(tiers="entries" if conversation is None else "all", limit=LOOKED_AT, matches_first=True)
    searches = [replace(search, question=text, unasked=True) for text in heard.texts]
    if heard.codes:
        searches.append(replace(search, question=" ".join(heard.codes), mode="lexical"))
    offered: dict[int | str, Excerpt] = {}
    for search in searches:
        if len(offered) < BEARING:
            found = searching.find(scope, search)
            # A code counts only whole: its parts, such as "ERR", are in many entries.
            matches = [
                each
                for each in found.results
                if each.hit and (each.hit.named if search.mode == "lexical" else not each.hit.related)
                if not (record := found.records.get(each.entry.id)) or _is_news(record.said, conversation)
            ][:BEARING]
            shown = excerpts(scope, found, search.question, PASSAGE_LENGTH, only=matches, marked=False, redacted=True)
            for excerpt in shown:
                offered.setdefault(whole_of(excerpt.entry.origin or "") or excerpt.entry.id, excerpt)
    return [excerpt for excerpt in list(offered.values())[:BEARING] if excerpt.entry.id not in exclude]


def _is_news(said: Captured, conversation: str | None) -> bool:
    return bool(said.answer) and said.conversation != conversation


def preferences(personal: ReadScope, question: str, length: int) -> list[Excerpt]:
    """Return the few clear matches in a personal scope that are shown beside the hits of a project's scope."""
    found = searching.find(personal, Search(question=question, limit=PREFERENCES, matches_first=True))
    matches = [each for each in found.results if each.hit and not each.hit.related]
    return excerpts(personal, found, question, length, only=matches, marked=False)


def personal_beside(scope: ReadScope) -> ReadScope | None:
    """Return the caller's personal scope, if it is another one than this, is in reach and has ever held anything."""
    with suppress(ForbiddenError):
        personal = scope.caller.personal_scope()
        return personal if personal.id != scope.id and personal.info.counter else None
    return None

"""How well a memory suits a query as the start of a walk, and how well two memories would suit a link."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import chain, filterfalse, islice
from typing import NamedTuple

from keepwell.domain.curation.inferred_links import Pair, pair_of
from keepwell.domain.curation.memories import newest_first, plain, tag_set, tag_string
from keepwell.domain.curation.scores import by_age, r3
from keepwell.domain.dates import DAY
from keepwell.domain.entries import Entry

_WORD = re.compile(r"[^\W_]{2,}")
_STOP_WORDS = frozenset(
    {
        *("the", "an", "and", "or", "to", "of", "for", "in", "on", "at", "is", "are", "was", "were", "be"),
        *("with", "as", "by", "it", "this", "that", "from", "but", "not", "if", "then", "so", "we", "you"),
    }
)

Fit = Callable[[Entry, str], float]
"""Such a function rates how well a memory suits a lower-case query. Zero means not at all."""


def words(text: str, limit: int) -> set[str]:
    found = map(str.lower, map(re.Match.group, _WORD.finditer(text)))
    return set(islice(filterfalse(_STOP_WORDS.__contains__, found), limit))


def jaccard(one: set[str], other: set[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared or 1)


def _blob(entry: Entry, *, with_id: bool = True) -> str:
    content = entry.content
    parts = [entry.uid * with_id, content.given_title, content.key, content.text, content.source]
    return " ".join(filter(None, parts)).lower()


def _tagged_blob(entry: Entry) -> str:
    return f"{_blob(entry)} {(tag_string(entry.content) or '').lower()}"


def holds(entry: Entry, query: str) -> bool:
    return query in _tagged_blob(entry)


def fit_as_centre(entry: Entry, query: str) -> float:
    blob = _tagged_blob(entry)
    return 0.75 * (query in blob) + 0.25 * jaccard(words(query, 24), words(blob, 100))


def fit_for_subgraph(entry: Entry, query: str) -> float:
    blob = _blob(entry)
    return 0.7 * (query in blob) + 0.3 * jaccard(words(query, 24), words(blob, 100))


def fit_for_suggestions(entry: Entry, query: str) -> float:
    blob, asked = _blob(entry), words(query, 24)
    return 0.7 * (query in blob) + 0.3 * len(asked & words(blob, 120)) / (len(asked) or 1)


def fit_for_activation(entry: Entry, query: str) -> float:
    content, uid = entry.content, entry.uid.lower()
    fields = (content.given_title, content.key, content.source, tag_string(content), content.text)
    in_id = 9 if uid == query else 6 if uid.startswith(query) else 4 * (query in uid)
    weights = (4.5, 3.8, 2.4, 2.2, 1.2)
    return in_id + sum(weight for weight, text in zip(weights, fields, strict=True) if query in (text or "").lower())


def best_fitting(entries: Iterable[Entry], query: str, fit: Fit, count: int) -> list[Entry]:
    """Return the `count` entries that best fit the query. Of two that fit equally, the newer comes first."""
    fits = [(value, entry) for entry in newest_first(entries) if (value := fit(entry, query)) > 0]
    return [entry for _, entry in sorted(fits, key=lambda each: -each[0])[:count]]


def own_words(entry: Entry) -> set[str]:
    return words(_blob(entry, with_id=False), 120)


class Suggestion(NamedTuple):
    start: Entry
    end: Entry
    shared_tags: list[str]
    lexical: float
    same_source: bool
    temporal: float
    kind: float

    @property
    def score(self) -> float:
        alike = 0.45 * min(1, len(self.shared_tags) / 3) + 0.35 * self.lexical
        return r3(alike + 0.1 * self.same_source + 0.05 * self.temporal + 0.05 * self.kind)


def suggest(
    seeds: Sequence[Entry], others: Mapping[int, Collection[Entry]], skipped: Collection[Pair]
) -> list[Suggestion]:
    """Return a suggested link from each seed to each of its `others`, which are given by its id. The best is first."""
    entries = {entry.id: entry for entry in chain(seeds, *others.values())}
    traits = {id: (own_words(entry), tag_set(entry.content)) for id, entry in entries.items()}
    found: dict[Pair, Suggestion] = {}
    for seed in seeds:
        (seed_words, seed_tags), source = traits[seed.id], plain(seed.content.source or "")
        for other in newest_first(others[seed.id]):
            if other.id == seed.id or (pair := pair_of(seed.id, other.id)) in skipped or pair in found:
                continue
            other_words, other_tags = traits[other.id]
            found[pair] = Suggestion(
                seed,
                other,
                shared_tags=[tag for key, tag in seed_tags.items() if key in other_tags],
                lexical=jaccard(seed_words, other_words),
                same_source=bool(source) and source == plain(other.content.source or ""),
                temporal=by_age(abs(seed.updated_at - other.updated_at) / DAY, {7: 1, 30: 0.65, 120: 0.3}, 0.08),
                kind=1 if seed.content.kind == other.content.kind else 0.45,
            )
    return sorted(found.values(), key=lambda suggestion: -suggestion.score)

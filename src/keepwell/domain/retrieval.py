"""What passes between the store, the search indexes and their callers."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, NamedTuple, Protocol

from keepwell.domain.selection import Selection

Verdict = Literal["answered", "related", "nothing"]
Witness = tuple[int, int, str]  # the number of a change, the id of its entry, and a mark of what it did


class Passage(NamedTuple):
    """A stretch of an entry's text as the model sees it. Storage keeps the bytes without reading them."""

    start: int
    end: int
    vector: bytes
    token_bits: bytes


def titled(title: str, passage: str) -> str:
    """Put an entry's title in front of one of its passages, unless that opens with it."""
    return passage if passage.lstrip("# \n").startswith(title) else f"{title}\n{passage}"


class Indexed(NamedTuple):
    """An entry as the change feed delivers it."""

    id: int  # rises in the order of saving, with gaps
    trashed: bool
    archived: bool
    title: str  # may be empty, and may also be the first line of the text
    text: str
    keywords: str  # further searchable words: reference values, key and source
    tags: Sequence[str]  # case-folded
    kind: str
    author_id: int | None
    event_date: date
    obsolete_since: date | None  # None while the entry is current
    vectors: Sequence[bytes]  # one per passage, in order; empty until the feed's model has embedded the entry
    metadata: Collection[bytes] = ()  # the keys of its values
    document: str | None = None  # what the parts of one imported text have in common


class Statement(NamedTuple):
    """What an entry says, for comparing it with another."""

    text: str
    key: str | None  # folded


class Change(NamedTuple):
    """The ids of an entry and of a later one that seems to outdate it."""

    old: int
    new: int


class Feed(Protocol):
    """One scope's rows, for one model, as the database holds them now."""

    @property
    def scope_id(self) -> int: ...

    @property
    def epoch(self) -> str:
        """Return the scope's epoch. It changes when rows are removed or restored, which makes older indexes useless."""

    @property
    def counter(self) -> int:
        """Return the number of the scope's last change.

        It is read before the rows, so `changes` may yield later ones.
        """

    @property
    def language(self) -> str:
        """Return the ISO 639-1 code of the language that words are stemmed in."""

    def changes(self, after: int) -> Iterable[Indexed]:
        """Stream each entry whose last change is numbered above `after`, in no set order."""

    def is_current(self) -> bool:
        """Ask the database whether the scope still has this epoch."""

    def witnesses(self, counter: int) -> Sequence[Witness]:
        """Fetch a few of the last changes up to this one, the latest first."""

    def bears_out(self, witnesses: Sequence[Witness]) -> bool:
        """Tell whether these changes were made: each of their entries is as it was then, or has changed since."""

    def token_bits(self, passages: Sequence[tuple[int, int]]) -> Mapping[tuple[int, int], bytes]:
        """Fetch passages' token bits by (entry id, passage position), in one query. Missing passages are left out."""

    def passage_texts(self, passages: Sequence[tuple[int, int]]) -> Mapping[tuple[int, int], str]:
        """Fetch one passage of each entry as text, with the title in front. An unembedded one gives its opening."""

    def statements(self, ids: Collection[int]) -> Mapping[int, Statement]:
        """Fetch what these entries say. Journal entries are left out, because what happened is never outdated."""

    def undecided(self, changes: Sequence[Change]) -> Sequence[Change]:
        """Keep the pairs that nobody has dismissed, or linked in a way that leaves both entries true."""


@dataclass(frozen=True, slots=True)
class Query(Selection):
    """A selection with a question. The selection's conditions apply before candidates are taken."""

    question: str
    today: date  # in the asker's time zone
    candidates: int = 50  # per source
    mode: Literal["hybrid", "lexical", "semantic"] = "hybrid"
    context: bool = True  # let neighbours and named dates lift a score
    as_you_type: bool = False  # the last word may be unfinished
    min_similarity: float | None = None  # the cosine above which meaning matches; by default the model's
    further: int | None = None  # how many to list of the entries that hold every word and are not candidates


class Hit(NamedTuple):
    """A ranked entry and the parts of its score."""

    id: int
    score: float  # 0..1
    similarity: float | None  # raw cosine of the best passage; None when meaning did not match
    bm25: float | None  # raw; None when no word matched
    coverage: float  # the share of the question's words that it holds, each weighed by its rarity
    signals: Sequence[str]
    shares: Sequence[float]  # what each signal added to the score; they sum to it
    passage: int  # the position of the best passage
    named: bool  # it holds a rare and distinctive identifier from the question
    detail: float = 0  # the raw late interaction of its best passage, or 0 if its tokens were not read
    repeat: bool = False  # a better hit is another part of the same document
    asked: Mapping[str, float] = {}  # each word of the question, folded, with its share of the question
    maybe_replaced_by: int | None = None
    related: bool = False  # it is merely related to the question; the rule of relevance sets this
    recalled: bool = False  # the question names only a period, and the entry lies in it

    @property
    def parts(self) -> dict[str, float]:
        return dict(zip(self.signals, self.shares, strict=True))


class Evidence(NamedTuple):
    """What a search learnt about the question as a whole. The verdict rests on this, and on the leading hits."""

    by_meaning: bool = False  # the model compared the question with entries
    readable: bool = False  # the model knows the question's script and the scope's language
    foreign: bool = False  # the model does not even know the script
    fragmented: bool = False  # the model knows few of the question's words whole
    background: float = 0  # the cosine of an entry that is well behind the best
    familiarity: float = 0  # how well the question's tokens are matched by any of the passages that were read
    passages: int = 0  # how many were searched
    unknown_code: bool = False  # the question has an identifier with a digit, and no entry holds it


@dataclass(frozen=True, slots=True)
class Ranking:
    hits: Sequence[Hit]  # every candidate that may be shown, best first
    omitted_obsolete: Sequence[int]  # obsolete entries that matched and were left out
    truncated: bool  # a source had more matches than `Query.candidates`
    unembedded: int  # entries of the scope that only words could find
    evidence: Evidence = field(default_factory=Evidence)
    corrected: str | None = None  # the question as it was searched, if its spelling was changed
    further: Sequence[Hit] = ()  # the best of the entries that hold every word and are not candidates
    further_count: int = 0  # how many of those there are

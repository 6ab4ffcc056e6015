"""What passes between the store, the search indexes and their callers."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from enum import IntEnum
from typing import Literal, NamedTuple, Protocol

from keepwell.domain.selection import Selection

Verdict = Literal["answered", "related", "nothing"]
ChangeMark = tuple[int, int, str]  # the number of a change, the id of its entry, and a digest of what it did


class Role(IntEnum):
    """What an indexed text is. The last two are history."""

    ENTRY = 0
    INSTRUCTIONS = 1  # a part of an imported file such as CLAUDE.md
    EXCHANGE = 2
    COMMIT = 3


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
    role: Role = Role.ENTRY


class Statement(NamedTuple):
    """What an entry says, for comparing it with another."""

    text: str
    key: str | None  # folded
    at: float = 0  # when a record of history was made, in Unix seconds


class Change(NamedTuple):
    """The ids of an entry and of a later one that seems to outdate it."""

    old: int
    new: int


class Feed(Protocol):
    """One scope's rows, for one model, as the database holds them now."""

    @property
    def scope_id(self) -> int: ...

    @property
    def user(self) -> str:
        """Return the application's user whose entries the feed carries. If it is empty, they are the scope's own."""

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

    @property
    def hidden_author(self) -> int | None:
        """Return the id of a person whose exchanges this reader leaves out, because they are copies of their own."""

    def changes(self, after: int) -> Iterable[Indexed]:
        """Stream each entry whose last change is numbered above `after`, in no set order."""

    def is_current(self) -> bool:
        """Ask the database whether the scope still has this epoch."""

    def validation_sample(self, counter: int) -> Sequence[ChangeMark]:
        """Fetch marks of the last few changes up to this one, the latest first, to store with a cached index."""

    def confirms(self, sample: Sequence[ChangeMark]) -> bool:
        """Tell whether the database has seen these changes. If not, it is an older copy than the cached index's."""

    def token_bits(self, passages: Sequence[tuple[int, int]]) -> Mapping[tuple[int, int], bytes]:
        """Fetch passages' token bits by (entry id, passage position), in one query. Missing passages are left out."""

    def passage_texts(self, passages: Sequence[tuple[int, int]]) -> Mapping[tuple[int, int], str]:
        """Fetch one passage of each entry as text, with the title in front. An unembedded one gives its opening."""

    def statements(self, ids: Collection[int]) -> Mapping[int, Statement]:
        """Fetch what these entries say. Journal entries are left out, because what happened is never outdated.

        Records of history are included, because work can be reversed.
        """

    def undecided(self, changes: Sequence[Change]) -> Sequence[Change]:
        """Keep the pairs that nobody has dismissed, or linked in a way that leaves both entries true.

        An assistant's message never outdates what a person said.
        """


@dataclass(frozen=True, slots=True)
class Query(Selection):
    """A selection with a question. The selection's conditions apply before candidates are taken."""

    question: str
    today: date  # in the asker's time zone
    candidates: int = 50  # by words, and again by meaning, from each index
    mode: Literal["hybrid", "lexical", "semantic"] = "hybrid"
    context: bool = True  # let more than meaning and words count, such as neighbours and named dates
    as_you_type: bool = False  # the last word may be unfinished
    unasked: bool = False  # the text was not addressed to Keepwell, and may not be a question
    min_similarity: float | None = None  # the cosine above which meaning matches; by default the model's
    further: int | None = None  # how many to list of the entries that hold every word and are not candidates


class Hit(NamedTuple):
    """A ranked entry or record, and the parts of its score."""

    id: int
    scope_id: int  # of the scope or the history store that holds it
    score: float  # 0..1
    similarity: float | None  # raw cosine of the best passage; None when meaning did not match
    bm25: float | None  # raw; None when no word matched
    coverage: float  # the share of the question's words that it holds, each weighed by its rarity
    signals: Sequence[str]
    shares: Sequence[float]  # what each signal added to the score; they sum to it
    passage: int = 0  # the position of the best passage
    named: bool = False  # it holds a rare and distinctive identifier from the question
    repeat: bool = False  # a better hit is another part of the same document
    related: bool = False  # it is merely related to the question
    asked: Mapping[str, float] = {}  # each word of the question, folded, with its share of the question
    maybe_replaced_by: int | None = None  # a later hit that answers the question too, and differently
    later: int | None = None  # a later entry on the same subject, which may or may not outdate it

    @property
    def parts(self) -> dict[str, float]:
        return dict(zip(self.signals, self.shares, strict=True))


@dataclass(frozen=True, slots=True)
class Ranking:
    hits: Sequence[Hit] = ()  # every candidate that may be shown, in order
    verdict: Verdict = "nothing"
    omitted_obsolete: Sequence[int] = ()  # obsolete entries that matched and were left out
    truncated: bool = False  # there were more matches than `Query.candidates`
    unembedded: int = 0  # how many entries and records only words could find
    corrected: str | None = None  # the question as it was searched, if its spelling was changed
    further: Sequence[Hit] = ()  # the best of the entries that hold every word and are not candidates
    further_count: int = 0  # how many of those there are

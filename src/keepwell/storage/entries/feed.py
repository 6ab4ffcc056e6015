"""The change feed that the search indexes follow, and the vectors that it carries."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from pydantic_core import from_json
from sqlalchemy import BigInteger, Text, bindparam, case, cast, delete, func, or_, select, tuple_, union_all, update

from keepwell.domain.chat import ASSISTANTS, ROLE
from keepwell.domain.metadata import keys_of
from keepwell.domain.retrieval import Change, ChangeMark, Indexed, Passage, Role, Statement, titled
from keepwell.domain.tags import tag_key
from keepwell.domain.text import digest, fold, heading
from keepwell.domain.transfer.records import whole_of
from keepwell.storage.db.database import Reader, Rows
from keepwell.storage.db.prepared import often
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.db.sql import SCOPE, among, in_scope
from keepwell.storage.entries.entry_rows import OF_USER
from keepwell.storage.tables import entries, links, passages, scopes
from keepwell.storage.tables.curation import resolutions
from keepwell.storage.tables.history import records

_PAGE = 2000
_ROLES = {"exchange": Role.EXCHANGE, "commit": Role.COMMIT}
_c = entries.c
_CHANGES = (
    select(
        *(_c.change, _c.id, _c.trashed_at, _c.archived_at, _c.given_title, _c.text, _c.key, _c.source, _c.origin),
        records.c.kind,
        # As text: most entries share theirs with others, so each distinct one is parsed once.
        *(
            cast(_c.refs, Text),
            cast(_c.tags, Text),
            cast(_c.metadata, Text),
            _c.kind,
            _c.author_id,
            _c.event_date,
            _c.obsolete_since,
            _c.passages,
        ),
        case((_c.model == bindparam("model"), _c.vectors)),
    )
    .outerjoin_from(entries, records)
    .where(
        in_scope(entries),
        OF_USER,
        tuple_(_c.change, _c.id) > tuple_(bindparam("change", type_=BigInteger), bindparam("id", type_=BigInteger)),
    )
    .order_by(_c.change, _c.id)
    .limit(_PAGE)
)
_SAMPLED_CHANGES = 32
_MARKS = select(_c.change, _c.id, _c.uid, _c.updated_at, _c.digest).where(in_scope(entries), OF_USER)
_POSITIONS = 2**16
_OPENING = 500  # About so many characters make a passage.
_TOKEN_BITS = often(
    select(passages.c.entry_id, passages.c.position, passages.c.token_bits).where(
        in_scope(passages),
        among(passages.c.entry_id, "ids"),
        among(passages.c.entry_id * _POSITIONS + passages.c.position, "keys"),
    )
)
_SPANS = often(
    select(passages.c.entry_id, passages.c.position, passages.c.start, passages.c.stop).where(
        in_scope(passages), among(passages.c.entry_id, "ids")
    )
)
_TEXTS = often(select(_c.id, _c.given_title, _c.text).where(in_scope(entries), among(_c.id, "ids")))
_STATEMENTS = often(
    select(_c.id, _c.given_title, _c.text, _c.key, records.c.at)
    .outerjoin_from(entries, records)
    .where(in_scope(entries), among(_c.id, "ids"), (_c.kind != "journal") | records.c.at.is_not(None))
)
_SPEAKERS = often(select(_c.id, _c.metadata).where(in_scope(entries), among(_c.id, "ids"), _c.metadata.is_not(None)))
_DECIDED = often(
    union_all(
        select(resolutions.c.a_id, resolutions.c.b_id).where(
            in_scope(resolutions),
            among(resolutions.c.a_id, "ids"),
            (resolutions.c.status == "dismissed")
            | ((resolutions.c.status != "needs_review") & resolutions.c.canonical.is_(None)),
        ),
        select(links.c.from_id, links.c.to_id).where(
            in_scope(links),
            among(links.c.from_id, "starts"),
            links.c.type != "relates_to",
            links.c.type != "contradicts",
        ),
    )
)


class Embedding(NamedTuple):
    """What a model made of a text. The empty one stands for "not yet"."""

    model: str = ""
    passages: Sequence[Passage] = ()

    @property
    def vectors(self) -> list[bytes]:
        return [passage.vector for passage in self.passages]

    @property
    def columns(self) -> dict[str, Any]:
        return {"model": self.model, "passages": len(self.passages), "vectors": b"".join(self.vectors)}


@dataclass(frozen=True, slots=True)
class ScopeFeed:
    db: ScopeReader
    model: str
    epoch: str
    counter: int
    language: str
    hidden_author: int | None = None

    @property
    def scope_id(self) -> int:
        return self.db.scope_id

    @property
    def user(self) -> str:
        return self.db.user

    def changes(self, after: int) -> Iterator[Indexed]:
        # A row that changes between two pages moves ahead of the cursor, so none is missed.
        cursor = (after + 1, 0)
        while True:
            rows = self.db.all(_CHANGES, model=self.model, change=cursor[0], id=cursor[1])
            yield from _indexed(rows)
            if len(rows) < _PAGE:
                return
            cursor = rows[-1][:2]

    def is_current(self) -> bool:
        return bool(self.db.value(select(scopes.c.epoch).where(scopes.c.id == SCOPE)) == self.epoch)

    def validation_sample(self, counter: int) -> Sequence[ChangeMark]:
        latest = _MARKS.where(_c.change <= counter).order_by(_c.change.desc(), _c.id.desc()).limit(_SAMPLED_CHANGES)
        return list(map(_mark, self.db.all(latest)))

    def confirms(self, sample: Sequence[ChangeMark]) -> bool:
        rows = self.db.all(_MARKS.where(among(_c.id, "ids")), ids=[id for _, id, _ in sample])
        found, last = set(map(_mark, rows)), sample[0][0]
        # Changed entries prove nothing by themselves, so some other entry must be as it was.
        unchanged = {each for each in found if each[0] <= last}
        return len(found) == len(sample) and bool(unchanged) and unchanged <= set(sample)

    def token_bits(self, passages: Sequence[tuple[int, int]]) -> Mapping[tuple[int, int], bytes]:
        keys = [entry_id * _POSITIONS + position for entry_id, position in passages]
        rows = self.db.all(_TOKEN_BITS, ids={entry_id for entry_id, _ in passages}, keys=keys)
        return {(entry_id, position): bits for entry_id, position, bits in rows}

    def passage_texts(self, passages: Sequence[tuple[int, int]]) -> Mapping[tuple[int, int], str]:
        positions = dict(passages)
        spans, texts = passage_spans(self.db, list(positions)), {}
        for id, title, text in self.db.all(_TEXTS, ids=list(positions)):
            body = text[slice(*spans.get((id, positions[id]), (0, _OPENING)))]
            texts[id, positions[id]] = titled(title or heading(text) or "", body)
        return texts

    def statements(self, ids: Collection[int]) -> Mapping[int, Statement]:
        return {
            id: Statement(
                f"{title}\n{text}" if title and title != heading(text) else text, key and fold(key.strip()), at or 0
            )
            for id, title, text, key, at in self.db.all(_STATEMENTS, ids=ids)
        }

    def undecided(self, changes: Sequence[Change]) -> Sequence[Change]:
        ids = {id for change in changes for id in change}
        decided = set(map(frozenset, self.db.all(_DECIDED, ids=ids, starts=ids)))
        replies = {id for id, metadata in self.db.all(_SPEAKERS, ids=ids) if metadata.get(ROLE) in ASSISTANTS}
        return [
            change
            for change in changes
            if frozenset(change) not in decided and (change.old in replies or change.new not in replies)
        ]


def _mark(row: Sequence[Any]) -> ChangeMark:
    return row[0], row[1], digest(repr(tuple(row[2:])))


def _indexed(rows: Rows) -> Iterator[Indexed]:
    ref_values = cache(lambda refs: " ".join(ref["value"] for ref in from_json(refs)))
    tag_keys = cache(lambda tags: list(map(tag_key, from_json(tags))))
    metadata_keys = cache(lambda metadata: keys_of(from_json(metadata)) if metadata else ())
    for _, id, trashed, archived, title, text, key, source, origin, record, *row in rows:
        refs, tags, metadata, *rest, count, vectors = row
        title, keywords = title or heading(text) or "", f"{key or ''} {source or ''} {ref_values(refs)}"
        gone = (trashed is not None, archived is not None)
        searched = (title, text, keywords, tag_keys(tags))
        document = origin and whole_of(origin)
        role = _ROLES.get(record) or (Role.INSTRUCTIONS if origin and "instructions" in searched[3] else Role.ENTRY)
        split = _split(vectors, count)
        yield Indexed._make((id, *gone, *searched, *rest, split, metadata_keys(metadata), document, role))


def _split(vectors: bytes | None, count: int) -> list[bytes]:
    if not vectors:
        return []
    if count == 1:
        return [vectors]
    size = len(vectors) // count
    return [vectors[start : start + size] for start in range(0, len(vectors), size)]


def changed_last(db: Reader, count: int) -> Rows:
    """Return the id, epoch, counter and language of some scopes that got the newest entries or records of history."""
    last = select(_c.id, _c.scope_id).order_by(_c.id.desc()).limit(1_000).subquery()
    in_use = select(func.coalesce(scopes.c.history_of, scopes.c.id)).join(last, last.c.scope_id == scopes.c.id)
    newest = db.column(in_use.order_by(last.c.id.desc()))
    chosen = scopes.c.id.in_(list(dict.fromkeys(newest))[:count])
    return db.all(select(scopes.c.id, scopes.c.epoch, scopes.c.counter, scopes.c.language).where(chosen))


def epochs(db: Reader, scope_ids: Collection[int]) -> dict[int, str]:
    rows = db.all(select(scopes.c.id, scopes.c.epoch).where(among(scopes.c.id, "ids")), ids=scope_ids)
    return {row[0]: row[1] for row in rows}


def store_passages(tx: ScopeWriter, entry_id: int, embedding: Embedding, *, replace: bool) -> None:
    if replace:
        tx.run(delete(passages).where(in_scope(passages), passages.c.entry_id == entry_id))
    rows = [
        {
            "entry_id": entry_id,
            "position": n,
            "start": passage.start,
            "stop": passage.end,
            "token_bits": passage.token_bits,
        }
        for n, passage in enumerate(embedding.passages)
    ]
    tx.insert_all(passages, rows)


def vectors_of(db: ScopeReader, entry_id: int, model: str) -> list[bytes]:
    row = db.first(select(_c.vectors, _c.passages).where(in_scope(entries), _c.id == entry_id, _c.model == model))
    return _split(*row) if row else []


def passage_spans(db: ScopeReader, ids: Sequence[int]) -> dict[tuple[int, int], tuple[int, int]]:
    """Return where each (entry id, position) lies in its entry's text."""
    rows = db.all(_SPANS, ids=ids)
    return {(entry_id, position): (start, stop) for entry_id, position, start, stop in rows}


def _awaits(model: str) -> Any:
    # Two ranges rather than `!=`, so that the index answers at once when nothing waits.
    return or_(_c.model < model, _c.model > model) & _c.trashed_at.is_(None)


def count_backlog(db: Reader, model: str | None) -> int:
    """Count the entries that this model has yet to embed or, with no model, those that were never embedded."""
    waiting = _awaits(model) if model else (_c.model == "") & _c.trashed_at.is_(None)
    return int(db.value(select(func.count()).where(waiting)))


def backlog(db: Reader, model: str, limit: int) -> list[tuple[int, int]]:
    """Return some (scope id, entry id) pairs that await this model, the newest first."""
    waiting = select(_c.scope_id, _c.id).where(_awaits(model)).order_by(_c.event_date.desc(), _c.id.desc())
    return [(row[0], row[1]) for row in db.all(waiting.limit(limit))]


def backlog_of_scope(db: ScopeReader, model: str) -> list[int]:
    """Return the ids of the scope's entries that await this model, the oldest first."""
    # The addition keeps a database to the index of models, in which it finds an empty backlog at once.
    return db.column(select(_c.id).where(_c.scope_id + 0 == SCOPE, _awaits(model)).order_by(_c.event_date, _c.id))


def mark_for_embedding(tx: ScopeWriter) -> int:
    """Put every entry of the scope in the backlog."""
    return tx.run(update(entries).where(in_scope(entries)).values(model="", change=tx.change))

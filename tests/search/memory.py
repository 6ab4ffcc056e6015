"""A scope held in memory, standing where the database would."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from typing import Any

from keepwell.domain.retrieval import Change, Indexed, Passage, Query, Ranking, Statement
from keepwell.search.indexes import Indexes
from keepwell.search.semantic.encoder import Encoder

TODAY = date(2026, 7, 15)  # a Wednesday


class Memory:
    def __init__(self, encoder: Encoder | None, scope_id: int = 1, indexes: Indexes | None = None) -> None:
        self.encoder = encoder
        self.indexes = indexes or Indexes(100_000_000)
        self.scope_id = scope_id
        self.user, self.hidden_author = "", None
        self.epoch = "first"
        self.counter = 0
        self.language = "en"
        self.rows: dict[int, tuple[int, Indexed]] = {}
        self.passages: dict[int, list[Passage]] = {}

    def changes(self, after: int) -> Iterable[Indexed]:
        return [entry for changed, entry in reversed(self.rows.values()) if changed > after]

    def token_bits(self, passages: Sequence[tuple[int, int]]) -> Mapping[tuple[int, int], bytes]:
        return {(entry_id, at): self.passages[entry_id][at].token_bits for entry_id, at in passages}

    def passage_texts(self, passages: Sequence[tuple[int, int]]) -> Mapping[tuple[int, int], str]:
        return {key: self.rows[key[0]][1].text for key in passages}

    def statements(self, ids: Collection[int]) -> Mapping[int, Statement]:
        return {id: Statement(self.rows[id][1].text, None) for id in ids}

    def undecided(self, changes: Sequence[Change]) -> Sequence[Change]:
        return changes

    def save(self, text: str, *, embed: bool = True, **fields: Any) -> int:
        blank = Indexed(3 * len(self.rows) + 1, False, False, "", "", "", (), "note", None, TODAY, None, ())
        self.rows[blank.id] = (0, blank)
        self.edit(blank.id, embed=embed, text=text, **fields)
        return blank.id

    def edit(self, entry_id: int, *, embed: bool = True, **fields: Any) -> None:
        entry = self.rows[entry_id][1]._replace(**fields)
        passages = self.encoder.embed(entry.title, entry.text) if self.encoder and embed else []
        self.passages[entry_id] = passages
        self.counter += 1
        self.rows[entry_id] = (self.counter, entry._replace(vectors=[passage.vector for passage in passages]))

    def search(self, question: str, **conditions: Any) -> Ranking:
        return self.indexes.search([self], self.encoder, Query(question, TODAY, **conditions))

    def find(self, question: str, **conditions: Any) -> list[int]:
        return [hit.id for hit in self.search(question, **conditions).hits]

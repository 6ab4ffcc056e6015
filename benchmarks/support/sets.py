"""Labelled sets of questions, and a scope in memory that holds one. `benchmarks/data/README.md` has the format."""

import hashlib
import json
import lzma
import sqlite3
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from keepwell.domain.history import Captured
from keepwell.domain.retrieval import Change, ChangeMark, Indexed, Passage, Role, Statement, titled
from keepwell.domain.text import heading
from keepwell.search.semantic.encoder import Encoder

Store = dict[str, Any]


def stores_of(path: Path) -> Iterator[Store]:
    """Read a file with a store on each line, or a folder that holds one work log or several."""
    if path.is_dir():
        for file in sorted(path.glob("**/entries.json")):
            questions = json.loads(file.with_name("questions.json").read_bytes())
            yield {"entries": json.loads(file.read_bytes()), "questions": questions}
        return
    with lzma.open(path) if path.suffix == ".xz" else path.open("rb") as lines:
        yield from map(json.loads, lines)


def record_of(entry: Mapping[str, Any], number: int) -> Captured:
    """Return an entry of a set as an exchange or, if it has no prompt, as a commit."""
    at = entry.get("at") or datetime.fromisoformat(entry["date"]).replace(tzinfo=UTC).timestamp() + number
    prompt, answer = entry["text"][: entry["prompt_length"]].strip(), entry["text"][entry["prompt_length"] :].strip()
    return Captured(kind="exchange" if prompt else "commit", key=str(number), at=at, prompt=prompt, answer=answer)


def keep_encodings(file: Path) -> None:
    """Have every encoder of this process keep its passages in a file, so that a second run takes seconds."""
    kept = sqlite3.connect(file, timeout=60, isolation_level=None, check_same_thread=False)
    kept.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF")
    kept.execute("CREATE TABLE IF NOT EXISTS kept (key BLOB PRIMARY KEY, value BLOB)")
    encode, lock = Encoder.encode_passage, threading.Lock()

    def cached(encoder: Encoder, text: str) -> tuple[bytes, bytes]:
        key = hashlib.sha1(f"{encoder.name}\n{text}".encode(errors="replace"), usedforsecurity=False).digest()
        with lock:
            row = kept.execute("SELECT value FROM kept WHERE key = ?", [key]).fetchone()
            if row is None:
                row = [b"".join(encode(encoder, text))]
                kept.execute("INSERT OR IGNORE INTO kept VALUES (?, ?)", [key, *row])
        return row[0][: encoder.dimension], row[0][encoder.dimension :]

    Encoder.encode_passage = cached  # type: ignore[method-assign, assignment]


class HeldScope:
    """A store's entries, standing where the database would. An entry's id is its position."""

    scope_id, user, epoch, counter, language, hidden_author = 1, "", "", 1, "en", None

    def __init__(self, entries: Sequence[Mapping[str, Any]], encoder: Encoder) -> None:
        self._rows: list[Indexed] = []
        self._passages: list[list[Passage]] = []
        self._times = [entry.get("at", 0) for entry in entries]
        for id, entry in enumerate(entries):
            role, text = Role[entry.get("kind", "entry").upper()], entry["text"].strip()
            title = heading(text) or ""
            passages = (
                encoder.embed_record(record_of(entry, id)) if role >= Role.EXCHANGE else encoder.embed(title, text)
            )
            day, vectors = date.fromisoformat(entry["date"]), [passage.vector for passage in passages]
            searched = (title, text, " ".join(entry.get("files", ()))[:200], entry.get("tags", ()))
            document = entry["key"] if role == Role.INSTRUCTIONS else None
            self._rows.append(
                Indexed(id, False, False, *searched, "note", None, day, None, vectors, (), document, role)
            )
            self._passages.append(passages)

    def changes(self, after: int) -> list[Indexed]:
        return self._rows

    def is_current(self) -> bool:
        return True

    def validation_sample(self, counter: int) -> Sequence[ChangeMark]:
        return ()

    def confirms(self, sample: Sequence[ChangeMark]) -> bool:
        return False

    def token_bits(self, passages: Sequence[tuple[int, int]]) -> dict[tuple[int, int], bytes]:
        return {(id, at): self._passages[id][at].token_bits for id, at in passages}

    def passage_texts(self, passages: Sequence[tuple[int, int]]) -> dict[tuple[int, int], str]:
        rows = ((id, at, self._rows[id], self._passages[id][at]) for id, at in passages)
        return {(id, at): titled(row.title, row.text[each.start : each.end]) for id, at, row, each in rows}

    def statements(self, ids: Collection[int]) -> dict[int, Statement]:
        return {id: Statement(self._rows[id].text, None, self._times[id]) for id in ids}

    def undecided(self, changes: Sequence[Change]) -> Sequence[Change]:
        return changes

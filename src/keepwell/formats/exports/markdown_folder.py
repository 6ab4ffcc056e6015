"""A scope as a folder of Markdown, for people and for note apps. It keeps no versions, scores or trash."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

import yaml

from keepwell.domain.text import fold, heading
from keepwell.domain.transfer.archives import Archive, ArchivedEntry, Files

ID_FIELD = "keepwell_id"
_SLUG_LENGTH = 50


def _slug(text: str) -> str:
    """Safe in a file name on every system, and in a wiki link."""
    return "-".join(re.findall(r"[^\W_]+", fold(text[:200])))[:_SLUG_LENGTH].strip("-")


def _name(entry: ArchivedEntry, number: int) -> str:
    now = entry.versions[-1]
    return f"{_slug(now.given_title or heading(now.text) or now.key or now.text) or 'entry'}-{number}"


def write_folder(archive: Archive, files: Files, obsolete: Collection[str]) -> Iterator[tuple[str, bytes]]:
    """`obsolete` holds the ids of the entries that are."""
    kept = [entry for entry in archive.entries if entry.trashed_at is None]
    names = {entry.uid: _name(entry, number) for number, entry in enumerate(kept, 1)}
    links: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for link in archive.links:
        if link.start in names and link.end in names:
            links[link.start][link.type].append(f"[[{names[link.end]}]]")
    for entry in kept:
        attached = {
            f"attachments/{names[entry.uid]}/{number}-{_slug(path.stem)}{path.suffix}": files[file.path]
            for number, file in enumerate(entry.attachments, 1)
            for path in [PurePosixPath(file.name)]
        }
        status = "obsolete" if entry.uid in obsolete else "archived" if entry.archived_at else None
        extra = {"status": status, **links[entry.uid], "attachments": list(attached)}
        yield f"{names[entry.uid]}.md", _document(entry, extra).encode()
        yield from attached.items()


def _document(entry: ArchivedEntry, extra: Mapping[str, Any]) -> str:
    now = entry.versions[-1]
    fields = {
        ID_FIELD: entry.uid,
        "title": now.given_title or heading(now.text),
        "date": now.event_date,
        "tags": list(now.tags),
        "author": entry.author and entry.author.name,
        "type": now.kind != "note" and now.kind,
        "key": now.key,
        "source": now.source,
        "references": [f"{ref.type} {ref.value}" + (f" at {ref.at}" if ref.at else "") for ref in now.refs],
        **extra,
    }
    front = yaml.safe_dump(
        {name: value for name, value in fields.items() if value}, allow_unicode=True, sort_keys=False
    )
    return f"---\n{front}---\n\n{now.text.strip()}\n"

"""Writing a scope as a folder of Markdown, for people and for note apps. It keeps no versions, usage or trash."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import PurePosixPath
from typing import Any

import yaml

from keepwell.domain.code.refs import Ref
from keepwell.domain.curation.state import Resolution
from keepwell.domain.links import REPLACES
from keepwell.domain.text import fold, heading
from keepwell.domain.transfer.archives import ArchivedEntry, ArchivedLink, Files

ID_FIELD = "keepwell_id"
EXACT_FIELD = "keepwell"
"""This field holds what only an import needs, to bring the entry back exactly."""
_SLUG_LENGTH = 50


class _Dumper(yaml.SafeDumper):
    """A YAML writer that uses no aliases, and writes each value so that it reads back the same."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Only double quotes can escape the characters that YAML takes for line breaks.
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if data.isprintable() else '"')


_Dumper.add_representer(str, _Dumper.represent_str)


def _slug(text: str) -> str:
    """Return words of the text in a form that is safe in a file name on every system, and in a wiki link."""
    return "-".join(re.findall(r"[^\W_]+", fold(text[:200])))[:_SLUG_LENGTH].strip("-")


def _name(entry: ArchivedEntry, number: int) -> str:
    now = entry.now
    return f"{_slug(now.given_title or heading(now.text) or now.key or now.text) or 'entry'}-{number}"


def write_folder(
    entries: Callable[[], Iterable[ArchivedEntry]],
    all_links: Iterable[ArchivedLink],
    resolutions: Iterable[Resolution],
    files_of: Callable[[ArchivedEntry], Files],
) -> Iterator[tuple[str, bytes]]:
    """Yield the path and the content of each file. The entries are read twice, first for their files' names."""
    names = {entry.uid: _name(entry, number) for number, entry in enumerate(entries(), 1)}
    links: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    replaced = set()
    for link in all_links:
        if link.start in names and link.end in names:
            if link.type == REPLACES:
                replaced.add(link.end)
            label = f" ({link.label})" if link.label else ""
            links[link.start][link.type].append(f"[[{names[link.end]}]]{label}")
    for each in resolutions:
        if each.status == "dismissed" and each.a in names and each.b in names:
            links[each.a]["kept_apart"].append(f"[[{names[each.b]}]]" + (f" ({each.note})" if each.note else ""))
    for entry in entries():
        files = files_of(entry) if entry.attachments else {}
        attached = {
            f"attachments/{names[entry.uid]}/{number}-{_slug(path.stem)}{path.suffix}": files[file.path]
            for number, file in enumerate(entry.attachments, 1)
            for path in [PurePosixPath(file.name)]
        }
        is_obsolete = entry.uid in replaced or entry.now.marked_obsolete
        status = "obsolete" if is_obsolete else "archived" if entry.archived_at else None
        extra = {"status": status, "stale": entry.stale, **links.pop(entry.uid, {}), "attachments": list(attached)}
        yield f"{names[entry.uid]}.md", _document(entry, extra, names).encode()
        yield from attached.items()


def _reference(ref: Ref) -> str | dict[str, str]:
    said = {name: value for name, value in asdict(ref).items() if value}
    if said.keys() - {"type", "value", "at"} or " at " in ref.value:
        return said
    return f"{ref.type} {ref.value}" + (f" at {ref.at}" if ref.at else "")


def _document(entry: ArchivedEntry, extra: Mapping[str, Any], names: Mapping[str, str]) -> str:
    now, successor = entry.now, names.get(entry.now.marked_replaced_by or "")
    exact = {
        "title_is_given": now.given_title and now.given_title == heading(now.text),
        "static": now.static,
        "archived_at": entry.archived_at,
        "obsolete_since": now.marked_obsolete,
        "replaced_by": successor and f"[[{successor}]]",
        "references_now": list(map(_reference, entry.refs_now)),
        "attachments": [{"name": file.name, "created_at": file.created_at} for file in entry.attachments],
    }
    state = {"created_at": entry.created_at, "confidence": entry.confidence, "importance": entry.importance}
    fields = {
        ID_FIELD: entry.uid,
        "title": now.given_title or heading(now.text),
        "date": now.event_date,
        "tags": list(now.tags),
        "author": entry.author and entry.author.name,
        "type": now.kind != "note" and now.kind,
        "user": now.user,
        "key": now.key,
        "source": now.source,
        "references": list(map(_reference, now.refs)),
        **extra,
        "metadata": now.metadata,
        EXACT_FIELD: state | {name: value for name, value in exact.items() if value},
    }
    said = {name: value for name, value in fields.items() if value}
    return f"---\n{yaml.dump(said, Dumper=_Dumper, allow_unicode=True, sort_keys=False)}---\n\n{now.text}\n"

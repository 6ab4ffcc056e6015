"""What `--json` prints for entries: the native answers, under the names that scripts rely on."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from keepwell.dialects.native.code import Summary
    from keepwell.dialects.native.reading import Hits
    from keepwell.dialects.native.shapes import EntryShape
    from keepwell.dialects.native.writing import SavedEntry


# Under `relations`, a link of any other type counts as `relates_to`.
_RELATIONS = {"replaces", "replaced_by", "caused_by", "causes", "implements", "implemented_by"}
_RELATIONS |= {"refines", "refined_by", "continues", "continued_by"}
_REF_FIELDS = ("type", "value", "repo", "title")
_CANDIDATES = 50


def entry(native: EntryShape) -> dict[str, Any]:
    relations: dict[str, set[int]] = {}
    for link in native["links"]:
        relations.setdefault(link["type"] if link["type"] in _RELATIONS else "relates_to", set()).add(link["entry_id"])
    return {
        **{name: value for name, value in native.items() if value is not None or name not in ("stale", "score")},
        "entry_text": native["text"],
        "event_date": native["date"],
        "relations": {name: sorted(ids) for name, ids in relations.items()},
        "refs": [
            {name: value for name, value in ref.items() if name in _REF_FIELDS or (name == "at" and value)}
            for ref in native["refs"]
        ],
    }


def summary(native: Summary) -> dict[str, Any]:
    return {("files" if name == "anchors" else name): value for name, value in native.items()}


def saved(native: SavedEntry) -> dict[str, Any]:
    return {
        "index": 0,
        "ok": True,
        "entry_id": native["id"],
        "duplicate": native["duplicate"],
        "similar": [{**each, "event_date": each["date"]} for each in native["similar"]],
        "may_replace": native["may_replace"],
        "link_errors": native["link_errors"],
        "warnings": native["warnings"],
    }


def found(native: Hits) -> dict[str, Any]:
    entries = list(map(entry, native["hits"]))
    results = {each["id"]: each for each in [*entries, *map(dict, native.get("history", ()))]}
    return {
        "ok": True,
        "results": [results[id] for id in native.get("order", results)],
        "entries": entries,
        **{name: value for name, value in native.items() if name not in ("hits", "history", "order", "truncated")},
        "total_candidates": native["total_matches"] + native["omitted_obsolete"],
        "total_after_filter": native["total_matches"],
        "candidates_limit": max(_CANDIDATES, len(native["hits"])),
        "candidates_truncated": native["truncated"],
    }

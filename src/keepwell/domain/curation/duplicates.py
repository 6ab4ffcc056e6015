"""Which memories say the same, which of them survives, and what several become as one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from keepwell.domain.code.refs import Ref, with_ref
from keepwell.domain.curation.memories import age, plain, tag_fields, tag_set
from keepwell.domain.entries import Content, Entry
from keepwell.domain.errors import InvalidError
from keepwell.domain.metadata import disagree
from keepwell.domain.text import heading

MERGE_LABELS = MERGED, CONSOLIDATED = "merged", "consolidated duplicate"  # of the link that replaces a copy
SEPARATOR = "\n\n---\n\n"


class Duplicates(NamedTuple):
    fingerprint: str
    survivor: Entry
    others: list[Entry]


def fingerprint(content: Content) -> str:
    for field, label in (("key", content.key), ("title", content.given_title)):
        if label and label.strip():
            return f"{content.kind}|{field}|{label.strip().lower()}"
    return f"{content.kind}|content|{plain(content.text)[:160]}"


def best_first(entries: Iterable[Entry]) -> list[Entry]:
    """Sort duplicates by which should survive: current before obsolete, then the more important, then the newer."""
    return sorted(entries, key=lambda entry: (not entry.obsolete, entry.importance, age(entry)), reverse=True)


def _wording(content: Content) -> str:
    return plain(content.text).rstrip(".")


def _body(content: Content) -> str:
    """Return the wording below the text's title, or the title if the text has nothing else."""
    below = content.text.lstrip().partition("\n")[2] if heading(content.text) else ""
    return plain(below).rstrip(".") or _wording(content)


def same_text(entries: Iterable[Entry]) -> bool:
    """Tell whether the entries have the same text, apart from their titles, case, spacing and a final full stop."""
    return len({_body(entry.content) for entry in entries}) == 1


def _agreeing(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    """Split look-alikes into groups of two or more whose metadata do not disagree, each with its survivor first."""
    groups: list[tuple[dict[str, Any], list[Entry]]] = []
    for entry in best_first(entries):
        group = next((each for each in groups if not disagree(each[0], entry.content.metadata)), None)
        if group is None:
            groups.append(group := ({}, []))
        group[0].update(entry.content.metadata)
        group[1].append(entry)
    return (members for _, members in groups if len(members) > 1)


def copies_among(entries: Iterable[Entry]) -> list[Duplicates]:
    """Return the groups of entries that have the same text, kind and key. These are what Review calls duplicates."""
    groups: dict[tuple[str, str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        groups[entry.content.kind, plain(entry.content.key or ""), _body(entry.content)].append(entry)
    ranked = (group for alike in groups.values() for group in _agreeing(alike))
    return [Duplicates(fingerprint(first.content), first, others) for first, *others in ranked]


def find_duplicates(entries: Iterable[Entry]) -> list[Duplicates]:
    """Return the groups of duplicates by MemoryVault's rule.

    Entries with one key are duplicates. Without a key, the whole text must agree.
    """
    groups: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        content = entry.content
        text = "" if (content.key or "").strip() else _wording(content)
        groups[fingerprint(content), text].append(entry)
    ranked = ((mark, group) for (mark, _), alike in groups.items() for group in _agreeing(alike))
    return [Duplicates(mark, group[0], group[1:]) for mark, group in ranked]


def _all_refs(entries: Sequence[Entry]) -> tuple[Ref, ...]:
    """Return as many of the entries' references as fit. Of two that are the same, the earlier is kept as it is."""
    refs = entries[0].content.refs
    for ref in (ref for entry in entries[1:] for ref in entry.content.refs):
        with suppress(InvalidError):
            refs += with_ref(refs, ref)[len(refs) :]
    return refs


def merged(entries: Sequence[Entry], text: str | None, title: str | None) -> Content:
    """Return the first entry's content, with what the other entries add to it."""
    first = entries[0].content
    tags = sorted({tag for entry in entries for tag in tag_set(entry.content).values()})
    content = replace(
        first,
        text=(text or "").strip() or SEPARATOR.join(entry.content.text for entry in entries),
        given_title=(title or "").strip() or first.given_title,
        refs=_all_refs(entries),
        static=any(entry.content.static for entry in entries),
        metadata={name: value for entry in reversed(entries) for name, value in entry.content.metadata.items()},
        **tag_fields(",".join(tags) or None),
    )
    content.check()
    return content

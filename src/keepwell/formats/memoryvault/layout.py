"""The lists that the file holds, and how a snapshot is taken apart into their rows."""

from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from typing import Any

from keepwell.formats.memoryvault.fields import Row

Data = dict[str, Any]

SCHEMA = "memoryvault_export_v1"

MEMORIES, LINKS, TRUST, POLICY = "memories", "memory_links", "brain_source_trust", "brain_policy"
RESOLUTIONS, ALIASES = "memory_conflict_resolutions", "memory_entity_aliases"
CHANGELOG, WATCHES, SNAPSHOTS = "memory_changelog", "memory_watches", "brain_snapshots"
ENDS = {
    MEMORIES: ("id",),
    LINKS: ("from_id", "to_id"),
    RESOLUTIONS: ("a_id", "b_id"),
    ALIASES: ("canonical_memory_id", "alias_memory_id"),
    TRUST: (),
}


def day_of(moment: float) -> date:
    return datetime.fromtimestamp(moment, UTC).date()


def by_id(data: Data) -> dict[str, Data]:
    rows = {name: Row(data, 0).listed(name) for name in (MEMORIES, LINKS)}
    return {name: {str(row.get("id")): row for row in each if isinstance(row, dict)} for name, each in rows.items()}


def items_of(data: Data) -> Iterator[tuple[str, list[str], Data]]:
    """Yield the rows that a snapshot keeps, each with its section and the memories that it is about."""
    yield POLICY, [], data[POLICY]
    for section, ends in ENDS.items():
        yield from ((section, [row[end] for end in ends], row) for row in data[section])


def data_of(items: Iterable[tuple[str, Data]]) -> Data:
    """Put a snapshot together again."""
    data: Data = {section: [] for section in ENDS}
    for section, row in items:
        if section == POLICY:
            data[POLICY] = row
        else:
            data[section].append(row)
    return data

"""MemoryVault's export file. What it lacks is added in fields of our own, written only where they hold something."""

from keepwell.formats.memoryvault.layout import LINKS, MEMORIES, Data, data_of, items_of
from keepwell.formats.memoryvault.reading import read_data, read_export
from keepwell.formats.memoryvault.writing import (
    alias_row,
    event_row,
    named_counts,
    resolution_row,
    snapshot_row,
    trust_row,
    whole,
    write_data,
    write_export,
)

__all__ = [
    "LINKS",
    "MEMORIES",
    "Data",
    "alias_row",
    "data_of",
    "event_row",
    "items_of",
    "named_counts",
    "read_data",
    "read_export",
    "resolution_row",
    "snapshot_row",
    "trust_row",
    "whole",
    "write_data",
    "write_export",
]

"""Grouping memories by the hour, day or week in which they were made."""

from itertools import groupby
from typing import NamedTuple

from keepwell.access import ReadScope
from keepwell.domain.curation.time_windows import Window, window_start
from keepwell.domain.entries import Entry
from keepwell.domain.links import Link
from keepwell.domain.selection import Selection
from keepwell.operations.curation import scoring
from keepwell.storage.curation import memory_rows
from keepwell.storage.entries import link_rows

MAX_SHOWN = 5_000


class Cluster(NamedTuple):
    start: int
    entries: list[Entry]
    links: list[Link]


class Timeline(NamedTuple):
    total: int
    clusters: list[Cluster]  # the oldest first
    truncated: bool  # later windows were left out


def timeline(scope: ReadScope, selection: Selection, window: Window, per_window: int) -> Timeline:
    with scope.snapshot() as db:
        made = memory_rows.creation_times(db, selection)
        windows = groupby(made, lambda id: window_start(made[id], window))
        starts = [(id, start) for start, ids in windows for id in list(ids)[:per_window]]
        shown = dict(starts[:MAX_SHOWN])
        clusters = {start: Cluster(start, [], []) for start in shown.values()}
        for entry in scoring.in_order(db, shown):
            clusters[shown[entry.id]].entries.append(entry)
        for link in link_rows.links_within(db, shown):
            if shown[link.from_id] == shown[link.to_id]:
                clusters[shown[link.from_id]].links.append(link)
    return Timeline(len(made), list(clusters.values()), len(starts) > MAX_SHOWN)

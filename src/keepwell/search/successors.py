"""Finding what should be read before an entry, or after it: among a search's hits, and in a whole scope."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from keepwell.domain.retrieval import Change, Feed, Role, Statement
from keepwell.search.arrays import Floats, Ints, Mask, starts_of
from keepwell.search.candidates import Candidates, Question
from keepwell.search.changes import CLEAR_MARGIN, NEIGHBOURS, SMALL_MARGIN, Pair, term
from keepwell.search.features import Features
from keepwell.search.lexical.languages import tells_of_the_past
from keepwell.search.scope import ScopeIndex
from keepwell.search.semantic.calibration import Calibration
from keepwell.search.semantic.vectors import cosines_between

CHECKED_HITS = 5  # Successors are looked for for this many of a search's best hits,
COMPARED_HITS = 30  # among this many.
SAME_WORK = 0.45  # Passages with this cosine are about the same piece of work.
NEARLY_AS_GOOD = 0.75  # A record with this share of another's score answers the question about as well.


class Relations(NamedTuple):
    order: Ints  # the positions of the candidates, with each successor before what it outdates
    matches: Mask  # What goes before a match is a match too.
    replaced_by: dict[int, int]  # by id
    later: dict[int, int]


def among(
    question: Question,
    found: Candidates,
    known: Features,
    scores: Floats,
    order: Ints,
    matches: Mask,
    feeds: Mapping[int, Feed],
) -> Relations:
    """Put a hit behind a later one that answers the question too, and talk behind the entry that it is about."""
    compared = order[((found.passages > 0) & ~found.obsolete)[order]][:COMPARED_HITS]
    if len(compared) < 2:
        return Relations(order, matches, {}, {})
    calibration, is_past = question.calibration, tells_of_the_past(question.query.question)
    vectors = found.vectors[(starts_of(found.passages) + known.meaning.passage)[compared]]
    cosines = calibration.of_passages(cosines_between(vectors, vectors))
    margins, cosines = _margins(cosines, calibration)[:CHECKED_HITS], cosines[:CHECKED_HITS]

    old, new = compared[:CHECKED_HITS, None], compared[None]
    is_record, is_later = found.roles >= Role.EXCHANGE, (found.days[new] >= found.days[old]) & (old != new)
    # The turns of a conversation echo each other all the time, so there a pair must stand out from the rest.
    is_close = (margins >= np.where(found.threaded[old], SMALL_MARGIN, 0)) & (
        cosines >= calibration.neighbourhood + SMALL_MARGIN
    )
    of_entries = is_later & ~is_record[old] & ~is_record[new] & is_close
    of_entries &= (found.documents[old] == 0) | (found.documents[old] != found.documents[new])
    is_rival = (cosines >= SAME_WORK) & (scores[new] >= NEARLY_AS_GOOD * scores[old])
    of_records = is_later & is_record[old] & is_record[new] & (is_rival | (margins >= SMALL_MARGIN))

    rows, columns = (of_entries | of_records).nonzero()
    involved = np.union1d(compared[rows], compared[columns])
    said: dict[int, Statement] = {}
    for scope_id in set(found.scope_ids[involved].tolist()):
        said |= feeds[scope_id].statements(found.ids[involved[found.scope_ids[involved] == scope_id]].tolist())

    def time(position: int) -> tuple[int, float, int]:
        return found.days[position], said[found.ids[position]].at, found.ids[position]

    terms = list(map(term, question.words))
    outdated, doubtful = [], []
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        first, second = compared[row], compared[column]
        change = Change(int(found.ids[first]), int(found.ids[second]))
        if change.old not in said or change.new not in said or time(second) < time(first):
            continue
        pair = Pair(said[change.old], said[change.new], margins[row, column], question.language)
        lost = {terms[at] for at in (found.held[first] & ~found.held[second]).nonzero()[0]}
        if is_record[first]:
            answers = is_rival[row, column] or (margins[row, column] >= CLEAR_MARGIN and not lost)
            is_outdated = answers and not is_past and pair.reverses()
        else:
            is_outdated = pair.outdates(terms, lost, is_past=is_past)
        if is_outdated:
            outdated.append((time(second), change))
        elif (
            (margins[row, column] >= CLEAR_MARGIN and pair.reverses()) if is_record[first] else pair.is_worth_reading()
        ):
            doubtful.append((time(second), change))

    # Of several successors, the latest is kept. Only entries can be dismissed or linked, and their feed is the first.
    changes = [change for _, change in sorted(outdated + doubtful)]
    changes = list(next(iter(feeds.values())).undecided(changes)) if changes else []
    sure = {change for _, change in outdated}
    replaced_by = dict(change for change in changes if change in sure)
    later = {old: new for old, new in changes if old not in replaced_by}

    positions = dict(zip(found.ids[compared].tolist(), compared.tolist(), strict=True))
    before = {positions[old]: [positions[new]] for old, new in replaced_by.items()}
    written = is_record[old] & (found.roles[new] == Role.ENTRY) & matches[new] & (cosines >= SAME_WORK)
    for row, column in zip(*written.nonzero(), strict=True):
        before.setdefault(int(compared[row]), []).insert(-1, int(compared[column]))
    return Relations(*_reordered(order, matches, before), replaced_by, later)


def _margins(cosines: Floats, calibration: Calibration) -> Floats:
    """Return by how much each pair of texts is closer than either is to the texts that are merely on its topic."""
    # The closest to each text is the text itself.
    crowd = np.sort(cosines)[:, ::-1][:, NEIGHBOURS + 1 : NEIGHBOURS + 2].max(axis=1, initial=calibration.neighbourhood)
    crowds = np.maximum(crowd[:, None], crowd)
    return np.where(crowds < calibration.series, cosines - crowds, -1)


def _reordered(order: Ints, matches: Mask, before: Mapping[int, Sequence[int]]) -> tuple[Ints, Mask]:
    """Move candidates to just ahead of those that they must come `before`, unless they are ahead already."""
    placed: dict[int, None] = {}

    def place(position: int, is_match: bool) -> None:
        matches[position] |= is_match
        for other in before.get(position, ()):
            place(other, matches[position])
        placed.setdefault(position)

    for position in order.tolist() if before else ():
        place(position, False)
    return np.array(list(placed)) if before else order, matches


def around(
    index: ScopeIndex, feed: Feed, calibration: Calibration, ids: Sequence[int], passes: Callable[[Pair], bool]
) -> list[Change]:
    """Return the pairs that pass a test and involve one of these entries."""
    vectors, entry_ids, documents = index.vectors, index.ids.values, index.documents.values
    assert vectors

    def margins_of(slots: Ints) -> dict[tuple[int, int], float]:
        """Pair each slot with the current entries that are nearest to it, with the margin as seen from that slot."""
        if not len(slots):
            return {}
        others, cosines = vectors.neighbours(slots, index.current(), NEIGHBOURS + 1)
        crowds = np.maximum(cosines[:, NEIGHBOURS:], calibration.neighbourhood)
        found = cosines - crowds
        rows, columns = ((found >= SMALL_MARGIN) & (crowds < calibration.series)).nonzero()
        pairs = zip(slots[rows].tolist(), others[rows, columns].tolist(), strict=True)
        return dict(zip(pairs, found[rows, columns].tolist(), strict=True))

    def time(slot: int) -> tuple[int, int]:
        return index.days.values[slot], entry_ids[slot]

    given = index.comparable(ids)
    outward = margins_of(given)
    inward = outward | margins_of(np.setdiff1d(np.array([other for _, other in outward], np.intp), given))
    close = {
        (min(slot, other, key=time), max(slot, other, key=time)): min(margin, inward[other, slot])
        for (slot, other), margin in outward.items()
        if (other, slot) in inward and not (documents[slot] and documents[slot] == documents[other])
    }
    said = feed.statements({int(entry_ids[slot]) for pair in close for slot in pair}) if close else {}
    changes = []
    for old, new in sorted(close, key=lambda pair: time(pair[1])):
        change = Change(int(entry_ids[old]), int(entry_ids[new]))
        if said.keys() >= set(change) and passes(
            Pair(said[change.old], said[change.new], close[old, new], index.language)
        ):
            changes.append(change)
    # An entry with several successors is given the latest.
    return list({change.old: change for change in feed.undecided(changes)}.values()) if changes else []

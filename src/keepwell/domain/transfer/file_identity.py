"""What makes a file the same one that an earlier import brought.

Within one repository, or one folder on disk, a file is the same if it has the same path, if git says that it was
renamed, or if it reads like a file that has gone. Files of two different repositories are never the same.

Between those lie uploads, folders that have moved, and repositories of which only the name is known. There a file needs
the same name and a like text, and the files around it must agree too. Whatever stays in doubt is a new file.
"""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from keepwell.domain.transfer.likeness import Phrases, app_id, ends_alike, is_common, likeness, steps
from keepwell.domain.transfer.places import File, Folder, folders_of
from keepwell.domain.transfer.provenance import FileFacts, Listing, short_digest

_ALIKE = 0.45
_ALIKE_IF_COMMON = 0.75  # Files with a common name often come from one template.
_ALIKE_IF_RENAMED = 0.6
_CLEAR_LEAD = 0.05
_IDENTICAL = 2.0
_TELLING_PHRASES = 16  # So many phrases in common, which is about a sentence, are more than chance.
_SETTLING = 2  # So many files must agree to show that a folder has moved.
_MANY = 20


class Verdict(NamedTuple):
    known: File | None = None
    facts: FileFacts | None = None
    """These are the facts to remember. They keep the known file's place if the new one says less, or is in doubt."""
    moved: bool = False
    settled: bool = False
    """The evidence shows that the known file now lives where this one was found, and not only that they read alike."""
    resembles: File | None = None
    """For a new file, this is a known file that it might have been."""


class _Pair(NamedTuple):
    new: File
    old: File
    score: float
    apart: bool = False
    renamed: bool = False

    @property
    def alike(self) -> bool:
        return self.renamed or self.score >= (_ALIKE_IF_COMMON if is_common(self.new.facts.path) else _ALIKE)


class _Held(NamedTuple):
    pair: _Pair
    support: int  # So many files of the folder agree.


class Recognition:
    """The decision, for each file of an import, on whether it is a known file, and on which batch it belongs to."""

    def __init__(
        self,
        incoming: Sequence[File],
        known: Sequence[File],
        listings: Sequence[Listing],
        is_identical: Callable[[File, File], bool],
    ) -> None:
        self.verdicts: dict[File, Verdict] = {}
        self._known, self._is_identical, self._taken = known, is_identical, set[File]()
        self._index: dict[object, list[File]] = defaultdict(list)
        for old in sorted(known, key=lambda old: old.trashed):
            facts, path = old.facts, steps(old.facts.path)
            for key in {path[-1:], path[-2:], ("/", *path), ("at", facts.location), ("id", app_id(facts.path))}:
                self._index[key].append(old)
        folders = list(folders_of(incoming, listings))
        for step in (self._by_place, self._by_evidence, self._finish):
            for folder in folders:
                step(folder)

    def _take(self, folder: Folder, new: File, old: File, *, settled: bool = True) -> None:
        if new not in self.verdicts and old not in self._taken:
            self.verdicts[new] = _same_file(new, old, settled)
            self._taken.add(old)
            folder.batches.update([old.batch] * settled)

    def _by_place(self, folder: Folder) -> None:
        def at(new: File, *keys: object) -> File | None:
            found = (old for key in keys for old in self._index.get(key, ()))
            return next((old for old in found if folder.place(new, old) == "same"), None)

        own = {new: at(new, ("/", *steps(new.facts.path)), ("at", new.facts.location or "")) for new in folder.files}
        occupied = set(own.values())
        for new in (new for new in folder.files if own[new] is None):
            old = at(new, *(("/", *steps(path)) for path in new.facts.former_paths))
            # Another file may have taken the old name since, and then the text decides whose entry it is.
            if old and ((old not in occupied and not folder.holds(old.facts.path)) or self._pair(new, old).alike):
                self._take(folder, new, old)
        for new, old in own.items():
            with_id = self._index.get(("id", app_id(new.facts.path) or ""), ())
            for each in [old] if old else (each for each in with_id if folder.place(new, each) != "different"):
                self._take(folder, new, each)

    def _pair(self, new: File, old: File, *, apart: bool = False) -> _Pair:
        if self._is_identical(new, old):
            return _Pair(new, old, _IDENTICAL, apart)
        return _Pair(new, old, 0 if _dates_differ(new, old) else likeness(new.phrases, old.phrases), apart)

    def _namesakes(self, new: File) -> Iterator[File]:
        for path in map(steps, new.paths):
            found = self._index.get(path[-1:], [])
            yield from found if len(found) <= _MANY or len(path) == 1 else self._index.get(path[-2:], [])

    def _by_evidence(self, folder: Folder) -> None:
        pairs = list(self._namesake_pairs(folder))
        pairs += self._renames(folder, [pair for pair in pairs if pair.alike])
        held = sorted(self._weighed(folder, pairs), key=lambda each: (each.pair.score, each.support), reverse=True)
        rivals: dict[File, list[_Held]] = defaultdict(list)
        for each in held:
            rivals[each.pair.new].append(each)
        for pair, support in held:
            close = (
                rival.old not in self._taken and rival.score > pair.score - _CLEAR_LEAD and its_support >= support
                for rival, its_support in rivals[pair.new]
                if rival.old is not pair.old
            )
            if pair.score == _IDENTICAL or not any(close):
                self._take(folder, pair.new, pair.old, settled=support >= _SETTLING or pair.old.facts.location is None)

    def _namesake_pairs(self, folder: Folder) -> Iterator[_Pair]:
        for new in (new for new in folder.files if new not in self.verdicts):
            for old in (old for old in self._namesakes(new) if old not in self._taken):
                place, there, fits = folder.place(new, old), folder.holds(old.facts.path), _paths_agree(new, old)
                if (place == "same" and there is False) or (place in ("unsure", "apart") and (fits or not there)):
                    yield self._pair(new, old, apart=place == "apart" or not fits)

    def _weighed(self, folder: Folder, pairs: Sequence[_Pair]) -> Iterator[_Held]:
        by_batch: dict[str, list[_Pair]] = defaultdict(list)
        for pair in pairs:
            if folder.place(pair.new, pair.old) != "same":
                by_batch[pair.old.batch].append(pair)
            elif pair.alike:
                yield _Held(pair, _SETTLING)
        # A file that is identical with one of the likeliest batch does not also speak for a batch that it resembles.
        explained: set[File] = set()
        for found in sorted(by_batch.values(), key=lambda found: -sum(pair.score == _IDENTICAL for pair in found)):
            if found := [pair for pair in found if pair.new not in explained]:
                held = list(self._vote(folder, found))
                explained |= {each.pair.new for each in held if each.pair.score == _IDENTICAL}
                yield from held

    def _renames(self, folder: Folder, paired: Sequence[_Pair]) -> Iterator[_Pair]:
        """Pair new files with known files that are gone, by the wording that sets each apart from its neighbours."""
        spoken_for = {*self.verdicts, *self._taken, *(file for pair in paired for file in (pair.new, pair.old))}
        fresh = [new for new in folder.files if new not in spoken_for]
        if not fresh:
            return
        others = [old for old in self._known if old not in spoken_for and not old.trashed]
        if folder.is_loose:  # A browser saves a second download under another name.
            twins = {(old.facts.digest, old.title): old for old in others}
            copies = ((new, twins.get((new.facts.digest, new.title))) for new in fresh)
            yield from (_Pair(new, old, _IDENTICAL) for new, old in copies if old)
            return
        agreeing = {pair.old.batch for pair in paired} | set(folder.batches)
        holders: dict[str, list[File]] = defaultdict(list)
        for old in (old for old in others if folder.holds(old.facts.path) is False):
            place = folder.place(fresh[0], old)
            nearby = place == "unsure" and (folder.is_named or old.facts.home is not None)
            if place == "same" or nearby or (place in ("unsure", "apart") and old.batch in agreeing):
                for phrase in (old.facts.digest, *old.phrases):
                    holders[phrase].append(old)
        for new in fresh if holders else ():
            own = new.phrases - folder.boilerplate
            rare = (found for phrase in own if len(found := holders.get(phrase, [])) <= _MANY)
            likeliest = [old for old, _ in Counter(old for found in rare for old in found).most_common(3)]
            for old in dict.fromkeys([*holders.get(new.facts.digest, ())[:_MANY], *likeliest]):
                score = _IDENTICAL if self._is_identical(new, old) else _rename_score(new, old, folder.boilerplate)
                if score >= _ALIKE_IF_RENAMED:
                    yield _Pair(new, old, score, folder.place(new, old) == "apart", renamed=True)

    def _vote(self, folder: Folder, pairs: list[_Pair]) -> Iterator[_Held]:
        """Weigh whether the folder is the one that these pairs' batch came from, and yield the pairs that hold."""
        best: dict[File, _Pair] = {}
        for pair in sorted(pairs, key=lambda pair: pair.score):
            best[pair.new] = pair
        # Several files may all be nearest to one known file, which can vouch for only one of them.
        voters = list({pair.old: pair for pair in sorted(best.values(), key=lambda pair: pair.score)}.values())
        certain = folder.batches[pairs[0].old.batch]
        identical = certain + sum(pair.score == _IDENTICAL for pair in voters)
        agreeing = certain + sum(pair.alike for pair in voters)
        strangers = len(folder.files) - len(best) - certain
        contrary = min(strangers, self._count_missing(voters)) if strangers else 0
        for pair in pairs:
            common = is_common(pair.new.facts.path)
            # Someone who uploads single files leaves most out, so their absence counts only against a common name.
            size = certain + len(voters) + (contrary if common or not folder.is_loose else 0)
            needed = size // 2 + 1 if common else (size + 1) // 2
            if pair.apart:
                # A template's file is the same in many projects, so alone it does not show that a folder has moved.
                enough = agreeing >= _SETTLING or not common
                holds = pair.alike and enough and agreeing > size / 2 and identical >= size / 2
            elif pair.alike:
                holds = agreeing >= needed or (pair.score == _IDENTICAL and not common)
            else:
                holds = identical >= needed
            if holds:
                yield _Held(pair, agreeing)

    def _count_missing(self, voters: Sequence[_Pair]) -> int:
        """Count the known files that stood beside those in the pairs, and that have no counterpart now."""
        paired = {pair.old for pair in voters}
        folders = {posixpath.dirname(old.facts.path) for old in paired}
        others = (old for old in self._by_batch[voters[0].old.batch] if old not in paired and old not in self._taken)
        return sum(not old.trashed and posixpath.dirname(old.facts.path) in folders for old in others)

    @cached_property
    def _by_batch(self) -> dict[str, list[File]]:
        found = defaultdict(list)
        for old in self._known:
            found[old.batch].append(old)
        return found

    def _finish(self, folder: Folder) -> None:
        """Put each new file in the batch of its neighbours, and note a known file that it could be taken for."""
        nearby = (old.batch for old in self._known if folder.place(folder.files[0], old) == "same")
        batches = [] if folder.is_loose else [batch for batch, _ in folder.batches.most_common(1)]
        batch = next(iter(batches), None) or next(nearby, None)
        batch = batch or short_digest(" ".join(f"{new.facts.home} {new.facts.digest}" for new in folder.files))
        for new in folder.files:
            if new not in self.verdicts:
                doubtful = (
                    old
                    for old in self._namesakes(new)
                    if old not in self._taken and not old.trashed and ends_alike(new.facts.path, old.facts.path)
                    if folder.place(new, old) not in ("same", "different")
                )
                self.verdicts[new] = Verdict(facts=replace(new.facts, former_paths=()), resembles=next(doubtful, None))
            known = self.verdicts[new].known
            new.batch = known.batch if known else batch


def _same_file(new: File, known: File, settled: bool) -> Verdict:
    ours, old = replace(new.facts, former_paths=()), known.facts
    if ours.repo and old.repo:
        stayed = any(steps(path) == steps(old.path) for path in new.spellings)
    else:  # Outside a repository a path starts at whichever folder was named, and that folder may have a new name.
        stayed = any(ends_alike(path.partition("/")[2] or path, old.path) for path in new.spellings)
    is_bare = not ours.repo and "/" not in ours.path
    says_less = is_bare or (old.location and not ours.location) or (old.repo and not ours.repo)
    if stayed and (says_less or not settled):
        ours = replace(old, digest=ours.digest, date=ours.date, names=ours.names, number=ours.number or old.number)
    elif replace(ours, commit=old.commit) == old:
        ours = old  # A later commit alone is no reason to write to the entry.
    return Verdict(known, ours, not stayed, settled)


def _paths_agree(new: File, old: File) -> bool:
    if new.facts.repo and old.facts.repo:
        return steps(old.facts.path) in map(steps, new.paths)
    return any(ends_alike(path, old.facts.path) for path in new.paths)


def _dates_differ(new: File, old: File) -> bool:
    return bool(new.facts.date and old.facts.date and new.facts.date != old.facts.date)


def _rename_score(new: File, old: File, boilerplate: Phrases) -> float:
    ours, theirs = new.phrases - boilerplate, old.phrases - boilerplate
    shared, numbers = len(ours & theirs), {new.facts.number, old.facts.number} - {None}
    telling = len(numbers) < 2 and shared >= min(_TELLING_PHRASES, max(5, min(len(ours), len(theirs)) * 0.6))
    return likeness(ours, theirs) if (new.title == old.title or telling) and not _dates_differ(new, old) else 0

"""Recognising a run of tokens in any version of a file, from hashes alone."""

import re
from typing import NamedTuple, Self
from zlib import crc32

from keepwell.client.code.syntax.tokens import Code

CONTEXT = 6  # This many tokens make each of the short runs by which an edited passage is found.
_SHORT = 2**24  # The hashes of short runs are cut to this range. They need only be unlikely to recur in one file.


class AnchoredLines(NamedTuple):
    """Hashes of some tokens and of their surroundings. Each field is a whole number."""

    length: int
    digest: int
    repeats: int  # The file held these tokens this many times.
    copies: int  # This many of those were not part of something longer.
    lookalikes: int  # This many of those copies also had the same code on both sides.
    before: int  # This and the next three are hashes of the runs on either side of the start and of the end.
    head: int
    tail: int
    after: int
    gap_before: int
    gap_after: int
    token_before: int
    token_after: int
    above: int  # This is the hash of the run before the start, less the indents and comments that end it.
    owner: int  # This and the next two tell the `Nesting`.
    blocks: int
    depth: int
    word_length: int  # The longest word lets a search skip most files without tokenising them.
    word: int

    @classmethod
    def of(cls, code: Code, span: range) -> Self:
        start, stop, width = span.start, span.stop, min(CONTEXT, len(span))
        runs = ((start - CONTEXT, start), (start, start + width), (stop - width, stop), (stop, stop + CONTEXT))
        before, head, tail, after = (_short(code, *run) for run in runs)
        words = (token.text for token in code.tokens[start:stop] if token.kind != "indent")
        word = max((word for word in words if re.fullmatch(r"[^\W\d]\w*", word)), key=len, default="")
        owner, blocks, depth = _nesting(code, start)
        passage = cls(
            length=len(span),
            digest=code.digest(start, stop),
            repeats=code.digests(len(span)).count(code.digest(start, stop)),
            copies=0,
            lookalikes=0,
            before=before,
            head=head,
            tail=tail,
            after=after,
            gap_before=code.gap(start),
            gap_after=code.gap(stop),
            token_before=_short(code, start - 1, start),
            token_after=_short(code, stop, stop + 1),
            above=_above(code, start),
            owner=owner,
            blocks=blocks,
            depth=depth,
            word_length=len(word),
            word=_text_hash(word.lower()),
        )
        found = passage.find(code)
        return passage._replace(copies=len(found), lookalikes=passage._lookalikes(code, found))

    def find(self, code: Code) -> list[range]:
        """Return each place where the same tokens stand, and are not now part of something longer."""
        starts = (start for start, digest in enumerate(code.digests(self.length)) if digest == self.digest)
        return [range(start, start + self.length) for start in starts if self._stands_alone(code, start)]

    def _stands_alone(self, code: Code, start: int) -> bool:
        # A formatter may join lines, but it leaves the neighbouring token as it was. `a` edited to `a + b` does not.
        stop = start + self.length
        return (code.gap(start) >= self.gap_before or _short(code, start - 1, start) == self.token_before) and (
            code.gap(stop) >= self.gap_after or _short(code, stop, stop + 1) == self.token_after
        )

    def neighbours_in(self, code: Code, span: range) -> int:
        """Count the sides, from none to both, on which this place has the code that the passage had beside it."""
        before, after = _short(code, span.start - CONTEXT, span.start), _short(code, span.stop, span.stop + CONTEXT)
        return (before == self.before) + (after == self.after)

    def changed_block(self, code: Code, span: range) -> bool:
        """Tell whether the passage was moved into or out of a block. Moving it to another function is neither."""
        owner, blocks, depth = _nesting(code, span.start)
        if owner == self.owner:
            return blocks != self.blocks
        return depth != self.depth and _above(code, span.start) == self.above

    def best_in(self, code: Code, near: int = 0) -> range | None:
        """Return the place of this very passage. If it had copies and one has gone, the lines around must match too."""
        found = self.find(code)
        best = max(found, key=lambda span: (self.neighbours_in(code, span), -abs(span.start - near)), default=None)
        return best if self.has_all_copies(code) or self._lookalikes(code, found) >= self.lookalikes else None

    def has_all_copies(self, code: Code) -> bool:
        """Tell whether no copy is missing. Wrapping can put a repeat on a line of its own, so repeats count too."""
        return len(self.find(code)) >= self.copies and code.digests(self.length).count(self.digest) >= self.repeats

    def _lookalikes(self, code: Code, found: list[range]) -> int:
        return sum(self.neighbours_in(code, span) == 2 for span in found)

    def remains_in(self, code: Code) -> range | None:
        """Return the place of an edited version, which is empty if it was removed, or None if nothing is left."""
        size, width = len(code.tokens), min(CONTEXT, self.length)
        # Each possible start and end is listed with how many of its two sides are recognised.
        starts, stops = (
            {at: sides for at in range(size + 1) if (sides := self._sides(code, at, *runs))}
            for runs in ((CONTEXT, self.before, width, self.head), (width, self.tail, CONTEXT, self.after))
        )
        pairs = [
            (starts[start] + stops[stop], -abs(stop - start - self.length), start, stop)
            for start in sorted(starts, key=starts.__getitem__)[-100:]
            for stop in stops
            if 0 <= stop - start <= 3 * self.length + 100
        ]
        if pairs:
            return range(*max(pairs)[2:])
        alone = [range(at, min(at + self.length, size)) for at, sides in starts.items() if sides == 2]
        alone += [range(max(at - self.length, 0), at) for at, sides in stops.items() if sides == 2]
        return next(iter(alone), None)

    @staticmethod
    def _sides(code: Code, at: int, left: int, left_hash: int, right: int, right_hash: int) -> int:
        return (_short(code, at - left, at) == left_hash) + (_short(code, at, at + right) == right_hash)

    def may_be_in(self, content: bytes) -> bool:
        words = set(re.findall(rf"(?<!\w)\w{{{self.word_length}}}(?!\w)", content.decode(errors="replace")))
        return any(_text_hash(word.lower()) == self.word for word in words)


def _short(code: Code, start: int, stop: int) -> int:
    return code.digest(start, stop) % _SHORT


def _above(code: Code, start: int) -> int:
    while start and code.tokens[start - 1].kind in ("indent", "comment"):
        start -= 1
    return _short(code, start - CONTEXT, start)


def _nesting(code: Code, position: int) -> tuple[int, int, int]:
    owner, blocks, depth = code.nesting(position)
    return _text_hash(owner), _text_hash(" ".join(["", *blocks])), depth


def _text_hash(text: str) -> int:
    return crc32(text.encode(errors="surrogateescape")) % _SHORT

"""Which edit wrote a line, told from the line's content. So a rebase, a squash or a formatter changes nothing.

Code is read as tokens, without the space, quotes, commas, semicolons and parentheses that formatters change. An edit is
stored as hashes, so the server gets no source text: one for each line that it wrote, and two for each token, which
cover the token with the three before it and with the three after it.
"""

import re
import struct
from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby, takewhile
from typing import NamedTuple
from zlib import crc32

from keepwell.assistants.transcripts.edits import Hunk

MAX_HASHES = 60_000  # of one edit, which is about 4,000 lines of code
_TOKEN = re.compile(rb"[\w\x80-\xff]+|[^\w\s\"'`,;()]")
_WINDOW = 4
_AHEAD = 0x5BD1E995  # tells a window that starts at a token from the same window that ends at another
_REACH = 12  # how many tokens on each side of a repeated line are compared
_SAME_FILE = 0.3  # the share of a lost file's hashes that a file must hold to count as that file, renamed


class Written(NamedTuple):
    """One edit, as the history keeps it."""

    record_id: int
    conversation: str
    at: float
    hashes: frozenset[int]
    is_blind: bool


def packed(hashes: Iterable[int]) -> bytes:
    kept = sorted(hashes)
    return struct.pack(f"<{len(kept)}I", *kept)


def unpacked(data: bytes) -> frozenset[int]:
    return frozenset(struct.unpack_from(f"<{len(data) // 4}I", data))


class Code:
    """Lines as tokens, with the hash of each window of them."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.lines = [_TOKEN.findall(line.encode(errors="replace")) for line in lines]
        self.tokens = [token for line in self.lines for token in line]
        self.starts = [0, *accumulate(map(len, self.lines))]
        windows = zip(*(self.tokens[skipped:] for skipped in range(_WINDOW)), strict=False)
        self.windows = list(map(crc32, map(b" ".join, windows)))

    def line_hash(self, index: int) -> int:
        return crc32(b"\n" + b" ".join(self.lines[index]))

    def hashes_of(self, index: int) -> list[int]:
        start, stop = self.starts[index : index + 2]
        behind = self.windows[max(0, start - _WINDOW + 1) : max(0, stop - _WINDOW + 1)]
        return (
            [self.line_hash(index), *behind, *(window ^ _AHEAD for window in self.windows[start:stop])]
            if stop > start
            else []
        )

    def is_led_into(self, token: int, hashes: frozenset[int]) -> bool:
        return _WINDOW - 1 <= token < len(self.tokens) and self.windows[token - _WINDOW + 1] in hashes

    def leads_on(self, token: int, hashes: frozenset[int]) -> bool:
        return 0 <= token < len(self.windows) and self.windows[token] ^ _AHEAD in hashes

    def has_tokens(self, start: int, stop: int, hashes: frozenset[int]) -> bool:
        """Tell whether an edit wrote these tokens side by side, so that none, such as `not`, was deleted since."""
        tokens = range(start, stop)
        has_each = all(self.is_led_into(token, hashes) or self.leads_on(token, hashes) for token in tokens)
        return has_each and all(
            self.leads_on(each - 1, hashes) or self.is_led_into(each, hashes) for each in tokens[1:]
        )

    def is_unique(self, start: int, stop: int) -> bool:
        wanted = b" ".join([b"", *self.tokens[max(0, start) : stop], b""])
        whole = b" ".join([b"", *self.tokens, b""])
        return whole.find(wanted) == whole.rfind(wanted)


def hashes_in(hunks: Iterable[Hunk]) -> set[int]:
    """Return the hashes of what an edit wrote. The unchanged lines around it only complete the windows."""
    found: set[int] = set()
    for hunk in hunks:
        code = Code(line[1:] for line in hunk.lines)
        for index in (index for index, line in enumerate(hunk.lines) if line[0] == "+"):
            if len(found) + 2 * len(code.lines[index]) < MAX_HASHES:
                found.update(code.hashes_of(index))
    return found


def longest_run(code: Code, hashes: frozenset[int]) -> range | None:
    """Return the longest run of lines that these hashes wrote. It neither starts nor ends with a blank line."""
    telling = [index for index, tokens in enumerate(code.lines) if tokens]
    runs = [list(run) for wrote, run in groupby(telling, key=lambda index: code.line_hash(index) in hashes) if wrote]
    best = max(runs, key=lambda run: code.starts[run[-1] + 1] - code.starts[run[0]], default=None)
    return range(best[0], best[-1] + 1) if best else None


def is_same_file(code: Code, edits: Iterable[Written]) -> bool:
    """Tell whether the edits of a file that no longer exists were edits of this code."""
    theirs = frozenset[int]().union(*(edit.hashes for edit in edits))
    held = theirs.intersection(hash for index in range(len(code.lines)) for hash in code.hashes_of(index))
    return len(held) >= max(_SAME_FILE * len(theirs), 2 * _WINDOW)


def writer_of(code: Code, index: int, edits: Sequence[Written]) -> Written | None:
    """Return the edit that wrote a line, of those made to its file. It is None when the evidence is not clear."""
    start, stop = code.starts[index : index + 2]
    if start == stop:  # a blank line or a lone parenthesis goes with its neighbours, if one edit wrote both
        before = next((each for each in range(index - 1, -1, -1) if code.lines[each]), None)
        after = next((each for each in range(index + 1, len(code.lines)) if code.lines[each]), None)
        writers = {writer_of(code, each, edits) for each in (before, after) if each is not None}
        return writers.pop() if len(writers) == 1 else None
    covering = [
        edit
        for edit in sorted(edits, key=lambda edit: edit.at)
        if code.line_hash(index) in edit.hashes or code.has_tokens(start, stop, edit.hashes)
    ]
    if code.is_unique(start, stop):
        # A file that was written whole again did not bring the lines that an earlier edit had.
        covering = [edit for position, edit in enumerate(covering) if not (position and edit.is_blind)]
        return max(reversed(covering), key=lambda edit: sum(_sides(code, start, stop, edit)), default=None)
    placed = [(fit, edit) for edit in reversed(covering) if (fit := _fit(code, start, stop, edit))]
    best = [edit for fit, edit in placed if fit == max(fit for fit, _ in placed)]
    return best[0] if len({edit.conversation for edit in best}) == 1 else None


def _sides(code: Code, start: int, stop: int, edit: Written) -> tuple[bool, bool]:
    """Tell whether the edit had this line after what is before it now, and before what is after it now."""
    return code.is_led_into(start, edit.hashes), code.leads_on(stop - 1, edit.hashes)


def _fit(code: Code, start: int, stop: int, edit: Written) -> tuple[int, int] | None:
    """Rate how well an edit fits this place of a line that the file repeats, or return None if it may mean another."""
    left, right = _sides(code, start, stop, edit)
    behind = len(list(takewhile(lambda step: code.is_led_into(start - step, edit.hashes), range(_REACH))))
    ahead = len(list(takewhile(lambda step: code.leads_on(stop - 1 + step, edit.hashes), range(_REACH))))
    seen_from, seen_to = start - (behind and behind + _WINDOW - 2), stop + (ahead and ahead + _WINDOW - 2)
    is_placed = behind + ahead == 2 * _REACH or code.is_unique(seen_from, seen_to)
    return (left + right, behind + ahead) if is_placed else None

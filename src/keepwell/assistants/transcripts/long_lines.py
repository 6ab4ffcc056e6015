"""Reading a very long line of JSON in little memory. Its bulk is an image or a pasted log, whose ends are enough."""

import re
from typing import IO

CHUNK_BYTES = 262_144
MAX_LINE_BYTES = 24_000_000  # once its long texts are shortened
_WHOLE_CHUNKS = 4  # A text keeps this many chunks at its start, and one at its end.
_EDGE_BYTES = 64
_BOUNDARY = re.compile(rb"(?<=[^\\])\\|(?<=[^\\]{6})[^\x80-\xbf]")  # A cut here goes through no escape or character.


def rest_of_line(start: bytes, stream: IO[bytes], *, keep: bool) -> bytes:
    """Read to the end of a line, and return all of it with its long texts shortened, or nothing if it is too long."""
    chunks, size, run = [start], len(start), 0
    while chunk := stream.readline(CHUNK_BYTES):
        if keep := keep and size < MAX_LINE_BYTES:
            run = run + 1 if len(chunk) == CHUNK_BYTES and _is_inside_a_text(chunk) else 0
            if run > _WHOLE_CHUNKS:
                size -= len(chunks[-1])
                chunks[-1] = _without_middle(chunks[-1])
                size += len(chunks[-1])
            chunks.append(chunk)
            size += len(chunk)
        if chunk.endswith(b"\n"):
            break
    return b"".join(chunks) if keep else b""


def _is_inside_a_text(chunk: bytes) -> bool:
    """The edges are not looked at, since an escape may begin in the chunk before. They are never cut out."""
    inner = chunk[found.start() :] if (found := _BOUNDARY.search(chunk, 6, _EDGE_BYTES)) else b'"'
    return b'"' not in inner or b'"' not in inner.replace(b"\\\\", b"").replace(b'\\"', b"")


def _without_middle(chunk: bytes) -> bytes:
    """A `<private>` tag must stay, or the text's end would no longer be hidden."""
    head, tail = _BOUNDARY.search(chunk, _EDGE_BYTES), _BOUNDARY.search(chunk, len(chunk) - _EDGE_BYTES)
    if not (head and tail) or (b"<" in chunk and b"private" in chunk.lower()):
        return chunk
    return chunk[: head.start()] + chunk[tail.start() :]

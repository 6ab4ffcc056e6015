"""One HTTP request to the server on this machine.

Importing `http.client` takes twice as long as starting Python, and a hook runs before every prompt. The peer here is
always Keepwell's own server, so the little of HTTP that it speaks is written out.
"""

import socket
from collections.abc import Iterator, Mapping
from io import BufferedReader

from keepwell.client.connection import HEADERS, Body, length_of, refusal
from keepwell.client.local.folder import Announcement
from keepwell.domain.errors import UnavailableError

_CHUNK_BYTES = 256 * 1024


def connect(server: Announcement, timeout: float) -> socket.socket:
    """Open a connection. If this raises an `OSError`, nothing was sent, and the caller may try another server."""
    peer = socket.socket(socket.AF_INET6 if ":" in server.host else socket.AF_INET)
    try:
        peer.settimeout(timeout)
        peer.connect((server.host.encode(), server.port))  # a text would load the codec for international names
    except OSError:
        peer.close()
        raise
    return peer


def exchange(
    peer: socket.socket, server: Announcement, method: str, path: str, body: Body, headers: Mapping[str, str]
) -> Iterator[bytes]:
    """Send a request, and yield the answer's body line by line."""
    fixed = {"Host": f"localhost:{server.port}", "Authorization": f"Bearer {server.key}", "Connection": "close"}
    sent = {**HEADERS, **headers, **fixed, "Content-Length": str(length_of(body))}
    if not all(value.isprintable() for value in sent.values()):
        raise ValueError("a header holds a control character")
    lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in sent.items()), "", ""]
    with peer, peer.makefile("rb") as answer:
        try:
            try:
                peer.sendall("\r\n".join(lines).encode() + (body if isinstance(body, bytes) else b""))
                while not isinstance(body, bytes) and (chunk := body.read(_CHUNK_BYTES)):
                    peer.sendall(chunk)
            except ConnectionError:  # the server refused before it had read it all, and says why
                pass
            status, received = int(answer.readline().split()[1]), {}
            while line := answer.readline().decode("latin-1").strip():
                name, _, value = line.partition(":")
                received[name.lower()] = value.strip()
            content = _body(answer, received)
            if status >= 300:
                raise refusal(server.url, status, b"".join(content), received.get("retry-after"))
            yield from content
        except (OSError, ValueError, IndexError) as error:
            raise UnavailableError("The server on this machine stopped before it had answered. Try again.") from error


def _body(answer: BufferedReader, headers: Mapping[str, str]) -> Iterator[bytes]:
    def exactly(size: int) -> bytes:
        if len(data := answer.read(size)) < size:
            raise ConnectionError
        return data

    if "transfer-encoding" not in headers:
        yield from filter(None, [exactly(int(headers.get("content-length", 0)))])
        return
    while size := int(answer.readline(), 16):  # the server sends each line of a stream as one chunk
        yield exactly(size)
        answer.readline()

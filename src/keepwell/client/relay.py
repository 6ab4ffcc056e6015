"""MCP between stdio and a server. The server keeps no state, so each message is one request."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from keepwell.client.connection import HttpConnection
from keepwell.domain.errors import KeepwellError

_VERSION = "io.modelcontextprotocol/protocolVersion"
_INTERNAL_ERROR = -32603


def relay(remote: HttpConnection, path: str, scope: str | None = None) -> None:
    """Pass messages on until the input ends. Tools that are given no scope work in `scope`."""
    project = {"X-Keepwell-Scope": quote(scope, safe="")} if scope else {}
    writing = threading.Lock()

    def answer(line: bytes) -> None:
        if reply := _forward(remote, path, line, project):
            with writing:
                sys.stdout.buffer.write(reply + b"\n")
                sys.stdout.buffer.flush()

    with ThreadPoolExecutor(4) as pool:
        for line in filter(bytes.strip, sys.stdin.buffer):
            pool.submit(answer, line)


def _forward(remote: HttpConnection, path: str, line: bytes, project: dict[str, str]) -> bytes:
    message: Any = {"id": None}
    headers = {}
    with suppress(ValueError, KeyError, TypeError):  # the server says what is wrong with a message
        message = dict(json.loads(line))
        params = message["params"]
        # From the 2026 protocol on, headers repeat what the message says.
        headers = {"MCP-Protocol-Version": params["_meta"][_VERSION], "Mcp-Method": message["method"]}
        headers["Mcp-Name"] = params.get("name") or params["uri"]
    try:
        return b"".join(remote.exchange("POST", path, line, headers | project)).strip()
    except (KeepwellError, ValueError, TypeError) as error:
        reply = {"jsonrpc": "2.0", "id": message.get("id"), "error": {"code": _INTERNAL_ERROR, "message": str(error)}}
        return json.dumps(reply).encode() if "id" in message else b""

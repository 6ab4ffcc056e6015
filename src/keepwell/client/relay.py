"""MCP between stdio and a server. The server keeps no state, so each message is one request."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from keepwell.client.connection import Remote
from keepwell.domain.errors import KeepwellError

_VERSION = "io.modelcontextprotocol/protocolVersion"
_INTERNAL_ERROR = -32603


def relay(remote: Remote, path: str) -> None:
    writing = threading.Lock()

    def answer(line: bytes) -> None:
        if reply := _forward(remote, path, line):
            with writing:
                sys.stdout.buffer.write(reply + b"\n")
                sys.stdout.buffer.flush()

    with ThreadPoolExecutor(4) as pool:
        for line in filter(bytes.strip, sys.stdin.buffer):
            pool.submit(answer, line)


def _forward(remote: Remote, path: str, line: bytes) -> bytes:
    message: Any = {"id": None}
    headers = {}
    with suppress(ValueError, KeyError, TypeError):  # the server says what is wrong with a message
        message = dict(json.loads(line))
        params = message["params"]
        # From the 2026 protocol on, headers repeat what the message says.
        headers = {"MCP-Protocol-Version": params["_meta"][_VERSION], "Mcp-Method": message["method"]}
        headers["Mcp-Name"] = params.get("name") or params["uri"]
    try:
        return b"".join(remote.exchange("POST", path, line, headers)).strip()
    except (KeepwellError, ValueError, TypeError) as error:
        reply = {"jsonrpc": "2.0", "id": message.get("id"), "error": {"code": _INTERNAL_ERROR, "message": str(error)}}
        return json.dumps(reply).encode() if "id" in message else b""

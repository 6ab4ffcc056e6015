"""MCP between stdio and a server. The server keeps no state, so each message is one request."""

import json
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from keepwell.client import why_tool
from keepwell.client.connection import HttpConnection
from keepwell.domain.errors import KeepwellError

GREETINGS = Path(__file__).with_name("greetings.json")
"""What this version's server answers to a new client with Keepwell's own tools. `scripts/reference` writes it."""

_VERSION = "io.modelcontextprotocol/protocolVersion"
_INTERNAL_ERROR = -32603


def relay(
    connect: Callable[[], HttpConnection], path: str, scope: str | None, folder: Path, *, greets: bool = False
) -> None:
    """Pass messages on until the input ends. Tools that are given no scope work in `scope`, and `why` in `folder`.

    With `greets`, a client learns of the tools while the server is still starting. Some wait only a second for them.
    """
    writing = threading.Lock()

    def write(reply: bytes) -> None:
        with writing:
            sys.stdout.buffer.write(reply + b"\n" * bool(reply))
            sys.stdout.buffer.flush()

    with ThreadPoolExecutor(5) as pool:
        server = _Server(
            pool.submit(connect), path, {"X-Keepwell-Scope": quote(scope, safe="")} if scope else {}, folder
        )
        for line in filter(bytes.strip, sys.stdin.buffer):
            if greets and not server.connection.done() and (greeting := _greeting(line)) is not None:
                write(greeting)
            else:
                pool.submit(lambda line: write(server.answer(line)), line)


def _greeting(line: bytes) -> bytes | None:
    """Return the server's answer to a message that opens a session, or None for any other message."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        message, known = json.loads(line), json.loads(GREETINGS.read_bytes())
        method, params = message["method"], message.get("params") or {}
        if method == "notifications/initialized":
            return b""
        version = params.get("protocolVersion") or (params.get("_meta") or {}).get(_VERSION)
        reply = _reply(message, known[f"{method} {version}" if version else method])
        return _with_why(reply) if method == "tools/list" else reply
    return None


def _reply(message: dict[str, Any], result: object) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": message.get("id"), "result": result}).encode()


@dataclass
class _Server:
    connection: "Future[HttpConnection]"
    path: str
    headers: dict[str, str]
    folder: Path

    def answer(self, line: bytes) -> bytes:
        message: Any = {"id": None}
        headers = dict(self.headers)
        with suppress(ValueError, KeyError, TypeError):  # the server says what is wrong with a message
            message = dict(json.loads(line))
            params = message["params"]
            # From the 2026 protocol on, headers repeat what the message says.
            headers |= {"MCP-Protocol-Version": params["_meta"][_VERSION], "Mcp-Method": message["method"]}
            headers["Mcp-Name"] = params.get("name") or params["uri"]
        try:
            if message.get("method") == "tools/call" and (message.get("params") or {}).get("name") == "why":
                return _reply(message, self._why(message["params"].get("arguments") or {}))
            answer = b"".join(self.connection.result().exchange("POST", self.path, line, headers)).strip()
            return _with_why(answer) if message.get("method") == "tools/list" else answer
        except (KeepwellError, OSError, ValueError, TypeError, AttributeError) as error:
            reply = {
                "jsonrpc": "2.0",
                "id": message.get("id"),
                "error": {"code": _INTERNAL_ERROR, "message": str(error)},
            }
            return json.dumps(reply).encode() if "id" in message else b""

    def _why(self, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            text, is_error = why_tool.answer(self.folder, arguments), False
        except KeepwellError as error:
            text, is_error = str(error), True
        return {"content": [{"type": "text", "text": text}], "isError": is_error, "resultType": "complete"}


def _with_why(listing: bytes) -> bytes:
    """Add `why` to a list that has Keepwell's own tools. MemoryVault's list stays as its clients know it."""
    reply = json.loads(listing)
    tools = reply.get("result", {}).get("tools", [])
    if any(tool["name"] == "keepwell_search" for tool in tools):
        tools.append(why_tool.DEFINITION)
    return json.dumps(reply).encode()

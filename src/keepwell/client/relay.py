"""MCP between stdio and a server. The server keeps no state, so each message is one request."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from keepwell.client import why_tool
from keepwell.client.connection import HttpConnection
from keepwell.domain.errors import KeepwellError

_VERSION = "io.modelcontextprotocol/protocolVersion"
_INTERNAL_ERROR = -32603


def relay(remote: HttpConnection, path: str, scope: str | None = None, folder: Path = Path()) -> None:
    """Pass messages on until the input ends. Tools that are given no scope work in `scope`, and `why` in `folder`."""
    project = {"X-Keepwell-Scope": quote(scope, safe="")} if scope else {}
    writing = threading.Lock()

    def answer(line: bytes) -> None:
        if reply := _forward(remote, path, line, project, folder):
            with writing:
                sys.stdout.buffer.write(reply + b"\n")
                sys.stdout.buffer.flush()

    with ThreadPoolExecutor(4) as pool:
        for line in filter(bytes.strip, sys.stdin.buffer):
            pool.submit(answer, line)


def _forward(remote: HttpConnection, path: str, line: bytes, project: dict[str, str], folder: Path) -> bytes:
    message: Any = {"id": None}
    headers = {}
    with suppress(ValueError, KeyError, TypeError):  # the server says what is wrong with a message
        message = dict(json.loads(line))
        params = message["params"]
        # From the 2026 protocol on, headers repeat what the message says.
        headers = {"MCP-Protocol-Version": params["_meta"][_VERSION], "Mcp-Method": message["method"]}
        headers["Mcp-Name"] = params.get("name") or params["uri"]
    try:
        if message.get("method") == "tools/call" and (message.get("params") or {}).get("name") == "why":
            return json.dumps(
                {"jsonrpc": "2.0", "id": message.get("id"), "result": _why(folder, message["params"])}
            ).encode()
        answer = b"".join(remote.exchange("POST", path, line, headers | project)).strip()
        return _with_why(answer) if message.get("method") == "tools/list" else answer
    except (KeepwellError, ValueError, TypeError, AttributeError) as error:
        reply = {"jsonrpc": "2.0", "id": message.get("id"), "error": {"code": _INTERNAL_ERROR, "message": str(error)}}
        return json.dumps(reply).encode() if "id" in message else b""


def _why(folder: Path, params: dict[str, Any]) -> dict[str, Any]:
    try:
        text, is_error = why_tool.answer(folder, params.get("arguments") or {}), False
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

"""A `keepwell serve` process of the benchmark's own, and a client that adds little to the times."""

import http.client
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keepwell.access import Caller, acting_as
from keepwell.operations.identity import accounts, credentials
from keepwell.runtime import Runtime
from keepwell.settings import Settings

PROTOCOL = "2026-07-28"


class Client:
    """One kept-alive connection."""

    def __init__(self, port: int, key: str) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=900)
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}

    def request(self, method: str, path: str, body: Any = None, **headers: str) -> Any:
        self._connection.request(method, path, body and json.dumps(body).encode(), self._headers | headers)
        answer = self._connection.getresponse()
        content = answer.read()
        if answer.status != 200:
            raise RuntimeError(f"{method} {path}: {answer.status} {content[:300]!r}")
        return json.loads(content)

    def tool(self, name: str, /, **arguments: Any) -> str:
        """Call a tool over MCP, and return its text."""
        meta = {"io.modelcontextprotocol/protocolVersion": PROTOCOL, "io.modelcontextprotocol/clientCapabilities": {}}
        call = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": name, "arguments": arguments, "_meta": meta},
        }
        headers = {"MCP-Protocol-Version": PROTOCOL, "Mcp-Method": "tools/call", "Mcp-Name": name}
        result = self.request("POST", "/mcp", call, **headers)["result"]
        if result.get("isError"):
            raise RuntimeError(result["content"][0]["text"])
        return str(result["content"][0]["text"])

    def verdict(self, scope_id: int, question: str) -> str:
        return str(self.request("POST", "/api/keepwell/search", {"scope": scope_id, "question": question})["verdict"])

    def save(self, scope_id: int, entries: Sequence[dict[str, Any]]) -> list[int]:
        batches = ({"scope_id": scope_id, "entries": entries[at : at + 20]} for at in range(0, len(entries), 20))
        return [
            each["entry_id"]
            for batch in batches
            for each in self.request("POST", "/api/v1/entries/bulk", batch)["results"]
        ]


@dataclass(frozen=True)
class Server:
    port: int
    pid: int
    key: str

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def environment(self) -> dict[str, str]:
        """For a `keepwell` command that is to talk to this server."""
        return os.environ | {"KEEPWELL_URL": self.url, "KEEPWELL_KEY": self.key}

    def client(self, key: str | None = None) -> Client:
        return Client(self.port, key or self.key)

    def reset_peak(self) -> float:
        """Start measuring the peak memory anew, and return the present memory. Linux only."""
        Path(f"/proc/{self.pid}/clear_refs").write_text("5")
        return self.peak_megabytes()

    def peak_megabytes(self) -> float:
        """The most resident memory that the process has had. Linux only."""
        return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) / 1024


@dataclass(frozen=True)
class Installation:
    """The benchmark works on the store as `owner`, as `keepwell admin` does, and measures through `serving`."""

    owner: Caller

    @property
    def environment(self) -> dict[str, str]:
        settings = self.owner.runtime.settings
        return os.environ | {"KEEPWELL_DATA_DIR": str(settings.data_dir), "KEEPWELL_DATABASE_URL": settings.database}

    @contextmanager
    def serving(self, **variables: str) -> Iterator[Server]:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        key = credentials.create_key(self.owner, "Benchmark", credentials.Grant(write=True))
        command = [sys.executable, "-m", "keepwell", "serve", "--port", str(port)]
        with (
            (self.owner.runtime.settings.data_dir / "server.log").open("a") as log,
            subprocess.Popen(command, env=self.environment | variables, stdout=log, stderr=log) as process,
        ):
            try:
                while process.poll() is None and not _is_ready(Client(port, key)):
                    time.sleep(0.05)
                yield Server(port, process.pid, key)
            finally:
                process.terminate()


def _is_ready(client: Client) -> bool:
    with suppress(OSError, RuntimeError):
        return bool(client.request("GET", "/readyz"))
    return False


@contextmanager
def installation(database_url: str | None = None, folder: Path | None = None) -> Iterator[Installation]:
    """In a temporary folder, unless one is given. The model is loaded in this process too."""
    with ExitStack() as stack:
        folder = folder or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="keepwell-benchmark-")))
        runtime = stack.enter_context(closing(Runtime.open(Settings(data_dir=folder, database_url=database_url))))
        runtime.model.load()
        yield Installation(acting_as(runtime, accounts.owner(runtime)))

"""What the server answers to a new client, as the relay repeats it. Print it with `python -m`."""

import json
import os
import tempfile
from unittest import mock

from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from keepwell.server.in_process import served_in_process

LISTS = ("tools/list", "prompts/list", "resources/list", "resources/templates/list")
META = "io.modelcontextprotocol/"


def greetings():
    client = {"name": "test", "version": "1"}
    asked = {method: (method, {}, {}) for method in LISTS}
    for version in HANDSHAKE_PROTOCOL_VERSIONS:
        params = {"protocolVersion": version, "capabilities": {}, "clientInfo": client}
        asked[f"initialize {version}"] = "initialize", params, {}
    for version, method in ((v, m) for v in MODERN_PROTOCOL_VERSIONS for m in ("server/discover", *LISTS)):
        meta = {f"{META}protocolVersion": version, f"{META}clientInfo": client, f"{META}clientCapabilities": {}}
        asked[f"{method} {version}"] = method, {"_meta": meta}, {"MCP-Protocol-Version": version, "Mcp-Method": method}
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(
            os.environ, KEEPWELL_DATA_DIR=folder, KEEPWELL_EMBEDDING_MODEL="none", KEEPWELL_DATABASE_URL=""
        ),
        served_in_process() as server,
    ):

        def result(method, params, headers):
            body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
            return json.loads(b"".join(server.exchange("POST", "/mcp?tools=keepwell", body, headers)))["result"]

        return {key: result(*message) for key, message in asked.items()}


if __name__ == "__main__":
    print("{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(each)}" for key, each in greetings().items()) + "\n}")

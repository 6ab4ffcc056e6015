"""Calling any declared tool or route over plain HTTP."""

import json

from keepwell.transport.actions.declarations import Tool


def call(http, action, arguments):
    """Return whether the call was refused, and all that it answered. A failure of the server fails the test."""
    if isinstance(action, Tool):
        params = {"name": action.name, "arguments": arguments}
        answer = http.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        if answer.status_code == 401:
            return True, answer.text
        result = answer.json()["result"]
        return result.get("isError", False), json.dumps(result)
    method = action.methods[0]
    answer = http.request(
        method,
        action.path.replace(":path", "").format(**arguments),
        **{"params" if method in ("GET", "DELETE") else "json": arguments},
    )
    assert answer.status_code < 500, answer.text
    return answer.status_code >= 400, answer.text

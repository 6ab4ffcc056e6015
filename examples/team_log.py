"""Put an invented team's log into the server that runs on this machine: python -m examples.team_log

It uses only what the manual shows: the `keepwell admin` commands, and Keepwell's own routes.
"""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urljoin
from urllib.request import Request, urlopen

import yaml

EMAIL = "ana@harbour.example"
LINK_TYPES = ("replaces", "refines", "implements", "caused_by", "relates_to")


def admin(*arguments: str) -> str:
    """Run an admin command, and return the link, id or key that it prints last."""
    command = [sys.executable, "-m", "keepwell", "admin", *arguments]
    return subprocess.check_output(command, text=True).split()[-1]


def fill() -> tuple[str, str, dict[str, int]]:
    """Return the link that signs in as Ana, the scope's id, and the entries' ids by their names in the log."""
    link = admin("add-user", EMAIL, "--name", "Ana")
    scope = admin("add-scope", EMAIL, "Harbour")
    headers = {"Authorization": f"Bearer {admin('add-key', EMAIL, '--write')}", "Content-Type": "application/json"}

    def post(route: str, **arguments: object) -> Any:
        body = json.dumps({"scope": scope, **arguments}).encode()
        with urlopen(Request(urljoin(link, f"/api/keepwell/{route}"), body, headers)) as answer:
            return json.load(answer)

    log = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
    ids: dict[str, int] = {}
    for each in log["entries"]:
        entry = {
            "text": f"# {each['title']}\n\n{each['text']}",
            "date": (datetime.now(UTC).date() - timedelta(each["ago"])).isoformat(),
            "links": [{"type": type, "entry_id": ids[each[type]]} for type in LINK_TYPES if type in each],
        } | {field: each[field] for field in ("tags", "refs", "kind", "key") if field in each}
        ids[each["name"]] = post("entries", entries=[entry])["entries"][0]["id"]
    for name, reason in log["stale"].items():
        post("stale", entry_id=ids[name], reason=reason)
    return link, scope, ids


if __name__ == "__main__":
    print(f"Sign in as Ana with {fill()[0]}")

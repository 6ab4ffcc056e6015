"""Put an invented team's log into the installation on this machine: python -m examples.team_log"""

import time
from datetime import timedelta
from pathlib import Path
from typing import Any

import yaml

from keepwell.access import Caller, OwnerScope, acting_as
from keepwell.cli import local
from keepwell.domain.code.refs import Ref
from keepwell.domain.dates import DAY
from keepwell.domain.entries import Content
from keepwell.domain.links import INVERSES
from keepwell.operations.entries import code_anchors, saving
from keepwell.operations.entries.saving import Draft, Relation
from keepwell.operations.identity import accounts, membership, scopes
from keepwell.runtime import Runtime


def _leave_things_to_review(
    scope: OwnerScope, team: dict[str, Caller], log: dict[str, Any], ids: dict[str, int]
) -> None:
    for key, reason in log["stale"].items():
        code_anchors.mark_stale(scope, ids[key], reason, ())
    for memory in log["memories"]:
        author, day = team[memory["by"]], scope.caller.today - timedelta(memory["ago"])
        named = {"given_title": memory["title"], "key": memory.get("key"), "kind": memory["kind"]}
        stamps = dict.fromkeys(["created_at", "updated_at"], time.time() - memory["ago"] * DAY)
        draft = Draft(Content(text=memory["text"], event_date=day, tags=tuple(memory["tags"]), **named), columns=stamps)
        saving.save(author.scope(scope.id).for_writing(), draft, deduplicate=False)


def fill(runtime: Runtime) -> tuple[str, int, dict[str, int]]:
    """Return the link that signs in as Ana, the scope's id, and the entries' ids by their keys."""
    log = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
    emails = {name: f"{name.lower()}@harbour.example" for name in ("Ana", "Luis", "Mei")}
    links = {name: accounts.add_user(runtime, email, name) for name, email in emails.items()}
    team = {name: acting_as(runtime, accounts.find_user(runtime, email)) for name, email in emails.items()}
    scope = team["Ana"].scope(scopes.create_scope(team["Ana"], "Harbour")).as_owner()
    scopes.configure_scope(
        scope, name="Harbour", context=log["context"], instructions="", language="en", context_ranking=True
    )
    for name in ("Luis", "Mei"):
        membership.accept(team[name], membership.invite(scope, emails[name], "writer").rpartition("/")[2])

    ids: dict[str, int] = {}
    for entry in log["entries"]:
        author = team[entry["by"]]
        content = Content(
            text=f"# {entry['title']}\n\n{entry['text']}",
            event_date=author.today - timedelta(entry["ago"]),
            tags=tuple(entry["tags"]),
            refs=tuple(Ref.parse(**ref) for ref in entry.get("refs", ())),
        )
        relations = dict(enumerate(Relation(type, ids[entry[type]]) for type in INVERSES if type in entry))
        ids[entry["key"]] = saving.save(author.scope(scope.id).for_writing(), Draft(content, relations)).id
    _leave_things_to_review(scope, team, log, ids)
    return links["Ana"], scope.id, ids


if __name__ == "__main__":
    with local.opened() as runtime:
        print(f"Start the server, and sign in as Ana with {fill(runtime)[0]}")

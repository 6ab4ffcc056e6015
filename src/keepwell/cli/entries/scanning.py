"""`keepwell scan`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from keepwell.cli.output import counted, say, say_json
from keepwell.cli.session import JsonOption, ScopeOption, session

if TYPE_CHECKING:
    from keepwell.dialects.native.secrets import SecretPlace

_PLACES = {
    "entry": "the {field}",
    "version": "the {field} of version {version}",
    "snapshot": "a snapshot",
    "link": "the label of a link",
    "note": "the note on a conflict or an alias",
    "settings": "the {field}",
    "history": "the {field}",
}


def _described(place: SecretPlace) -> str:
    line = f", line {place['line']}" if place["line"] else ""
    return f"{', '.join(place['kinds'])} in {_PLACES[place['where']].format(**place)}{line}"


def scan(scope: ScopeOption = None, as_json: JsonOption = False) -> None:
    """Find stored keys, tokens and passwords, also in earlier versions, snapshots, the trash and history."""
    with session(scope) as server:
        answer = server.api.scan_for_secrets()
    if as_json:
        return say_json(answer)
    for finding in answer["findings"]:
        number = f"#{id} " if (id := finding["entry_id"] or finding["record_id"]) else ""
        say((number, "cyan"), finding["title"], (" (in the trash)" * finding["in_trash"], "dim"))
        for place in finding["places"]:
            say(_described(place), indent=2)
        say(f"To remove it: {finding['remedy']}", indent=2)
    if answer["more"]:
        say(f"{answer['more']:,} more hold secrets. Scan again once these are gone.")
    entries, records = counted(answer["scanned"], "entry", "entries"), counted(answer["scanned_history"], "record")
    scanned = f"{entries} and {records} of history in {server.scope_name}"
    if not answer["findings"]:
        return say(f"Scanned {scanned}, and found no secret.")
    say(f"Scanned {scanned}. Revoke each secret that is real, since backups and exports keep their copies.")
    say("Erasing removes the whole entry or record, so first save what it should still say.")
    if answer["policy"] == "warn":
        say("To keep new secrets out: keepwell scopes --secrets redact")
    return None

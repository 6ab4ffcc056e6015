"""`keepwell scan`."""

from typing import Any

from keepwell.cli.output import say, say_json
from keepwell.cli.session import JsonOption, ScopeOption, session

_PLACES = {
    "entry": "the {field}",
    "version": "the {field} of version {version}",
    "snapshot": "a snapshot",
    "link": "the label of a link",
    "settings": "the {field}",
}


def _described(place: dict[str, Any]) -> str:
    line = f", line {place['line']}" if place["line"] else ""
    return f"{', '.join(place['kinds'])} in {_PLACES[place['where']].format(**place)}{line}"


def scan(scope: ScopeOption = None, as_json: JsonOption = False) -> None:
    """Find the keys, tokens and passwords that are stored, also in earlier versions, snapshots and the trash."""
    with session(scope) as server:
        answer = server.call("GET", "/api/keepwell/secrets")
    if as_json:
        return say_json(answer)
    for finding in answer["findings"]:
        number = f"#{finding['entry_id']} " if finding["entry_id"] else ""
        say((number, "cyan"), finding["title"], (" (in the trash)" * finding["in_trash"], "dim"))
        for place in finding["places"]:
            say(_described(place), indent=2)
        say(f"To remove it: {finding['remedy']}", indent=2)
    if answer["more"]:
        say(f"{answer['more']:,} more hold secrets. Scan again once these are gone.")
    scanned = f"{answer['scanned']:,} {'entry' if answer['scanned'] == 1 else 'entries'} of {server.scope_name}"
    if not answer["findings"]:
        return say(f"Scanned {scanned}, and found no secret.")
    say(f"Scanned {scanned}. Revoke each secret that is real, since backups and exports keep their copies.")
    say("Erasing removes the whole entry, so first save what it should still say.")
    if answer["policy"] == "warn":
        say("To keep new secrets out: keepwell scopes --secrets redact")
    return None

"""`keepwell why` and `check`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from keepwell.cli.output import counted, progress_bar, say, say_heading, say_json, warn
from keepwell.cli.session import JsonOption, ScopeOption, Session, session
from keepwell.client.code.anchoring import Checkout, Finding, Summary, anchored_entries
from keepwell.client.code.history import history
from keepwell.domain.errors import InvalidError, KeepwellError, NotFoundError
from keepwell.domain.text import shortened

STALE, UNCHECKED = 1, 2  # the exit codes of `check`
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_VIA = {"replaced_by": "replaces", "replaces": "replaced by", "implements": "implemented by", "caused_by": "led to"}


def _reason(lead: Mapping[str, Any]) -> str:
    if via := lead["via"]:
        return f"{_VIA[via['relation']]} #{via['entry_id']}"
    names = {"file": "anchored to", "pull_request": "pull request"}
    return ", ".join(
        f"{names.get(ref['type'], ref['type'])} {ref['value'][:10] if ref['type'] == 'commit' else ref['value']}"
        for ref in lead["matched"]
    )


def why(
    place: Annotated[str, typer.Argument(metavar="PATH[:LINE]", help="A folder, a file, a line, or START-END.")],
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the decisions behind some code, what is current first."""
    checkout = Checkout(Path.cwd())
    anchor = checkout.anchor(place)
    past = history(checkout.repository, anchor)
    with session(scope) as server:
        on_it = {
            entry["id"]: refs
            for entry in anchored_entries(server.connection, server.scope_id)
            if (refs := checkout.lying_on(entry, anchor, past))
        }
        leads = server.call(
            "POST",
            "/api/keepwell/why",
            repo=checkout.name,
            repo_id=checkout.identity.repo_id,
            anchored=list(on_it),
            commits=[commit.id for commit in past.commits + past.merges],
            tickets=[*past.pull_requests, *past.issues],
        )["entries"]
    for lead in leads:
        lead["matched"][:0] = map(asdict, on_it.get(lead["id"], ()))
    if as_json:
        return say_json({"anchor": str(anchor), "entries": leads, "commits": list(map(asdict, past.commits))})
    for lead in leads:
        say_heading(lead, lead["title"])
        if lead["gist"]:
            say(lead["gist"], indent=2)
        say((_reason(lead), "dim"), indent=2)
    if not leads:
        say(f"No entry in {server.scope_name} refers to {anchor} or to its history.")
        for commit in past.commits[:3]:
            say((f"{commit.id[:10]} {commit.date} ", "dim"), commit.subject, indent=2)
    return None


def _what_happened(finding: Finding) -> str:
    gone = finding.drift is not None and finding.drift.state == "gone"
    return f"{finding.ref.value} {'is gone' if gone else 'has changed'} since {(finding.ref.at or '')[:10]}"


def _confirm(server: Session, checkout: Checkout, ids: Sequence[int]) -> None:
    entries = {entry["id"]: entry for entry in anchored_entries(server.connection, server.scope_id)}
    for entry_id in ids:
        if entry_id not in entries:
            raise NotFoundError(f"{server.scope_name} has no entry {entry_id} with a file reference.")
        if not (findings := checkout.check_or_assume(entries[entry_id])):
            raise InvalidError(f"The code of entry {entry_id} is in another repository. Confirm it there.")
        files, committed = checkout.files_now(entries[entry_id], findings)
        if not committed:
            raise InvalidError(f"The code of entry {entry_id} has uncommitted changes. Commit them, and confirm again.")
        server.call("POST", "/api/keepwell/confirm", entry_id=entry_id, files=files)
        say("Confirmed ", (f"#{entry_id}", "cyan"), ".", stderr=True)


def _check_all(server: Session, checkout: Checkout, mark: bool) -> list[tuple[Summary, list[Finding]]]:
    current = [entry for entry in anchored_entries(server.connection, server.scope_id) if not entry["obsolete"]]
    with progress_bar() as progress:
        checked = [(entry, checkout.check(entry)) for entry in progress.track(current, description="Checking")]
    for entry, findings in checked:
        if mark and (stale := [finding for finding in findings if finding.stale]):
            reason = shortened("; ".join(map(_what_happened, stale)), 2_000)
            files, _ = checkout.files_now(entry, findings)
            server.call("POST", "/api/keepwell/stale", entry_id=entry["id"], reason=reason, files=files)
    return checked


def check(
    mark: Annotated[bool, typer.Option("--mark", help="Flag them, so that searches and pages warn of it.")] = False,
    confirm: Annotated[
        list[int] | None, typer.Option(metavar="ID", help="This entry still holds: anchor it to the code as it is.")
    ] = None,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """List current entries whose code has changed or gone. Exits with 1 if there are any, or 2 if it cannot tell."""
    try:
        checkout = Checkout(Path.cwd())
        with session(scope) as server:
            _confirm(server, checkout, confirm or ())
            checked = _check_all(server, checkout, mark)
    except KeepwellError as error:
        warn(f"keepwell: {error}")
        raise typer.Exit(UNCHECKED) from None
    stale = [(entry, found) for entry, findings in checked if (found := [each for each in findings if each.stale])]
    problems = [
        {"id": entry["id"], "ref": finding.ref.value, "problem": finding.problem}
        for entry, findings in checked
        for finding in findings
        if finding.problem
    ]
    watched = sum(any(each.drift or each.problem for each in findings) for _, findings in checked)
    unwatched = len(checked) - watched
    if as_json:
        listed = [{**entry, "changes": list(map(_change, findings))} for entry, findings in stale]
        say_json({"checked": watched, "left_out": unwatched, "stale": listed, "problems": problems})
    else:
        for entry, findings in stale:
            _say_stale(entry, findings)
        for problem in problems:
            warn(f"#{problem['id']} {problem['ref']} was not checked. {problem['problem']}")
        say(
            f"{counted(watched, 'anchored entry', 'anchored entries')}, {len(stale):,} stale",
            " and marked." if mark and stale else ".",
        )
        if unwatched:
            say(
                (
                    f"{unwatched:,} left out: with no commit, or anchored on another branch or in another repository.",
                    "dim",
                )
            )
        if stale:
            say(("If one still holds: keepwell check --confirm ID. If not: keepwell add TEXT --replaces ID", "dim"))
    raise typer.Exit(STALE if stale else UNCHECKED if problems else 0)


def _change(finding: Finding) -> dict[str, Any]:
    drift, ref = finding.drift, finding.ref
    assert drift
    return {
        "ref": ref.value,
        "at": ref.at,
        "state": drift.state,
        "now": drift.now and str(drift.now),
        "diff": drift.diff,
    }


def _say_stale(entry: Summary, findings: Sequence[Finding]) -> None:
    say_heading({**entry, "stale": None}, entry["title"])
    for finding in findings:
        say((_what_happened(finding), "yellow"), indent=2)
        lines = _change(finding)["diff"].splitlines(keepends=True)
        say(*((line, _DIFF_STYLES.get(line[0], "")) for line in lines), indent=4)

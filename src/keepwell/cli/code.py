"""`keepwell check`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from keepwell.cli.entries import json_shapes
from keepwell.cli.output import counted, progress_bar, say, say_heading, say_json, warn
from keepwell.cli.session import JsonOption, ScopeOption, Session, session
from keepwell.client.code.adoption import Adoption
from keepwell.client.code.anchoring import AnchoredEntry, Checkout, Finding, anchored_entries
from keepwell.domain.code.refs import GONE, Ref
from keepwell.domain.errors import InvalidError, KeepwellError, NotFoundError
from keepwell.domain.text import shortened

if TYPE_CHECKING:
    from keepwell.dialects.native.code import AnchoredShape

STALE, UNCHECKED = 1, 2  # These are the exit codes of `check`.
_NOT_REPORTED = ("imported_from", "updated_at", "flagged_at")
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


class Checked(NamedTuple):
    entry: AnchoredShape
    findings: list[Finding]
    is_marked: bool


def _what_happened(finding: Finding) -> str:
    gone = finding.drift is not None and finding.drift.state == "gone"
    since = finding.ref.at[:10] if finding.ref.at else "it was anchored"
    return f"{finding.ref.value} {'is gone' if gone else 'has changed'} since {since}"


def _files_now(entry: AnchoredEntry, findings: Mapping[Checkout, Sequence[Finding]]) -> Sequence[Ref]:
    for checkout, found in findings.items():
        entry = entry._replace(files=checkout.files_now(entry, found))
    return entry.files


def anchor_anew(server: Session, checkouts: Sequence[Checkout], entry: AnchoredEntry) -> Sequence[Ref]:
    """Anchor an entry to its code as it is now, and return its file references."""
    files = _files_now(entry, {checkout: checkout.check_or_assume(entry) for checkout in checkouts})
    server.api.confirm_entry(entry.id, files)
    return files


def _confirm(server: Session, checkouts: Sequence[Checkout], ids: Sequence[int]) -> None:
    entries = {entry.id: entry for entry, _ in anchored_entries(server.api)} if ids else {}
    for entry_id in ids:
        if not (entry := entries.get(entry_id)):
            raise NotFoundError(f"{server.scope_name} has no entry {entry_id} with a file reference.")
        if not any(checkout.refs(entry) for checkout in checkouts):
            raise InvalidError(f"The code of entry {entry_id} is in another repository. Confirm it there.")
        if not _counts(server, {checkout: checkout.check_or_assume(entry) for checkout in checkouts}):
            raise InvalidError(
                f"The code of entry {entry_id} differs here from the default branch, which the team's scope follows. "
                "Confirm it once your change is merged and pulled."
            )
        files = anchor_anew(server, checkouts, entry)
        dropped = [f" It is no longer anchored to {file.value}." for file in files if file.fingerprint == GONE]
        say("Confirmed ", (f"#{entry_id}", "cyan"), ".", *dropped, stderr=True)


def _counts(server: Session, findings: Mapping[Checkout, Sequence[Finding]]) -> bool:
    """Tell whether what this checkout has found may change the scope."""
    return not server.is_teams or all(checkout.is_on_default_branch(found) for checkout, found in findings.items())


def _mark(
    server: Session, entry: AnchoredEntry, shape: AnchoredShape, by_checkout: Mapping[Checkout, Sequence[Finding]]
) -> bool:
    """Flag a stale entry, or take the flag off one whose code is as it was again. Tell whether it was flagged."""
    findings = [finding for found in by_checkout.values() for finding in found]
    if not _counts(server, by_checkout):
        return False
    if stale := [finding for finding in findings if finding.stale]:
        reason = shortened("; ".join(map(_what_happened, stale)), 2_000)
        server.api.mark_stale(entry.id, reason, _files_now(entry, by_checkout))
        return True
    # A checkout that lacks the commit at which the entry was flagged may simply be behind.
    has_seen_it = all(any(each.repository.has(commit) for each in by_checkout) for commit in shape["flagged_at"])
    watched = [ref for ref in entry.files if ref.is_watched]
    if shape["stale"] and has_seen_it and 0 < len(watched) == sum(bool(each.drift) for each in findings):
        server.api.clear_stale(entry.id)
    return False


def _check_all(server: Session, adoption: Adoption, mark: bool) -> list[Checked]:
    checked = []
    current = [(entry, shape) for entry, shape in anchored_entries(server.api) if not shape["obsolete"]]
    with progress_bar() as progress:
        for listed, shape in progress.track(current, description="Checking"):
            entry = adoption.complete(listed, shape["updated_at"])
            by_checkout = {checkout: checkout.check(entry) for checkout in adoption.checkouts}
            findings = [finding for found in by_checkout.values() for finding in found]
            checked.append(Checked(shape, findings, mark and _mark(server, entry, shape, by_checkout)))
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
        checkouts = Checkout(Path.cwd()).with_submodules()
        with session(scope) as server:
            _confirm(server, checkouts, confirm or ())
            adoption = Adoption(checkouts, server.api.pin_refs, server.is_teams)
            checked = _check_all(server, adoption, mark)
    except KeepwellError as error:
        warn(f"keepwell: {error}")
        raise typer.Exit(UNCHECKED) from None
    stale = [each._replace(findings=found) for each in checked if (found := [f for f in each.findings if f.stale])]
    problems = [
        {"id": entry["id"], "ref": finding.ref.value, "problem": finding.problem}
        for entry, findings, _ in checked
        for finding in findings
        if finding.problem
    ]
    watched = sum(any(each.drift or each.problem for each in findings) for _, findings, _ in checked)
    left_out = len(checked) - watched
    if as_json:
        report = {"checked": watched, "left_out": left_out, "stale": list(map(_reported, stale)), "problems": problems}
        say_json(report | {"adopted": adoption.adopted, "unwatched": adoption.unwatched})
    else:
        for entry, findings, _ in stale:
            _say_stale(entry, findings)
        for each in adoption.adopted:
            say((f"#{each['id']} ", "cyan"), f"{each['ref']} is watched from now on.")
        for each in adoption.unwatched:
            warn(f"#{each['id']} {each['ref']} is not watched. {each['reason']}")
        for problem in problems:
            warn(f"#{problem['id']} {problem['ref']} was not checked. {problem['problem']}")
        unmarked = sum(mark and not each.is_marked for each in stale)
        outcome = f"{counted(watched, 'anchored entry', 'anchored entries')}, {len(stale):,} stale"
        say(outcome, " and marked." if mark and stale and not unmarked else ".")
        if unmarked:
            say(f"{unmarked:,} not marked: the team's scope follows the default branch, where that code differs.")
        if left_out:
            say((f"{left_out:,} left out: not watched, or anchored on another branch or in another repository.", "dim"))
        if stale:
            say(("If one still holds: keepwell check --confirm ID. If not: keepwell replace ID TEXT", "dim"))
        server.say_scope()
    raise typer.Exit(STALE if stale else UNCHECKED if problems else 0)


def _reported(checked: Checked) -> dict[str, Any]:
    shape = {name: value for name, value in json_shapes.summary(checked.entry).items() if name not in _NOT_REPORTED}
    return shape | {"marked": checked.is_marked, "changes": list(map(_change, checked.findings))}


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


def _say_stale(entry: AnchoredShape, findings: Sequence[Finding]) -> None:
    say_heading(entry | {"stale": None}, entry["title"], entry["event_date"])
    for finding in findings:
        say((_what_happened(finding), "yellow"), indent=2)
        change = _change(finding)
        if lines := change["diff"].splitlines(keepends=True):
            say(*((line, _DIFF_STYLES.get(line[0], "")) for line in lines), indent=4)
        else:
            now = f" Its place is now {change['now']}." if change["now"] else ""
            say((f"There is no diff, as no commit here has the code as it was.{now}", "dim"), indent=4)

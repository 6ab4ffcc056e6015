"""`keepwell why`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keepwell.cli.entries import json_shapes
from keepwell.cli.entries.reading import say_hit
from keepwell.cli.history.records import say_record
from keepwell.cli.output import say, say_heading, say_json
from keepwell.cli.session import JsonOption, ScopeOption, Session, session
from keepwell.client.capture import commits
from keepwell.client.capture.explaining import exchanges_behind
from keepwell.client.code.anchoring import Checkout, anchored_entries
from keepwell.client.code.git import Repository, ShallowCloneError
from keepwell.client.code.history import History, history
from keepwell.client.code.lines import working_lines
from keepwell.domain.code.anchors import Anchor
from keepwell.domain.code.refs import Ref
from keepwell.domain.errors import InvalidError

if TYPE_CHECKING:
    from keepwell.dialects.native.code import Lead
    from keepwell.dialects.native.history import RecordShape
    from keepwell.dialects.native.reading import HitShape

MAX_COMMITS = 3
MAX_GUESSES = 3
_EXCHANGE_LENGTH = 900
_AROUND = 2  # lines on each side, whose words help a search
_QUESTION_WORDS = 40
_STEM_LENGTH = 4
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[^\W\d_][^\W\d_A-Z]{2,}")
_VIA = {"replaced_by": "replaces", "replaces": "replaced by", "implements": "implemented by", "caused_by": "led to"}


def _reason(lead: Lead) -> str:
    if via := lead["via"]:
        return f"{_VIA[via['relation']]} #{via['entry_id']}"
    if not lead["matched"]:
        return f"names {lead['covers']}"
    names = {"file": "anchored to", "pull_request": "pull request"}
    return ", ".join(
        f"{names.get(ref['type'], ref['type'])} {ref['value'][:10] if ref['type'] == 'commit' else ref['value']}"
        for ref in lead["matched"]
    )


def why(
    place: Annotated[
        str | None, typer.Argument(metavar="PATH[:LINE]", help="A folder, a file, a line, or START-END.")
    ] = None,
    diff: Annotated[
        str | None, typer.Option(metavar="BASE", help="Explain the lines that differ from this branch or commit.")
    ] = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="With --diff: print a comment for a pull request.")
    ] = False,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the decisions, the conversation and the commits behind some code, or behind a change."""
    if diff is not None and place is None and not (as_json and markdown):
        from keepwell.cli.history.why_diff import why_diff

        return why_diff(diff.strip(), scope, as_json=as_json, as_markdown=markdown)
    if place is None or diff is not None or markdown:
        raise InvalidError("Give either a path, or --diff BASE with at most one of --json and --markdown.")
    here = Checkout(Path.cwd())
    typed = here.anchor(place)
    checkout, anchor = here.owner(typed)
    shallow = None
    try:
        past = history(checkout.repository, anchor)
    except ShallowCloneError as error:  # Anchors need no history, so they are still shown.
        past, shallow = History((anchor.path,)), error
    from_here = History((typed.path,))  # A reference may also give a submodule's file by its path in this checkout.
    with session(scope, needs_model=True) as server:
        on_it = {
            entry.id: refs
            for entry, _ in anchored_entries(server.api)
            if (
                refs := checkout.lying_on(entry, anchor, past)
                or (here.lying_on(entry, typed, from_here) if checkout is not here else [])
            )
        }
        leads = server.api.explain_code(
            repo=checkout.name,
            repo_id=checkout.identity.repo_id,
            anchored=list(on_it),
            commits=[commit.id for commit in past.commits + past.merges],
            paths=[anchor.path],
            tickets=[*map(str, past.pull_requests), *past.issues],
        )["entries"]
        exchanges = exchanges_behind(server.api, checkout.repository, anchor, past.paths)
        said = _commit_records(checkout.repository, past)
        guesses = _guesses(server, checkout.repository, anchor, said, {lead["id"] for lead in leads})
    for lead in leads:
        lead["matched"][:0] = [ref for ref in lead["anchors"] if Ref(**ref) in on_it.get(lead["id"], ())]
    if as_json:
        found = {
            "entries": list(map(json_shapes.summary, leads)),
            "commits": list(map(asdict, past.commits)),
            "history": exchanges + said,
        }
        say_json(
            {"anchor": str(typed), **found, "guesses": [json_shapes.entry(each) | {"guess": True} for each in guesses]}
        )
    else:
        _say_leads(leads)
        if not (leads or shallow):
            say(f"No entry in {server.scope_name} refers to {typed} or to its history.")
        if not exchanges and (checkout.repository.root / anchor.path).is_file():
            say(("Keepwell does not know which conversation, if any, wrote this.", "dim"))
        for record in exchanges + said:
            say_record(record, _EXCHANGE_LENGTH if record["kind"] == "exchange" else None)
        _say_guesses(guesses)
    if shallow:
        raise shallow
    if not as_json:
        server.say_scope()
    return None


def _commit_records(repository: Repository, past: History) -> list[RecordShape]:
    """Return the latest commits that say something, or else the latest. Git has their ids right after any rebase."""
    latest = commits.read(repository, [commit.id for commit in past.commits[: 10 * MAX_COMMITS]])
    return [
        {
            "id": 0,  # It comes from git, and may not be stored.
            "kind": "commit",
            "repo": repository.name(),
            "shared": True,
            "at": datetime.fromtimestamp(commit.at, UTC).isoformat().replace("+00:00", "Z"),
            "files": commit.files,
            "author": commit.author,
            "commit": commit.id,
            "text": commit.message,
        }
        for commit in (list(filter(commits.says_something, latest)) or latest)[:MAX_COMMITS]
    ]


def _guesses(
    server: Session, repository: Repository, anchor: Anchor, said: Sequence[RecordShape], known: set[int]
) -> list[HitShape]:
    """Search the entries with the words of the code itself, and with its commit's subject.

    Clear matches come first. In a small scope anything can pass as related, so such a hit must share two words.
    """
    lines = working_lines(repository, anchor.path) or []
    start, end = (anchor.start or 1) - 1, anchor.end or len(lines)
    own, near = lines[start:end], lines[max(0, start - _AROUND) : end + _AROUND]
    questions = [_words(own), _words([*own, Path(anchor.path).stem.encode(), *near])]
    questions += [commit["text"].partition("\n")[0][:200] for commit in said[:1] if anchor.start]
    hits = [
        hit
        for question in dict.fromkeys(filter(None, questions))
        for hit in server.api.search_entries(question, MAX_GUESSES)["hits"]
    ]
    asked = _stems(" ".join(questions))
    kept = (hit for hit in hits if not hit["related"] or len(asked & _stems(f"{hit['title']} {hit['excerpt']}")) > 1)
    ranked = sorted((hit for hit in kept if hit["id"] not in known), key=lambda hit: hit["related"])
    return list({hit["id"]: hit for hit in ranked}.values())[:MAX_GUESSES]


def _stems(text: str) -> set[str]:
    """Return the starts of a text's words. Short words, which are mostly grammar, are left out."""
    return {word.lower()[:_STEM_LENGTH] for word in _WORD.findall(text) if len(word) >= _STEM_LENGTH}


def _words(lines: Sequence[bytes]) -> str:
    """Return the words of some code, with its identifiers taken apart."""
    found = _WORD.findall(b" ".join(lines[:200]).decode(errors="replace"))
    return " ".join(list(dict.fromkeys(word.lower()[:40] for word in found))[:_QUESTION_WORDS])


def _say_guesses(guesses: Sequence[HitShape]) -> None:
    if guesses:
        say(("A guess, from searching for this code's words:", "yellow"))
    for hit in guesses:
        say_hit(hit)


def _say_leads(leads: Sequence[Lead]) -> None:
    for lead in leads:
        say_heading(lead, lead["title"], lead["event_date"])
        if lead["gist"]:
            say(lead["gist"], indent=2)
        say((_reason(lead), "dim"), indent=2)

"""`keepwell why --diff`: for a terminal, as JSON, or as a comment on a pull request."""

import re
from collections.abc import Iterator
from pathlib import Path

from keepwell.cli.entries import json_shapes
from keepwell.cli.output import counted, say, say_heading, say_json
from keepwell.cli.session import session
from keepwell.client.code.anchoring import Checkout
from keepwell.client.reviewing import Reason, Review, review
from keepwell.domain.text import shortened

MAX_COMMENTED = 40  # decisions, which keeps a comment within GitHub's 65,536 characters
NOTHING = "No decision or shared reason bears on the lines that this change edits or removes."


def why_diff(base: str, scope: str | None, *, as_json: bool, as_markdown: bool) -> None:
    checkout = Checkout(Path.cwd())
    with session(scope) as server:
        found = review(server.api, checkout, base)
    if as_json:
        entries = [
            json_shapes.summary(entry) | {"places": places, "becomes_stale": becomes_stale}
            for entry, places, becomes_stale in found.decisions
        ]
        say_json({"base": found.base, "files": found.files, "entries": entries, "history": found.reasons})
    elif as_markdown:
        say("\n".join(_comment(found)))
    else:
        _say_review(found)
        server.say_scope()


def _name(reason: Reason) -> str:
    return f"{reason['kind'].capitalize()} {reason['name'][:10]}"


def _say_review(found: Review) -> None:
    for entry, places, becomes_stale in found.decisions:
        say_heading(entry, entry["title"], entry["event_date"])
        if entry["gist"]:
            say(entry["gist"], indent=2)
        effect = "This change would make it stale:" if becomes_stale else "It is about"
        say((f"{effect} {', '.join(places)}", "yellow" if becomes_stale else "dim"), indent=2)
    for reason in found.reasons:
        say((_name(reason), "cyan"), (f"  {reason['author']} · {shortened(', '.join(reason['files']), 100)}", "dim"))
        say(reason["text"], indent=2)
    stale = sum(decision.becomes_stale for decision in found.decisions)
    outcome = f"{counted(len(found.decisions), 'decision')}, of which {stale:,} would become stale."
    say(
        f"{counted(found.files, 'file')} changed since {found.base[:10]}. ",
        outcome if found.decisions or found.reasons else NOTHING,
    )


def _as_text(text: str | None, length: int = 300) -> str:
    """A code span is the only Markdown in which no link, image, mention or HTML takes effect."""
    from keepwell.domain.secrets import redacted

    plain = shortened(redacted(text or "unknown"), length)
    fence = "`" * (max(map(len, re.findall("`+", plain)), default=0) + 1)
    return f"{fence} {plain} {fence}"


def _comment(found: Review) -> Iterator[str]:
    if not (found.decisions or found.reasons):
        yield NOTHING
        return
    yield "## Decisions and reasons behind this change"
    shown = found.decisions[:MAX_COMMENTED]
    for is_stale, heading in ((True, "Decisions that it would make stale"), (False, "Decisions about this code")):
        if decisions := [each for each in shown if each.becomes_stale == is_stale]:
            yield f"\n### {heading}\n"
        for entry, places, _ in decisions:
            yield f"- Entry {entry['id']}, {_as_text(entry['title'], 150)}, about {_as_text(', '.join(places), 150)}"
            yield from [f"  - {_as_text(entry['gist'])}"] * bool(entry["gist"])
    if more := len(found.decisions) - len(shown):
        yield f"\n`keepwell why --diff` lists {more:,} more."
    if found.reasons:
        yield "\n### Why these lines were written\n"
    for reason in found.reasons:
        yield f"- {_name(reason)}, by {_as_text(reason['author'], 60)}, in {_as_text(', '.join(reason['files']), 150)}"
        yield f"  - {_as_text(reason['text'])}"
    if any(decision.becomes_stale for decision in shown):
        yield "\nAfter the merge, run `keepwell check --confirm ID` if one still holds, or `keepwell replace ID`."

"""Turning drafts into records that obey the rules for an entry."""

from collections import Counter
from dataclasses import replace

from keepwell.domain.messages import Message
from keepwell.domain.transfer.provenance import MAX_NAMES
from keepwell.domain.transfer.records import (
    MAX_TAG_LENGTH,
    MAX_TAGS,
    MAX_TEXT,
    Record,
    RecordLink,
    RecordReference,
    fitting_metadata,
)
from keepwell.formats.drafts import Draft
from keepwell.formats.splitting import split_text
from keepwell.formats.values import one_line

MAX_TITLE = 200


def assemble(drafts: list[Draft]) -> list[Record]:
    """Return a record for each draft. Files of one name all stay, but only one item with each id."""
    by_origin, uses, kept = dict[str, Draft](), Counter[str](), []
    for draft in drafts:
        first = by_origin.setdefault(draft.origin, draft)
        if first is not draft and (not draft.facts or draft.facts == first.facts):
            where = ", ".join(filter(None, (first.file, first.place)))
            draft.report(Message("Left out: it has the same identity as the record in {where}.", where=where))
            continue
        uses[draft.origin] += 1
        draft.origin += f"#{uses[draft.origin]}" * (first is not draft)
        kept.append(draft)
    return list(map(_record, kept))


def _record(draft: Draft) -> Record:
    title, body = one_line(draft.title), draft.body.rstrip()
    names = tuple(
        name[:MAX_TITLE] for name in dict.fromkeys([title, *(draft.facts.names if draft.facts else ())]) if name
    )
    if draft.facts and draft.facts.status == "proposed":
        title = f"Proposed: {title}"
    if len(title) > MAX_TITLE:
        title, body = f"{title[: MAX_TITLE - 1]}…", f"{title}\n\n{body}"
    header = f"# {title}\n\n" if title else ""
    text, *more = ((header + part).rstrip() for part in split_text(body, MAX_TEXT - len(header)))
    metadata, problem = fitting_metadata(draft.metadata)
    if problem:
        draft.report(problem)
    return Record(
        origin=draft.origin,
        text=text,
        more=tuple(more),
        title=title or None,
        date=draft.date or draft.found.added_on,
        tags=_tags_within_limits(draft),
        obsolete=draft.obsolete,
        kind=draft.kind,
        links=tuple(RecordLink(type, target.origin, label) for type, target, label in draft.links),
        references=(RecordReference("file", draft.file, draft.found.repo, repo_id=draft.found.repo_id),),
        metadata=metadata,
        user=draft.user,
        file=draft.facts and replace(draft.facts, names=names[:MAX_NAMES]),
        loose_links=tuple(dict.fromkeys(draft.loose_links)),
    )


def _tags_within_limits(draft: Draft) -> tuple[str, ...]:
    unique: dict[str, str] = {}
    for tag in draft.tags:
        if len(tag) > MAX_TAG_LENGTH:
            template = "The tag '{tag}…' is left out: it is longer than {limit} characters."
            draft.report(Message(template, tag=tag[:30], limit=MAX_TAG_LENGTH))
        else:
            unique.setdefault(tag.casefold(), tag)
    if len(unique) > MAX_TAGS:
        draft.report(Message("Only the first {limit} of its {count} tags are kept.", limit=MAX_TAGS, count=len(unique)))
    return tuple(unique.values())[:MAX_TAGS]

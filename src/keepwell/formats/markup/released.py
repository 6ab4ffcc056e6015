"""How Keepwell 0.1 read a Markdown file.

That version remembered only a digest of what it had read. To tell that a file has not changed since then, the file has
to be read in the same way once more. Nothing else uses this, and none of its rules may change. It also relies on
`Decision.describe` and on the splitting of long texts; tests/imports/test_upgrade.py notices if those change.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from keepwell.domain.errors import KeepwellError
from keepwell.formats.dates import date_in_name
from keepwell.formats.drafts import Draft, Page
from keepwell.formats.markup import decisions, notes
from keepwell.formats.markup.decisions import Decision
from keepwell.formats.markup.front_matter import split_front_matter
from keepwell.formats.markup.markdown import LINK, Document, outside_code, parse_body, without_links
from keepwell.formats.values import tags_of

_COMMENT_OR_CODE = re.compile(r"(`[^`\n]*`)|%%.*?%%", re.DOTALL)
_TAG = re.compile(r"(?<!\S)#([\w/-]+)")
_NOT_TEXT = {
    *("title", "tags", "tag", "type", "date", "created", "modified", "updated", "permalink", "id", "slug", "layout"),
    *("parent", "nav_order", "weight", "sidebar_position", "sidebar_label", "cssclasses", "alwaysapply", "keepwell_id"),
}


def read(pages: Sequence[Page], views: Sequence[Decision]) -> None:
    """Give the draft of each Markdown file its `released` twin. `views` show today's documents as decisions."""
    old = {}
    for page, view in zip(pages, views, strict=True):
        if page.markdown is not None:
            path = page.draft.found.released_path or page.draft.file
            is_same = page.document.is_plain and path == page.draft.file
            if document := page.document if is_same else _parsed(path, page.markdown):
                old[page.draft] = view if is_same else Decision(document)
    folders, decided = decisions.folders_of(old.values()), {}
    for draft, view in old.items():
        is_decision = view.is_record_among(folders) and not notes.is_instructions(view.document)
        draft.released = _draft(view.document, view if is_decision else None)
        if is_decision:
            decided[draft.released] = view
    decisions.drop_shared_prefixes(decided)


def note(path: str, text: str) -> Draft:
    return _draft(_parsed(path, text) or parse_body(path, ""), None)


def _parsed(path: str, text: str) -> Document | None:
    try:
        fields, body = split_front_matter(text.replace("\xa0", " "))
    except KeepwellError:
        return None
    if "%%" in body:
        body = outside_code(body, lambda prose: _COMMENT_OR_CODE.sub(lambda m: m[1] or "\n" * m[0].count("\n"), prose))
    return replace(parse_body(path, body), fields=fields)


def _draft(document: Document, decision: Decision | None) -> Draft:
    draft, heading = Draft("", document.path, tags=tags_of(document.field("tags", "tag"))), document.opening_heading
    written, name = without_links(heading.text) if heading else "", document.name
    if decision:
        decision.describe(draft)
    elif notes.is_instructions(document):
        draft.title = (written if heading else document.field("description")) or PurePosixPath(document.path).name
        draft.body = document.body(without=heading)
        draft.tags.append("instructions")
    else:
        is_slug = " " not in name and name in (name.lower(), name.upper())
        draft.title = document.field("title") or (written if is_slug else "") or name
        draft.body = document.body(without=heading if written.casefold() == draft.title.casefold() else None)
        draft.set_date(document.field("date", "created", "created_at", "modified", "updated"))
        draft.date = draft.date or date_in_name(name)
        draft.kind = "journal" if date_in_name(name) and not re.search(r"[^\W\d]", name) else "note"
        draft.tags += [tag for tag in tags_of(document.field("type")) if tag.lower() != "note"]
        for block in document.blocks:
            if "#" in block.prose:
                draft.tags += [tag for tag in _TAG.findall(LINK.sub("_", block.prose)) if not tag.isdigit()]
            draft.tags += notes.category_of(block)
    fields = ((name, document.field(name)) for name in document.fields if name not in _NOT_TEXT)
    listed = "\n".join(f"- {name}: {value}" for name, value in fields if value and value != draft.title)
    draft.body = f"{draft.body}\n\n{listed}".strip("\n")
    return draft

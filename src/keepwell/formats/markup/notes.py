"""Notes in plain Markdown, Obsidian and basic-memory, and the instruction files of coding assistants."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from keepwell.formats.dates import date_in_name
from keepwell.formats.drafts import Draft
from keepwell.formats.markup.markdown import LINK, Document, without_links
from keepwell.formats.markup.statements import Mention, says_obsolete
from keepwell.formats.values import tags_of

_INSTRUCTIONS = re.compile(
    r"(?:^|/)(?:(?:claude|claude\.local|agents|gemini|copilot-instructions)\.md|\.cursorrules|\.claude/rules/.*)$|\.mdc$",
    re.IGNORECASE,
)
_TAG = re.compile(r"(?<!\S)#([\w/-]+)")
_INCLUDE = re.compile(r"(?<!\S)@([\w./-]*\w)")
_OBSERVATION = re.compile(r"\[([^\W\d][\w -]{1,40})\] ")
_RELATION = re.compile(r'(?:"([^"\n]+)"|([\w-]+)) +\[\[([^\[\]\n]+)\]\]\s*(?:\(.*\))?')
_DATE_FIELDS = ("date", "created", "created_at", "modified", "updated")


def is_instructions(document: Document) -> bool:
    return bool(_INSTRUCTIONS.search(document.path))


def describe_instructions(document: Document, draft: Draft) -> None:
    heading = document.opening_heading
    draft.title = without_links(heading.text) if heading else document.field("description")
    draft.title = draft.title or PurePosixPath(document.path).name
    draft.body = document.body(without=heading)
    draft.tags.append("instructions")


def describe_note(document: Document, draft: Draft) -> None:
    heading = document.opening_heading
    written = without_links(heading.text) if heading else ""
    # In a vault the file name is the title. A name such as setup-guide or README was not written to be one.
    name = document.name
    is_slug = " " not in name and (name == name.lower() or name == name.upper())
    draft.title = document.field("title") or (written if is_slug else "") or name
    draft.body = document.body(without=heading if written.casefold() == draft.title.casefold() else None)
    draft.obsolete = says_obsolete(document.field("status"))

    draft.set_date(document.field(*_DATE_FIELDS), "front matter")
    draft.date = draft.date or date_in_name(name)
    if date_in_name(name) and not re.search(r"[^\W\d]", name):
        draft.kind = "journal"

    draft.tags += [tag for tag in tags_of(document.field("type")) if tag.lower() != "note"]
    for block in document.blocks:
        draft.tags += [tag for tag in _TAG.findall(LINK.sub("_", block.prose)) if not tag.isdigit()]
        if block.listed and (observation := _OBSERVATION.match(block.prose)):
            draft.tags += tags_of(observation[1])


def links(document: Document) -> Iterator[tuple[str, Mention]]:
    """Every link in a document, with the relation that it states, if any."""
    for name, values in document.fields.items():
        for link in LINK.finditer(" ".join(values)):
            yield name, Mention(link["href"] or "", link["wiki"] or "")
    includes = is_instructions(document)
    for block in document.blocks:
        if block.listed and (relation := _RELATION.fullmatch(block.prose)):
            yield relation[1] or relation[2], Mention(name=relation[3])
            continue
        for link in LINK.finditer(block.prose):
            yield "", Mention(link["href"] or "", link["wiki"] or "")
        if includes:
            yield from (("includes", Mention(href=path)) for path in _INCLUDE.findall(block.prose))

"""Notes in Markdown, as people and note apps write them, and the instruction files of coding assistants."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import regex

from keepwell.domain.errors import InvalidError
from keepwell.domain.written_dates import date_in_name, is_only_a_date, read_date
from keepwell.formats.drafts import Draft
from keepwell.formats.markup import properties
from keepwell.formats.markup.markdown import LINK, Block, Document, without_links
from keepwell.formats.markup.statements import Mention, says_obsolete
from keepwell.formats.paths import is_instructions
from keepwell.formats.values import tags_of

# A tag is `#[[several words]]` in Logseq and Roam, `#several words#` in Bear, and `#word` everywhere.
_TAG = regex.compile(
    r"(?<![^\s。，、！？])#(?:\[\[([^\[\]\n]{1,100})\]\]"
    r"|(\p{L}[\w/ -]{0,60}?\w\w)#(?![^\s.,;。，])"
    r"|([\w\p{Extended_Pictographic}/-]+))"
)
_COLOUR = re.compile(
    r"(?=.*\d)(?:[0-9a-f]{6}|[0-9a-f]{8})|(?=.*0)[0-9a-f]{3}|([a-f])\1\1(?:\1{3})?|(?:ff|ee|dd|cc|bb|aa){3}", re.I
)
_WRITTEN_LINK = re.compile(r"(?<!#)" + f"(?:{LINK.pattern})")
_INCLUDE = re.compile(r"(?<!\S)@([\w./-]*\w)")
_OBSERVATION = re.compile(r"\[([^\W\d][\w -]{1,40})\] ")
_RELATION = re.compile(r'(?:"([^"\n]+)"|([\w-]+)(?:::)?) +\[\[([^\[\]\n]+)\]\]\s*(?:\(.*\))?')
_HTML_TITLE = re.compile(r"<h1\b[^>]{0,200}>(.{1,1000}?)</h1>", re.IGNORECASE | re.DOTALL)
_PLAIN_FOLDERS = {"doc", "docs", "documentation", "src", "wiki", "rules"}
_CONVENTIONAL = re.compile(
    r"readme|_?index|usage|install(?:ation|ing)?|setup|getting[ _-]started|overview|intro(?:duction)?|faq|home"
    r"|changelog|changes|history|news|contributing|security|licen[cs]e|code_of_conduct|support|authors|roadmap"
    r"|architecture|design|development|testing|deploy(?:ment)?|config(?:uration)?|api|notes?|todo|untitled|text"
    r"|claude|agents|gemini|skill|copilot-instructions|cursorrules|rules|general|user"
)


def names_no_subject(name: str) -> bool:
    """Tell whether a title, or a file's name, is one such as README or Usage, which any project may have."""
    return bool(_CONVENTIONAL.fullmatch(name.casefold().lstrip(".").partition(".")[0].strip()))


def describe_instructions(document: Document, draft: Draft) -> None:
    heading, name = document.opening_heading, PurePosixPath(document.path).name
    draft.title = (without_links(heading.text) if heading else document.field("description")) or name
    if draft.title.casefold() in (name.casefold(), document.name.casefold()) and names_no_subject(name):
        draft.title = _with_subject(draft.title, document, draft)
    draft.body = document.body(without=heading)
    draft.tags.append("instructions")


def describe_note(document: Document, draft: Draft) -> None:
    said = list(properties.of(document))
    draft.title, heading = _title(document, draft, said)
    draft.body = document.body(without=heading)
    status = properties.named([each for each in said if each.is_declared], properties.STATUS)
    draft.obsolete = bool(status and says_obsolete(status.value))

    name, written = document.name.replace("_", "-"), properties.written_date(document, said)
    day = date_in_name(name) if not re.search(r"[^\W\d年月日]", name) else None
    try:
        day = day or (read_date(name) if is_only_a_date(name) else None)
    except InvalidError:
        day = None
    # A daily note is about its own day, whichever others its first lines mention.
    if written and not (day and written.block):
        draft.set_date(written.value, document.place(written.block))
    draft.date = draft.date or day or date_in_name(name)
    draft.kind = "journal" if day else "note"

    draft.tags += [tag for tag in tags_of(document.field("type")) if tag.lower() != "note"]
    for block in document.blocks if document.has_hashtags else ():
        draft.tags += [*_hashtags(block), *category_of(block)]


def _title(document: Document, draft: Draft, said: list[properties.Property]) -> tuple[str, Block | None]:
    """Return the note's title, and the heading that only repeats it."""
    name, heading = document.name, document.opening_heading
    is_generic = (name.isupper() or document.is_cover_page) and names_no_subject(name)
    if is_generic and not heading:  # Badges or a logo may stand above the title.
        heading = next((block for block in document.blocks[:5] if block.heading == 1), None)
    written = without_links(heading.text).strip() if heading else ""
    # In a vault the file name is the title. A name such as setup-guide or README was not written to be one, and
    # an app that names a file after its heading has to drop some characters.
    is_slug = " " not in name and name in (name.lower(), name.upper())
    is_copy = _letters(name) == _letters(written) and name.casefold() != written.casefold()
    declared = properties.named([each for each in said if each.is_declared], properties.TITLE)
    title = (declared and declared.value) or (written if is_slug or is_copy or is_generic else "")
    if is_generic and not title and (found := _HTML_TITLE.search("\n".join(document.lines[:30]))):
        title = " ".join(re.sub(r"<[^<>]*>", " ", found[1]).split())
    title = title or name
    repeats = heading if written.casefold() == title.casefold() else None
    return _with_subject(title, document, draft) if is_generic and names_no_subject(title) else title, repeats


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def _with_subject(title: str, document: Document, draft: Draft) -> str:
    """Put what the file is about, which is its folder or its repository, before a title such as README."""
    folders = [draft.found.repo or "", *document.folder.split("/")]
    telling = [name for name in folders if name and not name.startswith(".") and name.lower() not in _PLAIN_FOLDERS]
    return f"{telling[-1]}: {title}" if telling else title


def _hashtags(block: Block) -> Iterator[str]:
    for found in _TAG.finditer(_WRITTEN_LINK.sub("_", block.prose)) if "#" in block.prose else ():
        if not (found[3] and (found[3].isdigit() or _COLOUR.fullmatch(found[3]))):
            yield from tags_of(found[1] or found[2] or found[3])


def category_of(block: Block) -> list[str]:
    """Return the category of one of basic-memory's observations, as in `- [cause] The timer failed`."""
    return tags_of(found[1]) if block.listed and (found := _OBSERVATION.match(block.prose)) else []


def links(document: Document) -> Iterator[tuple[str, Mention]]:
    """Yield every link in a document, with the relation that it states, if any."""
    for name, values in document.fields.items():
        for link in LINK.finditer(" ".join(values)):
            yield name, Mention(link["href"] or "", link["wiki"] or "")
    includes = is_instructions(document.path)
    for block in document.blocks:
        if block.listed and (relation := _RELATION.fullmatch(block.prose)):
            yield relation[1] or relation[2], Mention(name=relation[3])
            continue
        for link in LINK.finditer(block.prose):
            yield "", Mention(link["href"] or "", link["wiki"] or "")
        if includes:
            yield from (("includes", Mention(href=path)) for path in _INCLUDE.findall(block.prose))

"""What a document says about itself: in its front matter, or in the lines under its title."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from keepwell.domain.written_dates import is_only_a_date
from keepwell.formats.markup import vocabulary as words
from keepwell.formats.markup.markdown import LINK, Block, Document, without_links
from keepwell.formats.markup.vocabulary import compile_words
from keepwell.formats.values import tags_of

TITLE, TAGS, STATUS = map(compile_words, (words.TITLE, f"{words.TAGS}|{words.LABELS}", words.STATUS))
DATE, LAST_CHANGE = map(compile_words, (f"{words.DATE}|{words.CREATED}", f"{words.LAST_CHANGE}|{words.EDITED}"))
_PROPERTY = re.compile(r"([^\s:：\[#][^:：\[]{0,60}?) ?(::(?: |$)|: |：)(.*)")
_LOOKS_DATED = re.compile(r"\d{4}|\d[-/.]\d+[-/.]\d")
_DATE_FIELDS = ("date", "created", "created_at", "modified", "updated")
_MOST_BLOCKS = 40


class Property(NamedTuple):
    name: str
    value: str
    block: Block | None = None  # A field of the front matter has none.
    is_declared: bool = True  # A line such as "Note: call first" may be prose, where `owner:: Ana` cannot.


def under_title(document: Document) -> list[Block]:
    """Return the blocks that open the document, apart from its title."""
    blocks = document.blocks[:_MOST_BLOCKS]
    first = next((block for block in blocks if block.heading), None)
    is_title = first and (first is blocks[0] or first.heading == 1)
    blocks = [block for block in blocks if not (is_title and block is first)]
    return blocks[: next((index for index, block in enumerate(blocks) if block.heading), len(blocks))]


def of(document: Document) -> Iterator[Property]:
    """Yield the fields of the front matter, and then the `name: value` lines that open the document."""
    yield from (Property(name, document.field(name)) for name in document.fields)
    for block in under_title(document):
        found = [_PROPERTY.fullmatch(line) for line in block.text.split("\n")]
        if not found[0] and not is_only_a_date(block.text):
            return
        for each in filter(None, found):
            yield Property(each[1].strip(), each[3].strip(), block, each[2].startswith("::"))


def named(properties: list[Property], label: re.Pattern[str]) -> Property | None:
    return next((each for each in properties if each.value and label.fullmatch(each.name)), None)


def written_date(document: Document, properties: list[Property]) -> Property | None:
    """Return the date that a document states: under a label, alone under its title, or as that of its last change."""
    # Any other field may mean something else, as `published: true` does, so its value must look like a date.
    dated = [
        each._replace(value=without_links(each.value))
        for each in properties
        if (not each.block and each.name in _DATE_FIELDS) or _LOOKS_DATED.search(each.value[:40])
    ]
    preferred = sorted(dated, key=lambda each: each.name.lower() != "date" or each.block is not None)
    opening = next(iter(under_title(document)), None)
    line = without_links(opening.text.partition("\n")[0]) if opening else ""
    if labelled := named(preferred, DATE):
        return labelled
    return Property("date", line, opening) if is_only_a_date(line) else named(dated, LAST_CHANGE)


def tags(properties: list[Property]) -> list[str]:
    """Return the tags under every label that means tags. A tag may be written as a link to its page."""
    written = [each.value for each in properties if TAGS.fullmatch(each.name)]
    return tags_of([LINK.sub(lambda link: f",{link['label'] or link['wiki']},", value) for value in written])

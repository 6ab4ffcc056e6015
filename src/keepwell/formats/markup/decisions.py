"""Decision records: Nygard, MADR, log4brains, Backstage and home-grown."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from keepwell.domain.errors import InvalidError
from keepwell.domain.transfer.provenance import Status
from keepwell.domain.written_dates import date_in_name, read_date
from keepwell.formats.drafts import Draft
from keepwell.formats.link_resolver import set_folder
from keepwell.formats.markup import vocabulary as words
from keepwell.formats.markup.markdown import Block, Document, without_links
from keepwell.formats.markup.statements import Statement, opens_with_mention, says_obsolete, says_partly, statements
from keepwell.formats.markup.vocabulary import compile_words
from keepwell.formats.paths import NUMBERED, record_number
from keepwell.formats.values import tags_of

_LEAD = r"[\W\d_]{0,12}"
_STATUS, _DATE, _LAST_CHANGE, _TAGS = (
    compile_words(rf"{_LEAD}{name}\s*+(?:[:：](.*))?")
    for name in (words.STATUS, words.DATE, words.LAST_CHANGE, words.TAGS)
)
_DECISION, _CONTEXT, _LINKS = (compile_words(_LEAD + name) for name in (words.DECISION, words.CONTEXT, words.LINKS))
_OPEN = f"(?:{words.ACCEPTED}|{words.PROPOSED})"
_STATUS_WITH_DATE = compile_words(
    rf"\W*+{_OPEN}\W*+(?:{words.ON}\s)?(\w{{0,9}}\W?\d.{{5,30}})|(.{{6,40}}?)\W+{_OPEN}\W*"
)
_PROPOSED = compile_words(rf"(?:\[x\]|[\W\d_]){{0,20}}(?:{words.PROPOSED})")
_SETTLED = compile_words(rf"(?:^[\W\d_]*+x?\W*|[,→>/]\s*)(?:{words.ACCEPTED})")
_SECTION = compile_words(rf"{_LEAD}(?:{words.DECISION}|{words.CONTEXT}|{words.STATUS})\W*")
_FOLDER = compile_words(words.DECISIONS_FOLDER)
_TEMPLATE = compile_words(
    rf"(?:{words.RECORD}|x{{2,}}|n{{3,}}|y{{4}}mmdd|[\W_0])*+{words.TEMPLATE}"
    r"(?:[-_ .](?:minimal|bare|short|full|m?adr))*"
)
_TITLE_PREFIX = compile_words(
    rf"\[?{words.RECORD}(?:[-_ #]{{0,3}}(?:n[º°o]\.? ?)?\d+(?:-\d+)*\]?(?:\s*[-–—:：.|]\s*|\s+)|\s*[:：]\s*|\s[-–—]\s)"
    r"|\[?(?:[a-z]{2,5}-)?\d{1,8}(?:\]\s*|\s*[:：．]\s*|[.)]\s+|\s[-–—]\s)|0\d+[-_ ]+"
)
_TITLE_NOTE = re.compile(r"[\[(【]([^\[\]()【】]{1,80})[\])】]")


@dataclass(frozen=True)
class Passage:
    """Some text, and the block that holds it, or None for the front matter."""

    text: str
    block: Block | None


@dataclass(frozen=True)
class Decision:
    """A document, seen as a decision record."""

    document: Document

    @cached_property
    def name(self) -> str:
        """Return the record's name. Some sets give each record a folder, with the text in its README."""
        folder_name = self.document.folder.rpartition("/")[2]
        in_own_folder = self.document.is_cover_page and re.match(r"(?i)(?:adr[-_]?)?\d{3,}[-_][^\W\d]", folder_name)
        return folder_name if in_own_folder else self.document.name

    @cached_property
    def number(self) -> int | None:
        return record_number(self.name)

    @property
    def folder(self) -> str:
        """Return the folder of the set that the file would belong to."""
        return self.document.folder if self.is_index else set_folder(self.document.path)

    def is_record_among(self, folders: Collection[str]) -> bool:
        """Tell whether the file is a decision record, given the folders that are known to hold some."""
        return self.folder in folders and (self.is_evident or self.number is not None or bool(self.status))

    @property
    def is_index(self) -> bool:
        return self.document.is_cover_page and self.name == self.document.name

    @property
    def is_template(self) -> bool:
        return bool(_TEMPLATE.fullmatch(self.name))

    @cached_property
    def decides(self) -> bool:
        """Tell whether the file has a section for its decision."""
        return any(_DECISION.match(block.text) for block in self.document.blocks if block.heading)

    @cached_property
    def is_evident(self) -> bool:
        """Tell whether the file alone shows that it is a decision record."""
        explains = any(_CONTEXT.match(block.text) for block in self.document.blocks if block.heading)
        filed = bool(_FOLDER.search(self.document.folder) or _FOLDER.match(self.name))
        numbered = self.number is not None or bool(date_in_name(self.name) and self.name[8:].strip("0123456789-"))
        signs = self.decides + explains + filed + numbered + bool(self.status)
        return signs >= 3 or (signs == 2 and self.number is not None)

    @cached_property
    def heading(self) -> Block | None:
        """Return the first heading, unless it opens a section rather than the record."""
        headings = [block for block in self.document.blocks if block.heading]
        if not headings or _SECTION.fullmatch(headings[0].text):
            return None
        first = headings[0]
        has_peers = first.heading > 1 and any(other.heading == first.heading for other in headings[1:])
        return None if has_peers and self.document.field("title") else first

    @cached_property
    def written_title(self) -> str:
        return self.document.field("title") or (without_links(self.heading.text) if self.heading else "")

    @cached_property
    def title(self) -> str:
        """Return the title without its number, its prefix or a status in brackets."""
        title = _TITLE_NOTE.sub(lambda note: "" if says_obsolete(note[1]) else note[0], self.written_title).strip()
        for _ in range(2):
            if prefix := _TITLE_PREFIX.match(title):
                title = title[prefix.end() :].strip()
        numbered = NUMBERED.match(self.name)
        from_name = re.sub(r"[-_]+", " ", self.name[numbered.end() if numbered else 0 :]).strip()
        return title or from_name or self.written_title or self.name

    @cached_property
    def preamble(self) -> list[Block]:
        """Return the blocks above the first section."""
        blocks = [block for block in self.document.blocks if block is not self.heading]
        return blocks[: next((index for index, block in enumerate(blocks) if block.heading), len(blocks))]

    @cached_property
    def status(self) -> list[Passage]:
        return self._labelled(_STATUS)

    @cached_property
    def obsolete(self) -> bool:
        notes = _TITLE_NOTE.findall(self.written_title)
        return any(map(says_obsolete, [*notes, *(passage.text for passage in self.status)])) or (
            not self.partly_replaced and any(says_obsolete(block.text, alone=True) for block in self.preamble)
        )

    @cached_property
    def partly_replaced(self) -> bool:
        return any(says_partly(passage.text) for passage in self.status)

    @cached_property
    def open_status(self) -> Status:
        """Return the status of a record that has not ended. Of several statuses in a row, an acceptance holds."""
        said = re.sub(r"~~.*?~~|\[ \].*|\(.*?\)", "", "\n".join(passage.text for passage in self.status))
        opening = (line.partition(".")[0][:60] for line in said.splitlines())
        if _PROPOSED.match(said.strip()) and not any(map(_SETTLED.search, opening)):
            return "proposed"
        return "partly_replaced" if self.partly_replaced else "current"

    @cached_property
    def labelled_dates(self) -> list[Passage]:
        # "Data" is a date in some languages and a subject in English, so only a value that is short and dated counts.
        dates = [*self._labelled(_DATE), *self._labelled(_LAST_CHANGE)]
        return [each for each in dates if re.search(r"\d{4}|\d[-/.]\d+[-/.]\d|\d\d?\W\w+\W\d\d", each.text[:40])]

    @cached_property
    def tags(self) -> list[str]:
        return [tag for passage in self._labelled(_TAGS)[:1] for tag in tags_of(passage.text)]

    def describe(self, draft: Draft) -> None:
        draft.title = self.title
        repeats_title = self.heading and self.title in without_links(self.heading.text)
        draft.body = self.document.body(without=self.heading if repeats_title else None)
        draft.obsolete = self.obsolete
        draft.tags += self.tags
        if dated := self.labelled_dates:
            draft.set_date(dated[0].text, self.document.place(dated[0].block))
        draft.date = draft.date or date_in_name(self.name) or (None if dated else self._accepted_on())

    def _accepted_on(self) -> date | None:
        """Return the day in a status such as "Accepted (2024-03-14)". That of a later change is not the record's."""
        opening = self.status[0].text.partition("\n")[0] if self.status else ""
        found = None if says_obsolete(opening) else _STATUS_WITH_DATE.fullmatch(opening)
        with suppress(InvalidError):
            return read_date(found[1] or found[2]) if found else None
        return None

    def statements(self) -> Iterator[tuple[Statement, str]]:
        """Yield what the record says about others, each with its place."""
        for passage, formal in self._passages():
            for statement in statements(passage.text, formal=formal):
                yield statement, self.document.place(passage.block)

    def _passages(self) -> Iterator[tuple[Passage, bool]]:
        for name, values in self.document.fields.items():
            if name not in ("title", "description"):
                yield from ((Passage(f"{name}: {value}", None), True) for value in values)
        status = {passage.block for passage in self.status}
        section = lead = ""
        for block in self.document.blocks:
            section = block.text if block.heading else section
            formal = block in status or block is self.heading or bool(_LINKS.match(section))
            if lead and opens_with_mention(block.text):
                yield Passage(f"{lead} {block.text}", block), formal
                continue
            yield Passage(block.text, block), formal
            # The records that a phrase is about may be listed under it.
            lead = block.text[-200:] if block.heading or block.text.endswith((":", "：")) else ""

    def _labelled(self, label: re.Pattern[str]) -> list[Passage]:
        """Return the value under a label, from the front matter or else from the first section or line with it."""
        document = self.document
        for name in document.fields:
            if label.fullmatch(name) and document.field(name):
                return [Passage(document.field(name), None)]
        for index, block in enumerate(document.blocks):
            lines = block.text.split("\n")
            for number, line in enumerate(lines):
                found = next(filter(None, map(label.fullmatch, line.split(" | "))), None)
                if not found or self._is_aside(block):
                    continue
                value = (found[1] or "").strip() or "\n".join(lines[number + 1 :])
                own = [Passage(value, block)] if value else []
                if block.heading or not own:
                    own += self._under(index) if block.heading else self._under(index)[:1]
                return own
        return []

    @cached_property
    def _section_starts(self) -> list[int]:
        return [block.start for block in self.document.blocks if block.heading and block is not self.heading]

    def _is_aside(self, block: Block) -> bool:
        """Tell whether a label is in a list amid the sections, where it describes something else, such as an option."""
        starts = self._section_starts
        return block.listed and len(starts) > 2 and starts[1] < block.start < starts[-1]

    def _under(self, index: int) -> list[Passage]:
        passages = []
        for block in self.document.blocks[index + 1 :]:
            if block.heading:
                break
            passages.append(Passage(block.text, block))
        return passages


def folders_of(views: Iterable[Decision]) -> set[str]:
    """Return the folders that evidently hold decision records."""
    return {view.folder for view in views if not view.is_index and view.is_evident}


def drop_shared_prefixes(decided: Mapping[Draft, Decision]) -> None:
    sets = defaultdict(list)
    for draft, view in decided.items():
        sets[view.folder].append(draft)
    for drafts in sets.values():
        drop_shared_prefix(drafts)


def drop_shared_prefix(drafts: list[Draft]) -> None:
    """Remove a prefix that opens every title of a set, such as "Platform decision: "."""
    split = [re.split(r": |：| [-–—] ", draft.title, maxsplit=1) for draft in drafts]
    if len(drafts) >= 3 and all(len(halves) == 2 for halves in split):
        prefixes = {re.sub(r"\d+", "", prefix).casefold() for prefix, _ in split}
        if len(prefixes) == 1:
            for draft, (_, title) in zip(drafts, split, strict=True):
                draft.title = title.strip() or draft.title

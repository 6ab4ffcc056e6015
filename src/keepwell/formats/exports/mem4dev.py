"""What mem4dev's `GET /entries`, `POST /entries/search` and `query_entries` return. Each file may be one page."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from keepwell.domain.errors import InvalidError
from keepwell.domain.messages import Message
from keepwell.domain.transfer.records import Exported, Problem, Record, RecordLink, RecordReference
from keepwell.domain.written_dates import read_date
from keepwell.formats.drafts import Findings, make_origin, meaning_of
from keepwell.formats.exports.replies import answers_in, parsed, tool_texts
from keepwell.formats.paths import JSON
from keepwell.formats.sources import File, Reader
from keepwell.formats.values import object_of, objects_of, text_of, texts_of

Item = dict[str, Any]


def _entries(file: File) -> Iterator[Item]:
    for answer in answers_in(file):
        for page in map(object_of, [*map(parsed, tool_texts(answer)), answer]):
            yield from objects_of(page.get("entries")) or objects_of([page.get("entry", page)])


def _is_entry(item: Item) -> bool:
    return "entry_text" in item or {"event_date", "fragments"} <= item.keys()


def _recognises(file: File) -> bool:
    return (b"entry_text" in file.data or b"fragments" in file.data) and any(map(_is_entry, _entries(file)))


def _origin(id: object) -> str:
    return make_origin("mem4dev", text_of(id))


def _read(first: File, findings: Findings) -> None:
    records: dict[str, Record] = {}
    links: dict[str, dict[RecordLink, None]] = defaultdict(dict)
    for file in first.take_all(READER):
        for item in filter(_is_entry, _entries(file)):
            id = text_of(item.get("id", item.get("entry_id")))
            try:
                records[_origin(id)] = _record(item, id, file.path)
            except InvalidError as error:
                findings.problems.append(Problem(file.path, f"entry {id}", error.message))
                continue
            for relation, others in object_of(item.get("relations")).items():
                type, is_inverse, label = meaning_of("continues" if relation == "continued_by" else relation)
                for other in map(_origin, texts_of(others)):
                    ends = (other, _origin(id)) if is_inverse or relation == "continued_by" else (_origin(id), other)
                    start, end = sorted(ends) if type == "relates_to" else ends
                    links[start][RecordLink(type, end, label)] = None
    _add(records, links, first.path, findings)


def _record(item: Item, id: str, path: str) -> Record:
    if not (id and text_of(item.get("entry_text"))):
        raise InvalidError("Left out: it lacks its id or its text. List the entries without `compact`.")
    refs = (
        RecordReference(*(text_of(ref.get(name)) for name in ("type", "value")), *_optional(ref, "repo", "title", "at"))
        for ref in objects_of(item.get("refs"))
    )
    author, successor, day = _optional(item, "author", "replaced_by", "event_date")
    return Record(
        origin=_origin(id),
        text=text_of(item["entry_text"]),
        date=read_date(day) if day else None,
        tags=tuple(texts_of(item.get("tags"))),
        obsolete=item.get("obsolete") in (True, "1", "true"),
        references=tuple(refs),
        exported=Exported(file=path, author=author, replaced_by=successor and _origin(successor)),
    )


def _optional(item: Item, *names: str) -> list[str | None]:
    return [text_of(item.get(name)) or None for name in names]


def _add(records: dict[str, Record], links: dict[str, dict[RecordLink, None]], path: str, findings: Findings) -> None:
    stated = [(start, link) for start in links for link in links[start]]
    whole = [link for start, link in stated if start in records and link.target in records]
    if lost := len(stated) - len(whole):
        template = "Some relations ({count:,}) lead to entries that these files lack. Import all the pages together."
        findings.problems.append(Problem(path, None, Message(template, count=lost)))
    replaced = {link.target for link in whole if link.type == "replaces"}
    for origin in sorted(records, key=lambda origin: (len(origin), origin)):  # This is the order of saving.
        record = replace(records[origin], links=tuple(links[origin]))
        if origin in replaced and record.exported:  # The link makes it obsolete, for as long as the link lasts.
            record = replace(record, obsolete=False, exported=replace(record.exported, replaced_by=None))
        findings.records.append(record)


READER = Reader(extensions=JSON, recognises=_recognises, read=_read, holds_many=True)

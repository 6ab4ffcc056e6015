"""Reading Keepwell's own folder of Markdown. Each file comes back as the entry that it was, with nothing inferred."""

import base64
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple, get_args

from keepwell.domain.errors import InvalidError, KeepwellError
from keepwell.domain.messages import Message
from keepwell.domain.text import heading
from keepwell.domain.transfer.records import (
    EXPORTED,
    Exported,
    LinkType,
    Problem,
    Record,
    RecordAttachment,
    RecordKind,
    RecordLink,
    RecordReference,
    fitting_metadata,
)
from keepwell.domain.written_dates import read_date
from keepwell.formats.drafts import Findings, make_origin
from keepwell.formats.exports.markdown_folder import EXACT_FIELD, ID_FIELD
from keepwell.formats.markup.front_matter import load_exactly
from keepwell.formats.sources import File, Reader
from keepwell.formats.values import text_of, texts_of

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*(?:\n\n?|\Z)", re.DOTALL | re.MULTILINE)
_HAS_ID = re.compile(rf"^{ID_FIELD}: *\S", re.MULTILINE)
_LINK = re.compile(r"\[\[([^\]|]+)[^\]]*\]\](?: \((.*)\))?", re.DOTALL)
_REFERENCE = re.compile(r"(\w+) (.*?)(?: at ([0-9a-f]{7,64}))?", re.DOTALL)


class _Read(NamedTuple):
    record: Record
    front: Mapping[str, Any]
    exported: Exported


def _recognises(file: File) -> bool:
    found = _FRONT_MATTER.match(file.text)
    # An exported file may itself be attached to an entry, and then it is no entry of this export.
    return bool(found and _HAS_ID.search(found[1])) and not re.search(_ATTACHMENT, file.path)


def _read(first: File, findings: Findings) -> None:
    by_name: dict[str, _Read] = {}
    for file in first.take_all(READER):
        try:
            by_name[file.path.removesuffix(".md")] = _entry(file, findings)
        except KeepwellError as error:
            findings.problems.append(Problem(file.path, None, error.message))

    def links(name: str, written: Any) -> Iterator[tuple[str, str | None]]:
        for found in filter(None, (_LINK.fullmatch(each) for each in _listed(written) if isinstance(each, str))):
            if target := by_name.get(posixpath.join(posixpath.dirname(name), found[1])):
                yield target.record.origin, found[2]

    linked = {
        name: tuple(
            RecordLink(type, *link) for type in get_args(LinkType) for link in links(name, each.front.get(type))
        )
        for name, each in by_name.items()
    }
    replaced = {link.target for own in linked.values() for link in own if link.type == "replaces"}
    for name, (record, front, exported) in sorted(by_name.items(), key=_order_of_saving):
        successor = next((origin for origin, _ in links(name, _exact(front).get("replaced_by"))), None)
        # An entry that a link replaces needs no mark of its own.
        is_marked = front.get("status") == "obsolete" and (exported.obsolete_since or record.origin not in replaced)
        kept_apart = tuple(RecordLink("relates_to", *link) for link in links(name, front.get("kept_apart")))
        exported = replace(exported, replaced_by=successor if is_marked else None, kept_apart=kept_apart)
        findings.records.append(replace(record, links=linked[name], obsolete=bool(is_marked), exported=exported))


def _order_of_saving(item: tuple[str, _Read]) -> tuple[int, str]:
    number = re.search(r"\d{1,9}$", item[0])
    return int(number[0]) if number else 0, item[0]


def _entry(file: File, findings: Findings) -> _Read:
    # A text keeps its own line ends, unless those of the whole file were changed after the export.
    written = file.data.decode("utf-8-sig")
    written = written if written.startswith("---\n") and "\0" not in written else file.text
    if not (found := _FRONT_MATTER.match(written)) or not isinstance(front := load_exactly(found[1]), dict):
        raise InvalidError("Its front matter is not valid YAML.")
    text, title, exact = written[found.end() :].removesuffix("\n"), _text(front.get("title")), _exact(front)
    day, kind = _day(front.get("date")), front.get("type")
    metadata, problem = fitting_metadata(own if isinstance(own := front.get("metadata"), dict) else {})
    if problem:
        findings.problems.append(Problem(file.path, None, problem))
    record = Record(
        origin=make_origin(EXPORTED, text_of(front.get(ID_FIELD))),
        text=text,
        title=title if exact.get("title_is_given") or title != heading(text) else None,
        date=day,
        tags=tuple(texts_of([str(tag) for tag in _listed(front.get("tags"))])),
        kind=kind if kind in get_args(RecordKind) else "note",  # type: ignore[arg-type]
        references=tuple(filter(None, map(_reference, _listed(front.get("references"))))),
        metadata=metadata,
        user=_text(front.get("user")) or "",
    )
    archived_at = _number(exact.get("archived_at")) if front.get("status") else None
    if front.get("status") == "archived" and archived_at is None:
        archived_at = datetime.combine(day or date(2000, 1, 1), time(), UTC).timestamp()
    scores: dict[str, Any] = {
        n: score for n in ("confidence", "importance") if (score := _number(exact.get(n))) is not None
    }
    exported = Exported(
        file=file.path,
        key=_text(front.get("key")),
        source=_text(front.get("source")),
        static=exact.get("static") is True,
        author=_text(front.get("author")),
        created_at=_number(exact.get("created_at")),
        archived_at=archived_at,
        obsolete_since=_day(exact.get("obsolete_since")),
        attachments=tuple(_attachments(file, front, findings)),
        stale=_text(front.get("stale")),
        references_now=tuple(filter(None, map(_reference, _listed(exact.get("references_now"))))),
        **scores,
    )
    return _Read(record, front, exported)


def _attachments(file: File, front: Mapping[str, Any], findings: Findings) -> Iterator[RecordAttachment]:
    paths, described = texts_of(front.get("attachments")), _listed(_exact(front).get("attachments"))
    for path, about in zip(paths, described if len(described) == len(paths) else [{}] * len(paths), strict=True):
        if (attached := file.take_beside(path)) is None:
            problem = Message("Its attachment {path} is not among the files of this import.", path=path)
            findings.problems.append(Problem(file.path, None, problem))
            continue
        about = about if isinstance(about, dict) else {}
        name = _text(about.get("name")) or re.sub(r"^\d+-(?!\.)", "", posixpath.basename(path))
        yield RecordAttachment(name, base64.b64encode(attached.data).decode(), _number(about.get("created_at")) or 0)


def _reference(written: Any) -> RecordReference | None:
    if isinstance(written, dict):
        given: dict[str, Any] = {each.name: _text(written.get(each.name)) for each in fields(RecordReference)}
        return RecordReference(**given) if given["type"] and given["value"] else None
    found = _REFERENCE.fullmatch(_text(written) or "")
    return RecordReference(found[1], found[2], at=found[3]) if found else None


def _exact(front: Mapping[str, Any]) -> Mapping[str, Any]:
    return exact if isinstance(exact := front.get(EXACT_FIELD), dict) else {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else text_of(value) or None


def _number(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and abs(value) < 2**53 else None


def _day(value: Any) -> date | None:
    return read_date(written) if (written := text_of(value)) else None


_ATTACHMENT = r"(?:^|/)attachments/[^/]+-\d+/\d+-[^/]*$"
READER = Reader(extensions=("md",), recognises=_recognises, read=_read, companions=_ATTACHMENT)

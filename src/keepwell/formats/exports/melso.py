"""What Melso's `memories_list` returns. Melso promises only a text, so this reads a list in prose or in JSON."""

import re
from collections.abc import Iterator

from keepwell.domain.transfer.records import Exported, Problem, Record
from keepwell.formats.drafts import Findings, digest, make_origin
from keepwell.formats.exports.replies import answers_in, parsed, tool_texts
from keepwell.formats.paths import JSON
from keepwell.formats.sources import File, Reader
from keepwell.formats.values import object_of, text_of

_BULLET = r"[-*•] +"
_NUMBER = r"\d+[.)] +"
_STATIC = re.compile(r"(?i)^[\[(]static[\])] *| *[\[(]static[\])]$")
_ABOUT_THE_LIST = re.compile(r"(?i)^(?:no memories|page \d+|there are more|more (?:memories|results)|showing \d+)\b")


def _recognises(file: File) -> bool:
    return b'"text"' in file.data and any(map(tool_texts, answers_in(file)))


def _read(first: File, findings: Findings) -> None:
    records: dict[str, Record] = {}
    for file in first.take_all(READER):
        for answer in answers_in(file):
            for text in tool_texts(answer):
                if answer.get("iserror"):
                    findings.problems.append(Problem(file.path, None, text[:300]))
                elif memories := list(_in_prose(text) if (data := parsed(text)) is None else _in_json(data)):
                    for memory, is_static in memories:
                        origin, exported = (
                            make_origin("melso", digest(memory)),
                            Exported(file=file.path, static=is_static),
                        )
                        records[origin] = Record(origin, memory, exported=exported)
                else:
                    findings.skip(file.path, "This answer lists no memories.")
    findings.records += reversed(records.values())  # A list has the latest first.


def _in_json(data: object) -> Iterator[tuple[str, bool]]:
    lists = [data, *(object_of(data).get(name) for name in ("memories", "results"))]
    for item in next((each for each in lists if isinstance(each, list)), ()):
        fields = object_of(item)
        text = next(filter(None, map(text_of, (item, *map(fields.get, ("content", "memory", "text"))))), "")
        if text:
            yield text, any(fields.get(name) is True for name in ("static", "isstatic", "is_static"))


def _in_prose(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each item of a list, with the lines that go on below it. Without any marks, each line is an item."""
    lines = [line for line in text.split("\n") if not _ABOUT_THE_LIST.match(line)]
    if first := re.search(rf"(?m)^(?:({_BULLET})|{_NUMBER})", body := "\n".join(lines)):
        items = re.split(rf"(?m)^{_BULLET if first[1] else _NUMBER}", body)[1:]
    else:
        items = [line for line in lines if not line.rstrip().endswith(":")]
    for item in filter(None, map(str.strip, items)):
        memory, marks = _STATIC.subn("", item)
        yield memory, bool(marks)


READER = Reader(extensions=JSON, recognises=_recognises, read=_read, holds_many=True)

"""Joplin's JEX export, and the RAW folder that it packs: a file for each note, notebook, tag and use of a tag.

Each file has a title, a text, and last its fields. Joplin's Markdown export is ordinary Markdown with front matter.
"""

import io
import re
import tarfile
from collections import defaultdict
from functools import partial
from itertools import islice
from typing import NamedTuple

from keepwell.domain.errors import InvalidError
from keepwell.formats.converters.html import markdown_of
from keepwell.formats.drafts import Container, Findings, Member, Page
from keepwell.formats.limits import MAX_ZIP_MEMBERS
from keepwell.formats.markup.markdown import note_document
from keepwell.formats.paths import relative_path
from keepwell.formats.sources import File, Reader
from keepwell.formats.zips import inside, too_many_members

_NAME = re.compile(r"(?:^|/)[0-9a-f]{32}\.md$")
_NOTE, _NOTEBOOK, _TAG, _TAGGING = "1", "2", "5", "6"
_HTML = "2"
_LINK = re.compile(r"\]\(:/([0-9a-f]{32})")


class _Item(NamedTuple):
    file: File
    title: str
    text: str
    fields: dict[str, str]


def _recognises(file: File) -> bool:
    return bool(_NAME.search(file.path) and re.search(r"\ntype_: \d+$", file.text.rstrip()[-20:]))


def _item(file: File) -> _Item:
    content, _, written = file.text.rstrip().rpartition("\n\n")
    fields = {name: value.strip() for name, _, value in (line.partition(":") for line in written.split("\n"))}
    title, _, text = content.partition("\n")
    return _Item(file, title, text.strip("\n"), defaultdict(str, fields))


def _read(first: File, findings: Findings) -> None:
    items = [_item(file) for file in first.take_all(READER)]
    titles = {item.fields["id"]: item.title for item in items if item.fields["type_"] in (_NOTEBOOK, _TAG)}
    notes, tags = {item.fields["id"] for item in items if item.fields["type_"] == _NOTE}, defaultdict(list)
    for tagging in (item.fields for item in items if item.fields["type_"] == _TAGGING):
        tags[tagging["note_id"]].append(titles.get(tagging["tag_id"]))
    for file, title, text, fields in items:
        if fields["type_"] != _NOTE:
            findings.skip(file.path, "Joplin's record of a notebook, a tag or an attachment.")
        elif fields["encryption_applied"] == "1":
            findings.skip(file.path, "The note is encrypted.")
        elif fields["deleted_time"] not in ("", "0"):
            findings.skip(file.path, "The note is in the app's trash.")
        else:
            text = markdown_of(text) if fields["markup_language"] == _HTML else text
            text = _LINK.sub(lambda found: f"]({found[1]}.md" if found[1] in notes else found[0], text)
            said = {"notebook": titles.get(fields["parent_id"]), **{n: fields[n] for n in ("author", "source_url")}}
            document = note_document(
                file.path,
                text,
                {name: value for name, value in said.items() if value},
                title=title,
                date=fields["user_created_time"] or fields["created_time"],
                tags=tags[fields["id"]],
            )
            findings.pages.append(Page(document, file.draft(document.fields, document.metadata)))


def _unpack(file: File, findings: Findings) -> None:
    if (found := inside(file, findings)) is None:
        return
    try:
        with tarfile.open(fileobj=io.BytesIO(file.data), mode="r:") as opened:
            listed = list(islice(opened, MAX_ZIP_MEMBERS + 1))
    except (tarfile.TarError, ValueError, RecursionError) as error:
        raise InvalidError("The file is not a JEX export, or is damaged.") from error
    if len(listed) > MAX_ZIP_MEMBERS:
        raise too_many_members()

    def content(member: tarfile.TarInfo) -> bytes:
        return file.data[member.offset_data : member.offset_data + member.size]

    items = [each for each in listed if each.isfile() and not relative_path(each.name).startswith("resources/")]
    members = [Member(relative_path(each.name), each.size, partial(content, each), found) for each in items]
    if not members:
        findings.skip(file.path, "The file is empty.")
    findings.containers.append(Container(file.source, members))


READER = Reader(extensions=("md",), recognises=_recognises, read=_read)
ARCHIVE_READER = Reader(extensions=("jex",), read=_unpack, holds_many=True)

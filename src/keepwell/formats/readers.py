"""Every format that can be imported. A new importer is a module with a `READER`, and one line here."""

import re

from keepwell.formats import zips
from keepwell.formats.apps import bear, evernote, google_keep, joplin, logseq, notion, roam, simplenote
from keepwell.formats.converters import asciidoc, org, plain_text, restructured_text
from keepwell.formats.exports import archive, knowledge_graph, markdown_export, melso, mem4dev, memory_lists
from keepwell.formats.limits import MAX_FILE_BYTES
from keepwell.formats.markup import documents
from keepwell.formats.paths import IGNORE_FILE, extension

# The first reader that recognises a file reads it, so one that takes any file of its extensions comes after the others.
READERS = (
    markdown_export.READER,
    archive.READER,
    zips.READER,
    joplin.ARCHIVE_READER,
    joplin.READER,
    bear.READER,
    notion.READER,
    logseq.READER,
    documents.READER,
    restructured_text.READER,
    asciidoc.READER,
    org.READER,
    plain_text.READER,
    archive.MEMORYVAULT_READER,
    mem4dev.READER,
    melso.READER,
    knowledge_graph.READER,
    memory_lists.READER,
    roam.READER,
    google_keep.READER,
    simplenote.READER,
    evernote.READER,
)

EXTENSIONS = frozenset(each for reader in READERS for each in reader.extensions)
DOCUMENT_EXTENSIONS = frozenset(each for reader in READERS if not reader.holds_many for each in reader.extensions)
COMPANIONS = "|".join([f"(?:^|/){re.escape(IGNORE_FILE)}$", *filter(None, (each.companions for each in READERS))])


def is_read(path: str) -> bool:
    """Tell whether a reader takes files with this path's extension."""
    return extension(path) in EXTENSIONS


def is_companion(path: str) -> bool:
    return bool(re.search(COMPANIONS, path))


def is_wanted(path: str) -> bool:
    """Tell whether a reader may need the file's content."""
    return is_read(path) or is_companion(path)


def size_limit(path: str) -> int:
    """Return the most bytes that any reader of the file's type takes."""
    own = extension(path)
    return max((each.max_bytes for each in READERS if own in each.extensions), default=MAX_FILE_BYTES)


def load_limit(path: str) -> int:
    """Return the most bytes that are worth loading, which is more for a file that may be an attachment."""
    return MAX_FILE_BYTES if is_companion(path) else size_limit(path)

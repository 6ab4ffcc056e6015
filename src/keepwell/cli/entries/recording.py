"""`keepwell add --record`: a decision as a file in the repository, which a team reviews and shares through git."""

import posixpath
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from keepwell.cli.importing import Sender
from keepwell.cli.output import say, say_json, warn
from keepwell.cli.session import Session
from keepwell.client.code.git import Repository
from keepwell.client.importing import files
from keepwell.client.importing.trees import Tree
from keepwell.domain.code.refs import Ref
from keepwell.domain.errors import InvalidError
from keepwell.domain.secrets import redacted
from keepwell.domain.text import heading
from keepwell.domain.written_dates import read_date
from keepwell.formats.markup.record_writing import NewRecord, written
from keepwell.formats.paths import extension
from keepwell.formats.readers import DOCUMENT_EXTENSIONS

USUAL_FOLDER = "docs/adr"


def add_record(
    server: Session,
    text: str,
    day: str | None,
    tags: Sequence[str],
    refs: Sequence[Ref],
    replaces: Sequence[int],
    as_json: bool,
) -> None:
    repository = Repository.find(Path.cwd())
    tree, merged = Tree(repository), Tree(repository, repository.default_commit())
    folder = max(tree.records_folders(), key=lambda each: len(_inside(tree, each)), default=USUAL_FOLDER)
    if (clean := redacted(text).strip()) != text.strip():
        warn("A secret was removed from the text, since the file goes into git.")
    first, _, rest = clean.partition("\n")
    title = heading(clean) or re.split(r"(?<=\w)[.:;] |,? because ", first)[0].rstrip(".")[:100]
    notes = [f"Tags: {', '.join(tags)}"] * bool(tags) + [f"Applies to: {', '.join(map(_named, refs))}"] * bool(refs)
    new = NewRecord(
        title=" ".join(title.split()),
        body="\n\n".join([(rest if heading(clean) else clean).strip() or title, *notes]),
        day=read_date(day, "--date") if day else datetime.now().astimezone().date(),
        supersedes=[_file_of(server, entry_id, folder) for entry_id in replaces],
    )
    existing = [
        (posixpath.basename(path), data.decode("utf-8-sig", "replace"))
        for path, data in tree.read(_inside(tree, folder)).items()
    ]
    taken = [
        path
        for path in {*tree.paths, *merged.paths}
        if posixpath.dirname(path) == folder and extension(path) in DOCUMENT_EXTENSIONS
    ]
    name, content = written(new, existing, [posixpath.basename(path) for path in taken])
    (file := repository.root / folder / name).parent.mkdir(parents=True, exist_ok=True)
    with file.open("x", encoding="utf-8") as opened:
        opened.write(content)
    if not server.is_teams:
        Sender(server.api, files.read([file]), dry_run=False).send_records()
    if as_json:
        return say_json({"path": f"{folder}/{name}", "imported": not server.is_teams})
    if server.is_teams:
        return say(f"Wrote {folder}/{name}. {server.scope_name} gets it once it is on the default branch.")
    return say(f"Wrote {folder}/{name}, and saved it in {server.scope_name}. Commit the file to share it.")


def _inside(tree: Tree, folder: str) -> list[str]:
    return [path for path in tree.paths if posixpath.dirname(path) == folder and path.lower().endswith(".md")]


def _named(ref: Ref) -> str:
    return f"`{ref.value}`" if ref.type == "file" else f"{ref.type.replace('_', ' ')} {ref.value}"


def _file_of(server: Session, entry_id: int, folder: str) -> str:
    paths = (ref["value"] for ref in server.api.read_entry(entry_id)["entry"]["refs"][:1])
    if (path := next((path for path in paths if posixpath.dirname(path) == folder), None)) is None:
        raise InvalidError(f"needs an entry that came from a record in {folder}, and {entry_id} did not.", "--replaces")
    return posixpath.basename(path)

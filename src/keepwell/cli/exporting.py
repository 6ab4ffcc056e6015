"""`keepwell export`."""

import shutil
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated, Literal
from zipfile import ZipFile

import typer

from keepwell.cli.output import say, say_json, warn
from keepwell.cli.session import JsonOption, ScopeOption, session
from keepwell.domain.errors import InvalidError, TooLargeError


def _warn_if_too_large(archive: ZipFile) -> None:
    from keepwell.formats.exports.archive import needs_parts

    try:
        needs_parts(archive)
    except TooLargeError as error:
        warn(f"This archive will not import again. {error} To move or restore it all, use `keepwell admin backup`.")


def export(
    path: Annotated[Path, typer.Argument(help="A new folder for Markdown, or a .zip for the archive.")],
    format: Annotated[
        Literal["markdown", "archive"] | None,
        typer.Option(case_sensitive=False, help="The archive imports again with nothing lost.", show_default="by PATH"),
    ] = None,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a scope as a folder of Markdown, or as one archive."""
    is_zip = path.suffix.lower() == ".zip"
    format = format or ("archive" if is_zip else "markdown")
    to_folder = format == "markdown" and not is_zip
    if path.exists() and not (to_folder and path.is_dir() and not any(path.iterdir())):
        raise InvalidError(f"{path} already exists. Name a new {'folder' if to_folder else 'file'}, or remove it.")
    with session(scope) as server, TemporaryFile() as file:
        try:
            file.writelines(server.api.export_scope(format))  # A download that fails leaves nothing at the path.
            file.seek(0)
            if to_folder:
                ZipFile(file).extractall(path)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as target:
                    shutil.copyfileobj(file, target)
        except OSError as error:
            raise InvalidError(f"{path} cannot be written: {error.strerror}.") from None
        if format == "archive":
            _warn_if_too_large(ZipFile(file))
    if as_json:
        say_json({"scope_id": server.scope_id, "format": format, "path": path})
    else:
        say(f"Exported {server.scope_name} to {path}.")

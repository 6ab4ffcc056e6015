"""Which server a command talks to. A repository can name one, but only its user can trust it.

Hooks read this before every prompt, so what only some runs need is imported where it is used.
"""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from keepwell.client import projects
from keepwell.client.files import replace_file, settings_folder
from keepwell.client.local.folder import Folder
from keepwell.domain.errors import InvalidError

PROJECT_FILE = ".keepwell.toml"
_URL = re.compile(r"(?:(https?)://)?([\w.-]+|\[[0-9a-f:]+\])(?::(\d{1,5}))?((?:/[\w.~-]+)*)/*", re.ASCII | re.I)


class Project(NamedTuple):
    """What a repository's committed file says."""

    file: Path | None = None
    server: str | None = None
    scope: str | None = None


class Saved(NamedTuple):
    """The servers that the user has connected to, with their keys."""

    usual: str | None
    keys: dict[str, str | None]


class Target(NamedTuple):
    url: str | None  # None for the data folder on this machine
    key: str | None
    scope: str | None
    source: str  # what chose it
    ignored: str | None = None  # why the repository's own choice was not followed

    @property
    def place(self) -> str:
        return self.url or Folder().place


def normal_url(url: str, field: str) -> str:
    """Return a server's URL, from its address or its MCP endpoint's as people copy them. It may have a path."""
    found = _URL.fullmatch(url.strip())
    if not found or int(found[3] or 0) > 65_535:
        raise InvalidError("must be a server's address, like https://memory.example.com", field)
    host, port, path = found[2].lower(), found[3], re.sub(r"(?i)/mcp$", "", found[4])
    scheme = (found[1] or ("http" if host in ("localhost", "127.0.0.1", "[::1]") else "https")).lower()
    is_usual = not port or (scheme, port) in (("http", "80"), ("https", "443"))
    return f"{scheme}://{host}{'' if is_usual else f':{port}'}{path}"


def normal_key(key: str, field: str) -> str | None:
    key = re.sub(r"(?i)^bearer\s+", "", key.strip())
    if not (key.isascii() and key.isprintable()):
        raise InvalidError("holds characters that no key has", field)
    return key or None


def project_of(folder: Path) -> Project:
    """Return the nearest project file, up to the root of the repository or of those that it is a submodule of."""
    outermost = list(projects.repositories_around(folder))[-1:]
    for parent in (folder, *folder.parents):
        if (file := parent / PROJECT_FILE).is_file():
            return _read_project(file)
        if parent in outermost:
            break
    return Project()


def _read_project(file: Path) -> Project:
    import tomllib

    try:
        written = tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InvalidError(f"cannot be read: {error}", str(file)) from None
    settings = {{"url": "server"}.get(name.lower(), name.lower()): str(value) for name, value in written.items()}
    if unknown := settings.keys() - {"server", "scope"}:
        raise InvalidError(f"takes only `server` and `scope`, and never a key, but has `{min(unknown)}`", str(file))
    server = settings.get("server")
    return Project(file, server and normal_url(server, f"{file}: server"), settings.get("scope"))


def saved_file() -> Path:
    return settings_folder() / "servers.json"


def read_saved() -> Saved:
    try:
        saved: Any = json.loads(saved_file().read_bytes())
        return Saved(saved["usual"], dict(saved["keys"]))
    except FileNotFoundError:
        return Saved(None, {})
    except (OSError, ValueError, KeyError, TypeError):
        raise InvalidError("cannot be read. Delete it, and run `keepwell connect` again.", str(saved_file())) from None


def saved_with(url: str, key: str | None) -> str:
    return json.dumps(Saved(url, read_saved().keys | {url: key})._asdict(), indent=2) + "\n"


def remember(url: str, key: str | None) -> None:
    """Trust a server from now on, and use it wherever no other is named."""
    try:
        replace_file(saved_file(), saved_with(url, key), secret=True)
    except OSError as error:
        raise InvalidError(f"cannot be written: {error.strerror}.", str(saved_file())) from None


def _url_in_environment() -> str | None:
    given = os.environ.get("KEEPWELL_URL", "").strip()
    return normal_url(given, "KEEPWELL_URL") if given else None


def key_for(url: str, saved: Saved) -> str | None:
    """The key for a server that the user has named. KEEPWELL_KEY is not, if it is known to be another server's."""
    key = normal_key(os.environ.get("KEEPWELL_KEY", ""), "KEEPWELL_KEY")
    named = _url_in_environment()
    is_anothers = named != url if named else key in saved.keys.values()
    return key if key and not is_anothers else saved.keys.get(url)


def find_target(folder: Path) -> Target:
    """Return the server and the scope for work in a folder. A scope in the project file outranks that from `setup`."""
    target = _named_target(folder)
    return target if target.scope else target._replace(scope=projects.bound_scope(folder, target.place))


def _named_target(folder: Path) -> Target:
    project, saved = project_of(folder), read_saved()
    if url := _url_in_environment():
        return Target(
            url, key_for(url, saved), project.scope if project.server in (None, url) else None, "KEEPWELL_URL"
        )
    if project.server in saved.keys:
        return Target(project.server, saved.keys[project.server], project.scope, str(project.file))
    if project.server:
        ignored = (
            f"{project.file} names {project.server}, which you have not connected to. If you trust it, run: "
            f"keepwell connect CLIENT --url {project.server} --key KEY"
        )
        if saved.usual is None:
            raise InvalidError(ignored)
        return Target(saved.usual, saved.keys.get(saved.usual), None, str(saved_file()), ignored)
    if saved.usual:
        return Target(saved.usual, saved.keys.get(saved.usual), project.scope, str(saved_file()))
    return Target(None, None, project.scope, "no server is named")

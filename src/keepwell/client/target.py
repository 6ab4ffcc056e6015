"""Which place, a server and a scope, a command works in. A repository can name one, but only its user can trust it.

Hooks read this before every prompt, so what only some runs need is imported where it is used.
"""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from keepwell.client import projects
from keepwell.client.files import journal_file, replace_file, settings_folder
from keepwell.client.local.folder import Folder
from keepwell.client.projects import Binding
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

    usual: str | None  # `connect --url` chose this one for every folder that is bound to no other.
    keys: dict[str, str | None]
    former: str | None = None  # Version 0.2 used this one in every folder, for hooks too.


class Target(NamedTuple):
    url: str | None  # None for the data folder on this machine
    key: str | None
    scope: str | None
    source: str  # what chose it
    is_bound: bool = True  # The server was chosen for this folder, and not merely for the machine.
    ignored: str | None = None  # why the repository's own choice was not followed

    @property
    def takes_hooks(self) -> bool:
        """Tell whether hooks may send prompts and turns here. They leave the machine only from a bound repository."""
        return self.url is None or (self.is_bound and self.key is not None)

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
        if "former" in saved:
            return Saved(saved["usual"], dict(saved["keys"]), saved["former"])
        # In version 0.2, `setup --url` made a server the usual one too, though it was meant for one repository.
        is_from_setup = journal_file().exists() and os.path.realpath(saved_file()) in json.loads(
            journal_file().read_bytes()
        )
        return Saved(None if is_from_setup else saved["usual"], dict(saved["keys"]), saved["usual"])
    except FileNotFoundError:
        return Saved(None, {})
    except (OSError, ValueError, KeyError, TypeError):
        raise InvalidError("cannot be read. Delete it, and run `keepwell connect` again.", str(saved_file())) from None


def saved_with(url: str, key: str | None, *, as_usual: bool = False) -> str:
    saved = read_saved()
    changed = saved._replace(usual=url if as_usual else saved.usual, keys=saved.keys | {url: key})
    return json.dumps(changed._asdict(), indent=2) + "\n"


def remember(url: str, key: str | None, *, as_usual: bool = True) -> None:
    """Trust a server from now on. The usual one is used in every folder that is bound to no other."""
    try:
        replace_file(saved_file(), saved_with(url, key, as_usual=as_usual), secret=True)
    except OSError as error:
        raise InvalidError(f"cannot be written: {error.strerror}.", str(saved_file())) from None


def url_in_environment() -> str | None:
    given = os.environ.get("KEEPWELL_URL", "").strip()
    return normal_url(given, "KEEPWELL_URL") if given else None


def key_for(url: str, saved: Saved) -> str | None:
    """The key for a server that the user has named. KEEPWELL_KEY is not, if it is known to be another server's."""
    key = normal_key(os.environ.get("KEEPWELL_KEY", ""), "KEEPWELL_KEY")
    named = url_in_environment()
    is_anothers = named != url if named else key in saved.keys.values()
    return key if key and not is_anothers else saved.keys.get(url)


def find_target(folder: Path) -> Target:
    """Return the server and the scope for work in a folder. A scope in the project file outranks that from `setup`."""
    project, bindings = project_of(folder), projects.bindings_at(folder)
    target = _server_for(project, bindings)
    if project.scope and project.server in (None, target.url):
        return target._replace(scope=project.scope)
    return target._replace(scope=next((each.scope for each in bindings if each.place == target.place), None))


def _server_for(project: Project, bindings: Sequence[Binding]) -> Target:
    saved = read_saved()
    if url := url_in_environment():
        return Target(url, key_for(url, saved), None, "KEEPWELL_URL")
    if project.server in saved.keys:
        return Target(project.server, saved.keys[project.server], None, str(project.file))
    ignored = project.server and (
        f"{project.file} names {project.server}, which you have not connected to. If you trust it, run: "
        f"keepwell setup --url {project.server}"
    )
    if bindings:
        url = bindings[0].url
        return Target(url, saved.keys.get(url or ""), None, str(projects.bindings_file()), True, ignored)
    if saved.usual:
        return Target(saved.usual, saved.keys.get(saved.usual), None, str(saved_file()), False, ignored)
    if ignored:
        raise InvalidError(ignored)
    return Target(None, None, None, "no server is named", False)

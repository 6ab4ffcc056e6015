"""The messages that the interface asks its catalog for."""

import ast
from pathlib import Path

from babel.messages.extract import extract_from_dir

from keepwell import web
from keepwell.domain import errors

_REFUSING = (
    "web/",
    "search/semantic/",
    "operations/core/",
    "operations/identity/",
    "operations/outbound/oidc",
    "operations/history/privacy",
    "operations/history/forgetting",
    "operations/entries/trash",
    "storage/db/scrubbing",
)


def interface_messages():
    methods = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract")]
    found = extract_from_dir(Path(web.__file__).parent, methods, {"**.html": {"silent": "false"}})
    return list(dict.fromkeys([*(message for _, _, message, _, _ in found), *_messages_from_below()]))


def _messages_from_below():
    """Yield each `Message`, which exists to be translated, and the refusals that the pages raise or pass on."""
    package = Path(web.__file__).parents[1]
    refusals = {name for name in vars(errors) if name.endswith("Error")}
    for file in package.rglob("*.py"):
        path = file.relative_to(package).as_posix()
        names = {"Message", *(refusals | {"UnavailableModelError"} if path.startswith(_REFUSING) else ())}
        if path.startswith(("web/", "operations/", "domain/", "search/", "storage/")):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Call) and getattr(node.func, "id", None) in names and node.args:
                    yield from [node.args[0].value] if isinstance(node.args[0], ast.Constant) else ()

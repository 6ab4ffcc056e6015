"""The reference page, written from the declarations."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from keepwell.transport.actions.declarations import Action, Dialect, Endpoint

_OPENING = """# Tools and routes

Tools are on `/mcp`. Every call needs `Authorization: Bearer <key>`. Required arguments are in bold. `tools/list` and
`/openapi.json` describe each call in full. `scripts/reference` writes this page.
"""


def reference(dialects: Sequence[Dialect]) -> str:
    return "\n".join([_OPENING, *(line for dialect in dialects for line in _section(dialect))])


def _section(dialect: Dialect) -> Iterator[str]:
    yield f"## {dialect.name}\n\n| Call | Needs | What it does | Arguments |\n|---|---|---|---|"
    actions: list[Action] = [*dialect.tools, *dialect.endpoints, *dialect.prompts]
    order = list(dict.fromkeys(action.handler for action in actions))
    for _, group in groupby(sorted(actions, key=lambda each: order.index(each.handler)), lambda each: each.handler):
        first, *others = group
        summary = first.description.partition(". ")[0].removesuffix(".") + "."
        cells = (", ".join(map(_name, (first, *others))), first.access, summary, _arguments(first.schema))
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
    yield ""


def _name(action: Action) -> str:
    if isinstance(action, Endpoint):
        return f"`{'/'.join(action.methods)} {action.path}`"
    return f"`{action.name}`" + (" (prompt)" if action in action.dialect.prompts else "")


def _arguments(schema: dict[str, Any]) -> str:
    required = schema.get("required", ())
    return ", ".join(f"**{name}**" if name in required else name for name in schema["properties"])

"""Changing a JSON settings file while keeping its comments, its trailing commas and its indentation."""

import json
import re
from typing import Any

Node = Any  # of json-five's syntax tree, in which each node carries the space and the comments around it


_NO_VALUE = re.compile(r"(?:\s|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)


def _with_a_value(text: str) -> str:
    """A file that is empty, or in which everything is commented out, holds no settings."""
    return f"{text.rstrip()}\n{{}}\n" if _NO_VALUE.fullmatch(text) else text


def loads(text: str) -> Any:
    text = _with_a_value(text)
    try:
        return json.loads(text)
    except json.JSONDecodeError as plain_error:
        import json5  # It is slow to load, and most files have no comments.

        try:
            return json5.loads(text)
        except json.JSONDecodeError as error:
            line = re.search(r"line (\d+)", str(error))
            raise ValueError(f"line {line[1] if line else plain_error.lineno} is not valid JSON") from None


def rewritten(text: str, settings: Any) -> str:
    """Return the text, changed so that it holds these settings."""
    indent = found[0] if (found := re.search(r'^[ \t]+(?=["{\[])', text, re.MULTILINE)) else "  "
    text = _with_a_value(text)
    try:
        json.loads(text)
    except json.JSONDecodeError:
        from json5.dumper import ModelDumper, dumps

        document = _tree(text)
        document.value = _patched(document.value, loads(text), settings, "\n", indent)
        return dumps(document, dumper=ModelDumper())  # type: ignore[arg-type]
    # Claude Code's plain file can hold megabytes, and this is how the assistants write their own.
    return json.dumps(settings, indent=indent, ensure_ascii=False) + "\n"


def _tree(text: str) -> Node:
    from json5.loader import ModelLoader, loads

    return loads(text, loader=ModelLoader())


def _node(value: Any, margin: str, indent: str) -> Node:
    text = json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", margin)
    return _tree(text).value


def _patched(node: Node, old: Any, new: Any, margin: str, indent: str) -> Node:
    """Change only what differs. `margin` starts a line at this node's depth."""
    if old == new:
        return node
    if isinstance(old, dict) and isinstance(new, dict):
        for position, key in reversed(list(enumerate(node.keys))):
            if (name := getattr(key, "characters", None) or getattr(key, "name", "")) in new:
                node.values[position] = _patched(node.values[position], old[name], new[name], margin + indent, indent)
            else:
                _remove(node, position, margin)
        for name in (name for name in new if name not in old):
            _append(node, name, new[name], margin, indent)
    elif isinstance(old, list) and isinstance(new, list):
        kept = 0
        for item in old:
            if new[kept : kept + 1] == [item]:
                kept += 1
            else:
                _remove(node, kept, margin)
        for item in new[kept:]:
            _append(node, None, item, margin, indent)
    else:
        before, after, node = node.wsc_before, node.wsc_after, _node(new, margin, indent)
        node.wsc_before, node.wsc_after = before, after
    return node


def _gap(node: Node, position: int) -> list[Any]:
    """Return the space and the comments before an item of an object or an array, or before its closing bracket."""
    items = getattr(node, "keys", node.values)
    if position == 0:
        return node.leading_wsc  # type: ignore[no-any-return]
    last = node.trailing_comma or node.values[-1]
    return items[position].wsc_before if position < len(items) else last.wsc_after  # type: ignore[no-any-return]


def _take_comments(gap: list[Any]) -> list[Any]:
    """Empty a gap, and return it up to its last comment."""
    taken, gap[:] = list(gap), []
    while taken and isinstance(taken[-1], str):
        taken.pop()
    return taken


def _append(node: Node, name: str | None, value: Any, margin: str, indent: str) -> None:
    count = len(node.values)
    comments = _take_comments(_gap(node, count))
    node.values.append(_node(value, margin + indent, indent))
    if name is not None:
        node.values[-1].wsc_before = [" "]
        node.keys.append(_node(name, margin, indent))
    _gap(node, count)[:] = [*comments, margin + indent]
    _gap(node, count + 1)[:] = [margin]


def _remove(node: Node, position: int, margin: str) -> None:
    """Remove an item. The comments on both sides stay, since they may be about its neighbours."""
    comments = _take_comments(_gap(node, position))
    after, _gap(node, position + 1)[:] = list(_gap(node, position + 1)), []
    del node.values[position]
    if hasattr(node, "keys"):
        del node.keys[position]
    node.trailing_comma = node.trailing_comma if node.values else None
    starts_a_line = bool(after) and isinstance(after[0], str) and "\n" in after[0]
    _gap(node, position)[:] = [*comments, *([margin] if comments and not starts_a_line else []), *after]

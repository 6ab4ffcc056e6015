"""The YAML or TOML at the top of a Markdown file."""

import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import yaml

from keepwell.domain.errors import TooLargeError
from keepwell.formats.limits import MAX_FRONT_MATTER, MAX_NESTING, MAX_YAML_ALIASES, too_deep
from keepwell.formats.values import one_line, texts_of

# A base loader builds only strings, lists and mappings, so `title: no` stays a word.
_LOADER = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
_BLOCK = re.compile(r"\s*+---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_TOML_BLOCK = re.compile(r"\+\+\+[ \t]*\n(.*?)^\+\+\+[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,19})(?:\.[0-9]{1,20})?")
_FLOAT = re.compile(r"-?[0-9]+\.[0-9]+(?:e[-+][0-9]+)?")
_FIELD = re.compile(r"^(\w[\w -]{0,60}):(.*)", re.MULTILINE)
_HASH_TAGS = re.compile(r"^( *- +|tags: *)(#[^\s'][^'\n]*)$", re.MULTILINE | re.IGNORECASE)
_DEEP_BRACKETS = re.compile(rf"(?:[\[{{][^\[\]{{}}]*+){{{MAX_NESTING + 1}}}")

Fields = dict[str, list[str]]


class FrontMatter(NamedTuple):
    fields: Fields
    """Each field is under its name in lower case, as a list of texts."""
    metadata: dict[str, Any]
    """Each field is under its name as written, with its numbers, truth values, lists and mappings."""
    rest: str


def read_front_matter(text: str) -> FrontMatter:
    if (found := _TOML_BLOCK.match(text)) and len(found[1]) <= MAX_FRONT_MATTER:
        with suppress(tomllib.TOMLDecodeError, RecursionError):
            values = json.loads(json.dumps(tomllib.loads(found[1]), default=str))
            return FrontMatter(_as_texts(values), values, text[found.end() :])
    return _read_yaml(text)


def _read_yaml(text: str) -> FrontMatter:
    found = _BLOCK.match(text)
    if not found or (found[1].strip() and not _FIELD.search(found[1])):
        return FrontMatter({}, {}, text)
    source = found[1]
    if len(source) > MAX_FRONT_MATTER:
        raise TooLargeError(
            "The front matter is longer than the limit of {limit:,} characters.", limit=MAX_FRONT_MATTER
        )
    try:
        _check_limits(source)
        # Unquoted, a #tag would be a comment.
        node = yaml.compose(_HASH_TAGS.sub(r"\1'\2'", source), _LOADER)
        texts = yaml.constructor.BaseConstructor().construct_document(node) if node else {}
        values = _typed(node, _as_typed) if node else {}
    except (yaml.YAMLError, ValueError):
        texts = _line_by_line(source)
        said = {name: list(filter(None, lines)) for name, lines in texts.items()}
        values = {name: _as_typed(lines[0]) if len(lines) == 1 else lines for name, lines in said.items() if lines}
    if not isinstance(texts or {}, dict):
        return FrontMatter({}, {}, text)
    return FrontMatter(_as_texts(texts or {}), values or {}, text[found.end() :])


def _as_texts(fields: dict[str, Any]) -> Fields:
    return {one_line(name).lower(): texts_of(value) for name, value in fields.items()}


def load_exactly(source: str) -> Any:
    """Read YAML that a program wrote from JSON values. Return None if it is not valid."""

    def plain(written: str) -> Any:
        return float(written) if _FLOAT.fullmatch(written) else _as_typed(written)

    try:
        _check_limits(source)
        return _typed(node, plain) if (node := yaml.compose(source, _LOADER)) else None
    except (yaml.YAMLError, ValueError, RecursionError):
        return None


def _typed(node: yaml.Node, plain: Callable[[str], Any]) -> Any:
    """Return a node as JSON values. `plain` reads a scalar that has no quotes."""
    if isinstance(node, yaml.MappingNode):
        pairs = ((key.value, value) for key, value in node.value if isinstance(key, yaml.ScalarNode))
        return {name: _typed(value, plain) for name, value in pairs}
    if isinstance(node, yaml.SequenceNode):
        return [_typed(item, plain) for item in node.value]
    return node.value if getattr(node, "style", None) else plain(node.value)


def _as_typed(written: str) -> Any:
    """Return a number only if nothing is lost by it, so that `1.10` and `007` stay texts, as dates and `no` do."""
    if written.lower() in _WORDS and written in (written.lower(), written.title(), written.upper()):
        return _WORDS[written.lower()]
    if _NUMBER.fullmatch(written) and str(number := json.loads(written)) == written:
        return number
    return written


def _check_limits(source: str) -> None:
    # libyaml gives up on very deep brackets before it yields an event, which would pass for a typing mistake.
    if _DEEP_BRACKETS.search(source):
        raise too_deep()
    depth = aliases = 0
    for event in yaml.parse(source, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > MAX_NESTING:
            raise too_deep()
        if aliases > MAX_YAML_ALIASES:
            raise TooLargeError(
                "The front matter has more than the limit of {limit} YAML aliases.", limit=MAX_YAML_ALIASES
            )


def _line_by_line(source: str) -> Fields:
    """Read front matter that only looks like YAML, such as Cursor's `globs: *.ts` or `title: Queues: a survey`."""
    fields: Fields = {}
    values: list[str] = []
    for line in source.split("\n"):
        if field := _FIELD.match(line):
            values, line = fields.setdefault(field[1], []), field[2]
        elif line.startswith("# "):
            continue
        value = line.strip().removeprefix("- ")
        values.append(value[1:-1] if value[:1] in "\"'" and value[:1] == value[-1:] else value)
    return fields

"""The YAML at the top of a Markdown file."""

import re

import yaml

from keepwell.domain.errors import TooLargeError
from keepwell.formats.limits import MAX_FRONT_MATTER, MAX_NESTING, MAX_YAML_ALIASES, too_deep
from keepwell.formats.values import one_line, texts_of

# A base loader builds only strings, lists and mappings, so `title: no` stays a word.
_LOADER = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
_BLOCK = re.compile(r"\s*+---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^(\w[\w -]{0,60}):(.*)", re.MULTILINE)
_HASH_TAGS = re.compile(r"^( *- +|tags: *)(#[^\s'][^'\n]*)$", re.MULTILINE | re.IGNORECASE)
_DEEP_BRACKETS = re.compile(rf"(?:[\[{{][^\[\]{{}}]*+){{{MAX_NESTING + 1}}}")

Fields = dict[str, list[str]]


def split_front_matter(text: str) -> tuple[Fields, str]:
    """The fields, by lower-case name, and the rest of the text."""
    found = _BLOCK.match(text)
    if not found or (found[1].strip() and not _FIELD.search(found[1])):
        return {}, text
    source = found[1]
    if len(source) > MAX_FRONT_MATTER:
        raise TooLargeError(
            "The front matter is longer than the limit of {limit:,} characters.", limit=MAX_FRONT_MATTER
        )
    try:
        _check_limits(source)
        # Unquoted, a #tag would be a comment.
        fields = yaml.load(_HASH_TAGS.sub(r"\1'\2'", source), _LOADER) or {}
    except (yaml.YAMLError, ValueError):
        fields = _line_by_line(source)
    if not isinstance(fields, dict):
        return {}, text
    return {one_line(name).lower(): texts_of(value) for name, value in fields.items()}, text[found.end() :]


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
    """Cursor and basic-memory write what only looks like YAML: `globs: *.ts`, `title: Queues: a survey`."""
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

"""The file of the MCP reference memory server: an entity or a relation on each line."""

import re
from typing import Any

from keepwell.domain.errors import InvalidError, KeepwellError
from keepwell.domain.transfer.records import Problem
from keepwell.formats.drafts import Draft, Edge, Findings, make_origin
from keepwell.formats.values import load_json, tags_of, text_of, texts_of

_ITEM = re.compile(
    r'^[ \t]*\{.*"(?:entityType|relationType|observations|entity|relation)"', re.MULTILINE | re.IGNORECASE
)


def is_knowledge_graph(text: str) -> bool:
    return bool(_ITEM.search(text))


def read_knowledge_graph(path: str, text: str, findings: Findings) -> None:
    entities: dict[str, Draft] = {}
    relations: list[tuple[str, str, str, str]] = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        place = f"line {number}"
        try:
            kind, item = _item(line)
            if kind == "entity":
                _add_entity(item, entities, path, place)
            else:
                relation = text_of(item.get("relationtype"))
                relations.append((place, _required(item, "from"), relation, _required(item, "to")))
        except KeepwellError as error:
            findings.problems.append(Problem(path, place, f"{error} The line is left out."))

    any_case = {name.casefold(): entity for name, entity in entities.items()}
    for place, start, relation, end in relations:
        source, target = (entities.get(name) or any_case.get(name.casefold()) for name in (start, end))
        if source and target and source is not target:
            findings.edges.append(Edge.named(source, relation, target))
        elif known := source or target:
            # There is nothing to link to, but it is still a fact about this end.
            _add_fact(known, f"{start} {relation or 'relates to'} {end}")
        else:
            findings.problems.append(Problem(path, place, f"Left out: neither '{start}' nor '{end}' is an entity."))
    findings.drafts += entities.values()


def _item(line: str) -> tuple[str, dict[str, Any]]:
    try:
        item = load_json(line)
    except ValueError:
        raise InvalidError("This is not valid JSON.") from None
    kind = text_of(item.get("type")).lower() if isinstance(item, dict) else ""
    if kind not in ("entity", "relation"):
        raise InvalidError("Its 'type' is neither 'entity' nor 'relation'.")
    return kind, item


def _required(item: dict[str, Any], key: str) -> str:
    if text := text_of(item.get(key)):
        return text
    raise InvalidError("It has no '{key}'.", key=key)


def _add_entity(item: dict[str, Any], entities: dict[str, Draft], path: str, place: str) -> None:
    name = _required(item, "name")
    entity = entities.setdefault(name, Draft(make_origin("entity", name), path, place, title=name, kind="fact"))
    entity.tags += tags_of(item.get("entitytype"))
    if observations := texts_of(item.get("observations")):
        _add_fact(entity, "\n- ".join(observations))


def _add_fact(entity: Draft, fact: str) -> None:
    entity.body += f"- {fact}\n"

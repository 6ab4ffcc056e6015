"""The file of the MCP reference memory server: an entity or a relation on each line."""

import json
import re
from typing import Any

from keepwell.domain.errors import InvalidError, KeepwellError
from keepwell.domain.messages import Message
from keepwell.domain.transfer.records import Problem
from keepwell.formats.drafts import Draft, Findings, make_origin, meaning_of
from keepwell.formats.paths import JSON
from keepwell.formats.sources import File, Reader
from keepwell.formats.values import load_json, tags_of, text_of, texts_of

_ITEM = re.compile(
    r'^[ \t]*\{.*"(?:entityType|relationType|observations|entity|relation)"', re.MULTILINE | re.IGNORECASE
)


def is_knowledge_graph(text: str) -> bool:
    return bool(_ITEM.search(text))


def _recognises(file: File) -> bool:
    if file.json_error:
        return is_knowledge_graph(file.text) and "memoryvault_export_v1" not in file.text[:200]
    return isinstance(file.json, dict) and str(file.json.get("type")).lower() in ("entity", "relation")


def read_knowledge_graph(file: File, findings: Findings) -> None:
    path, text = file.path, file.text if file.json_error else json.dumps(file.json)
    entities: dict[str, Draft] = {}
    relations: list[tuple[str, str, str, str]] = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        place = f"line {number}"
        try:
            kind, item = _item(line)
            if kind == "entity":
                _add_entity(item, entities, file, place)
            else:
                relation = text_of(item.get("relationtype"))
                relations.append((place, _required(item, "from"), relation, _required(item, "to")))
        except KeepwellError as error:
            findings.problems.append(
                Problem(path, place, Message("{reason} The line is left out.", reason=error.message))
            )

    any_case = {name.casefold(): entity for name, entity in entities.items()}
    for place, start, relation, end in relations:
        source, target = (entities.get(name) or any_case.get(name.casefold()) for name in (start, end))
        if source and target and source is not target:
            type, is_inverse, label = meaning_of(relation)
            (target if is_inverse else source).links.append((type, source if is_inverse else target, label))
        elif known := source or target:
            # There is nothing to link to, but it is still a fact about this end.
            _add_fact(known, f"{start} {relation or 'relates to'} {end}")
        else:
            problem = Message("Left out: neither '{start}' nor '{end}' is an entity.", start=start, end=end)
            findings.problems.append(Problem(path, place, problem))
    for entity in entities.values():
        entity.facts = file.draft_of_item(entity.title, (entity.body, entity.tags)).facts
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


def _add_entity(item: dict[str, Any], entities: dict[str, Draft], file: File, place: str) -> None:
    name = _required(item, "name")
    new = Draft(make_origin("entity", name), file.path, place, title=name, kind="fact", found=file.found)
    entity = entities.setdefault(name, new)
    if entity_type := text_of(item.get("entitytype")):
        entity.metadata["entityType"] = entity_type
    entity.tags += tags_of(item.get("entitytype"))
    if observations := texts_of(item.get("observations")):
        _add_fact(entity, "\n- ".join(observations))


def _add_fact(entity: Draft, fact: str) -> None:
    entity.body += f"- {fact}\n"


READER = Reader(extensions=JSON, recognises=_recognises, read=read_knowledge_graph, holds_many=True)

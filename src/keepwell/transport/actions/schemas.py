"""JSON Schemas that every client accepts: no references, no unions, one plain type per property."""

from typing import Any

from pydantic import BaseModel

_DROPPED = {"$defs", "title", "default"}


def flat_schema(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema()
    flat = _flattened(schema, schema.get("$defs", {}))
    flat.pop("description", None)
    return flat


def _flattened(node: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    node = dict(node)
    if "anyOf" in node:
        (only,) = (option for option in node.pop("anyOf") if option.get("type") != "null")
        node = only | node
    if "$ref" in node:
        node = definitions[node.pop("$ref").rpartition("/")[2]] | node
    flat = {key: value for key, value in node.items() if key not in _DROPPED}
    if node.get("default") not in (None, [], ""):
        flat["default"] = node["default"]
    if "properties" in flat:
        flat["properties"] = {name: _flattened(each, definitions) for name, each in flat["properties"].items()}
    if "items" in flat:
        flat["items"] = _flattened(flat["items"], definitions)
    return flat

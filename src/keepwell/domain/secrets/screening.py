"""What a scope does with the secrets in a save: it warns of them, redacts them, or refuses the save."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from keepwell.domain.code.refs import Ref
from keepwell.domain.entries import Content, Entry
from keepwell.domain.errors import InvalidError
from keepwell.domain.identity.accounts import SecretsPolicy
from keepwell.domain.messages import Message
from keepwell.domain.metadata import Metadata
from keepwell.domain.secrets.redaction import finds_in, redacted, with_markers

# The fields of `Content` that hold free text, with the names by which people know them.
FIELDS = {
    "text": "text",
    "given_title": "title",
    "key": "key",
    "source": "source",
    "tags": "tags",
    "tags_as_written": "tags",
    "refs": "refs",
    "metadata": "metadata",
}


class Screened(NamedTuple):
    content: Content
    warnings: list[Message]


def without_secrets(value: Any, kinds: set[str] | None = None, name: str = "") -> Any:
    """Redact every text within a value, such as JSON or an entry's references, and add what was found to `kinds`.

    A text in an object is judged together with its `name`, since `{"password": …}` tells what the text alone does not.
    """
    kinds = set() if kinds is None else kinds
    if isinstance(value, str):
        return _text_without_secrets(value, kinds, name)
    if isinstance(value, Mapping):
        pairs = ((without_secrets(key, kinds), without_secrets(inner, kinds, key)) for key, inner in value.items())
        return Metadata(pairs) if isinstance(value, Metadata) else dict(pairs)
    if isinstance(value, list | tuple):
        return type(value)(without_secrets(item, kinds, name) for item in value)
    if isinstance(value, Ref):
        # A path has no room for a marker, whose colon would introduce its lines.
        parts = ("repo", "title") if value.type == "file" else ("repo", "title", "value")
        return replace(value, **{part: without_secrets(getattr(value, part), kinds) for part in parts})
    return value


def _text_without_secrets(text: str, kinds: set[str], name: str) -> str:
    finds = finds_in(text)
    if name and not finds:
        opening = f'{name[-80:]}: "'
        named = (find for find in finds_in(f'{opening}{text}"') if find.start >= len(opening))
        finds = [find._replace(start=find.start - len(opening), end=find.end - len(opening)) for find in named]
    kinds.update(find.kind for find in finds)
    return redacted(with_markers(text, finds)) if finds else text


def free_text(content: Content) -> dict[str, Any]:
    return {name: value for name in FIELDS if (value := getattr(content, name))}


def cleaned(content: Content) -> Content:
    return replace(content, **_cleaned_fields(free_text(content))[0])


def kinds_by_field(fields: Mapping[str, Any]) -> dict[str, list[str]]:
    return _cleaned_fields(fields)[1]


def _cleaned_fields(fields: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """Return the fields that hold secrets, without them, and the kinds that each held."""
    changed, found = {}, {}
    for name, value in fields.items():
        kinds: set[str] = set()
        clean = without_secrets(value, kinds)
        if kinds:
            # Two tags, or two references, that differed only in their secrets are now one.
            changed[name] = tuple(dict.fromkeys(clean)) if isinstance(clean, tuple) else clean
            found[FIELDS.get(name, name)] = sorted(kinds)
    return changed, found


def screen_fields(fields: Mapping[str, Any], policy: SecretsPolicy) -> tuple[dict[str, Any], list[Message]]:
    """Return the fields as they may be stored, and the warnings for whoever sent them. Raise if the scope refuses."""
    changed, found = _cleaned_fields(fields)
    warnings = [_warning(field, ", ".join(kinds), policy) for field, kinds in found.items()]
    return {**fields, **(changed if policy == "redact" else {})}, warnings


def without_secrets_in_place(entry: Entry) -> Entry:
    """Redact an entry that is about to be quoted, since the piece of a secret that an excerpt cuts off is not found.

    Spaces fill up each marker in the text, so that the positions of its passages still hold.
    """
    text = with_markers(entry.content.text, finds_in(entry.content.text), padded=True)
    return entry._replace(content=cleaned(replace(entry.content, text=text)))


def screen(content: Content, policy: SecretsPolicy, stored: Content | None = None) -> Screened:
    """Screen an entry's content. A field that is `stored` already passes, so that an old entry can still be tagged."""
    written = {name: value for name, value in free_text(content).items() if value != getattr(stored, name, None)}
    fields, warnings = screen_fields(written, policy)
    if fields != written:
        content = replace(content, **fields)
        content.check()  # a marker can be longer than its secret
    return Screened(content, warnings)


def _warning(field: str, kinds: str, policy: SecretsPolicy) -> Message:
    if policy == "refuse":
        raise InvalidError(
            "seems to hold a secret ({kinds}), which this scope refuses. Leave it out", field, kinds=kinds
        )
    if policy == "redact":
        return Message("A secret ({kinds}) in the {field} was replaced by a marker.", kinds=kinds, field=field)
    return Message(
        "There seems to be a secret ({kinds}) in the {field}, and this scope stores it as it is. "
        "If it is real, revoke it. `keepwell scan` says how to remove it.",
        kinds=kinds,
        field=field,
    )

"""Argument types that accept what clients really send, such as numbers and lists as strings, or null for absent."""

import io
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import cache
from typing import IO, Annotated, Any, TypeVar, get_args

from pydantic import (
    AfterValidator,
    AliasChoices,
    Base64Bytes,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic_core import from_json

from keepwell.domain.code.refs import snake_case
from keepwell.domain.errors import InvalidError
from keepwell.domain.tags import clean_tags
from keepwell.domain.text import checked
from keepwell.domain.written_dates import read_date

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

MAX_INTEGER = 2**53 - 1  # the largest that every JSON reader keeps exact
_NAMED_UNKNOWN = 20
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)


def without_lone_surrogates(body: bytes) -> bytes:
    """Turn each unpaired surrogate escape into a NUL.

    A JSON parser would refuse the whole document for one such escape. A NUL is refused only by the field that holds it,
    and that error names the field.
    """
    if b"\\ud" not in body and b"\\uD" not in body:
        return body
    return _ESCAPE.sub(lambda match: rb"\u0000" if match[1] else match[0], body)


def parse_json(body: bytes) -> Any:
    try:
        return from_json(without_lone_surrogates(body))
    except ValueError as error:
        raise InvalidError(f"The body is not valid JSON: {error}.") from None


def rule(check: Callable[[Any], T]) -> Callable[[Any], T]:
    """Use a domain rule as a validator, which then reports it under the argument's own name."""

    def validator(value: Any) -> T:
        try:
            return check(value)
        except InvalidError as error:
            raise ValueError(error.problem) from None

    return validator


def decoded(value: Any) -> Any:
    """Parse a list or an object that arrived as JSON text. Return any other value as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with suppress(InvalidError):
            return parse_json(value.encode())
    return value


def _listed(value: Any) -> Any:
    value = decoded(value)
    return value if isinstance(value, list) else [] if value == "" else [value]


def _comma_separated(value: Any) -> Any:
    value = decoded(value)
    return [word.strip() for word in value.split(",") if word.strip()] if isinstance(value, str) else value


def _not_a_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def between(low: int, high: int = MAX_INTEGER) -> AfterValidator:
    def check(number: int) -> int:
        if not low <= number <= high:
            raise ValueError(f"must be from {low} to {high}")
        return number

    return AfterValidator(check)


def at_most(limit: int) -> AfterValidator:
    """Return a validator that lowers a number above the limit to the limit."""
    return AfterValidator(lambda number: min(number, limit))


def text_of(limit: int | None = None, *, required: bool = False) -> AfterValidator:
    return AfterValidator(rule(lambda text: checked(text, None, limit, required=required)))


def _day(value: Any) -> date:
    if not isinstance(value, str):
        raise InvalidError("must be a date, as YYYY-MM-DD")
    return read_date(value)


def _file_content(value: Any) -> Any:
    return value if isinstance(value, io.IOBase) else TypeAdapter(Base64Bytes).validate_python(value)


AnyCase = BeforeValidator(lambda value: snake_case(value) if isinstance(value, str) else value)
NumberAsText = BeforeValidator(lambda value: str(value) if type(value) is int else value)

Integer = Annotated[int, BeforeValidator(_not_a_boolean)]
Number = Annotated[float, BeforeValidator(_not_a_boolean)]
Positive = Annotated[Integer, between(1)]
Natural = Annotated[Integer, between(0)]
Text = Annotated[str, text_of()]
Day = Annotated[date, BeforeValidator(rule(_day))]
FileContent = Annotated[bytes | IO[bytes], PlainValidator(_file_content, json_schema_input_type=Base64Bytes)]
"""This accepts Base64, or the body of a PUT as a file. See `Endpoint.file_argument`."""
Listed = Annotated[list[T], BeforeValidator(_listed)]
"""This accepts a list, or a single item as a list of one."""
Separated = Annotated[list[T], BeforeValidator(_comma_separated)]
"""This accepts a list, or a text that has the items with commas between them."""
Tags = Annotated[Separated[Annotated[str, NumberAsText]], AfterValidator(rule(lambda tags: list(clean_tags(tags))))]


class Arguments(BaseModel):
    """An object of arguments. Unknown ones are ignored."""

    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_absent(cls, value: Any) -> Any:
        value = decoded(value)
        if not isinstance(value, dict):
            raise ValueError("must be an object")
        return {name: given for name, given in value.items() if given is not None and not cls._is_blank(name, given)}

    @classmethod
    def _is_blank(cls, name: str, given: Any) -> bool:
        """Tell whether the value is an empty string in a field that takes no text, where it means absent."""
        if given != "" or (field := cls.model_fields.get(name)) is None:
            return False
        return not _takes_text(field.annotation)


def _takes_text(annotation: Any) -> bool:
    if annotation is str:
        return True
    return getattr(annotation, "__origin__", None) is not list and any(
        map(_takes_text, getattr(annotation, "__args__", ()))
    )


def validated(model: type[M], value: Any, path: str = "") -> M:
    """Validate, or raise an error that names the first field at fault."""
    try:
        return model.model_validate(value)
    except ValidationError as failure:
        error = failure.errors(include_url=False, include_input=False)[0]
    field = path + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    raise InvalidError("is required" if error["type"] == "missing" else message, field.lstrip(".") or None)


def unknown_arguments(model: type[BaseModel], given: Any, path: str = "") -> list[str]:
    """Return the names in `given`, and in the objects inside it, that the model ignores. At most 20 are named."""
    given, fields = decoded(given), _fields_by_alias(model)
    if isinstance(given, list):
        inner = (unknown_arguments(model, item, f"{path}[{at}]") for at, item in enumerate(given))
        return [name for names in inner for name in names][:_NAMED_UNKNOWN]
    unknown: list[str] = []
    for name, value in given.items() if isinstance(given, dict) else ():
        inside = f"{path}.{name[:100]}".lstrip(".")
        if name not in fields:
            unknown += [inside] if value is not None else []
        elif nested := fields[name]:
            unknown += unknown_arguments(nested, value, inside)
    return unknown[:_NAMED_UNKNOWN]


@cache
def _fields_by_alias(model: type[BaseModel]) -> dict[str, type[BaseModel] | None]:
    """Return every name that the model accepts, each with the model of the objects that it holds, if any."""
    fields = {}
    for name, field in model.model_fields.items():
        alias = field.validation_alias or name
        for accepted in alias.choices if isinstance(alias, AliasChoices) else [alias]:
            fields[str(accepted)] = _model_in(field.annotation)
    return fields


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)

"""A tool or a route is declared once. Its listing, schema, permission and reference all come from here.

The handler's first parameter says what access it needs: a Caller, a ReadScope, a WriteScope or an OwnerScope.
The others are its arguments, and its docstring is its description.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, TypedDict, TypeVar, Unpack, get_type_hints

from pydantic import create_model

from keepwell.access import Caller, OwnerScope, ReadScope, WriteScope
from keepwell.domain.errors import KeepwellError, ReadOnlyError
from keepwell.operations.core import quotas
from keepwell.operations.core.quotas import Hourly
from keepwell.operations.identity import scopes
from keepwell.transport.actions.arguments import Arguments, unknown_arguments, validated
from keepwell.transport.actions.schemas import flat_schema

Handler = TypeVar("Handler", bound=Callable[..., Any])


class Locator(Protocol):
    def __call__(self, caller: Caller, /, **scope_arguments: Any) -> ReadScope: ...


@dataclass(kw_only=True, eq=False)
class Action:
    dialect: "Dialect"
    handler: Callable[..., Any]
    hourly: int | None = None  # calls an hour, on plans with hourly limits
    bulk: bool = False  # it reads or writes a whole scope

    @property
    def name(self) -> str:
        return self.handler.__name__

    @property
    def description(self) -> str:
        return " ".join((self.handler.__doc__ or "").split())

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.handler, include_extras=True)

    @cached_property
    def needs(self) -> type:
        needed: type = self.hints[next(iter(inspect.signature(self.handler).parameters))]
        return needed

    @property
    def writes(self) -> bool:
        return issubclass(self.needs, WriteScope)

    @property
    def access(self) -> str:
        return "owner" if self.needs is OwnerScope else "write" if self.writes else "read"

    @cached_property
    def arguments(self) -> type[Arguments]:
        fields: dict[str, Any] = {} if self.needs is Caller else dict(self.dialect.scope_arguments)
        for name, parameter in list(inspect.signature(self.handler).parameters.items())[1:]:
            fields[name] = (self.hints[name], ... if parameter.default is parameter.empty else parameter.default)
        return create_model(self.name, __base__=Arguments, **fields)

    @cached_property
    def schema(self) -> dict[str, Any]:
        return flat_schema(self.arguments)

    def counter(self, caller: Caller) -> str:
        """Return the key under which the hourly limit counts this caller's calls."""
        raise NotImplementedError

    def _in_project(self, caller: Caller, given: dict[str, Any]) -> dict[str, Any]:
        """Add the project's scope to the arguments of a call that needs a scope and names none."""
        missing = [name for name in self.required_scope_arguments if given.get(name) in (None, "")]
        return given | {name: scopes.named_scope(caller, "").id for name in missing}

    @cached_property
    def required_scope_arguments(self) -> list[str]:
        return [name for name in self.dialect.scope_arguments if name in self.schema.get("required", ())]

    def call(self, caller: Caller, given: Any) -> Any:
        if self.writes and not caller.credential.write:
            raise ReadOnlyError
        if caller.project_scope and self.needs is not Caller and isinstance(given, dict):
            given = self._in_project(caller, given)
        if self.dialect.has_author_rule:
            caller = replace(caller, has_author_rule=True)
        arguments = dict(validated(self.arguments, given))
        scope = None
        if self.needs is not Caller:
            scope = self.dialect.locate(caller, **{name: arguments.pop(name) for name in self.dialect.scope_arguments})
            if self.writes:
                scope = scope.as_owner() if self.needs is OwnerScope else scope.for_writing()
        quotas.count_interaction(caller, scope, Hourly(self.counter(caller), self.hourly) if self.hourly else None)
        try:
            result = self.handler(scope or caller, **arguments)
        except KeepwellError:
            if self.writes:
                quotas.refund_interaction(caller, scope)
            raise
        if self.dialect.names_ignored and (ignored := unknown_arguments(self.arguments, given)):
            return _with_ignored(result, ignored)
        return result


@dataclass(kw_only=True, eq=False)
class Tool(Action):
    """An MCP tool. A string that it returns is sent as it is, and anything else as JSON text."""

    title: str
    destructive: bool = False
    always_load: bool = False  # for clients that otherwise fetch a tool's schema only on demand

    def counter(self, caller: Caller) -> str:
        return f"tool:{caller.user.id}:{self.name}"


@dataclass(kw_only=True, eq=False)
class Endpoint(Action):
    """A REST route. Its arguments come from the path, the query string and a JSON body.

    A handler may return an iterator, whose items are sent as they come, a line of JSON each.
    """

    methods: list[str]
    path: str
    max_body_bytes: int | None = None  # where the usual limit is too small
    check_body: Callable[[bytes], None] | None = None
    """This refuses a body that would cost too much to parse."""
    adapt: Callable[[dict[str, Any]], dict[str, Any]] | None = None
    """This rearranges or refuses a request's arguments before they are validated."""
    file_argument: str | None = None
    """The body of a PUT is this argument, and waits in a temporary file. The query string has the others."""
    alias_of: "Endpoint | None" = None
    oldest_command: tuple[int, ...] = ()
    """A `keepwell` command of an earlier version would misuse the route, and is told to upgrade."""

    def counter(self, caller: Caller) -> str:
        return f"route:{caller.user.id}:{caller.credential.id}:{self.name}"


class RouteOptions(TypedDict, total=False):
    hourly: int
    bulk: bool
    max_body_bytes: int
    check_body: Callable[[bytes], None]
    adapt: Callable[[dict[str, Any]], dict[str, Any]]
    file_argument: str
    oldest_command: tuple[int, ...]


@dataclass(kw_only=True, eq=False)
class Prompt(Action):
    """An MCP prompt, which is a text that a person picks to send to their assistant."""

    title: str


def _with_ignored(result: Any, ignored: list[str]) -> Any:
    """Name ignored arguments in a JSON object's `ignored_arguments`, or in the last line of a text."""
    if isinstance(result, str):
        return f"{result}\nThese arguments are unknown, and were ignored: {', '.join(ignored)}."
    return result | {"ignored_arguments": ignored} if isinstance(result, dict) else result


@dataclass(kw_only=True, eq=False)
class Dialect:
    name: str
    toolset: str
    locate: Locator
    """This finds the scope that a call is about, given the values of `scope_arguments`."""
    refusal: Callable[[KeepwellError], Any]
    """This puts an error in the dialect's words, as the text of a tool's result or the body of a route's answer."""
    route_refusal: Callable[[KeepwellError], Any] | None = None  # where routes word it otherwise
    names_ignored: bool = True
    """If this is true, a result names any unknown arguments, so that a misspelt one is noticed."""
    has_author_rule: bool = True
    """If this is true, a writer may link and replace only entries of their own, as in mem4dev."""
    scope_arguments: Mapping[str, Any] = field(default_factory=dict)
    description_suffix: str = ""
    tools: list[Tool] = field(default_factory=list)
    endpoints: list[Endpoint] = field(default_factory=list)
    prompts: list[Prompt] = field(default_factory=list)

    def prompt(self, title: str) -> Callable[[Handler], Handler]:
        def declare(handler: Handler) -> Handler:
            self.prompts.append(Prompt(dialect=self, handler=handler, title=title))
            return handler

        return declare

    def tool(
        self,
        title: str,
        *,
        hourly: int | None = None,
        destructive: bool = False,
        always_load: bool = False,
        bulk: bool = False,
    ) -> Callable[[Handler], Handler]:
        def declare(handler: Handler) -> Handler:
            options = {"destructive": destructive, "always_load": always_load, "bulk": bulk}
            self.tools.append(Tool(dialect=self, handler=handler, title=title, hourly=hourly, **options))
            return handler

        return declare

    def alias(self, methods: str, path: str, handler: Callable[..., Any]) -> None:
        """Serve a declared route at a second address."""
        first = next(endpoint for endpoint in self.endpoints if endpoint.handler is handler)
        self.endpoints.append(replace(first, methods=methods.split(), path=path, alias_of=first))

    def route(self, methods: str, path: str, **options: Unpack[RouteOptions]) -> Callable[[Handler], Handler]:
        def declare(handler: Handler) -> Handler:
            self.endpoints.append(
                Endpoint(dialect=self, handler=handler, methods=methods.split(), path=path, **options)
            )
            return handler

        return declare

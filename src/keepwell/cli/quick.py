"""A Typer command that starts quickly.

Typer checks every parameter with pydantic, and importing that takes as long as all the rest of a search. Texts, flags
and whole numbers need no such check. Any other argument, and any mistake, still goes Typer's own way.
"""

from typing import Any, get_type_hints

from typer.core import TyperCommand

_AS_PARSED = (str, str | None, list[str], list[str] | None, bool, bool | None)


class QuickCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        parsed, extra, _ = self.make_parser(ctx).parse_args(list(args))
        given = {name: value for name, value in parsed.items() if value not in (None, ())}
        hints, values = get_type_hints(self.callback), {}
        for param in self.params:
            value = given.pop(name := str(param.name), None)
            if value is None and not param.required:
                values[name] = param.default
            elif value is not None and hints[name] in _AS_PARSED:
                values[name] = value
            elif hints[name] is int and _is_in_range(value, param):
                values[name] = int(str(value))
        if extra or given or len(values) < len(self.params):
            return super().parse_args(ctx, args)
        ctx.params = values
        return []


def _is_in_range(value: Any, param: Any) -> bool:
    is_number = isinstance(value, str) and value.isascii() and value.isdecimal() and len(value) < 16
    return is_number and (param.min or 0) <= int(value) <= (int(value) if param.max is None else param.max)

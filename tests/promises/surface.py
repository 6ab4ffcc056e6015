"""Keepwell's public surface, as one line for each thing that a program may rely on.

`python -m tests.promises.surface` prints it. A line ends with `!` where an argument is required.
"""

import inspect
from dataclasses import fields, is_dataclass
from tempfile import TemporaryDirectory

from typer.main import get_command

import keepwell
from keepwell.app import REGISTRY, create_app
from keepwell.cli.commands import tree
from keepwell.runtime import Runtime
from keepwell.settings import Settings


def _properties(name, schema):
    yield name
    for inner, each in (schema.get("items") or schema).get("properties", {}).items():
        required = inner in (schema.get("items") or schema).get("required", ())
        yield from _properties(f"{name} {inner}", each)
        yield from [f"{name} {inner}!"] * required
    yield from (f"{name} = {value}" for value in (schema.get("items") or schema).get("enum", ()))


def _tools():
    for dialect in REGISTRY.dialects:
        for kind, actions in (("tool", dialect.tools), ("prompt", dialect.prompts)):
            for action in actions:
                yield from _properties(f"{kind} {action.name}", action.schema)


def _routes():
    with TemporaryDirectory() as folder:
        runtime = Runtime.open(Settings(data_dir=folder))
        paths = create_app(runtime).openapi()["paths"]
        runtime.close()
    yield from (f"route {method.upper()} {path}" for path, methods in paths.items() for method in methods)
    for endpoint in (endpoint for dialect in REGISTRY.dialects for endpoint in dialect.endpoints):
        yield from _properties(f"route {endpoint.methods[0]} {endpoint.path.replace(':path', '')}", endpoint.schema)


def _commands(command, name):
    yield name
    for parameter in command.params:
        for spelling in [*parameter.opts, *parameter.secondary_opts]:
            yield from [f"{name} {spelling}", *[f"{name} {spelling}!"] * parameter.required]
    for word, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{name} {word}")


def _settings():
    for name, field in Settings.model_fields.items():
        yield f"setting {name.upper() if field.validation_alias else f'KEEPWELL_{name.upper()}'}"


def _signature(name, function):
    yield name
    for position, (argument, parameter) in enumerate(list(inspect.signature(function).parameters.items())[1:]):
        place = "by name" if parameter.kind is parameter.KEYWORD_ONLY else position
        yield from [
            f"{name}({place}: {argument})",
            *[f"{name}({place}: {argument})!"] * (parameter.default is parameter.empty),
        ]


def _python():
    for name in getattr(keepwell, "__all__", ()):
        yield f"python {name}"
        if is_dataclass(public := getattr(keepwell, name)):
            yield from (f"python {name}.{field.name}" for field in fields(public))
        elif name.endswith("Memory"):
            for method, function in vars(public).items():
                if method == "__init__" or not method.startswith("_"):
                    yield from _signature(f"python {name}.{method}", function)


def surface():
    return sorted(
        {*_tools(), *_routes(), *_commands(get_command(tree()), "command keepwell"), *_settings(), *_python()}
    )


if __name__ == "__main__":
    print("\n".join(surface()))

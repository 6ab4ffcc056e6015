"""The typed client says of each route what the route says of itself."""

import inspect
from collections.abc import Iterable, Iterator
from typing import Unpack, get_args, get_origin, get_type_hints

import pytest

from keepwell.client import api
from keepwell.client.connection import Connection
from keepwell.dialects.native import native


class Noting(Connection):
    def send(self, method, path, arguments):
        self.sent = method, path, set(arguments)
        return [b"{}"]


def hints_of(method):
    """Resolve a method's types with the names that only the type checker imports."""
    names = dict(vars(api))
    guarded = inspect.getsource(api).partition("if TYPE_CHECKING:\n")[2].partition("\n\n_")[0]
    exec(inspect.cleandoc("\n" + guarded), names)
    return get_type_hints(method, names, include_extras=True)


@pytest.mark.parametrize("endpoint", native.endpoints, ids=lambda endpoint: endpoint.name)
def test_each_route_has_a_method_with_its_arguments_and_its_answer(endpoint):
    method = getattr(api.Api(connection := Noting(), "Work"), endpoint.name)
    hints = hints_of(method)
    returned, names = hints.pop("return"), []
    for name, hint in hints.items():
        names += get_args(hint)[0].__annotations__ if get_origin(hint) is Unpack else [name]

    answer = method(**dict.fromkeys(names, "x"))
    list(answer)

    verb, path, sent = connection.sent
    assert (verb in endpoint.methods, path) == (True, endpoint.path)
    assert set(endpoint.schema.get("required", ())) <= sent <= endpoint.arguments.model_fields.keys()
    assert returned == endpoint.hints["return"] or returned in (Iterable[bytes], Iterator[api.NewRecord])


def test_a_command_that_is_too_old_is_told_to_upgrade(ana):
    def answer_to(agent):
        return ana.http.get("/api/keepwell/anchored", headers={"User-Agent": agent})

    assert "Upgrade it" in answer_to("keepwell/0.2.0").json()["error"]["message"]
    assert [answer_to(agent).status_code for agent in ("keepwell/0.10.0", "curl/0.1")] == [200, 200]

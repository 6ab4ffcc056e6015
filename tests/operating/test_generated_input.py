"""Schemathesis makes valid and invalid input for every route and every tool, and none of it is an internal error."""

import json
import random
from collections import Counter
from contextlib import closing, suppress

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

from keepwell.app import REGISTRY
from keepwell.operations.retrieval import searching
from keepwell.operations.webhooks import delivery
from tests.support.load import DRILL
from tests.support.people import Person

EXAMPLES = settings(
    max_examples=25 if DRILL else 2,
    derandomize=not DRILL,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


@pytest.fixture(autouse=True)
def no_webhooks(monkeypatch):
    """A generated URL must never be called."""
    monkeypatch.setattr(delivery, "send", lambda *_: delivery.Outcome(error="not sent"))


class Target:
    """A new account, whose ids mostly stand in for the generated ones, which would all end at "not found"."""

    def __init__(self, person):
        self.person, self.chance = person, random.Random(0)
        numbers = [person.save(f"Entry {n}", person.personal_id, tags=["one"]) for n in range(3)]
        uids = [entry.uid for entry in searching.get_entries(person.caller.personal_scope(), numbers).values()]
        self.real = {
            **dict.fromkeys(["scope_id", "scope"], (person.personal_id,)),
            **dict.fromkeys(["entry_id", "replaced_by"], numbers),
            **dict.fromkeys(["id", "seed_id", "from_id", "to_id", "a_id", "b_id", "canonical_id", "alias_id"], uids),
            "memory_ids": [uids],
            "schema": ["memoryvault_export_v1"],
        }

    def aim(self, arguments):
        if isinstance(arguments, dict):
            arguments.pop("webhook_url", None)
            for name in sorted(arguments.keys() & self.real.keys()):
                if self.chance.random() < 0.9:
                    arguments[name] = self.chance.choice(self.real[name])
        return arguments


def try_all(server, schema, send):
    """Send generated cases to every operation, and count the answers that `send` reports."""
    answers = Counter()
    for operation in (result.ok() for result in schema.get_all_operations()):
        with closing(Person(server)) as person:
            target = Target(person)
            for mode in GenerationMode:

                @EXAMPLES
                @given(operation.as_strategy(generation_mode=mode))
                def attempt(case):
                    answers[send(target, case)] += 1  # noqa: B023

                with suppress(*[Unsatisfiable] * (mode is GenerationMode.NEGATIVE)):  # it has no input to get wrong
                    attempt()
    print(dict(answers))
    return answers


@pytest.fixture
def fuzzed(server):
    if not DRILL and server.runtime.database.is_sqlite:
        pytest.skip("runs on PostgreSQL, which refuses more values, and with KEEPWELL_TEST_DRILL=1 on both")
    return server


def test_no_route_of_the_openapi_document_answers_500(fuzzed):
    def send(target, case):
        for arguments in (case.body, case.query):
            target.aim(arguments)
        answer = case.call(headers={"Authorization": f"Bearer {target.person.key}"}, allow_redirects=False)
        assert answer.status_code < 500, case.as_curl_command()
        return answer.status_code

    schema = schemathesis.openapi.from_url(fuzzed.url + "/openapi.json")
    schema.config.generation.update(with_security_parameters=False)  # or most invalid cases only lack the key
    answers = try_all(fuzzed, schema, send)
    assert answers[200] > answers.total() / 10 < answers[400]


def test_no_arguments_make_a_tool_fail(fuzzed):
    def operation(tool):
        body = {"required": True, "content": {"application/json": {"schema": tool.schema}}}
        return {"post": {"requestBody": body, "responses": {"200": {"description": ""}}}}

    def send(target, case):
        params = {"name": case.path[1:], "arguments": target.aim(case.body) if isinstance(case.body, dict) else {}}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        answer = target.person.http.post("/mcp", content=json.dumps(call), headers={"Content-Type": "application/json"})
        assert "result" in answer.json(), (params, answer.text)
        return "refused" if answer.json()["result"].get("isError") else "ok"

    paths = {f"/{tool.name}": operation(tool) for tool in REGISTRY.tools}
    document = {"openapi": "3.1.0", "info": {"title": "Tools", "version": "1"}, "paths": paths}
    answers = try_all(fuzzed, schemathesis.openapi.from_dict(document), send)
    assert answers["ok"] > answers.total() / 5 < answers["refused"]

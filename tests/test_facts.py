"""Drawing facts from messages, with a stand-in for the language model that answers well, badly or never."""

import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler
from queue import SimpleQueue

import pytest

from keepwell import Memory
from keepwell.operations.assist import facts
from keepwell.storage.background import job_rows
from tests.support.databases import empty_database
from tests.support.people import Person
from tests.support.servers import eventually, listening, serving
from tests.support.visitors import signed_in, words

pytestmark = pytest.mark.one_database


class Model(BaseHTTPRequestHandler):
    answers, asked = SimpleQueue(), []

    def do_POST(self):
        self.asked.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][1]["content"])
        answer = self.answers.get()
        if isinstance(answer, threading.Event):
            answer.wait()
            return
        self.send_response(answer if isinstance(answer, int) else 200)
        self.end_headers()
        self.wfile.write(
            f"data: {json.dumps({'choices': [{'delta': {'content': answer}}]})}\n\ndata: [DONE]\n".encode()
        )


@pytest.fixture(scope="module")
def site(server, tmp_path_factory):
    with (
        listening(Model) as model,
        empty_database("sqlite" if server.runtime.database.is_sqlite else "postgresql") as url,
    ):
        address = f"http://127.0.0.1:{model.server_port}/v1"
        with serving(tmp_path_factory.mktemp("data"), url, llm_url=address) as running:
            yield running


class Chat:
    def __init__(self, person, memory):
        self.person, self.memory = person, memory
        Model.asked.clear()
        facts.set_limit(person.scope, 100, None)

    @property
    def usage(self):
        return facts.usage(self.person.server.runtime, self.person.scope.info)

    def say(self, text, answer=None, user="ana", role="user", waiting=0):
        if answer is not None:
            Model.answers.put(json.dumps({"facts": answer}) if isinstance(answer, list) else answer)
        (saved,) = self.memory.add([{"role": role, "content": text}], user=user)
        eventually(lambda: self.usage.waiting == waiting)
        return saved

    def facts(self, user="ana"):
        return [entry.text for entry in self.memory.list(user=user) if "role" not in entry.metadata]


@pytest.fixture
def chat(site):
    with closing(Person(site, operator=True)) as ana, Memory(url=site.url, key=ana.key, scope=ana.scope_id) as memory:
        yield Chat(ana, memory)


def test_facts_are_linked_to_their_message_and_replace_that_users_earlier_ones(chat):
    chat.say("I live in Pune.", [{"text": "The user lives in Pune."}], user="raj")
    chat.say("I live in Oslo.", 'Sure:\n```json\n{"facts": ["The user lives in Oslo."]}\n```')
    source = chat.say("I now live in Rome.", [{"text": "The user lives in Rome.", "replaces": [1, 2]}])

    assert ("1. The user lives in Oslo." in Model.asked[-1], "Pune" in Model.asked[-1]) == (True, False)
    assert (chat.facts(), chat.facts("raj")) == (["The user lives in Rome."], ["The user lives in Pune."])
    links = {link.type: link.entry_id for link in next(chat.memory.list(user="ana")).links}
    assert (links["supported_by"], chat.memory.get(links["replaces"]).text) == (source.id, "The user lives in Oslo.")


def test_the_model_never_reads_what_was_recalled(chat):
    chat.say("My cat is called Miso.", [])
    chat.say("Your cat is called Miso.", role="assistant")
    chat.say("My cat is called Miso.")
    chat.say("Known: My cat is called Miso.\nMy dog is Rex.\nFrom Keepwell, scope 1 (Work).\n- Entry 7: Tea", [])

    assert [word in Model.asked[-1] for word in ("Rex", "Miso", "Tea")] == [True, False, False]
    assert len(Model.asked) == chat.usage.read == 2


def test_bad_answers_store_nothing_and_are_shown(chat, monkeypatch):
    for number, answer in enumerate(["No idea.", '{"facts": 3}', [{"words": "x"}], [{"text": None}], "{" * 5_000]):
        chat.say(f"I own {number} boats.", answer)
        assert "not a list of facts" in chat.usage.error
    assert "was not a list of facts" in words(signed_in(chat.person).get(f"/scopes/{chat.person.scope_id}/settings"))
    chat.say("I own a kayak.", ["The user is a dentist.", "kayak " * 100, ""])
    assert (chat.facts(), chat.usage.error) == ([], None)

    monkeypatch.setattr(facts, "RETRY_SECONDS", 0)
    Model.answers.put(503)
    chat.say("I play chess.", ["The user plays chess."])
    assert chat.facts() == ["The user plays chess."]


def test_a_model_that_never_answers_holds_up_no_save(chat, monkeypatch):
    monkeypatch.setattr(facts, "TRIES", 1)
    chat.say("I play chess.", never := threading.Event(), waiting=1)
    eventually(lambda: Model.asked)
    monkeypatch.setattr(facts, "ANSWER_SECONDS", 0.1)

    chat.say("I play go.", later := threading.Event(), waiting=2)

    assert len(chat.memory.search("What do I play?", user="ana")) == 2
    never.set()
    eventually(lambda: not chat.usage.waiting)
    later.set()
    assert chat.usage.error == "The language model took too long."


def test_a_user_who_is_forgotten_while_the_model_reads_gets_no_facts(chat):
    chat.say("I play chess.", waiting=1)
    eventually(lambda: Model.asked)
    chat.memory.forget_user("ana")
    Model.answers.put('{"facts": ["The user plays chess."]}')
    eventually(lambda: not chat.usage.waiting)
    assert list(chat.memory.list(user="ana")) == []


def test_only_an_operator_turns_it_on_and_the_limit_holds(chat, site):
    with closing(Person(site, "Luis")) as luis:
        assert signed_in(luis).post(f"/scopes/{luis.scope_id}/facts", data={"per_day": 5}).status_code == 403
        luis.http.post(
            "/api/keepwell/messages", json={"scope": luis.scope_id, "messages": [{"role": "user", "content": "Hi"}]}
        )
        assert facts.usage(site.runtime, luis.scope.info) == (0, 0, 0, None)
    http, home = signed_in(chat.person), f"/scopes/{chat.person.scope_id}"
    http.post(f"{home}/facts", data={"per_day": "1"})

    chat.say("I play chess.", [])
    chat.say("I play go.", waiting=1)

    eventually(lambda: not job_rows.count_due(site.runtime.database))
    assert "has read 1 of at most 1 messages. Waiting: 1." in words(http.get(f"{home}/settings"))
    assert len(Model.asked) == 1

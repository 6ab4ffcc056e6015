import json
import os
import re
from contextlib import closing
from types import SimpleNamespace

import pytest

from keepwell.operations.core import quotas
from keepwell.web import markdown
from tests.support.people import Person
from tests.support.proxies import socks_to
from tests.support.servers import free_port, serving
from tests.support.visitors import signed_in, words

QUESTION = {"question": "How large can an upload be?"}


def test_without_a_model_the_answer_is_cited_passages_and_counts_as_an_interaction(ana):
    old = ana.save("# Upload limit\n\nUploads are capped at 50 MB.")
    text = "# New upload limit\n\n" + "Some history of the office. " * 80 + "Uploads are capped at 100 MB."
    new = ana.save(text, relations=[{"type": "replaces", "target": old}])
    http, used = signed_in(ana), quotas.usage(ana.caller).used["interactions"]
    answer = http.post(f"/scopes/{ana.scope_id}/ask", data=QUESTION)
    assert f'/entries/{new}"' in answer.text
    assert ("100 MB" in words(answer), "50 MB" in words(answer)) == (True, False)
    assert "50 MB" in words(http.post(f"/scopes/{ana.scope_id}/ask", data=QUESTION | {"obsolete": 1}))
    assert quotas.usage(ana.caller).used["interactions"] == used + 2


@pytest.fixture(scope="module")
def ask(site):
    with closing(Person(site)) as ana:
        http, home = signed_in(ana), f"/scopes/{ana.scope_id}"
        ana.save("Uploads are capped at 100 MB.")
        settings = {"name": "Work", "language": "en", "context": "We sell hats", "instructions": "Rhyme"}
        http.post(f"{home}/settings", data=settings)
        yield lambda: http.post(f"{home}/ask", data=QUESTION)


def test_the_model_gets_the_context_and_its_citations_become_links(model, ask):
    model.script = [200, ": ping", model.says("<b>100 MB ["), model.says("1], not [7]"), "data: [DONE]"]
    answer = ask()
    assert "&lt;b&gt;100 MB <a href=" in answer.text
    assert ">[1]</a>, not [7]" in answer.text
    path, key, body = model.asked
    assert (path, key, body["model"], body["stream"]) == ("/v1/chat/completions", "Bearer sk-hush", "small", True)
    assert all(part in str(body["messages"]) for part in ("We sell hats", "Rhyme", "capped at 100 MB"))


@pytest.mark.parametrize(
    ("written", "warned"),
    [
        ("100 MB [1].", False),
        ("100 MB [7, 1].", False),
        ("As large as you like.", True),
        ("1 GB [7] [0].", True),
        ("Use `sizes[1]`.", True),
    ],
)
def test_an_answer_that_cites_no_source_comes_with_a_warning(model, ask, written, warned):
    model.script = [200, model.says(written), "data: [DONE]"]
    assert ("cites no entry" in words(ask())) == warned


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ([401, '{"error": {"message": "Wrong key sk-hush"}}'], "status 401: Wrong key …"),
        ([404, '{"error": "no such model"}'], "status 404: no such model"),
        ([200, 'data: {"error": {"message": "out of memory"}}'], "out of memory"),
        ([200, 'data: {"choices": [{"delta": {"content": "Half an"}}]}'], "broke off"),
        ([200, 'data: {"choices": [{"delta": {"content": "Half an"}, "finish_reason": "length"}]}'], "cut off"),
        ([200, 'data: {"choices": [{"delta": {"content": "<think>Half an"}}]}', "data: [DONE]"], "wrote no answer"),
        ([200, "data: <html>"], "not a chat completion stream"),
        ([200, "data: [DONE]"], "wrote no answer"),
    ],
)
def test_a_failing_model_gives_way_to_passages_with_the_reason(model, ask, script, reason):
    model.script = script
    shown = words(ask())
    assert reason in shown
    assert "capped at 100 MB" in shown
    assert "Half an" not in shown


def answer_in(page):
    return re.search(r'<div class="card prose answer" dir="auto">(.*?)</div>', page.text, re.DOTALL)[1].strip()


@pytest.mark.parametrize(
    "pieces",
    [
        ["<think>Perhaps 5 GB.</think>\n\n", "100 MB."],
        list("\n<think>\nPerhaps 5 GB.\n</think>\n\n100 MB."),
        ["[THINK]Perhaps", " 5 GB.[/TH", "INK]100 MB."],
        ["Perhaps 5 GB.\n", "</think>", "\n\n100 MB."],
        [
            [{"type": "thinking", "thinking": [{"type": "text", "text": "5 GB?"}]}],
            [{"type": "text", "text": "100"}],
            " MB.",
        ],
    ],
)
def test_a_models_thoughts_are_not_its_answer(model, ask, pieces):
    model.script = [200, *map(model.says, pieces), "data: [DONE]"]
    assert answer_in(ask()) == "<p>100 MB.</p>"


@pytest.mark.parametrize("written", ["One\u2028two\x85three", "<", "Write <think> and </think> around it"])
def test_an_answer_arrives_whole(model, ask, written):
    model.script = [200, *map(model.says, written), model.says(None, finish_reason="stop")]
    assert answer_in(ask()) == markdown.render(written).strip()


@pytest.mark.parametrize("text", ["```js\narr[1]\n```", "~~~\narr[1]", "Take `arr[1]`.", "    arr[1]", "[a [1] b](/c)"])
def test_brackets_in_code_or_in_a_link_are_no_citation(text):
    cited = markdown.with_citations(f"So[1][2]:\n\n{text}", ["/one", "/two"])
    assert cited == markdown.render(f"So[\\[1\\]](/one)[\\[2\\]](/two):\n\n{text}")


def test_a_model_elsewhere_is_reached_through_a_socks_proxy_and_a_local_one_directly(site, model, ask, monkeypatch):
    model.script = [200, model.says("100 MB."), "data: [DONE]"]
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{free_port()}")
    assert answer_in(ask()) == "<p>100 MB.</p>"
    monkeypatch.setattr(site.runtime.settings, "llm_url", "http://model.test/v1")
    assert "could not be reached" in words(ask())
    with socks_to(model.server_port) as port:
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{port}")
        assert answer_in(ask()) == "<p>100 MB.</p>"
    monkeypatch.setenv("ALL_PROXY", f"socks4://127.0.0.1:{port}")
    assert "ALL_PROXY must start with" in words(ask())


@pytest.mark.skipif(not os.environ.get("KEEPWELL_TEST_LLM_URL"), reason="needs a model in KEEPWELL_TEST_LLM_URL")
def test_a_real_model_answers_from_the_passages(tmp_path):
    llm = {f"llm_{name}": os.environ.get(f"KEEPWELL_TEST_LLM_{name.upper()}") for name in ("url", "model", "key")}
    with serving(tmp_path, **llm) as server, closing(Person(server)) as ana:
        ana.save("Uploads are capped at 137 MB.")
        with signed_in(ana).stream(
            "POST",
            f"/scopes/{ana.scope_id}/ask",
            data=QUESTION,
            headers={"Accept": "application/x-ndjson"},
            timeout=600,
        ) as stream:
            _, *pieces, last = map(json.loads, stream.read().splitlines())
    assert len(pieces) > 1
    assert "137" in answer_in(SimpleNamespace(text=last["html"]))

from contextlib import closing

import pytest

from keepwell.operations.core import quotas
from tests.support.people import Person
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
    [("100 MB [1].", False), ("100 MB [7, 1].", False), ("As large as you like.", True), ("1 GB [7] [0].", True)],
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

"""Verdicts, changed facts and small replies, as the native API, the dialects and the prompt hook give them."""

import json

import pytest

from tests.support.clients import Refused, ids

pytestmark = pytest.mark.one_database

API = "/api/keepwell"
OLD, NEW = "Spot quotes are valid for 48 hours.", "Spot quotes are now valid for 24 hours."
FILLER = "The committee reviewed the quarterly budget and discussed hiring plans for the team. "
LOGS = "\n".join(f"2026-03-02 10:{n % 60:02}:07 INFO worker-{n} finished the batch in {n + 200} ms" for n in range(600))


def post(ana, path, **arguments):
    answer = ana.http.post(f"{API}/{path}", json=arguments)
    assert answer.status_code == 200, answer.text
    return answer.json()


def save(ana, *texts, **fields):
    return [each["id"] for each in post(ana, "entries", entries=[{"text": t, **fields} for t in texts])["entries"]]


def test_with_nothing_relevant_the_native_search_is_empty_and_the_dialects_keep_their_results(ana):
    save(ana, OLD, "Marta reviews pull requests before noon.", "Logs are kept in Loki.")
    question = "Which stretches help a sore back before running a marathon?"
    native, kept = post(ana, "search", question=question), ana.search(question)
    assert (native["verdict"], native["hits"], native["has_more"]) == ("nothing", [], False)
    assert (kept["verdict"], bool(kept["entries"])) == ("nothing", True)
    assert ana.mcp.keepwell_search(question=question)["advice"].startswith("Nothing relevant")


def test_related_entries_follow_the_matches_and_a_correction_is_told(ana):
    quote, price = save(ana, OLD, "A price offer names the carrier.")
    found = post(ana, "search", question="spot qoutes")
    assert [(hit["id"], hit["related"]) for hit in found["hits"]] == [(quote, False), (price, True)]
    assert (found["verdict"], found["searched_for"], found["total_related"]) == ("answered", "spot quotes", 1)


def test_a_later_save_asks_and_its_entry_leads_until_the_two_are_linked(ana):
    (old,) = save(ana, OLD, date="2026-01-05")
    (result,) = ana.save_all([NEW])
    new = result["entry_id"]
    assert [each["id"] for each in result["may_replace"]] == [old]
    for hits in (post(ana, "search", question="quotes")["hits"], ana.search("quotes")["entries"]):
        assert [(hit["id"], hit["maybe_replaced_by"]) for hit in hits] == [(new, None), (old, new)]
    assert not ana.get(old)["obsolete"]

    ana.mcp.link_entries(**json.JSONDecoder().raw_decode(result["question"].partition("link_entries with ")[2])[0])
    assert ids(ana.search("48 hours")) == [new]


def test_the_saving_assistants_answer_settles_a_pair_either_way(ana):
    old, token = save(ana, OLD, "Access tokens expire after 15 minutes.", date="2026-01-05")
    changed, alike = (ana.call("keepwell_save", text=text) for text in (NEW, "Refresh tokens expire after 30 days."))

    def leading(question):
        return ana.call("keepwell_search", question=question)["hits"][0]

    assert (leading("access tokens")["id"], leading("access tokens")["later"]["id"]) == (token, alike["entry_id"])
    assert "30 days" in leading("access tokens")["later"]["excerpt"]

    arguments = json.JSONDecoder().raw_decode(changed["question"].partition("keepwell_settle with ")[2])[0]
    ana.call("keepwell_settle", **arguments)
    ana.call("keepwell_settle", entry_id=alike["entry_id"], keeps=[token])
    assert (ana.get(old)["replaced_by"], ana.get(token)["obsolete"]) == (changed["entry_id"], False)
    assert "later" not in leading("access tokens")


def test_mem4devs_scores_fall_even_where_an_identifier_comes_first(ana):
    exact, _ = save(
        ana, "The committee met about the budget, and ERR_4012 came up.", "Checkout payments fail at times."
    )
    question = "why do checkout payments fail at times with ERR_4012?"
    own, promised = post(ana, "search", question=question)["hits"], ana.search(question, explain=True)["entries"]
    assert own[0]["id"] == promised[0]["id"] == exact
    assert own[0]["score"] == promised[1]["score"] < promised[0]["score"] == own[1]["score"]
    assert sum(promised[0]["score_parts"].values()) == pytest.approx(promised[0]["score"], abs=1e-4)


@pytest.mark.parametrize("fields", [{"kind": "journal"}, {"key": "air"}, {"links": [{"type": "refines"}]}])
def test_journals_other_keys_and_refinements_outdate_nothing(ana, fields):
    (old,) = save(ana, OLD, key="sea")
    links = [link | {"entry_id": old} for link in fields.get("links", [])]
    (saved,) = post(ana, "entries", entries=[{"text": NEW, **fields, "links": links}], similar=True)["entries"]
    assert saved["may_replace"] == []


def test_melso_and_memoryvault_tell_of_a_change_and_a_verdict(ana):
    ana.mcp.memories_save(content=OLD)
    assert f"(may_replace)? They are kept. Forget any that no longer hold:\n- {OLD}" in ana.mcp.memories_save(
        content=NEW
    )
    assert ana.mcp.memories_search(query="48 hours").splitlines() == [
        "Memories, the best match first (verdict: answered):",
        f"- {NEW}",
        f"- [maybe replaced by a later memory above] {OLD}",
    ]
    found = {memory["content"]: memory for memory in ana.mcp.memory_search(query="48 hours")}
    assert found[OLD]["retrieval"]["maybe_replaced_by"] == found[NEW]["id"]
    assert found[NEW]["retrieval"]["verdict"] == "answered"


def test_an_assistant_saves_finds_and_reads_without_a_scope_id(ana):
    old = ana.mcp.keepwell_save(text=OLD, refs=[{"type": "issue", "value": "SHOP-4"}])["entry_id"]
    asked = ana.mcp.keepwell_save(text=NEW)
    assert ([each["id"] for each in asked["may_replace"]], asked["scope_id"]) == ([old], ana.scope_id)
    assert ana.mcp.keepwell_save(text=NEW, replaces=old)["duplicate"]
    assert [hit["id"] for hit in ana.mcp.keepwell_search(question="quotes")["hits"]] == [asked["entry_id"]]
    assert ana.mcp.keepwell_read(entry_id=old)["entry"]["text"] == OLD
    assert ana.mcp.keepwell_search(question="quotes", scope=ana.personal_id)["verdict"] == "nothing"
    with pytest.raises(Refused, match='"field":"date"'):
        ana.mcp.keepwell_save(text="Later", date="2999-01-01")


@pytest.mark.parametrize("words", ["ledger entry ", "订单缓存", "𝒜𝒷🙂 ", '"\\" ledger '])
def test_a_default_search_is_at_most_six_kilobytes(ana, words):
    save(ana, *(f"# {words * 40}\n\n## {words * 30}\n\n{n} {words * 90}" for n in range(6)))
    result = ana.mcp.portal.call(ana.mcp.client.call_tool, "keepwell_search", {"question": words})
    assert len(json.loads(result.content[0].text)["hits"]) == 5
    assert len(result.model_dump_json(exclude_none=True).encode()) <= 6_000


def test_the_excerpt_is_where_the_index_matched(ana):
    middle = "## Hosting\n\nThe servers moved to Zürich. Each job gets one retry."
    save(ana, f"# Minutes\n\n## Money\n\n{FILLER * 12}\n\n{middle}\n\n{FILLER * 12}")
    for question in ("Zürich", "zurich", "retries", "budget zurich", "where are our machines hosted?"):
        (hit,) = post(ana, "search", question=question)["hits"]
        assert ("Zürich. Each job gets one retry" in hit["excerpt"], hit["heading"]) == (True, "Hosting"), question


def test_a_split_document_takes_one_place_and_names_its_section(ana):
    text = f"# Minutes\n\n## Money\n\n{FILLER * 70}The heron fund is closed. {FILLER * 5}"
    records = [{"origin": "file:a.md", "text": text[:4_000], "title": "Minutes"}]
    link = {"type": "continues", "target": "file:a.md"}
    records += [{"origin": "part:2:file:a.md", "text": text[4_000:], "title": "Minutes", "links": [link]}]
    assert ana.http.post(f"{API}/import", json={"records": records}).status_code == 200
    (hit,) = post(ana, "search", question="heron fund budget")["hits"]
    assert ("heron fund" in hit["excerpt"], hit["heading"]) == (True, "Money")
    assert len(ana.search("heron fund budget")["entries"]) == 2


def test_the_hook_hears_a_question_among_logs_and_does_not_repeat_itself(ana):
    quote, code, _ = save(ana, OLD, "BK-4091 means that the sailing is full.", "A worker takes 250 orders in a batch.")
    question = "How long is a spot quote valid?"
    prompts = [f"{LOGS}\n\n{question}", f"{LOGS}\n{question}\n{LOGS}", f"{LOGS} {question}", f"{question}\n{LOGS}"]
    prompts += [f"{LOGS}\nremind me how long spot quotes stay valid", " ".join(f"{LOGS} {question} {LOGS}".split())]
    assert [post(ana, "recall", prompt=prompt)["entry_ids"] for prompt in prompts] == [[quote]] * len(prompts)
    assert post(ana, "recall", prompt=f"{LOGS}\n10:00:01 ERROR BK-4091\nWhat now?")["entry_ids"] == [code]
    for idle in (LOGS, f"{LOGS}\nCan you make this shorter?", "full"):
        assert post(ana, "recall", prompt=idle) == {"text": "", "entry_ids": [], "history_ids": []}
    assert post(ana, "recall", prompt=question, exclude=[quote]) == {"text": "", "entry_ids": [], "history_ids": []}
    assert post(ana, "recall", prompt=question, tokens=10)["entry_ids"] == []
    assert len(post(ana, "brief")["entry_ids"]) == 3
    assert ana.http.post(f"{API}/recall", json={"prompt": "x" * 100_001}).status_code == 400


def test_an_entry_shown_for_its_date_still_reports_a_signal(ana):
    save(ana, "Wojciech owns the tariff importer.", date="2026-01-05")
    (new,) = save(ana, "Ingrid now owns the tariff importer.")
    first = ana.search("what happened today?", explain=True)["entries"][0]
    assert (first["id"], first["match_type"], first["semantic_score"] > 0) == (new, "qdrant", True)

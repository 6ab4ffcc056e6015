import json
from io import BytesIO
from zipfile import ZipFile

import pytest

from keepwell.domain.selection import Selection
from keepwell.operations.identity import profiles, scopes
from keepwell.operations.retrieval import searching
from keepwell.operations.retrieval.searching import Search
from keepwell.operations.transfer import exporting
from tests.support.clients import Refused, ids
from tests.support.visitors import PASSWORD, signed_in

LOG = [
    "# Orders\n\nDecision: move orders to PostgreSQL.",
    "# Lunch\n\nThe team eats together on Thursdays.",
    "# Rollouts\n\nWe use blue-green deployments, with rollback in a minute.",
    "# Breaker\n\nThe circuit stays half open for thirty seconds.",
    "# Cache\n\nRun cache:warm after each release.",
    "# Retry\n\nRetry at most five times (max).",
    "# Errors\n\nERR_4012 means that the card was declined.",
    "# Errors\n\nERR_4021 means that the card has expired.",
    "Migração do catálogo adiada",
    "我们决定把订单缓存改为十分钟过期",
    "订单服务下周迁移到新的机房",
    "团队周五一起吃午饭",
]


@pytest.fixture
def log(ana):
    return [result["entry_id"] for result in ana.save_all(LOG)]


def test_questions_find_their_entry_first(ana, log):
    answers = {
        "which database do we use": 0,
        "when do colleagues share a meal": 1,
        "blue-green AND rollback": 2,
        '"half open': 3,
        "cache:warm": 4,
        "retry (max*)": 5,
        "ERR_4012": 6,
        "err_4021": 7,
        "migracao": 8,
        "MIGRAÇÃO": 8,
        "订单缓存": 9,
        "缓存": 9,
    }
    assert {question: log.index(ids(ana.search(question))[0]) for question in answers} == answers


@pytest.mark.parametrize(
    "narrowing", [{"filter": ["migracao"]}, {"filter": "MIGRAÇÃO"}, {"filter_regex": r"MIGRA[CÇ]ÃO\sdo"}]
)
def test_filters_ignore_case_and_accents(ana, log, narrowing):
    (entry,) = ana.search(**narrowing)["entries"]
    assert entry["entry_text"] == "Migração do catálogo adiada"


def test_filter_forms(ana, log):
    def found(filter):
        return sorted(map(log.index, ids(ana.search("card errors", filter=filter))))

    assert found(["declined", "expired"]) == found('["declined", "expired"]') == [6, 7]
    assert found({"all": ["card", "expired"]}) == found('{"all": ["card"], "any": ["expired", "lunch"]}') == [7]


@pytest.mark.parametrize(
    "regex", ["(a+)+", "((ab)*c){2,}", "(", r"(a)\1", "x" * 201, "(?=a)", r"\pL{999}\pN{999}\pL{999}"]
)
def test_a_bad_or_costly_regex_is_refused(ana, regex):
    with pytest.raises(Refused, match="filter_regex"):
        ana.search(filter_regex=regex)


def test_a_regex_may_repeat_a_plain_group(ana, log):
    assert ids(ana.search(filter_regex=r"(err_)+[0-9(+]+2 \W*means(\s+)?")) == [log[6]]


def test_tags_match_whole_and_combine_with_and(ana):
    api, _, both = (
        ana.save(f"Note {n}", tags=tags) for n, tags in enumerate([["api"], ["rapid", "api-v2"], ["API", "adr"]])
    )
    for question in (None, "note"):
        assert sorted(ids(ana.search(question, tags=["Api"]))) == [api, both]
        assert ids(ana.search(question, tags="api, adr")) == [both]


def test_every_route_reads_a_date_range_alike(person):
    ana = person(time_zone="Asia/Singapore")
    _, february, march = (ana.save(f"Deploy on {day}", event_date=f"2026-{day}") for day in ("01-05", "02-05", "03-05"))
    dates = {"scope_id": ana.scope_id, "date_from": "2026-02-05", "date_to": "2026-03-05"}

    assert sorted(ids(ana.search("deploy", **dates))) == [february, march]
    assert ids(ana.search(**dates)) == [march, february]
    assert ids(ana.http.post("/api/v1/entries/search", json=dates).json()) == [march, february]
    assert ids(ana.http.get("/api/v1/entries", params=dates).json()) == [march, february]


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({"date_from": "last spring"}, "date_from"),
        ({"date_to": "March 2026"}, "date_to"),
        ({"as_of": 5}, "as_of"),
        ({"date_from": "2026-02-01", "date_to": "2026-01-01"}, "date_from"),
        ({"limit": 0}, "limit"),
        ({"limit": True}, "limit"),
        ({"offset": 10**30}, "offset"),
        ({"question": "a\x00"}, "question"),
        ({"question": "word " * 3000}, "question"),
        ({"format": "tiny"}, "format"),
        ({"filter": {"none": ["a"]}}, "filter"),
        ({"related_to": {"entry_id": "x"}}, "related_to.entry_id"),
        ({"scope_id": None}, "scope_id: is required"),
    ],
)
def test_a_bad_argument_is_named(ana, arguments, field):
    with pytest.raises(Refused, match=field):
        ana.call("query_entries", **arguments)


def test_dates_apply_before_candidates_are_taken(ana):
    ana.save_all({"entry_text": f"Backup {n} ran", "event_date": "2025-04-01"} for n in range(300))
    june = ana.save("The nightly job, which makes a backup among other things, moved to 02:00", event_date="2026-06-10")
    assert ids(ana.search("backup", date_from="2026-06-01", date_to="2026-06-30")) == [june]
    ana.save("The offsite is planned for June 2026", event_date="2025-09-01")
    assert ids(ana.search("backup in June 2026"))[0] == june


@pytest.mark.parametrize("leave", [{"tool": "delete_entry"}, {"tool": "update_entry", "obsolete": True}])
def test_entries_that_left_take_no_slots(ana, leave):
    *ghosts, survivor = (
        r["entry_id"]
        for r in ana.save_all([*(f"Invoices {n}" for n in range(79)), "A long note that mentions invoices once"])
    )
    assert len(ids(ana.search("invoices"))) == 20
    for ghost in ghosts:
        ana.call(leave["tool"], entry_id=ghost, obsolete=leave.get("obsolete"))
    assert ids(ana.search("invoices")) == [survivor]


def test_obsolete_entries_are_counted_and_shown_on_request(ana):
    old = ana.save("Uploads may be 50 MB")
    new = ana.save("Uploads may be 100 MB", relations=[{"type": "replaces", "target": old}])
    for arguments in ({}, {"question": "uploads"}, {"filter": ["uploads"]}):
        assert (ids(answer := ana.search(**arguments)), answer["omitted_obsolete"]) == ([new], 1)
        answer = ana.search(**arguments, include_obsolete=True)
        assert {e["id"]: e["replaced_by"] for e in answer["entries"]} == {old: new, new: None}
        assert answer["omitted_obsolete"] == 0


@pytest.mark.parametrize("arguments", [{}, {"question": "upload limit"}, {"filter": ["limit"]}])
def test_as_of_answers_what_was_believed_then(ana, arguments):
    old = ana.save("The upload limit is 50 MB", event_date="2026-01-10")
    new = ana.save(
        "The upload limit is 100 MB", event_date="2026-03-10", relations=[{"type": "replaces", "target": old}]
    )

    def believed(day):
        return [(entry["id"], entry["obsolete"]) for entry in ana.search(as_of=day, **arguments)["entries"]]

    assert [believed(day) for day in ("2026-01-09", "2026-03-09", "2026-03-10")] == [[], [(old, False)], [(new, False)]]
    ana.call("update_entry", entry_id=new, event_date="2026-04-01")
    assert believed("2026-03-10") == [(old, False)]


def test_order_does_not_depend_on_the_limit(ana):
    ana.save_all(f"Invoice batch {n} was {'sent late' if n % 3 else 'paid'}" for n in range(45))
    whole = [ana.search("late invoice", offset=offset, limit=99) for offset in (0, 20, 40)]
    in_sevens = [id for offset in range(0, 45, 7) for id in ids(ana.search("late invoice", offset=offset, limit=7))]

    assert [id for page in whole for id in ids(page)] == in_sevens
    assert len(set(in_sevens)) == whole[0]["total_after_filter"] == 45
    assert [page["has_more"] for page in whole] == [True, True, False]
    scores = [entry["score"] for page in whole for entry in page["entries"]]
    assert scores == sorted(scores, reverse=True)
    assert 0 <= scores[-1] <= scores[0] <= 1


def test_candidates_are_capped_and_the_answer_says_so(ana):
    ana.save_all(f"Invoice {n} was sent" for n in range(60))

    def counters(**arguments):
        answer = ana.search(**arguments)
        return answer["candidates_limit"], answer["candidates_truncated"]

    assert counters(question="invoice") == (50, True)
    assert counters(question="invoice", candidates=999) == counters(question="invoice", filter=["sent"]) == (200, False)
    latest = ana.search(filter=["invoice 5"], candidates=5)
    assert (latest["total_candidates"], latest["total_matches"], latest["candidates_truncated"]) == (5, 5, True)


@pytest.mark.one_database
def test_paging_and_exports_show_each_of_many_entries_of_one_day_once(ana):
    saved = [result["entry_id"] for result in ana.save_all(f"{n}" for n in range(1050))]
    pages = [
        ana.http.get("/api/v1/entries", params={"scope_id": ana.scope_id, "limit": 500, "offset": n}).json()
        for n in (0, 500, 1000)
    ]
    assert [id for page in pages for id in ids(page)] == saved[::-1]
    assert [page["has_more"] for page in pages] == [True, True, False]
    assert [id for offset in range(0, 1050, 20) for id in ids(ana.search(offset=offset))] == saved[::-1]

    scope = ana.caller.scope(ana.scope_id)
    archive, folder = (
        ZipFile(BytesIO(b"".join(export(scope)))) for export in (exporting.as_archive, exporting.as_markdown)
    )
    archived = [
        entry["versions"][-1]["text"] for entry in json.loads(archive.read("keepwell.json"))["scope"]["entries"]
    ]
    written = [folder.read(name).split()[-1] for name in folder.namelist()]
    assert sorted(map(int, archived)) == sorted(map(int, written)) == list(range(1050))


def test_explain_shows_each_signal(ana, log):
    by_meaning = ana.search("which database do we pick", explain=True)["entries"][0]
    assert (by_meaning["match_type"], by_meaning["lexical_score"]) == ("qdrant", None)
    both = ana.search("PostgreSQL orders", explain=True)["entries"][0]
    assert both["match_type"] == "hybrid"
    assert sum(both["score_parts"].values()) == pytest.approx(both["score"], abs=1e-4)
    assert "match_type" not in ana.search("PostgreSQL orders")["entries"][0]


def test_a_scope_can_turn_context_off(ana, log):
    def parts():
        return {
            name for e in ana.search("card", explain=True)["entries"] for name, part in e["score_parts"].items() if part
        }

    with_context = parts()
    scopes.configure_scope(ana.scope, name="Work", context="", instructions="", language="en", context_ranking=False)
    assert parts() < with_context


def test_compact_excerpts_come_from_the_decision_or_the_matches(ana):
    ana.save(
        f"# Queue\n\n## Context\n{'Long story. ' * 50}Café talk.\n\n## Decision\nUse NATS.\n\n## Consequences\nMany."
    )

    (entry,) = ana.search("queue", format="compact")["entries"]
    assert entry.keys() == {
        "id",
        "maybe_replaced_by",
        "event_date",
        "tags",
        "obsolete",
        "replaced_by",
        "score",
        "title",
        "fragments",
        "author",
    }
    assert entry["fragments"] == ["Use NATS."]
    (fragment,) = ana.search(format="COMPACT", filter=["cafe"])["entries"][0]["fragments"]
    assert "Café talk" in fragment


def test_excerpts_never_cut_a_character(ana):
    ana.save("Fleet " + "🚢" * 300)
    for narrowing in ({}, {"filter": ["🚢"]}, {"filter_regex": "🚢{5}"}):
        fragments = ana.search("fleet", format="compact", **narrowing)["entries"][0]["fragments"]
        assert fragments
        assert all(set(fragment) <= set("Fleet 🚢…") and len(fragment) <= 202 for fragment in fragments)


@pytest.mark.one_database
def test_compact_is_a_small_fraction_of_full(ana):
    ana.save_all((f"# Report {n}\n\n" + "The quarterly report covers billing. " * 200)[:5000] for n in range(20))
    full, compact = (len(json.dumps(ana.search("quarterly report", format=form))) for form in ("full", "compact"))
    assert 100_000 < full < 110_000
    assert compact < full / 8


def test_an_argument_is_taken_as_meant_or_named_as_unknown(ana):
    ferry, _ = ana.save("The ferry leaves at six"), ana.save("Invoices go out on Monday")
    answer = ana.call("query_entries", query="ferry", tag="boats", filter={"any": ["six"]})
    assert (ids(answer), answer["ignored_arguments"]) == ([ferry], ["tag"])
    assert "ignored_arguments" not in ana.search("ferry")
    saved = ana.call("add_entries_bulk", entries=[{"entry_text": "A note", "date": "2020-01-01"}])
    assert saved["ignored_arguments"] == ["entries[0].date"]
    assert "were ignored: limit" in ana.mcp.memories_search(query="tea", limit=3)


def test_a_file_reference_is_found_by_its_own_lines_and_says_when_it_is_not_watched(ana):
    refs = [
        {"type": "file", "value": value, "at": "abcdef0"} for value in ("slug.ts:23-25", "slug.ts:48-52", "slug.ts")
    ]
    saved = ana.save_all([{"entry_text": ref["value"], "refs": [ref]} for ref in refs])
    assert set(ids(ana.search(ref={"value": "slug.ts:50"}))) == {each["entry_id"] for each in saved[1:]}
    unwatched = [{"type": "file", "value": "no/such/file.ts:900"}]
    (warned,) = ana.save_all([{"entry_text": "Unwatched", "refs": unwatched}])
    edited = ana.call("update_entry", entry_id=saved[0]["entry_id"], add_refs=unwatched)
    assert ("warnings" in saved[0], "not watched" in warned["warnings"][0], edited["warnings"]) == (
        False,
        True,
        warned["warnings"],
    )


def test_a_deleted_account_is_no_author_to_a_search_that_has_seen_it(ana, luis):
    ana.share_with(luis, "writer")
    his, by_him = (
        luis.save("Ferry", ana.scope_id),
        Search(question="ferry", selection=Selection(author_id=luis.caller.user.id)),
    )
    assert [entry.id for entry, _ in searching.find(ana.scope, by_him).results] == [his]
    signed_in(luis)
    profiles.delete_account(luis.caller, "::1", PASSWORD)
    assert (searching.find(ana.scope, by_him).results, ids(ana.search("ferry"))) == ([], [his])

"""mem0's filters, pages, events and errors, and the routes of its self-hosted server."""

import pytest

ANA = {"user_id": "ana"}


def add(http, text, **fields):
    answer = http.post("/v3/memories/add/", json={"messages": [{"role": "user", "content": text}], **fields})
    assert answer.status_code == 200, answer.text
    return answer.json()


def listed(http, filters):
    answer = http.post("/v3/memories/", json={"filters": filters})
    assert answer.status_code == 200, answer.text
    return "".join(sorted(each["memory"][0] for each in answer.json()["results"]))


@pytest.mark.parametrize(
    "query",
    ["user_id=&agent_id=chef", "user_id=%20&agent_id=chef", "agent_id=chef&metadata=", "agent_id=chef&filters="],
)
def test_a_deletion_with_an_empty_condition_is_refused(http, query):
    add(http, "a pizza", **ANA, agent_id="chef")
    assert http.delete(f"/v1/memories/?{query}").status_code == 400
    assert listed(http, ANA) == "a"


@pytest.mark.parametrize("nobody", [None, ""])
def test_a_user_without_a_name_never_stands_for_all_users(http, nobody):
    add(http, "a pizza", **ANA, agent_id="chef")
    named = {"user_id": nobody, "agent_id": "chef"}
    assert http.post("/v3/memories/", json={"filters": named}).status_code == 400
    assert http.get("/memories", params=named).status_code == 400


def test_lists_and_searches_follow_each_filter(http):
    a = add(http, "a pizza in MÁLAGA", **ANA, metadata={"n": 1, "to": {"city": "Lyon"}}, timestamp="2025-03-01T12:00Z")
    add(http, "b pizza (50%)", **ANA, agent_id="chef", categories=["Food"], expiration_date="2999-01-01")
    add(http, "c pizza", user_id="raj", run_id=7, metadata={"n": 2, "likes": ["tea", "jazz"]})
    add(http, "d pizza", agent_id="chef")
    anyone = {"OR": [{"user_id": "*"}, {"agent_id": "*"}]}
    for filters, expected in [
        (ANA, "ab"),
        ({"user_id": "*"}, "abc"),
        ({"user_id": {"ne": "ana"}}, "cd"),
        ({"user_id": {"in": ["raj", "mei"]}}, "c"),
        ({"user_id": {"in": []}}, ""),
        ({"agent_id": "chef"}, "bd"),
        ({"run_id": "7"}, "c"),
        ({"AND": [ANA, {"NOT": [{"agent_id": "*"}]}]}, "a"),
        ({**ANA, "created_at": "2025-03-01"}, "a"),
        ({**ANA, "created_at": {"gt": "2025-03-01"}}, "b"),
        ({**ANA, "timestamp": {"gte": 1740830400, "lte": "2025-03-01T13:00+01:00"}}, "a"),
        ({**ANA, "expiration_date": {"gte": "2100-01-01"}}, "b"),
        ({**anyone, "metadata": {"n": 2}}, "c"),
        ({**anyone, "metadata": {"n": {"ne": 2}}}, "abd"),
        ({**anyone, "metadata": {"to": {"city": {"contains": "yo"}}}}, "a"),
        ({**anyone, "NOT": {"metadata": {"likes": {"contains": "jazz"}}}}, "abd"),
        ({**anyone, "categories": {"contains": "food"}}, "b"),
        ({**anyone, "keywords": {"icontains": "málaga"}}, "a"),
        ({**anyone, "keywords": {"contains": "málaga"}}, ""),
        ({**anyone, "keywords": {"contains": " (50%"}}, "b"),
        ({**anyone, "memory_ids": [a["results"][0]["id"]]}, "a"),
    ]:
        found = http.post("/v3/memories/search/", json={"query": "pizza", "filters": filters}).json()["results"]
        assert listed(http, filters) == "".join(sorted(each["memory"][0] for each in found)) == expected, filters
        assert [each["score"] for each in found] == sorted((each["score"] for each in found), reverse=True)


@pytest.mark.one_database
def test_a_filter_that_cannot_be_read_never_means_all(http):
    add(http, "a pizza", **ANA)
    deep = ANA
    for _ in range(12):
        deep = {"AND": [deep]}
    for filters in [
        *({}, [], "", "ana", "[object Object]", "{'user_id': ", deep, {"OR": [ANA] * 201}),
        *({"user_id": value} for value in (None, "", " ", True, {}, {"like": "a"}, {"in": "ana"}, {"eq": ["ana"]})),
        *({"AND": value} for value in ([], [{}], "ana", [ANA, None])),
        *({**ANA, name: "soon"} for name in ("colour", "created_at", "metadata", "expiration_date")),
        {"metadata": {"team": "web"}},
    ]:
        for method, path in (("POST", "/v3/memories/"), ("POST", "/search"), ("DELETE", "/v1/memories/")):
            body = {"filters": filters} | ({"query": "pizza"} if path == "/search" else {})
            answer = http.request(method, path, json=body)
            assert (answer.status_code, "filters" in answer.json()["detail"]) == (400, True), (filters, answer.text)
    for query in ("", "user_id=", "user_id=ana&agent_id=", "user_id=ana&before=2020-01-01", "user_id=ana&metadata=x"):
        assert http.delete(f"/v1/memories/?{query}").status_code == 400, query
    assert listed(http, ANA) == "a"


@pytest.mark.one_database
def test_scores_compare_across_users_and_a_threshold_drops_poor_matches(http):
    add(http, "I have a golden retriever.", user_id="raj")
    add(http, "I am a vegetarian.", **ANA)

    def found(query, **options):
        answer = http.post("/search", json={"query": query, "filters": {"user_id": "*"}, **options})
        return [each["user_id"] for each in answer.json()["results"]]

    assert (found("Which dog is mine?")[0], found("Do I eat meat?")[0]) == ("raj", "ana")
    assert (found("Which dog is mine?", threshold=0.3), found("quantum chromodynamics", threshold=0.3)) == (["raj"], [])


def test_events_and_entities_come_in_pages(http):
    first, again = add(http, "I like tea.", **ANA, app_id="shop"), add(http, "I like tea.", **ANA, app_id="shop")
    assert again["results"] == [first["results"][0] | {"event": "NONE"}]

    event = http.get(f"/v1/event/{first['event_id']}/").json()
    assert (event["status"], event["event_type"], event["results"]) == ("SUCCEEDED", "ADD", first["results"])
    page = http.get("/v1/events/?page_size=1").json()
    assert (page["count"], page["previous"], http.get(page["next"]).json()["results"]) == (2, None, [event])
    page = http.get("/v1/entities/?page_size=1&page=2").json()
    assert (page["total_users"], page["total_apps"], page["next"], page["results"][0]["name"]) == (1, 1, None, "shop")

    http.delete("/v2/entities/app/shop/")
    assert "tea" not in http.get("/v1/events/").text


@pytest.mark.one_database
def test_a_batch_with_a_missing_memory_changes_nothing(http):
    named = [{"memory_id": add(http, "a tea", **ANA)["results"][0]["id"], "text": "b"}, {"memory_id": "x", "text": "b"}]
    statuses = [
        http.request(method, "/v1/batch/", json={"memories": named}).status_code for method in ("PUT", "DELETE")
    ]
    assert (statuses, listed(http, ANA)) == ([404, 404], "a")


@pytest.mark.one_database
def test_the_self_hosted_routes(http):
    http.headers["X-API-Key"] = http.headers.pop("Authorization").split()[1]
    (saved,) = http.post("/memories", json={"messages": [{"role": "user", "content": "I ski."}], **ANA}).json()[
        "results"
    ]
    one = f"/memories/{saved['id']}"

    http.put(one, json={"text": "I skate."})

    found = http.post("/search", json={"query": "skating", **ANA}).json()["results"]
    assert [each["memory"] for each in (*found, *http.get("/memories?user_id=ana").json()["results"])] == [
        "I skate."
    ] * 2
    assert len(http.get(f"{one}/history").json()) == 2
    assert [http.delete(one).status_code, http.get(one).status_code, http.get("/memories").status_code] == [
        200,
        404,
        400,
    ]


@pytest.mark.one_database
def test_what_is_not_offered_is_refused_clearly(http):
    for path in ("/v1/exports/", "/v1/summary/", "/api/v1/webhooks/projects/1/", "/v1/memories/", "/reset"):
        answer = http.post(path, json={})
        assert (answer.status_code, "does not offer" in answer.json()["detail"]) == (501, True)
    for fields in ({"immutable": True, **ANA}, {"user_id": "*"}, {}, {**ANA, "filters": {"user_id": "raj"}}):
        assert http.post("/v3/memories/add/", json={"messages": "Hello", **fields}).status_code == 400
    assert "user_email" not in http.get("/v1/ping/").json()

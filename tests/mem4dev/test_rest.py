import jsonschema
import pytest

from tests.support.clients import ids

API = "/api/v1"


@pytest.fixture
def api(ana):
    """Calls a route in Ana's scope, and checks the answer against the OpenAPI document."""
    document = ana.http.get("/openapi.json").json()

    def call(method, path, status=200, **arguments):
        arguments = {"scope_id": ana.scope_id} | arguments
        where = "params" if method in ("GET", "DELETE") else "json"
        answer = ana.http.request(method, API + path, **{where: arguments})
        assert answer.status_code == status, answer.text
        declared = document["paths"][API + path][method.lower()]["responses"][str(status)]
        schema = declared["content"]["application/json"]["schema"] | {"components": document["components"]}
        jsonschema.validate(answer.json(), schema, format_checker=jsonschema.FormatChecker())
        return answer.json()

    return call


def test_the_life_of_an_entry_over_rest(ana, api):
    assert api("GET", "/scopes")["scopes"][0]["scope_id"] == ana.scope_id
    old = api("POST", "/entries/bulk", entries=[{"entry_text": "# Upload limit\n\nDecision: 50 MB.", "tags": ["adr"]}])
    old = old["results"][0]["entry_id"]
    new = api("POST", "/entries/bulk", entries=[{"entry_text": "# New upload limit\n\nDecision: 100 MB."}, {}])
    new = new["results"][0]["entry_id"]

    refs = [{"type": "pull_request", "value": "128"}, {"type": "commit", "value": "no"}]
    api("POST", "/entries/links", entry_id=new, add_relations=[{"type": "replaces", "target": old}], add_refs=refs)
    assert ids(api("POST", "/entries/search", question="what did we decide about file uploads?", explain=True)) == [new]
    assert ids(api("POST", "/entries/search", format="compact")) == [new]
    assert [entry["relations"] for entry in api("GET", "/entries")["entries"]] == [
        {"replaces": [old]},
        {"replaced_by": [new]},
    ]
    assert ids(
        api("GET", "/entries/related", entry_id=new, depth=2, include_obsolete=1, types=["replaces", "refines"])
    ) == [old]

    api("PUT", "/entries", entry_id=old, entry_text="Corrected text.")
    api("PATCH", "/entries", entry_id=old, add_tags=["limits"])
    assert [version["version"] for version in api("GET", "/entries/versions", entry_id=old)["versions"]] == [3, 2, 1]
    assert [tag["name"] for tag in api("GET", "/tags")["tags"]] == ["adr", "limits"]

    assert api("DELETE", "/entries", entry_id=new, reactivate=1)["reactivated"] == [old]
    assert api("GET", "/plan")["usage"]["entries"] == 1


def test_rest_and_mcp_give_the_same_json(ana, api):
    ana.save("# Upload limit\n\nDecision: 50 MB.", tags=["adr"])
    assert api("POST", "/entries/search", question="uploads", explain=True) == ana.search("uploads", explain=True)


def test_each_refusal_has_its_status_and_code(ana, luis, api):
    assert api("GET", "/entries", 400, scope_id="one")["error"]["code"] == "invalid_request"
    assert api("GET", "/entries", 403, scope_id=luis.scope_id)["error"]["code"] == "forbidden"
    assert api("GET", "/entries", 404, scope_id=10**12)["error"]["code"] == "not_found"
    assert api("DELETE", "/entries", 404, entry_id=10**12)["error"]["code"] == "not_found"
    for key in (None, "mk_live_" + "x" * 40):
        answer = ana.http_with(key).get(API + "/scopes")
        assert (answer.status_code, answer.json()["error"]["code"]) == (401, "unauthorized")


def test_write_access_is_per_scope(ana):
    other = ana.add_scope("Other")
    http = ana.http_with(ana.add_key(scopes={ana.scope_id: True, other: False}))

    def status(scope_id):
        return http.post(
            API + "/entries/bulk", json={"scope_id": scope_id, "entries": [{"entry_text": "x"}]}
        ).status_code

    assert [status(scope_id) for scope_id in (ana.scope_id, other, ana.personal_id)] == [200, 403, 403]
    assert [scope["can_write"] for scope in http.get(API + "/scopes").json()["scopes"]] == [True, False]


@pytest.mark.parametrize(
    "body",
    [b"{", b"[]", b"\xff\xfe", b"[" * 100_000, b'{"scope_id": ' + b"9" * 5000 + b"}", b'{"scope_id": NaN}'],
    ids=range(6),
)
def test_a_broken_body_is_a_bad_request(ana, body):
    answer = ana.http.post(API + "/entries/search", content=body)
    assert (answer.status_code, answer.json()["error"]["code"]) == (400, "invalid_request")

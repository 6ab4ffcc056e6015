"""What Keepwell's own routes offer beyond `Memory`, as a plain HTTP client uses them."""

API = "/api/keepwell"


def save(ana, *entries, headers=None, **options):
    return ana.http.post(f"{API}/entries", json={"entries": entries, **options}, headers=headers)


def test_a_request_with_an_idempotency_header_is_saved_once_for_each_person(ana, luis):
    ana.share_with(luis, "writer")
    sent = {"headers": {"Idempotency-Key": "k"}, "scope": ana.scope_id}
    first, again, his = (save(who, {"text": "Tea"}, **sent).json()["entries"][0] for who in (ana, ana, luis))
    assert (again["id"], again["duplicate"], his["duplicate"]) == (first["id"], True, False)
    assert save(ana, {"text": "Coffee"}, **sent).json()["error"]["code"] == "conflict"


def test_a_batch_is_saved_whole_or_not_at_all(ana):
    bad_link = {"text": "Second", "links": [{"type": "adores", "entry_id": 1}]}
    refused = save(ana, {"text": "First"}, bad_link)
    assert (refused.status_code, refused.json()["error"]["field"]) == (400, "entries[1].type")
    assert save(ana, *[{"text": "x"}] * 501).status_code == 400
    assert ana.search()["entries"] == []
    assert len(save(ana, bad_link, skip_bad_links=True).json()["entries"][0]["link_errors"]) == 1


def test_a_cursor_neither_repeats_nor_hides_an_entry_when_others_write(ana):
    saved = [entry["id"] for entry in save(ana, *({"text": f"Note {n}"} for n in range(5))).json()["entries"]]
    seen, cursor = [], ""
    while cursor is not None:
        page = ana.http.get(f"{API}/entries", params={"limit": 2, "cursor": cursor}).json()
        seen, cursor = seen + [entry["id"] for entry in page["entries"]], page["next_cursor"]
        ana.http.delete(f"{API}/entries/{seen[-1]}")
        ana.http.patch(f"{API}/entries/{saved[0]}", json={"date": "2020-01-01"})
        save(ana, {"text": "Meanwhile"})
    assert seen == saved[::-1]


def test_the_replace_route_refuses_a_second_successor(ana):
    old = save(ana, {"text": "30 seconds", "kind": "fact", "key": "timeout"}).json()["entries"][0]["id"]
    first, second = (ana.http.post(f"{API}/entries/{old}/replace", json={"text": text}) for text in ("60", "90"))
    assert (first.json()["entry"]["key"], second.status_code) == ("timeout", 409)


def test_only_a_key_to_all_scopes_makes_one(ana):
    narrow = ana.http_with(ana.add_key(scopes={ana.scope_id: True}))
    assert narrow.post(f"{API}/scopes", json={"name": "New"}).status_code == 403
    assert [ana.http.post(f"{API}/scopes", json={"name": name}).json()["created"] for name in ("New", "new")] == [
        True,
        False,
    ]
    assert [scope["name"] for scope in ana.http.get(f"{API}/scopes").json()["scopes"]] == ["Work", "New", "Personal"]

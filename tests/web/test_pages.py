"""Entries, files, keys, the manual and the translations, without a browser."""

import re
from contextlib import closing
from datetime import date

import pytest
from babel.messages.pofile import read_po

from keepwell.domain.errors import PlanLimitError
from keepwell.operations.entries import code_anchors
from keepwell.operations.history import proposals
from keepwell.operations.identity import scopes
from keepwell.web import languages, manual_pages
from tests.support.messages import interface_messages
from tests.support.people import Person
from tests.support.servers import serving
from tests.support.transcripts import RULE, captured
from tests.support.visitors import hidden_in, shown_once, signed_in, visitor, words


def test_the_timeline_filters_and_says_what_is_wrong(ana, http):
    old = ana.save("# Queue on Redis", tags=["queue"], event_date="2024-01-05")
    new = ana.save("# Queue on NATS", event_date="2024-03-05", relations=[{"type": "replaces", "target": old}])

    def listed(query):
        return [int(id) for id in re.findall(r'id="entry-(\d+)"', http.get(f"{ana.server.url}{home}?{query}").text)]

    home = f"/scopes/{ana.scope_id}"
    assert (listed(""), listed("obsolete=1"), listed("author=99999")) == ([new], [new, old], [])
    assert listed("obsolete=1&tag=QUEUE") == listed("obsolete=1&date_to=2024-02-01") == [old]
    assert "YYYY-MM-DD" in words(http.get(f"{ana.server.url}{home}?date_from=soon&q=%00&page=1e99"))


def test_kinds_are_counted_and_filtered_and_scores_explained(ana, http):
    ana.save("A note")
    fact = http.post("new", data={"text": "Maybe a fact", "kind": "fact"}, follow_redirects=True)
    assert "Confidence 72% Stored 70% Kind +8% Hedging words" in words(fact)
    facts = words(http.get(f"{ana.server.url}/scopes/{ana.scope_id}?kind=fact"))
    assert "1 entry All Notes 1 Facts 1 Journal 0" in facts
    assert ("Maybe a fact" in facts, "A note" in facts) == (True, False)
    assert http.post("new", data={"text": "x", "kind": "poem"}).status_code == 400


def test_any_tag_is_suggested_and_shared_tags_join_entries_in_the_graph(ana, http, monkeypatch):
    monkeypatch.setattr("keepwell.operations.retrieval.overview.FACET_ENTRIES", 1)
    old, twin = (ana.save(text, tags=["Ölpreis", "100%"], event_date="2020-01-01") for text in "ab")
    ana.call("delete_entry", entry_id=ana.save("Gone", tags=["öl"]))
    ana.save("New", tags=["preis"])
    suggested = [http.get("tags/suggestions", params={"q": typed}).json() for typed in ("ÖL", "%", "preis")]
    assert suggested == [["Ölpreis"], ["100%"], ["preis", "Ölpreis"]]
    assert f'"edges": [[{old}, {twin}, "inferred"]]' in http.get("graph").text


def test_a_refused_entry_keeps_its_text_beside_the_error(http):
    answer = http.post("new", data={"text": "\nA long thought", "event_date": "2999-01-01"})
    assert answer.status_code == 400
    assert ">\n\nA long thought</textarea>" in answer.text
    assert re.search(
        r'name="event_date"[^>]*aria-invalid[^<]*<p class="error"[^>]*>Cannot be in the future', answer.text
    )


def test_an_edit_warns_of_someone_elses_and_every_version_can_return(ana, http):
    entry = ana.save("Pool size is 10")
    mine = {"text": "Pool size is 20\r\nfor now", "version": hidden_in(http.get(f"entries/{entry}/edit"), "version")}
    ana.call("update_entry", entry_id=entry, entry_text="Pool size is 40")
    warned = http.post(f"entries/{entry}/edit", data=mine)
    assert warned.status_code == 409
    assert "<del>10</del><ins>40</ins>" in warned.text
    http.post(f"entries/{entry}/edit", data=mine | {"version": hidden_in(warned, "version")})
    assert ana.get(entry)["entry_text"] == "Pool size is 20\nfor now"
    http.post(f"entries/{entry}/versions", data={"version": 1})
    assert ana.get(entry)["entry_text"] == "Pool size is 10"
    ana.call("delete_entry", entry_id=entry)
    assert "for now</textarea>" in http.post(f"entries/{entry}/edit", data=mine).text


def test_relations_and_references_are_added_and_a_stale_entry_confirmed(ana, http):
    entry, other = ana.save("Retry thrice"), ana.save("Outage")
    http.post(f"entries/{entry}/relations", data={"relation": "caused_by", "target": f"#{other} Outage"})
    http.post(f"entries/{entry}/refs", data={"type": "file", "value": "a b.py:3", "repo": "git@git.example:o/r.git"})
    code_anchors.mark_stale(ana.scope, entry, "Its lines changed", ())
    page = http.get(f"entries/{entry}")
    assert ana.get(entry)["relations"] == {"caused_by": [other]}
    assert 'href="https://git.example/o/r/blob/HEAD/a%20b.py#L3"' in page.text
    assert "Its lines changed" in page.text
    assert "Its lines changed" not in http.post(f"entries/{entry}/confirm", follow_redirects=True).text
    http.post(f"entries/{entry}/relations/remove", data={"link": hidden_in(page, "link")})
    assert ana.get(entry)["relations"] == {}


def test_attachments_have_limits_and_are_only_ever_downloads(ana, http):
    entry, full = ana.save("With files"), b"x" * 10 * 2**20

    def upload(name, content=b"<script>"):
        return http.post(f"entries/{entry}/attachments", files={"file": (name, content)})

    assert "one of these types" in words(upload("page.html"))
    assert "larger than 10 MB" in words(upload("big.zip", full + b"x"))
    assert [upload("a.PDF", full).status_code] + [upload("b.md").status_code for _ in range(5)] == [303] * 5 + [400]
    file = re.findall(r'/attachments/(\d+)"', http.get(f"entries/{entry}").text)[-1]
    download = http.get(f"attachments/{file}")
    assert (download.content, download.headers["content-disposition"]) == (b"<script>", 'attachment; filename="b.md"')
    http.post(f"entries/{entry}/attachments/{file}/delete")
    assert http.get(f"attachments/{file}").status_code == 404


def test_a_key_is_shown_once_with_write_access_per_scope(ana):
    http = signed_in(ana)
    choices = {"access": "write", "scopes": [ana.scope_id, ana.personal_id], "read_only": ana.personal_id}
    key = shown_once(http.post("/api-keys", data={"name": "ci"} | choices))
    assert [scope["can_write"] for scope in ana.http_with(key).get("/api/v1/scopes").json()["scopes"]] == [True, False]
    page = http.get("/api-keys").text
    assert key not in page
    http.post(re.search(rf'{key[-4:]}</code>.*?action="([^"]+)"', page, re.S)[1])
    assert ana.http_with(key).get("/api/v1/scopes").status_code == 401


def test_a_scope_is_renamed_and_deleted_only_by_its_name(ana, http):
    http.post("settings", data={"name": "Shop", "context": "We sell hats", "language": "en"})
    assert ana.call("get_scope_context")["context"] == "We sell hats"
    assert [http.post("delete", data={"confirm": name}).status_code for name in ("Work", " shop")] == [400, 303]
    assert http.get("tags").status_code == 404


def test_the_manual_is_the_docs_folder_and_its_links_hold(server):
    http = visitor(server)
    assert http.get("/docs/index.md").text == manual_pages.files()["index.md"].read_text()
    assert '<html lang="es"' in http.get("/docs/es/").text
    assert http.get("/docs/%2e%2e/README.md").status_code == 404
    pages = [http.get(page.address).text for page in manual_pages.pages().values()]
    for address in {link for page in pages for link in re.findall(r'(?:href|src)="(/docs/[^"#]*)', page)}:
        assert http.get(address).status_code == 200, address


@pytest.mark.parametrize("code", languages.CODES[1:])
def test_a_language_has_every_message_with_its_placeholders(code):
    with (languages.LOCALES / f"{code}.po").open("rb") as file:
        catalog = read_po(file)
    known = {message.id: message.string for message in catalog if message.id}
    assert [message for message in interface_messages() if not known.get(message)] == []
    for english, translated in known.items():
        assert len({str(sorted(re.findall(r"%\(\w+\)s|\{[^}]*\}", str(text)))) for text in (english, translated)}) == 1


def test_refusals_are_in_the_visitors_language(server):
    answer = visitor(server).post("/login", data={"email": "x"}, headers={"Accept-Language": "es-MX,en;q=0.8"})
    assert "No es una dirección de correo." in words(answer)


def test_a_link_in_an_excerpt_is_its_text(http, ana):
    ana.save('# Reading\n\nSee [Raft](https://example.com/Raft_(algorithm)) and [Paxos](https://example.com "Paper").')
    assert "See Raft and Paxos." in words(http.get("", follow_redirects=True))


@pytest.mark.parametrize("page", ["", "/tags", "/trash", "/archived", "/snapshots", "/watches"])
def test_a_page_past_the_end_says_so(ana, http, page):
    ana.save("Something", tags=["some"])
    assert "There is no page 7" in words(http.get(f"{ana.server.url}/scopes/{ana.scope_id}{page}?page=7"))


def test_a_full_plan_names_the_trash_in_the_readers_language_and_erasing_makes_room(tmp_path):
    plans = {"small": {"storage_bytes": 3 * 2**20, "entries": 1_000}}
    with serving(tmp_path, plans=plans, default_plan="small") as server, closing(Person(server)) as ana:
        http, home = signed_in(ana), f"/scopes/{ana.scope_id}"
        old, new = ana.save("Old"), ana.save("New")

        def attach(entry):
            return http.post(f"{home}/entries/{entry}/attachments", files={"file": ("a.txt", bytes(2 * 2**20))})

        attach(old)
        ana.call("delete_entry", entry_id=old)
        assert "2 MB of them by entries in the trash" in words(attach(new))
        assert http.post(f"{home}/trash/{new}/erase").status_code == 409
        http.post(f"{home}/trash/{old}/erase")
        assert attach(new).status_code == 303


def test_numbers_and_dates_in_a_refusal_are_written_as_its_language_does():
    error = PlanLimitError(
        "The plan of this scope's owner allows {limit:,} interactions a month, and they are used up. "
        "They renew on {date}.",
        limit=10_000,
        date=date(2027, 1, 1),
    )
    assert re.search(r"10\.000\b.* 1 ene 2027", languages.language("es").explain(error))


def test_an_unexpected_error_is_a_page_with_the_requests_id(ana, http, monkeypatch):
    monkeypatch.setattr("keepwell.operations.retrieval.searching.tag_counts", lambda scope: {}["zanzibar"])
    failed = http.get("tags", headers={"Accept": "text/html", "X-Request-Id": "r-1"})
    assert (failed.status_code, "zanzibar" in failed.text) == (500, False)
    assert "The server failed unexpectedly. Its log has more under request r-1." in words(failed)
    assert "default-src 'none'" in failed.headers["Content-Security-Policy"]


def test_in_spanish_the_notice_about_meaning_and_a_full_quota_read_as_spanish(tmp_path):
    settings = {"plans": {"small": {"scopes": 1}}, "default_plan": "small", "embedding_model": "./missing"}
    with serving(tmp_path, **settings) as server, closing(Person(server)) as ana:
        http = signed_in(ana)
        http.post("/account", data={"name": "Ana", "time_zone": "UTC", "language": "es"})
        ana.save("Las facturas salen el lunes")
        found = words(http.get(f"/scopes/{ana.scope_id}?q=facturas"))
        assert "La búsqueda por significado está desactivada: no existe la carpeta missing." in found
        assert "límite de ámbitos propios de tu plan es 1." in words(http.post("/scopes", data={"name": "Otro"}))


def test_every_form_that_saves_text_warns_of_the_secret_that_it_removed(ana, http):
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    scopes.set_secrets_policy(ana.scope, "warn")
    entry, text = ana.save(f"Once {token}"), f"Deploy with {token}"
    ana.call("update_entry", entry_id=entry, entry_text="Clean")
    scopes.set_secrets_policy(ana.scope, "redact")
    captured(ana.scope, RULE)
    for address, sent in (
        ("new", {"text": text}),
        (f"entries/{entry}/versions", {"version": 1}),
        (f"entries/{entry}/edit", {"text": text, "version": 3}),
        (f"entries/{entry}/refs", {"type": "url", "value": f"https://a.example/?token={token}"}),
        ("new", {"text": f"{text} again", "replaces": entry}),
        (f"review/proposals/{proposals.waiting(ana.scope, 1)[0].id}/accept", {"text": text}),
        ("settings", {"name": "Work", "language": "en", "instructions": text}),
        ("snapshots", {"label": text}),
    ):
        page = http.post(address, data=sent, follow_redirects=True).text
        assert re.search(r'banner warning" role="alert">.*A secret \(github-token\) in the \w+ was replaced', page), (
            address
        )
        assert token not in page, address
    imported = http.post("import", files={"files": ("deploy.md", f"# Deploy\n\n{text}")})
    assert "A secret (github-token) in the text was replaced" in words(imported)

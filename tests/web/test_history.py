"""The History page and a conversation's page."""

import re
from html import unescape

import pytest

from keepwell.domain.history import Captured
from keepwell.operations.core import embedding
from keepwell.operations.history import capturing, privacy, reading
from keepwell.operations.identity import membership
from keepwell.web import matches
from tests.support.servers import eventually
from tests.support.transcripts import captured, committed
from tests.support.visitors import signed_in, words

pytestmark = pytest.mark.one_database


def test_a_timeline_without_entries_points_to_the_history_that_the_person_may_see(ana, luis):
    ana.share_with(luis, "reader")
    reader, home = signed_in(luis), f"/scopes/{ana.scope_id}"
    captured(ana.scope, "And my salary?")
    assert "Nothing here yet" in words(reader.get(home))
    committed(ana.scope, "Stop after three card attempts")
    assert "has conversations or commits" in words(reader.get(home))


def test_either_address_of_a_shared_exchange_opens_it_for_everyone_until_it_is_made_private(ana, luis, person):
    ana.share_with(luis, "reader")
    author, colleague, home = signed_in(ana), signed_in(luis), f"/scopes/{ana.scope_id}/history"
    original = captured(ana.scope, "Who keeps the ledger?")
    private = captured(ana.scope, "And my salary?")
    privacy.share(ana.scope, original)
    opened = colleague.get(f"{home}/{original}", follow_redirects=True)
    assert ("Who keeps the ledger?" in opened.text, "salary" in opened.text) == (True, False)
    assert author.get(opened.url.path).headers["location"] == f"{home}/{original}#record-{original}"
    assert colleague.get(f"{home}/{private}").status_code == 404
    assert colleague.get(f"/scopes/{luis.scope_id}/history/{original}").status_code == 404
    author.post(f"{home}/{original}/unshare")
    assert colleague.get(f"{home}/{original}").status_code == 404


def test_a_search_goes_on_page_by_page_and_reaches_each_record_once(ana, http):
    said = [f"Ticket {n} about {('billing', 'the ticket queue', 'logins', 'a late ferry')[n % 4]}" for n in range(130)]
    capturing.store(
        ana.scope,
        [
            Captured(kind="commit", key=f"k{n}", at=1e9 + n, answer=text, commit=f"{n:040}")
            if n % 3
            else Captured(kind="exchange", key=f"k{n}", at=1e9 + n, prompt=text, answer="Done", conversation="talk")
            for n, text in enumerate(said)
        ],
    )
    eventually(lambda: not embedding.has_backlog(ana.server.runtime))
    found, address = [], f"{http.base_url}history?q=late+ticket"
    while address:
        page = http.get(address).text
        found += re.findall(r'class="cover" href="[^"]*/(\d+)\?', page)
        address = (link := re.search(r'rel="next" href="([^"]+)"', page)) and ana.server.url + unescape(link[1])
    assert len(found) == len(set(found)) >= 32


@pytest.mark.parametrize("part", ["prompt", "answer"])
def test_a_result_leads_to_its_marked_match_and_a_long_prompt_is_folded(ana, http, part):
    texts = dict.fromkeys(["prompt", "answer"], "Some words about a zeppelin.\n\n" + "Nothing to see here.\n\n" * 200)
    texts[part] += "The **zeppelin hangar** <b>closes</b> at [six](https://a.example/zeppelin)."
    record = captured(ana.scope, texts["prompt"], texts["answer"])
    link = unescape(re.search(r'class="cover" href="([^"]+)"', http.get("history?q=zeppelin+hangar").text)[1])
    page = http.get(ana.server.url + link).text
    assert link.endswith("#match")
    assert re.search(r'Nothing to see here.\s*(</p>\s*<p>)?The (<strong>|\*\*)<span id="match"><mark>zeppelin<', page)
    assert ("<b>closes" in page, page.count('id="match"')) == (False, 1)
    assert ("<details open><summary>The rest of" in page) == (part == "prompt")
    assert "<details><summary>The rest of the prompt" in http.get(f"history/{record}").text


def test_marking_a_match_at_any_position_adds_no_markup():
    answer = '[a > b](https://a.example "x > <i>") `<i>` &lt;i&gt; <i>'
    said = Captured(kind="exchange", key="k", at=0, prompt="<i> a", answer=answer)
    for position in range(len(said.text) + 2):
        prompt, _, html, _ = matches.shown(said, "a b i x", position)
        assert "<mark>" in html
        assert "<i>" not in re.sub(r'title="[^"]*"', "", prompt + html)


def test_a_demoted_member_still_unshares_and_forgets(ana, luis):
    ana.share_with(luis, "writer")
    theirs = luis.caller.scope(ana.scope_id).for_writing()
    privacy.share(theirs, record := captured(theirs, "Who keeps the ledger?"))
    membership.set_role(ana.scope, luis.caller.user.id, "reader")
    http, address = signed_in(luis), f"/scopes/{ana.scope_id}/history/{record}"
    assert re.findall(rf'action="{address}/(\w+)"', http.get(address).text) == ["forget", "unshare", "erase"]
    http.post(f"{address}/unshare")
    assert (reading.latest(ana.scope, 5), "/share" in http.get(address).text) == ([], False)
    http.post(f"{address}/forget")
    assert reading.latest(theirs, 5) == []


def test_an_unpushed_commit_is_marked_and_a_commit_is_erased_by_its_capturer_or_the_owner(ana, luis, person):
    mei = person("Mei")
    for guest in (luis, mei):
        ana.share_with(guest, "writer")
    theirs, home = luis.caller.scope(ana.scope_id).for_writing(), f"/scopes/{ana.scope_id}/history"
    committed(theirs, "Pushed already")
    committed(theirs, "Still local", pushed=False, commit="b" * 40)
    capturer, owner, other = map(signed_in, (luis, ana, mei))
    assert re.search("Still local.*until it is pushed.*Pushed already(?!.*until)", words(capturer.get(home)))
    (pushed,) = reading.latest(ana.scope, 5)
    erase = f"{home}/{pushed.id}/erase"
    assert [erase in http.get(f"{home}/{pushed.id}").text for http in (capturer, owner, other)] == [True, True, False]
    assert [http.post(erase).status_code for http in (other, owner)] == [403, 303]
    assert reading.latest(ana.scope, 5) == []


def test_an_exchange_that_grew_after_it_was_shared_says_so_until_the_rest_is_shared(ana, http):
    privacy.share(ana.scope, record := captured(ana.scope, "Why?", "Because.", key="same", at=1e9))
    captured(ana.scope, "Why?", "Because. And there is more.", key="same", at=1e9)
    assert "Partly shared Share the rest Make private" in words(http.get(f"history/{record}"))
    assert "Shared Make private" in words(http.post(f"history/{record}/share", follow_redirects=True))

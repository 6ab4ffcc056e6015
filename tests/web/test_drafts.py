"""Nobody loses what they type, and nobody else gets it. The tests find every form with long text by themselves."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from keepwell.operations.entries import trash
from keepwell.operations.history import forgetting, proposals
from keepwell.operations.identity import credentials, membership, scopes
from keepwell.web.routing import PAGES
from tests.support.browsers import choose_password, press
from tests.support.people import Person
from tests.support.transcripts import RULE, captured
from tests.support.visitors import PASSWORD, hidden_in, signed_in, visitor, words

MINE = "My own <b>words</b>,\nwhich took long to write"
STORED = "Invoices go out from Zanzibar"


@pytest.fixture
def expects_refusals():
    return True


@pytest.fixture
def ana(site):
    with closing(Person(site)) as person:
        yield person


@pytest.fixture
def luis(site, ana):
    with closing(Person(site, "Luis")) as person:
        ana.share_with(person, "writer")
        yield person


def furnished(person, scope_id):
    """Give the person what makes every form appear, and return the addresses of all pages of the scope."""
    record = captured(person.caller.scope(scope_id).for_writing(), f"{RULE[:-1]} in Zanzibar.")
    person.edited, person.replaced = person.save(STORED, scope_id), person.save(f"{STORED} by post", scope_id)
    ids = {"scope_id": scope_id, "entry_id": person.edited, "record_id": record, "group_id": 0}
    pages = [each for each in PAGES if each.method == "GET" and each.gives == "page" and not each.public]
    return [*(each.path.format(**ids) for each in pages), f"/scopes/{scope_id}/new?replaces={person.replaced}"]


@pytest.fixture
def forms(window, ana, model):
    """Opens a tab for each page with a text area that a person finds in Ana's scope, and types into it."""
    model.script = [200, model.says("From Zanzibar [1]."), "data: [DONE]"]

    def opened(person, typed=MINE):
        choose_password(first := window(), person.password_link)
        tabs = []
        for address in furnished(person, ana.scope_id):
            if "<textarea" in first.request.get(address).text():
                tabs.append(tab := window(first))
                tab.goto("/scopes")
                tab.goto(address)
                tab.address = address
                type_into(tab, typed)
        assert len(tabs) >= 5
        return tabs

    return opened


def type_into(tab, text):
    tab.evaluate("document.querySelector('textarea').closest('details')?.setAttribute('open', '')")
    for area in tab.locator("textarea").all():
        area.fill(text if tab.address.count("/ask") else f"{text} ({tab.address})")


def submit(tab):
    tab.locator("textarea").first.press("Control+Enter")


def expect_typed(tab, text=MINE):
    for area in [tab.locator("textarea").first, tab.locator("textarea").last]:
        expect(area).to_have_value(re.compile(f"^{re.escape(text)}".replace("\\\n", r"\n")))
        expect(area).to_be_visible()


def save(tab):
    """Send the form, and wait until it is taken."""
    submit(tab)
    expect(tab.locator(".notice, .answer:not(.writing), .empty:has-text('answers that')")).to_be_visible()


def kept_in(tab):
    return tab.evaluate("JSON.stringify([{...sessionStorage}, {...localStorage}, history.state])")


def sign_in(tab, person):
    tab.goto("/login")
    tab.get_by_label("Email").fill(person.email)
    tab.get_by_label("Password").fill(PASSWORD)
    press(tab, "Sign in")
    tab.wait_for_url("**/scopes")


def test_every_form_with_long_text_is_declared_and_none_lets_the_browser_restore_old_values(ana, page):
    found = set()
    for address in furnished(ana, ana.scope_id):
        html = page.request.get(address).text()
        loose = page.evaluate(
            """(html) => [...new DOMParser().parseFromString(html, 'text/html')
              .querySelectorAll('input, select, textarea')]
              .filter((each) => each.type !== 'hidden' && ![each, each.form].some((it) => it?.autocomplete === 'off'))
              .map((each) => each.outerHTML)""",
            html,
        )
        assert loose == [], address
        for form in (each for each in html.split("<form") if "<textarea" in each):
            action, names = re.search(r'action="([^"?]+)', form)[1], re.findall(r'<textarea[^>]* name="(\w+)', form)
            (declared,) = [
                each for each in PAGES if each.writes + each.only_reads and each.route().path_regex.match(action)
            ]
            assert (" data-draft=" in form, tuple(names)) == (True, declared.long_fields), address
            found.add(declared)
    assert found == {each for each in PAGES if each.long_fields}


def test_text_survives_back_forward_and_a_reload_and_is_dropped_once_it_is_saved(ana, forms):
    for tab in forms(ana):
        tab.go_back()
        tab.go_forward()
        expect_typed(tab)
        tab.goto("/account")
        tab.go_back()
        tab.reload()
        expect_typed(tab)
        save(tab)
        assert ("own" in kept_in(tab)) == tab.address.endswith("/ask")
    assert [MINE in entry["entry_text"] for entry in ana.search()["entries"]] == [True] * 4
    assert MINE in ana.call("get_scope_context")["context"]


def test_text_stays_while_the_server_is_down_or_the_sign_in_has_expired_and_is_then_saved(ana, forms, window):
    tabs = forms(ana)
    context = tabs[0].context
    for failure in (lambda route: route.abort("connectionrefused"), lambda route: route.fulfill(status=502, body="No")):
        context.route("**/*", failure)
        for tab in tabs:
            submit(tab)
            expect(tab.locator(".failed, #offline").filter(visible=True)).to_have_text(re.compile("not answer|broke"))
            expect_typed(tab)
        context.unroute("**/*")
    credentials.revoke_all(ana.caller, ["signin"])
    for tab in tabs:
        submit(tab)
        expect(tab.locator(".failed")).to_contain_text("Your sign-in has expired")
        expect(tab.get_by_role("link", name="Sign in, in a new tab")).to_be_in_viewport()
        expect_typed(tab)
    tabs[0].reload()
    sign_in(window(tabs[0]), ana)
    tabs[0].reload()
    for tab in tabs:
        expect_typed(tab)
        save(tab)
    assert [MINE in entry["entry_text"] for entry in ana.search()["entries"]] == [True] * 4


@pytest.mark.parametrize(("loss", "reason"), [("demoted", "for reading only"), ("removed", "not shared with you")])
def test_a_writer_who_lost_access_still_has_their_text_even_after_a_reload(ana, luis, forms, loss, reason):
    tabs = forms(luis)
    if loss == "demoted":
        membership.set_role(ana.scope, luis.caller.user.id, "reader")
        tabs = [tab for tab in tabs if not tab.address.endswith("/ask")]
    else:
        membership.remove_member(ana.scope, luis.caller.user.id)
    for tab in tabs:
        submit(tab)
        expect(tab.locator(".failed")).to_contain_text(reason)
        expect_typed(tab)
        tab.reload()
        expect(tab.locator(".stranded code")).to_contain_text(MINE)


def test_a_stale_tab_keeps_its_text_and_overwrites_nothing_unasked(ana, forms, window):
    for stale in forms(ana):
        other = window(stale)
        other.goto(address := stale.address)
        other.address = address
        type_into(other, "Their words")
        save(other)
        other.close()
        stale.reload()  # The draft must still know what it was written for.
        if address.endswith(("/review", f"={ana.replaced}")):  # These forms are gone.
            expect(stale.locator(".stranded code")).to_contain_text(MINE)
        elif address.endswith(("/new", "/ask")):
            expect_typed(stale)
        else:
            submit(stale)
            expect(stale.get_by_role("alert").first).to_contain_text("changed")
            expect(stale.locator("main")).to_contain_text("Their words")
            expect_typed(stale)
            assert "Their words" in str(ana.call("get_scope_context") if "settings" in address else ana.get(ana.edited))
            save(stale)
    assert MINE in ana.get(ana.edited)["entry_text"]
    assert MINE in ana.call("get_scope_context")["context"]


def test_a_stale_tab_keeps_its_text_when_the_entry_or_the_proposal_has_gone(ana, forms):
    tabs = [tab for tab in forms(ana) if re.search("edit|replaces|review", tab.address)]
    proposals.dismiss(ana.scope, proposals.waiting(ana.scope, 1)[0].id)
    for entry in (ana.edited, ana.replaced):
        trash.delete_entry(ana.scope, entry)
    for tab in tabs:
        submit(tab)
        expect(tab.get_by_role("alert")).to_contain_text(re.compile("was deleted while|settled meanwhile"))
        expect_typed(tab)
        if "review" not in tab.address:
            save(tab)
    assert [MINE in entry["entry_text"] for entry in ana.search()["entries"]] == [True] * 2


def test_back_after_a_save_does_not_undo_a_later_edit(ana, page, window):
    entry = ana.save("First")
    for tab, text in ((page, "From tab A"), (window(page), "From tab B")):
        tab.goto(f"/scopes/{ana.scope_id}/entries/{entry}/edit")
        tab.get_by_label("Text", exact=True).fill(text)
        save(tab)
    page.go_back()
    expect_typed(page, "From tab A")
    press(page, "Save")
    expect(page.locator(".conflict ins")).to_have_text("B")
    assert ana.get(entry)["entry_text"] == "From tab B"
    press(page, "Preview")
    expect(page.locator("#preview")).to_contain_text("From tab")


def test_a_draft_is_discarded_only_on_request(ana, page):
    for control, role in (("Cancel", "link"), ("Discard it", "button")):
        page.goto(f"/scopes/{ana.scope_id}/new")
        expect(page.get_by_label("Text", exact=True)).to_be_empty()
        page.get_by_label("Text", exact=True).fill(MINE)
        page.reload()
        with page.expect_navigation():
            press(page, control, role)
        assert (page.asked[-1], "own" in kept_in(page)) == ("Discard what you have typed?", False)


def test_the_next_person_in_the_browser_finds_no_draft(ana, luis, forms):
    first, away, *others = forms(ana)
    signed_in(luis)
    away.goto("about:blank")
    press(first, "Sign out")
    first.wait_for_url("**/login*")
    assert "own" not in kept_in(first)
    sign_in(first, luis)
    first.goto(first.address)
    away.go_back()
    for tab in (first, away, *others):
        expect(tab.locator(".me")).to_contain_text("Luis")
        tab.wait_for_load_state()
        assert MINE[:6] not in kept_in(tab) + tab.content() + str(
            [each.input_value() for each in tab.locator("textarea").all()]
        )
        assert "own+" not in kept_in(tab)


@pytest.mark.parametrize("erased", ["entries and history", "scope"])
def test_no_tab_keeps_or_shows_erased_text(ana, forms, erased):
    tabs = forms(ana, STORED)
    (asking,) = [tab for tab in tabs if tab.address.endswith("/ask")]
    asking.get_by_label("Your question").fill("Where do invoices go out?")
    save(asking)
    expect(asking.locator("#answer")).to_contain_text("Zanzibar")
    tabs = [tab for tab in tabs if not tab.address.endswith("/new")]  # A new entry begins with nothing stored.
    if erased == "scope":
        scopes.delete_scope(ana.scope)
    else:
        tabs = [tab for tab in tabs if not tab.address.endswith("/settings")]
        forgetting.forget(ana.scope, "talk-1")
        for entry in (ana.edited, ana.replaced):
            trash.erase_entry(ana.scope, entry)
    expect(asking.locator("main")).not_to_contain_text("Zanzibar")
    for tab in tabs:
        tab.reload()
        tab.wait_for_function("() => !JSON.stringify({...sessionStorage}).includes('Zanzibar')")
        assert "Zanzibar" not in kept_in(tab) + tab.content(), tab.address


def test_accept_saves_a_proposal_in_the_words_of_its_box(ana, page):
    captured(ana.scope, RULE)
    press(page, "Review", "link")
    page.get_by_text("Reword it").click()
    page.get_by_label("Text", exact=True).fill("Tests migrate staging.")
    page.get_by_role("button", name="Accept").click()
    expect(page.locator(".notice")).to_be_visible()
    assert [entry["entry_text"] for entry in ana.search()["entries"]] == ["Tests migrate staging."]


def test_without_scripts_each_refusal_holds_the_text_but_not_for_another_person(site, ana, luis):
    entry, outsider = ana.save("First"), Person(site, "Mei")
    membership.set_role(ana.scope, luis.caller.user.id, "reader")
    refused = {401: visitor(site), 403: signed_in(luis), 404: signed_in(outsider)}
    for page in (each for each in PAGES if each.long_fields):
        address = page.path.format(scope_id=ana.scope_id, entry_id=entry, proposal_id=1)
        sent = dict.fromkeys(page.long_fields, "Long <work>") | {"tags": "a"}
        for status, http in refused.items():
            if page.writes or status != 403:
                held = http.post(address, data=sent)
                assert (held.status_code, hidden_in(held, "tags")) == (status, "a")
                assert held.text.count("Long &lt;work&gt;</textarea>") == len(page.long_fields)
        other = refused[403].post(address, data=sent | {"typist": ana.caller.user.uuid})
        assert ("Someone else has signed in" in words(other), "Long" in other.text) == (True, False)

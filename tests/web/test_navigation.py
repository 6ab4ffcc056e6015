"""Back, the focus, the scroll position and the keyboard, in Chromium."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect
from sqlalchemy import text as sql

from keepwell.domain.entries import Content
from keepwell.operations.curation import memories
from keepwell.operations.identity import accounts
from tests.support.browsers import choose_password, press
from tests.support.people import Person
from tests.support.transcripts import captured
from tests.support.visitors import PASSWORD

PHONE = {"width": 360, "height": 640}


@pytest.fixture
def expects_refusals():
    return True


@pytest.fixture
def ana(site):
    with closing(Person(site)) as person:
        yield person


def test_back_shows_the_ticked_tag_after_the_tags_have_changed_and_clear_keeps_the_question(ana, page):
    entry = ana.save("# Invoices go out on Monday", tags=["billing"])
    ana.save("# Invoices are kept for years", tags=["law"])
    page.reload()
    page.get_by_label("Search", exact=True).fill("invoices")
    page.get_by_text("Filters").click()
    page.get_by_label("billing").check()
    expect(page.locator("#results li")).to_have_count(1)
    page.locator(".cover").click()
    page.wait_for_url(f"**/{entry}")
    ana.save_all([{"entry_text": f"Note {n}", "tags": ["newer", "newest"]} for n in range(3)])
    page.go_back()
    expect(page.locator("label:has(:checked)").filter(visible=True)).to_have_text(["billing"])
    press(page, "Clear", "link")
    expect(page.locator("#results mark")).to_have_count(2)
    assert page.url.endswith("?q=invoices")


def test_back_after_a_replacement_a_deletion_or_a_new_key_leads_on(ana, page):
    old = ana.save("# Deploy on Friday")
    page.goto(f"/scopes/{ana.scope_id}/new?replaces={old}")
    page.get_by_label("Text", exact=True).fill("# Deploy daily")
    with page.expect_navigation(url="**/entries/*"):
        press(page, "Save")
    page.go_back()
    press(page, "Deploy daily", "link")
    with page.expect_navigation(url=f"**/scopes/{ana.scope_id}"):
        press(page, "Delete")
    page.go_back()
    expect(page.get_by_role("alert")).to_contain_text("This entry was deleted")
    press(page, "Restore")
    expect(page.locator("h1")).to_have_text("Deploy daily")

    page.goto("/account")
    page.get_by_label("Time zone").fill("Mars/Olympus")
    with page.expect_navigation():
        press(page, "Save")
    expect(page.get_by_label("Time zone")).to_be_focused()
    press(page, "API keys", "link")
    page.get_by_label("Name", exact=True).fill("ci")
    press(page, "Create the key")
    expect(page.locator(".secret")).to_be_in_viewport()
    page.reload()
    expect(page.locator("main .rows:not(.chosen) > li")).to_have_count(2)
    assert [page.go_back().status for _ in range(2)] == [200, 200]


def test_each_settled_row_hands_its_place_and_the_focus_to_the_next(ana, page):
    for n, tool in enumerate(("make", "uv", "ruff", "mypy", "git")):
        captured(ana.scope, f"From now on, always use {tool} for the step number {n}, never anything else.")
    for text in ("Tea", "Tea", "Coffee", "Coffee"):
        memories.save_memory(ana.scope, Content(text=text, event_date=ana.caller.today), {})
    for _ in range(8):
        ana.add_key()
    page.set_viewport_size(PHONE)
    review, rows = f"/scopes/{ana.scope_id}/review", page.locator("main .rows > li")
    for address, index, label in (
        (review, 3, "Accept"),
        (review, 2, "Dismiss"),
        (review, 3, "Keep apart"),
        ("/api-keys", 6, "Revoke"),
    ):
        page.goto(address)
        following = rows.nth(index + 1).inner_text()
        (button := rows.nth(index).get_by_role("button", name=label)).scroll_into_view_if_needed()
        top = rows.nth(index).bounding_box()["y"]
        button.click()
        expect(page.locator(".notice")).to_be_in_viewport()
        expect(rows.nth(index).get_by_role("button").first).to_be_focused()
        expect(page.locator(":focus")).to_be_in_viewport()
        assert rows.nth(index).inner_text() == following
        assert page.evaluate("scrollY") > 0
        assert label == "Keep apart" or abs(rows.nth(index).bounding_box()["y"] - top) < 2


def test_the_first_owner_gets_the_browsers_time_zone_and_sees_why_their_account_stays(site, window):
    with site.runtime.database.transaction() as tx:  # Other tests make operators on this server.
        tx.run(sql("UPDATE users SET operator = FALSE WHERE id > 1"))
    page = window(timezone_id="Pacific/Kiritimati", viewport=PHONE)
    page.goto(site.welcome.password_link)
    page.get_by_label("Email").fill("first@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Save and sign in")
    page.wait_for_url("**/scopes")
    assert accounts.find_user(site.runtime, "first@example.com").time_zone == "Pacific/Kiritimati"
    page.goto("/account")
    page.locator(".perilous").get_by_label("Current password").fill(PASSWORD)
    press(page, "Delete your account")
    expect(page.get_by_text("only operator")).to_be_in_viewport()


def test_history_follows_the_keyboard_to_a_match_deep_in_an_exchange(ana, page):
    captured(ana.scope, "Read this log:\n" + "All is well.\n" * 300 + "The zeppelin hangar closed.\n" + "More.\n" * 99)
    page.goto(f"/scopes/{ana.scope_id}/history")
    page.keyboard.type("/zeppelin")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.wait_for_load_state()
    for key in ("/", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#match mark")).to_be_in_viewport()
    page.goto(f"/scopes/{ana.scope_id}/tags")
    page.keyboard.press("?")
    expect(page.locator("#shortcuts dt").filter(visible=True).nth(1)).not_to_have_text("Search")


def test_a_filtered_link_shows_results_on_a_phones_first_screen(ana, window):
    ana.save("# Invoices go out on Monday", tags=["billing"])
    choose_password(page := window(viewport=PHONE), ana.password_link)
    page.goto(f"/scopes/{ana.scope_id}?tag=billing&obsolete=1")
    expect(page.locator(".cover")).to_be_in_viewport()
    expect(page.locator(".filters summary")).to_have_text(re.compile(r"Filters\s*2"))


def test_the_graphs_finder_and_the_palette_say_what_they_found(ana, page):
    ana.save("# Queue on Redis", obsolete=True)
    page.goto(f"/scopes/{ana.scope_id}/graph")
    page.get_by_label("Find an entry").fill("zeppelin")
    expect(page.locator(".finder").get_by_role("status")).to_contain_text("None of the drawn entries")
    page.keyboard.press("Control+k")
    page.keyboard.type("redis")
    expect(page.get_by_role("option")).to_contain_text("Obsolete")


def test_only_a_number_of_days_warns_that_history_is_removed(ana, page):
    page.goto(f"/scopes/{ana.scope_id}/settings")
    for days in ("30", ""):
        page.get_by_label("Days to keep history").fill(days)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert (len(page.asked), ana.scope.info.history_days) == (1, int(days) if days else None)

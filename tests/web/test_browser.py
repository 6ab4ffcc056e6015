"""The web app in Chromium. Every test also fails on an error in the console, or a request to another host."""

import re
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata
from playwright.sync_api import expect

from keepwell.domain.entries import Content
from keepwell.operations.curation import memories, review
from keepwell.operations.entries import attachments, code_anchors
from keepwell.operations.identity import administration, profiles, terminals
from keepwell.storage.identity import user_rows
from keepwell.web.routing import PAGES
from keepwell.web.themes import THEMES
from tests.support.apps import App, Memory
from tests.support.browsers import node_tool, press
from tests.support.clients import Blocking, http_client
from tests.support.people import Person
from tests.support.servers import eventually, listening
from tests.support.transcripts import RULE, captured, committed, with_edit
from tests.support.visitors import PASSWORD, signed_in

MARKUP = "\"'><img src=x class=planted>"
AXE_RUN = """async ([exclude, rules]) => [
  (await axe.run({exclude}, {resultTypes: ['violations'], preload: false, ...rules})).violations,
  document.documentElement.scrollWidth,
]"""
# It names the parts that many pages share, which axe need judge only once. Options in a list have no looks.
OPEN_ALL = """() => {
  document.querySelectorAll('details').forEach((each) => (each.open = true));
  document.querySelectorAll('datalist').forEach((each) => each.replaceChildren());
  return ['.sidebar:has(.jump)', '.tabs'].filter((part) => document.querySelector(part));
}"""
BY_LOOKS = ["color-contrast", "link-in-text-block", "scrollable-region-focusable", "button-name"]


@pytest.fixture
def ana(site):
    with closing(Person(site)) as person:
        yield person


def test_the_sdk_signs_in_through_the_consent_page(site, ana, window):
    signed_in(ana)
    address, result, memory = Future(), Future(), Memory()

    class Callback(BaseHTTPRequestHandler):
        def do_GET(self):
            if query := dict(parse_qsl(urlsplit(self.path).query)):
                result.set_result(AuthorizationCodeResult(**query))
            body = b'<link rel="icon" href="data:,">Done'  # with no icon to fetch from a listener that has closed
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    async def visit(url):
        address.set_result(url)

    @asynccontextmanager
    async def connection():
        metadata = OAuthClientMetadata(client_name="Desk", redirect_uris=[f"http://127.0.0.1:{port}/callback"])
        auth = OAuthClientProvider(url, metadata, memory, visit, lambda: anyio.to_thread.run_sync(result.result, 60))
        async with httpx2.AsyncClient(auth=auth) as http, Client(streamable_http_client(url, http_client=http)) as mcp:
            yield mcp

    def assistant():
        with Blocking(connection()) as mcp:
            mcp.add_entries_bulk(scope_id=ana.scope_id, entries=[{"entry_text": "Signed in"}])
            return mcp.list_scopes()["scopes"]

    with ThreadingHTTPServer(("127.0.0.1", 0), Callback) as listener, ThreadPoolExecutor() as pool:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        url, port = site.url + "/mcp", listener.server_port
        reached, page = pool.submit(assistant), window()
        page.goto(address.result(60))
        page.get_by_label("Email").fill(ana.email)
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.get_by_role("radio", name="Read only")).to_be_checked()
        expect(page.locator("main")).to_contain_text(re.compile(f"Desk asks.*127.0.0.1:{port}", re.S))
        page.get_by_label("Read and write").check()
        page.get_by_label("Only some").check()
        page.get_by_role("checkbox", name="Work", exact=True).check()
        press(page, "Allow")
        assert [scope["scope_id"] for scope in reached.result(60)] == [ana.scope_id]
        page.wait_for_url("**/callback?*")
        page.goto("/apps")
        listener.shutdown()
    press(page, "Disconnect: Desk")
    expect(page.get_by_text("No apps yet")).to_be_visible()
    assert ana.http_with(memory.tokens.access_token).post("/mcp").status_code == 401


def test_two_people_share_a_scope_until_one_is_removed(site, ana, page, window):
    press(page, "Members", "link")
    page.get_by_label("Email").fill("luis@harbour.example")
    press(page, "Invite")
    luis = window()
    luis.goto(page.locator(".secret code").inner_text())
    press(page, "Timeline", "link")
    luis.get_by_label("Your name").fill("Luis")
    luis.get_by_label("Password").fill(PASSWORD)
    press(luis, "Create my account and join")
    press(luis, "New entry", "link")
    luis.get_by_label("Text", exact=True).fill("# Deploy on Friday\n\nOnce a **week**.")
    press(luis, "Preview")
    expect(luis.locator("#preview strong")).to_have_text("week")
    press(luis, "Save")
    press(luis, "API keys", "link")
    luis.get_by_label("Name", exact=True).fill("ci")
    press(luis, "Create the key")
    script = http_client(site.url, luis.locator(".secret code").inner_text(), params={"scope_id": ana.scope_id})

    def titles():
        return [entry["title"] for entry in script.post("/api/v1/entries/search").json()["entries"]]

    press(page, "Deploy on Friday", "link")  # which has come without a reload
    press(page, "Replace", "link")
    page.get_by_label("Text", exact=True).fill("# Deploy daily")
    press(page, "Save")
    expect(page.locator(".chain")).to_contain_text("Deploy on Friday")
    assert titles() == ["Deploy daily"]
    press(page, "Delete")
    press(page, "Trash", "link")
    assert titles() == []
    press(page, "Restore: Deploy daily")
    press(page, "Members", "link")
    assert titles() == ["Deploy daily"]
    press(page, "Remove: Luis")
    expect(page.get_by_text("no longer reach")).to_be_visible()
    assert script.post("/api/v1/entries/search").status_code == 403


def test_search_follows_the_keyboard(ana, page):
    wanted = ana.save("# Invoices go out on Monday")
    ana.save("# The cat sleeps")
    page.keyboard.type("/invoi")
    expect(page.locator("#results mark")).to_have_text("Invoices")
    page.get_by_text("Why this result").first.click()
    expect(page.locator(".why dl").first).to_contain_text("Words")
    for key in ("/", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url(f"**/entries/{wanted}")


def test_an_answer_shows_while_it_is_written(ana, page, model):
    entry, seen = ana.save("Invoices go out on Monday"), threading.Event()
    model.script = [200, model.says("On Mon"), seen, model.says("day [1]."), "data: [DONE]"]
    press(page, "Ask", "link")
    page.get_by_label("Your question").fill("When are invoices sent?")
    press(page, "Ask")
    expect(page.locator(".answer")).to_have_text("On Mon")
    seen.set()
    press(page, "[1]", "link")
    page.wait_for_url(f"**/entries/{entry}")
    page.go_back()
    expect(page.locator(".answer")).to_have_text("On Monday [1].")
    expect(page.get_by_label("Your question")).to_have_value("When are invoices sent?")
    expect(page.locator("#stopped")).to_be_hidden()


def test_a_hanging_model_is_stopped_and_what_it_wrote_stays(ana, page, model):
    ana.save("Invoices go out on Monday")
    model.script, model.hung_up = [200, model.says("On Mon"), "hang"], threading.Event()
    press(page, "Ask", "link")
    page.get_by_label("Your question").fill("When are invoices sent?")
    press(page, "Ask")
    expect(page.locator(".answer")).to_have_text("On Mon")
    press(page, "Stop")
    assert model.hung_up.wait(30)
    page.reload()
    expect(page.locator("main")).to_contain_text(re.compile("was stopped.*On Mon.*Invoices go out", re.S))
    expect(page.get_by_role("button", name="Stop")).to_be_hidden()


@pytest.mark.parametrize("scheme", ["claude", "any-desktop-app"])
def test_allow_leads_on_from_the_callback_to_a_desktop_app(site, page, scheme):
    class Callback(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(302)
            self.send_header("Location", f"{scheme}://127.0.0.1/signed-in")
            self.end_headers()

    with listening(Callback) as callback:
        uri = f"http://127.0.0.1:{callback.server_port}/cb"
        page.goto(f"/authorize?{urlencode(App(site, redirect_uris=[uri]).request | {'redirect_uri': uri})}")
        with page.expect_request(lambda sent: sent.url.startswith(f"{scheme}:")):
            page.get_by_role("button", name="Allow").click(no_wait_after=True)


@pytest.mark.parametrize(
    ("path", "script", "field", "found"),
    [("/graph", "graph", ".finder input", ".finder a"), ("", "timeline", '[name="q"]', "#results mark")],
)
def test_what_is_typed_before_a_script_arrives_is_searched_for(ana, page, path, script, field, found):
    ana.save("# Invoices")
    held = []
    page.route(f"**/{script}.js", lambda route: held.append(route))
    page.goto(f"/scopes/{ana.scope_id}{path}", wait_until="commit")
    page.locator(field).fill("invoices")
    eventually(lambda: page.wait_for_timeout(20) or held)  # Playwright runs its handlers only inside a call
    held[0].continue_()
    expect(page.locator(found)).to_have_text("Invoices")


def test_a_node_of_the_graph_is_found_dragged_and_opened(ana, page):
    entry = ana.save("# Café hours")
    page.emulate_media(reduced_motion="reduce")
    press(page, "Graph", "link")
    page.get_by_label("Find an entry").fill("cafe")
    expect(page.locator(".finder a")).to_have_text("Café hours")
    canvas = page.locator("canvas")
    canvas.hover()
    expect(canvas).to_have_class("pointing")
    page.mouse.wheel(0, -200)
    page.mouse.down()
    page.mouse.move(700, 300, steps=3)
    page.mouse.up()
    press(page, "Show everything")
    canvas.click()
    page.wait_for_url(f"**/entries/{entry}")


def test_a_finger_focuses_a_node_with_one_tap_and_opens_it_with_a_second(ana, page):
    entry = ana.save("# Café hours")
    page.emulate_media(reduced_motion="reduce")
    press(page, "Graph", "link")
    canvas, screen = page.locator("canvas"), page.context.new_cdp_session(page)
    box = canvas.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def touch(*moments):
        """Each moment has every finger's distance to the right of the middle."""
        for n, fingers in enumerate(moments):
            points = [{"id": id, "x": x + right, "y": y} for id, right in enumerate(fingers)]
            screen.send("Input.dispatchTouchEvent", {"type": "touchMove" if n else "touchStart", "touchPoints": points})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    touch([-200], [-150], [-100])  # pans the node to 100
    touch([-100, -200], [-50, -200], [0, -200])  # doubles its distance from the finger that rests
    touch([100])
    expect(canvas).not_to_have_class("pointing")
    touch([400])
    expect(canvas).to_have_class("pointing")
    assert page.url.endswith("/graph")
    touch([400])
    page.wait_for_url(f"**/entries/{entry}")


def test_the_palette_and_shortcuts_lead_to_pages_entries_and_themes(ana, page):
    entry = ana.save("# Invoices go out on Monday", tags=["billing"])
    page.keyboard.press("Control+k")
    page.keyboard.type("dark")
    with page.expect_response("**/appearance"):
        page.keyboard.press("Enter")
    page.locator("h1").click()
    page.keyboard.type("gr")
    page.wait_for_url("**/review")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.keyboard.press("Control+k")
    page.keyboard.type("invoi")
    expect(page.get_by_role("option", selected=True)).to_contain_text("Invoices")
    page.keyboard.press("Enter")
    page.wait_for_url(f"**/entries/{entry}")
    page.keyboard.press("e")
    page.wait_for_url("**/edit")
    with page.expect_response("**/tags/suggestions*"):
        page.get_by_label("Tags").fill("new, bil")
    expect(page.locator("#editor .tag")).to_have_text("billing")


def test_the_palette_takes_an_early_enter_a_number_and_signing_out(ana, page):
    entry = ana.save("# Invoices go out on Monday")
    for typed, address in (
        ("invoices", f"**/entries/{entry}"),
        ("trash", "**/trash"),
        (f"#{entry}", f"**/{entry}"),
        ("sign out", "**/login*"),
    ):
        page.keyboard.press("Control+k")
        page.keyboard.type(typed)
        page.keyboard.press("Enter")
        page.wait_for_url(address)


def test_a_folder_is_planned_and_then_imported_without_choosing_it_again(ana, page, tmp_path):
    (tmp_path / "node_modules").mkdir()
    for name in ("queue.md", "node_modules/a.md", "node_modules/b.md"):
        (tmp_path / name).write_text("# Queue on NATS")
    press(page, "Import files", "link")
    page.wait_for_url("**/data")
    page.get_by_label("Or a folder").set_input_files(tmp_path)
    press(page, "Show the plan")
    expect(page.locator("#report")).to_contain_text(re.compile("Nothing has changed yet.*Skipped files 1", re.S))
    press(page, "Import")
    expect(page.locator("#report")).to_contain_text("Imported.")
    assert [entry["title"] for entry in ana.search()["entries"]] == ["Queue on NATS"]
    page.get_by_label("Source").focus()
    expect(page.locator("#sources option")).to_have_text([tmp_path.name])


def test_every_page_keeps_markup_as_text_passes_axe_and_fits_a_phone(site, ana, page, window):
    axe, home = node_tool("axe-core/axe.min.js").read_text(), f"/scopes/{ana.scope_id}"
    with site.runtime.database.transaction() as tx:
        user_rows.set_columns(tx, ana.caller.user.id, name=MARKUP, operator=True, plan="individual")
    text = f"# {MARKUP}\n\n{MARKUP}</textarea></script> [a](javascript:alert(1)) ![b](https://x.example/b.png)"
    refs = [{"type": "url", "value": 'https://x.example/"><img/class=planted>', "title": MARKUP, "repo": MARKUP}]
    old, gone = ana.save(text + " old"), ana.save(text + " gone")
    entry = ana.save(text, tags=[MARKUP], refs=refs, relations=[{"type": "replaces", "target": old}])
    ana.call("update_entry", entry_id=entry, entry_text=text + MARKUP)
    ana.call("delete_entry", entry_id=gone)
    code_anchors.mark_stale(ana.scope, entry, MARKUP, ())
    attachments.attach(ana.scope, entry, MARKUP + ".txt", b"x")
    app, fields = App(site, client_name=MARKUP), dict.fromkeys(["name", "context", "instructions"], MARKUP)
    page.request.post(f"{home}/settings", form=fields | {"language": "en"})
    page.request.post("/api-keys", form={"name": MARKUP, "reach": "all"})
    page.request.post("/authorize", form=app.request | {"decision": "allow", "scopes": ana.scope_id}, max_redirects=0)

    page.request.post(f"{home}/snapshots", form={"label": MARKUP})
    page.request.post(f"{home}/watches", form=dict.fromkeys(["name", "query"], MARKUP))
    for value in (MARKUP + "1", MARKUP + "2", MARKUP + "2", MARKUP + "3"):
        fact = Content(text=value, event_date=ana.caller.today, kind="fact", key=MARKUP)
        last, _ = memories.save_memory(ana.scope, fact, {})
    review.archive(ana.scope, last.entry.id)

    committed(ana.scope, MARKUP, author=MARKUP, files=(MARKUP,))
    record = captured(ana.scope, f"{RULE} {MARKUP}", MARKUP, conversation=MARKUP, branch=MARKUP, **with_edit(MARKUP))

    administration.set_operator(site.runtime, None, ana.caller.user, True)
    ids = {"scope_id": ana.scope_id, "entry_id": entry, "record_id": record}
    ids["group_id"] = ana.share_through_group(ana, "reader", ana, MARKUP)
    drawn = [each for each in PAGES if each.method == "GET" and each.gives == "page"]
    inside = [each.path.format(**ids) for each in drawn if not each.public]
    inside += [f"{home}?q=planted&obsolete=1&tag={MARKUP}", f"/scopes/{ana.personal_id}", app.address]
    inside += [
        f"{home}/history?q=planted",
        f"/terminal?code={terminals.start(site.runtime, '::1', MARKUP[:80]).user_code}",
    ]
    outside = ["/", "/mcp", "/api/memories", "/login", "/signup", "/forgot", "/docs/", "/docs/es/", app.address]
    outside += [
        profiles.reset_link(site.runtime, ana.caller.user),
        ana.invite("a@b.example", "reader"),
    ]
    faults, seen = [], set()

    def judge(tab, name, passes=(("light", 1280, {}), ("dark", 360, {"runOnly": BY_LOOKS}))):
        assert tab.locator('.planted, [href^="javascript"], main img[src^="http"]').count() == 0, name
        frames = tab.evaluate(OPEN_ALL)
        for scheme, width, rules in passes:
            tab.emulate_media(color_scheme=scheme)
            tab.set_viewport_size({"width": width, "height": 800})
            found, drawn_width = tab.evaluate(AXE_RUN, [[each for each in frames if each in seen], rules])
            serious = [each for each in found if each["impact"] in ("serious", "critical")]
            faults.extend((name, scheme, each["id"], each["nodes"][0]["html"]) for each in serious)
            assert drawn_width <= width, name
        seen.update(frames)

    for tab, addresses in ((window(), outside), (page, sorted(inside, key=lambda each: each.endswith("/data")))):
        tab.add_init_script(axe)
        for address in addresses:
            assert "unsafe" not in tab.goto(address).headers["content-security-policy"]
            if address.endswith("/data"):
                files = [
                    {"name": MARKUP + end, "mimeType": "", "buffer": text.encode()} for end in (".md", ".json", "")
                ]
                tab.get_by_label("Files or zips").set_input_files(files)
                press(tab, "Show the plan")
                tab.wait_for_selector(".report")
            judge(tab, address)
    for theme in THEMES[1:]:
        page.evaluate("(theme) => (document.documentElement.dataset.theme = theme)", theme)
        judge(page, theme, [(scheme, 1280, {"runOnly": ["color-contrast"]}) for scheme in ("light", "dark")])
    page.keyboard.press("Control+k")
    judge(page, "palette")
    assert faults == []

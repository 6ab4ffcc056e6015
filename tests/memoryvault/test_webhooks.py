import hmac
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

import pytest
from sqlalchemy import select, update

from keepwell.domain.watches import is_public
from keepwell.operations.outbound import guarded_http
from keepwell.operations.webhooks import delivery
from keepwell.storage.background import job_rows, watch_rows
from keepwell.storage.identity import scope_rows
from keepwell.storage.tables import jobs
from tests.memoryvault.support import pick
from tests.support.certificates import trusted_context
from tests.support.clients import Refused
from tests.support.databases import rows_of
from tests.support.servers import eventually


@pytest.fixture
def receiver(monkeypatch):
    """On loopback, under a name that only the stub resolver knows. It answers with `statuses` in turn, then 200."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            server.open.wait(60)
            self.send_response(server.statuses.pop(0) if server.statuses else 200)
            self.send_header("Location", "/again")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.statuses, server.open = [], [], threading.Event()
        server.url = f"http://hooks.test:{server.server_port}/in"
        server.open.set()
        monkeypatch.setattr(guarded_http, "resolve", lambda host, port: ["127.0.0.1"])
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.open.set()
        server.shutdown()


@pytest.fixture
def allowed(server, monkeypatch):
    monkeypatch.setattr(server.runtime.settings, "webhook_allow_private", True)


@pytest.fixture
def watch(vault, receiver):
    options = {
        "event_types": ["memory_created", "?"],
        "query": "RYE",
        "webhook_url": receiver.url,
        "secret": "hush-hush",
    }
    id = vault.memory_watch(mode="create", name="Rye", **options)["watch"]["id"]
    yield id
    vault.memory_watch(mode="delete", id=id)


def test_a_change_in_any_dialect_is_signed_sent_and_retried(ana, vault, receiver, watch, allowed, monkeypatch):
    monkeypatch.setattr(delivery, "RETRY_SECONDS", (0, 0))
    receiver.statuses += [503]
    ana.save_all(["# Spelt", "# Rye"])
    eventually(lambda: len(receiver.posts) == 2 and not vault.memory_watch()["watches"][0]["last_error"])
    (first, _), (headers, body) = receiver.posts
    assert json.loads(body)["payload"]["title"] == "Rye"
    assert pick(headers, "X-MemoryVault-Watch-Id", "X-MemoryVault-Watch-Secret") == (watch, "hush-hush")
    assert headers["X-Keepwell-Signature"] == "sha256=" + hmac.new(b"hush-hush", body, "sha256").hexdigest()
    assert headers["X-Keepwell-Delivery"] == first["X-Keepwell-Delivery"]
    assert headers["Host"].startswith("hooks.test:")
    assert "hush-hush" not in str(rows_of(ana.server, ana.scope_id))


def test_a_silent_receiver_holds_up_no_write_and_times_out(vault, receiver, watch, allowed, monkeypatch):
    monkeypatch.setattr(guarded_http, "TIMEOUT_SECONDS", 0.2)
    receiver.open.clear()
    vault.save("Loaf", title="Rye")
    assert eventually(lambda: vault.memory_watch()["watches"][0]["last_error"]) == "webhook_timeout"


@pytest.mark.parametrize(("certified", "delivered"), [("hooks.test", True), ("127.0.0.1", False)])
def test_https_checks_the_name_and_not_the_address(
    vault, receiver, allowed, tmp_path, monkeypatch, certified, delivered
):
    context = trusted_context(certified, tmp_path, monkeypatch)
    receiver.socket = context.wrap_socket(receiver.socket, server_side=True)
    # A watch for every event would also send the event of its own creation.
    hook = {"webhook_url": receiver.url.replace("http", "https"), "event_types": ["memory_created"]}
    id = vault.memory_watch(mode="create", name="Safe", **hook)["watch"]["id"]
    assert (vault.memory_watch(mode="test", id=id)["delivered"], len(receiver.posts)) == (delivered, delivered)


@pytest.mark.one_database
@pytest.mark.parametrize(("last", "error"), [(204, None), (503, "webhook_status_503")])
def test_a_webhook_goes_over_https_through_every_retry(
    ana, vault, receiver, allowed, tmp_path, monkeypatch, last, error
):
    """Each wait is read from the stored job, and then skipped."""
    receiver.socket = trusted_context("hooks.test", tmp_path, monkeypatch).wrap_socket(
        receiver.socket, server_side=True
    )
    receiver.statuses += [500, 408, 429, 502, 503, last]
    hook = {"webhook_url": receiver.url.replace("http", "https"), "secret": "hush", "event_types": ["memory_created"]}
    lane = watch_rows.lane(vault.memory_watch(mode="create", name="Safe", **hook)["watch"]["id"])
    database, settle, waits = ana.server.runtime.database, job_rows.settle, []

    def settle_and_skip(database, job, again_in):
        before = time.time()
        settle(database, job, again_in)
        with database.transaction() as tx:
            if due := tx.value(select(jobs.c.run_at).where(jobs.c.id == job.id, jobs.c.lane == lane)):
                waits.append(due - before)
                tx.run(update(jobs).where(jobs.c.id == job.id).values(run_at=0))

    monkeypatch.setattr(job_rows, "settle", settle_and_skip)
    vault.save("Loaf")
    eventually(lambda: not job_rows.count_in(database, lane))
    assert waits == pytest.approx([2, 10, 60, 600, 3600], abs=1.5)
    assert (len(receiver.posts), vault.memory_watch()["watches"][0]["last_error"]) == (6, error)
    ((_, signature, body),) = {
        (headers["X-Keepwell-Delivery"], headers["X-Keepwell-Signature"], body) for headers, body in receiver.posts
    }
    assert signature == "sha256=" + hmac.new(b"hush", body, "sha256").hexdigest()


def test_a_redirect_is_not_followed(vault, receiver, watch, allowed):
    receiver.statuses += [307]
    assert pick(vault.memory_watch(mode="test", id=watch), "delivered", "status") == (False, 307)
    assert len(receiver.posts) == 1


def test_a_name_that_resolves_to_a_private_address_is_not_reached(vault, receiver, watch):
    assert "KEEPWELL_WEBHOOK_ALLOW_PRIVATE" in vault.memory_watch(mode="test", id=watch)["error"]
    assert receiver.posts == []


def test_which_addresses_are_public():
    private = [
        "127.0.0.1",
        "10.1.1.1",
        "169.254.1.1",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "fd00::1",
        "fec0::1",
    ]
    wrapped = ["::ffff:10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::", "::10.0.0.1"]
    public = ["93.184.216.34", "2606:2800::1", "::ffff:93.184.216.34"]
    assert [each for each in private + wrapped + public if is_public(ip_address(each))] == public


def test_a_paused_watch_does_not_fire_and_one_ends_with_its_makers_membership(ana, luis, vault, writer):
    id = writer.memory_watch(mode="create", name="His", event_types=["memory_created"])["watch"]["id"]
    for active in (False, True):
        vault.memory_watch(mode="set_active", id=id, active=active)
        vault.save("Loaf")
        assert bool(vault.memory_watch()["watches"][0]["last_triggered_at"]) == active
    with ana.server.runtime.database.transaction() as tx:
        scope_rows.remove_member(tx, ana.scope_id, luis.caller.user.id)
    assert vault.memory_watch()["watches"] == []


@pytest.mark.parametrize(
    "arguments", [{"secret": "a\r\nX: y"}, {"webhook_url": "file:///a"}, {"webhook_url": "http://[/"}]
)
def test_what_cannot_be_sent_is_refused(vault, arguments):
    with pytest.raises(Refused, match=next(iter(arguments))):
        vault.memory_watch(mode="create", name="Bad", **arguments)

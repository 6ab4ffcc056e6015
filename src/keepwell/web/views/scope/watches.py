"""A scope's watches, and their webhooks."""

from functools import partial

from starlette.responses import Response

from keepwell.access import WriteScope
from keepwell.domain import watches as rules
from keepwell.domain.errors import InvalidError
from keepwell.domain.text import checked
from keepwell.operations.webhooks import watches
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get, post

WATCHES = "/scopes/{scope_id}/watches"
PAGE = 50


def _in_words(visit: PageRequest, error: str) -> str:
    """Return a watch's `last_error`, which is a code for programs, as a sentence for people."""
    code = error.partition(":")[0]
    if (status := code.removeprefix("webhook_status_")) != code:
        return visit.gettext("The receiver answered with status %(status)s.", status=status)
    sentences = {
        "webhook_timeout": visit.gettext("The receiver did not answer in time."),
        "webhook_connection_failed": visit.gettext(
            "The connection failed, or the receiver's certificate is not valid."
        ),
        "webhook_host_not_found": visit.gettext("No host has the name in the URL."),
        "webhook_url_invalid": visit.gettext("The URL is not valid."),
        "webhook_address_not_public": visit.gettext(
            "The URL leads to a private address. The operator can allow those with KEEPWELL_WEBHOOK_ALLOW_PRIVATE."
        ),
        "webhook_secret_unreadable": visit.gettext("The server's secret key has changed. Make this watch again."),
        "webhook_backlog_full": visit.gettext("Too many changes were waiting to be sent, so one was dropped."),
        rules.CREDENTIAL_REVOKED: visit.gettext("The key or app that made this watch was revoked."),
        rules.CREDENTIAL_EXPIRED: visit.gettext("The key or app that made this watch has expired."),
        rules.MAKER_DISABLED: visit.gettext("The account of the person who made this watch is disabled."),
        rules.MAKER_READ_ONLY: visit.gettext("The person who made this watch can no longer write in this scope."),
        rules.PASSWORD_CHANGED: visit.gettext("The person who made this watch paused it when they set a new password."),
        rules.IMPORTED: visit.gettext(
            "This watch came with an import, without its secret. Check where its URL leads before you resume it."
        ),
    }
    return sentences.get(code, error)


@get(WATCHES)
def watches_page(visit: PageRequest, scope: WriteScope) -> Response:
    rest = watches.list_watches(scope)[(visit.page_number - 1) * PAGE :]
    return visit.render(
        "data/watches.html",
        scope=scope,
        watches=rest[:PAGE],
        has_more=len(rest) > PAGE,
        in_words=partial(_in_words, visit),
    )


def _back(visit: PageRequest, scope: WriteScope, notice: str) -> Response:
    return visit.back_to(WATCHES.format(scope_id=scope.id), notice)


@post(WATCHES, back=watches_page)
def create(visit: PageRequest, scope: WriteScope) -> Response:
    form = visit.form
    secret = checked(form["secret"], "secret", 200)  # the operation would cut it short, and no signature would match
    details = {"query": form["query"], "webhook_url": form["webhook_url"], "secret": secret}
    watches.create_watch(
        scope, form["name"], event_types=form.all("event_types"), active=True, entries_only=True, **details
    )
    return _back(visit, scope, visit.gettext("The watch is on."))


@post(WATCHES + "/{watch}/active", back=watches_page)
def switch(visit: PageRequest, scope: WriteScope, watch: str) -> Response:
    watches.set_active(scope, watch, active := visit.form["active"] == "yes")
    return _back(visit, scope, visit.gettext("The watch is on.") if active else visit.gettext("The watch is paused."))


@post(WATCHES + "/{watch}/test", back=watches_page)
def send_test(visit: PageRequest, scope: WriteScope, watch: str) -> Response:
    outcome = watches.try_watch(scope, watch)
    if outcome is None:
        raise InvalidError("This watch has no webhook.")
    if outcome.error:
        raise InvalidError("The test event was not delivered: {reason}", reason=_in_words(visit, outcome.error))
    return _back(visit, scope, visit.gettext("The test event was delivered."))


@post(WATCHES + "/{watch}/delete", back=watches_page)
def delete(visit: PageRequest, scope: WriteScope, watch: str) -> Response:
    watches.delete_watch(scope, watch)
    return _back(visit, scope, visit.gettext("The watch was deleted."))

"""A scope's watches, and their webhooks."""

from starlette.responses import Response

from keepwell.access import WriteScope
from keepwell.domain.errors import InvalidError
from keepwell.domain.text import checked
from keepwell.operations.webhooks import watches
from keepwell.web.page_request import Visit
from keepwell.web.routing import get, post

WATCHES = "/scopes/{scope_id}/watches"
PAGE = 50


@get(WATCHES)
def watches_page(visit: Visit, scope: WriteScope) -> Response:
    rest = watches.list_watches(scope)[(visit.page_number - 1) * PAGE :]
    return visit.render("data/watches.html", scope=scope, watches=rest[:PAGE], has_more=len(rest) > PAGE)


def _back(visit: Visit, scope: WriteScope, notice: str) -> Response:
    return visit.redirect(WATCHES.format(scope_id=scope.id), notice)


@post(WATCHES, back=watches_page)
def create(visit: Visit, scope: WriteScope) -> Response:
    form = visit.form
    secret = checked(form["secret"], "secret", 200)  # the operation would cut it short, and no signature would match
    details = {"query": form["query"], "webhook_url": form["webhook_url"], "secret": secret}
    watches.create_watch(scope, form["name"], event_types=form.all("event_types"), active=True, **details)
    return _back(visit, scope, visit.gettext("The watch is on."))


@post(WATCHES + "/{watch}/active", back=watches_page)
def switch(visit: Visit, scope: WriteScope, watch: str) -> Response:
    watches.set_active(scope, watch, active := visit.form["active"] == "yes")
    return _back(visit, scope, visit.gettext("The watch is on.") if active else visit.gettext("The watch is paused."))


@post(WATCHES + "/{watch}/test", back=watches_page)
def send_test(visit: Visit, scope: WriteScope, watch: str) -> Response:
    outcome = watches.try_watch(scope, watch)
    if outcome is None:
        raise InvalidError("This watch has no webhook.")
    if outcome.error:
        raise InvalidError("The test event was not delivered: {reason}", reason=outcome.error)
    return _back(visit, scope, visit.gettext("The test event was delivered."))


@post(WATCHES + "/{watch}/delete", back=watches_page)
def delete(visit: Visit, scope: WriteScope, watch: str) -> Response:
    watches.delete_watch(scope, watch)
    return _back(visit, scope, visit.gettext("The watch was deleted."))

"""The audit log: all of it for operators, and a scope's part for its owners."""

from typing import Any

from starlette.responses import Response

from keepwell.access import OwnerScope
from keepwell.domain.errors import InvalidError
from keepwell.domain.identity.audit import ACTIONS, AuditFilter, as_csv, as_json_lines
from keepwell.operations.identity import audit_log
from keepwell.operations.identity.audit_log import AuditView
from keepwell.transport.downloads import as_streamed_download
from keepwell.web.page_request import LINES, PageRequest
from keepwell.web.routing import get

PAGE = 50
_FORMATS = {"csv": (as_csv, "text/csv"), "jsonl": (as_json_lines, LINES)}


def _wanted(visit: PageRequest) -> AuditFilter:
    """Return the filter that the query asks for. The page that shows a faulty one's error has none."""
    if visit.error:
        return AuditFilter()
    query, zone = visit.query, visit.caller.user.time_zone
    return audit_log.filter_of(
        query["person"], query["action"], query.day("from"), query.day("to"), zone, query["scope"]
    )


def _page(visit: PageRequest, view: AuditView, home: str, **context: Any) -> Response:
    events = [] if visit.error else view.page(PAGE + 1, visit.query.number("before"))
    shown = {"events": events[:PAGE], "has_more": len(events) > PAGE, "actions": ACTIONS}
    return visit.render("audit.html", home=home, **shown, **context)


def _download(visit: PageRequest, view: AuditView) -> Response:
    if (format := visit.query["format"].lower() or "jsonl") not in _FORMATS:
        raise InvalidError("must be one of {choices}", "format", choices=", ".join(_FORMATS))
    write, media_type = _FORMATS[format]
    return as_streamed_download(f"keepwell-audit-{visit.caller.today}.{format}", write(view.export()), media_type)


def _server_log(visit: PageRequest) -> Response:
    return _page(visit, audit_log.of_server(visit.caller, _wanted(visit)), "/audit")


def _scope_log(visit: PageRequest, scope: OwnerScope) -> Response:
    return _page(visit, audit_log.of_scope(scope, _wanted(visit)), f"/scopes/{scope.id}/audit", scope=scope)


get("/audit", back=_server_log)(_server_log)
get("/scopes/{scope_id}/audit", back=_scope_log)(_scope_log)


@get("/audit/export", gives="file")
def export_server_log(visit: PageRequest) -> Response:
    return _download(visit, audit_log.of_server(visit.caller, _wanted(visit)))


@get("/scopes/{scope_id}/audit/export", gives="file")
def export_scope_log(visit: PageRequest, scope: OwnerScope) -> Response:
    return _download(visit, audit_log.of_scope(scope, _wanted(visit)))

"""Taking and restoring a scope's snapshots."""

from starlette.responses import Response

from keepwell.access import OwnerScope, ReadScope, WriteScope
from keepwell.operations.curation import policies
from keepwell.operations.transfer import snapshots
from keepwell.web.page_request import Visit
from keepwell.web.routing import get, post

SNAPSHOTS = "/scopes/{scope_id}/snapshots"
PAGE = 50


@get(SNAPSHOTS)
def snapshots_page(visit: Visit, scope: ReadScope) -> Response:
    rest = snapshots.list_snapshots(scope, visit.page_number * PAGE + 1)[(visit.page_number - 1) * PAGE :]
    page = {"snapshots": rest[:PAGE], "has_more": len(rest) > PAGE}
    return visit.render("data/snapshots.html", scope=scope, kept=policies.get_policy(scope).snapshot_retention, **page)


@post(SNAPSHOTS, back=snapshots_page, bulk=True)
def take(visit: Visit, scope: WriteScope) -> Response:
    snapshots.take_snapshot(scope, visit.form["label"], archived_too=True)
    return visit.redirect(visit.path, visit.gettext("Snapshot taken."))


@post(SNAPSHOTS + "/{snapshot}/restore", back=snapshots_page, bulk=True)
def restore(visit: Visit, scope: WriteScope, snapshot: str) -> Response:
    snapshots.restore_snapshot(scope, snapshot)
    return visit.redirect(f"/scopes/{scope.id}", visit.gettext("The snapshot is restored. Newer entries stay."))


@post(SNAPSHOTS + "/{snapshot}/rewind", back=snapshots_page, bulk=True)
def rewind(visit: Visit, scope: OwnerScope, snapshot: str) -> Response:
    snapshots.restore_snapshot(scope, snapshot, replace_all=True)
    notice = visit.gettext("The snapshot is restored. Newer entries are in the trash.")
    return visit.redirect(f"/scopes/{scope.id}", notice)

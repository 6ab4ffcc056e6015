"""Taking and restoring a scope's snapshots."""

from starlette.responses import Response

from keepwell.access import OwnerScope, ReadScope, WriteScope
from keepwell.domain.curation.state import POLICY_RANGES
from keepwell.domain.secrets.screening import screen_fields
from keepwell.domain.transfer.archives import Counts
from keepwell.operations.curation import policies
from keepwell.operations.transfer import snapshots
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get, post

SNAPSHOTS = "/scopes/{scope_id}/snapshots"
PAGE = 50
MOST_KEPT = int(POLICY_RANGES["snapshot_retention"][1])


@get(SNAPSHOTS)
def snapshots_page(visit: PageRequest, scope: ReadScope) -> Response:
    everything, kept = snapshots.list_snapshots(scope, MOST_KEPT), policies.get_policy(scope).snapshot_retention
    rest = everything[(visit.page_number - 1) * PAGE :]
    page = {"snapshots": rest[:PAGE], "has_more": len(rest) > PAGE}
    return visit.render("data/snapshots.html", scope=scope, kept=kept, to_drop=len(everything[kept - 1 :]), **page)


@post(SNAPSHOTS, back=snapshots_page, bulk=True)
def take(visit: PageRequest, scope: WriteScope) -> Response:
    _, kept, dropped = snapshots.take_snapshot(scope, visit.form["label"], archived_too=True)
    if dropped > 1:
        notice = visit.gettext("Snapshot taken. The %(count)s oldest were dropped to make room.", count=dropped)
    elif dropped:
        notice = visit.gettext("Snapshot taken. The oldest was dropped, since the limit is %(count)s.", count=kept)
    else:
        notice = visit.gettext("Snapshot taken.")
    return visit.redirect(visit.path, notice, screen_fields({"label": visit.form["label"]}, scope.info.secrets)[1])


@post(SNAPSHOTS + "/{snapshot}/restore", back=snapshots_page, bulk=True)
def restore(visit: PageRequest, scope: WriteScope, snapshot: str) -> Response:
    counts = snapshots.restore_snapshot(scope, snapshot, announce=True)
    return _restored(visit, scope, counts, visit.gettext("The snapshot is restored. Newer entries stay."))


@post(SNAPSHOTS + "/{snapshot}/rewind", back=snapshots_page, bulk=True)
def rewind(visit: PageRequest, scope: OwnerScope, snapshot: str) -> Response:
    counts = snapshots.restore_snapshot(scope, snapshot, replace_all=True, announce=True)
    return _restored(visit, scope, counts, visit.gettext("The snapshot is restored. Newer entries are in the trash."))


def _restored(visit: PageRequest, scope: WriteScope, counts: Counts, notice: str) -> Response:
    if lost := counts.lost_attachments:
        notice += " " + visit.gettext("Deleted attachments that did not return: %(count)s.", count=lost)
    if counts.skipped:
        notice += " " + visit.gettext(
            "Relations left as they are, because they would make a cycle: %(count)s.",
            count=counts.skipped,
        )
    return visit.redirect(f"/scopes/{scope.id}", notice)

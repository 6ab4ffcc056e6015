"""The list of scopes, and a scope's settings, tags and trash."""

from starlette.responses import Response

from keepwell.access import OwnerScope, ReadScope, WriteScope
from keepwell.domain.entries import TRASH_SECONDS
from keepwell.domain.errors import InvalidError
from keepwell.domain.text import fold
from keepwell.operations.assist import facts
from keepwell.operations.entries import trash
from keepwell.operations.identity import credentials, scopes
from keepwell.operations.retrieval import reindexing, searching
from keepwell.operations.retrieval.searching import Search
from keepwell.operations.transfer import brains
from keepwell.search.lexical.languages import LANGUAGES
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get, post
from keepwell.web.views.scope.entries import back_notice, entry_address

TRASH_PAGE = 50
TAGS_PAGE = 300


@get("/scopes")
def home(visit: PageRequest) -> Response:
    caller = visit.caller
    latest = [(scope, searching.find(scope, Search(limit=3))) for scope in visit.scopes]
    connected = any(each.last_used_at for each in credentials.active(caller, "key", "oauth"))
    return visit.render("scopes.html", latest=latest, shared=scopes.shared_scope_ids(caller), connected=connected)


@post("/scopes", back=home)
def create(visit: PageRequest) -> Response:
    return visit.redirect(f"/scopes/{scopes.create_scope(visit.caller, visit.form['name'])}")


@get("/scopes/{scope_id}/settings")
def settings(visit: PageRequest, scope: ReadScope) -> Response:
    names = [(code, visit.language.name_of(code)) for code in LANGUAGES]
    languages = sorted(names, key=lambda pair: fold(pair[1]))
    drawn = facts.usage(scope.runtime, scope.info) if scope.runtime.settings.llm_url else None
    return visit.render("scope/settings.html", scope=scope, facts=drawn, stored=_stored(scope), languages=languages)


def _stored(scope: ReadScope) -> dict[str, str]:
    """Return the scope's settings as its form holds them."""
    about, info = scopes.describe_scope(scope), scope.info
    return {
        "name": info.name,
        "language": info.language,
        "context": about.context,
        "instructions": about.instructions,
        "secrets": info.secrets,
        "context_ranking": "1" * info.context_ranking,
    }


@post("/scopes/{scope_id}/settings", back=settings, long_fields=("context", "instructions"))
def configure(visit: PageRequest, scope: OwnerScope) -> Response:
    stored = _stored(scope)
    chosen = stored | (changed := visit.changes_to(stored))
    texts = {name: chosen[name] for name in ("name", "context", "instructions", "language")}
    if policy := changed.get("secrets"):  # It comes first, so that it holds for the texts that were sent with it.
        scopes.set_secrets_policy(scope, policy)
    warnings = scopes.configure_scope(scope, context_ranking=bool(chosen["context_ranking"]), **texts)
    return visit.redirect(visit.path, visit.gettext("Saved."), warnings)


@post("/scopes/{scope_id}/facts", back=settings)
def limit_facts(visit: PageRequest, scope: OwnerScope) -> Response:
    typed = visit.form["per_day"].strip() or "0"
    facts.set_limit(scope, int(typed) if typed.isdecimal() and len(typed) < 10 else -1, visit.caller)
    return visit.redirect(f"/scopes/{scope.id}/settings", visit.gettext("Saved."))


@post("/scopes/{scope_id}/reindex", back=settings)
def reindex(visit: PageRequest, scope: WriteScope) -> Response:
    reindexing.queue_all(scope)
    return visit.redirect(
        f"/scopes/{scope.id}/settings", visit.gettext("Reindexing has begun, and goes on in the background.")
    )


def _check_name(visit: PageRequest, scope: OwnerScope) -> None:
    if fold(" ".join(visit.form["confirm"].split())) != fold(scope.info.name):
        raise InvalidError("is not the name of this scope", "confirm")


@post("/scopes/{scope_id}/purge", back=settings)
def purge(visit: PageRequest, scope: OwnerScope) -> Response:
    _check_name(visit, scope)
    brains.purge(scope)
    return visit.redirect(f"/scopes/{scope.id}", visit.gettext("The scope is empty now."))


@post("/scopes/{scope_id}/delete", back=settings)
def delete(visit: PageRequest, scope: OwnerScope) -> Response:
    _check_name(visit, scope)
    scopes.delete_scope(scope)
    return visit.redirect("/scopes", visit.gettext("The scope was deleted."))


@get("/scopes/{scope_id}/tags")
def tags(visit: PageRequest, scope: ReadScope) -> Response:
    rest = searching.tag_counts(scope)[(visit.page_number - 1) * TAGS_PAGE :]
    return visit.render("scope/tags.html", scope=scope, tags=rest[:TAGS_PAGE], has_more=len(rest) > TAGS_PAGE)


@get("/scopes/{scope_id}/trash")
def trash_page(visit: PageRequest, scope: OwnerScope) -> Response:
    found = trash.list_trash(scope, TRASH_PAGE + 1, (visit.page_number - 1) * TRASH_PAGE)
    page = {"entries": found[:TRASH_PAGE], "has_more": len(found) > TRASH_PAGE}
    return visit.render("scope/trash.html", scope=scope, kept_for=TRASH_SECONDS, **page)


@post("/scopes/{scope_id}/trash/{entry_id}/restore", back=trash_page)
def restore(visit: PageRequest, scope: OwnerScope, entry_id: int) -> Response:
    trash.restore_entry(scope, entry_id)
    return visit.redirect(entry_address(scope, entry_id), back_notice(visit, searching.get_entry(scope, entry_id)))


@post("/scopes/{scope_id}/trash/{entry_id}/erase", back=trash_page)
def erase(visit: PageRequest, scope: OwnerScope, entry_id: int) -> Response:
    trash.erase_entry(scope, entry_id, only_from_trash=True)
    return visit.back_to(f"/scopes/{scope.id}/trash", visit.gettext("The entry is deleted for good."))

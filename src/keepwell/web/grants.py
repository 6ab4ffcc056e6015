"""The choices that the consent page and the form for a new key share."""

from keepwell.domain.identity.accounts import TOOLSETS
from keepwell.operations.identity.credentials import Grant
from keepwell.web.forms import Fields, whole_number


def grant_from(form: Fields) -> Grant:
    """What is not chosen is not granted."""
    write, read_only = form["access"] == "write", form.all("read_only")
    chosen = {whole_number(id): write and id not in read_only for id in form.all("scopes")}
    return Grant(
        scopes=None if form["reach"] == "all" else chosen,
        write=write,
        default_scope_id=form.number("default_scope") or None,
        toolset=next((toolset for toolset in TOOLSETS if toolset == form["toolset"]), "core"),
    )

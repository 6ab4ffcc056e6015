"""The manual, at /docs/."""

from starlette.responses import FileResponse, Response

from keepwell.domain.errors import NotFoundError
from keepwell.web import languages, manual_pages
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get

_TYPES = {".md": "text/markdown; charset=utf-8", ".png": "image/png", ".webp": "image/webp"}


@get("/docs", public=True)
def front_page(visit: PageRequest) -> Response:
    return visit.redirect("/docs/")


@get("/docs/{name:path}", public=True)
def manual_page(visit: PageRequest, name: str) -> Response:
    """`search` is the page, and `search.md` its source."""
    if (file := manual_pages.files().get(name)) and file.suffix in _TYPES:
        return FileResponse(file, media_type=_TYPES[file.suffix])
    pages = manual_pages.pages()
    if f"{name}/" in pages:
        return visit.redirect(f"/docs/{name}/")
    if name not in pages:
        raise NotFoundError("The manual has no such page.")
    page = pages[name]
    visit.language = languages.language(page.language)
    siblings = [other for other in pages.values() if other.language == page.language]
    return visit.render("manual.html", page=page, siblings=siblings)

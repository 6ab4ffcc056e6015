"""Ask: a question, and an answer that cites entries."""

from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import urlencode

from starlette.responses import HTMLResponse, Response, StreamingResponse

from keepwell.access import ReadScope
from keepwell.domain.errors import RateLimitError, UnavailableError
from keepwell.operations.assist import asking
from keepwell.operations.outbound import llm
from keepwell.operations.retrieval.excerpts import Excerpt
from keepwell.web import markdown
from keepwell.web.page_request import UNBUFFERED, PageRequest
from keepwell.web.routing import get, post
from keepwell.web.views import drafts
from keepwell.web.views.scope.entries import entry_address


def _address(scope: ReadScope, source: Excerpt) -> str:
    id = source.entry.id
    return f"/scopes/{scope.id}/history/{id}#record-{id}" if source.record else entry_address(scope, id)


@get("/scopes/{scope_id}/ask")
def ask_page(visit: PageRequest, scope: ReadScope) -> Response:
    return visit.render("scope/ask.html", scope=scope)


@post("/scopes/{scope_id}/ask", back=ask_page, only_reads=True, long_fields=("question",))
def ask(visit: PageRequest, scope: ReadScope) -> Response:
    """Send a plain form the page, and ask.js lines of JSON: `html` replaces the answer, `text` adds to it."""
    evidence = asking.gather(scope, visit.form["question"], include_obsolete="obsolete" in visit.form)
    addresses = [_address(scope, source) for source in evidence.sources]
    cited = [source.entry for source in evidence.sources if not source.record]
    ids = {"entry": [each.id for each in cited], "record": [each.record.id for each in evidence.sources if each.record]}
    source = urlencode({"scope": scope.id, **ids, "state": drafts.state_of(cited)}, True)
    about = {"evidence": evidence, "source": f"/drafts/source?{source}"}

    def shown(**state: Any) -> dict[str, str]:
        blank = {"writing": False, "answer": None, "failure": None}
        return {"html": visit.fragment("scope/answer.html", scope=scope, **about, **blank | state)}

    try:
        pieces, first = asking.write_answer(scope, evidence), {}
    except RateLimitError as error:
        pieces, first = None, {"failure": visit.language.explain(error)}

    async def updates() -> AsyncIterator[dict[str, str]]:
        yield shown(writing=pieces is not None, **first)
        if pieces is None:
            return
        written = ""
        try:
            async for piece in pieces:
                written += piece
                yield {"text": piece}
        except UnavailableError as error:
            yield shown(failure=visit.language.explain(error))
        else:
            written = llm.final_answer(written)
            yield shown(
                answer=markdown.with_citations(written, addresses), cited=markdown.cites(written, len(addresses))
            )

    if visit.wants_updates:
        return visit.stream(updates())

    top, _, bottom = visit.fragment("scope/ask.html", scope=scope).partition("<!-- answer -->")

    async def page() -> AsyncIterator[str]:
        yield top
        yield [update async for update in updates()][-1]["html"] + bottom

    return StreamingResponse(page(), 200, UNBUFFERED, HTMLResponse.media_type)

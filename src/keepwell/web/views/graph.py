"""A scope's entries and relations as a picture, which graph.js draws."""

from starlette.responses import Response

from keepwell.access import ReadScope
from keepwell.domain.links import INVERSES
from keepwell.operations import overview
from keepwell.web.routing import get
from keepwell.web.visit import Visit


@get("/scopes/{scope_id}/graph")
def graph_page(visit: Visit, scope: ReadScope) -> Response:
    graph = overview.graph(scope)
    used = {edge.type for edge in graph.edges}
    return visit.render("scope/graph.html", scope=scope, graph=graph, types=[type for type in INVERSES if type in used])

"""A scope's entries and relations as a picture, which graph.js draws."""

from starlette.responses import Response

from keepwell.access import ReadScope
from keepwell.domain.links import INVERSES
from keepwell.operations.retrieval import overview
from keepwell.web import titles
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get


@get("/scopes/{scope_id}/graph")
def graph_page(visit: PageRequest, scope: ReadScope) -> Response:
    graph = overview.graph(scope)
    used = {edge.type for edge in graph.edges}
    data = {
        "nodes": [(node.id, titles.plain(node.label), node.obsolete) for node in graph.nodes],
        "edges": [*graph.edges, *((*pair, "inferred") for pair in graph.inferred)],
    }
    types = [type for type in INVERSES if type in used]
    return visit.render("scope/graph.html", scope=scope, graph=graph, data=data, types=types)

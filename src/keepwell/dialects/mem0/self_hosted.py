"""The routes of mem0's self-hosted server. Most are the hosted API's calls at other addresses."""

from keepwell.access import ReadScope
from keepwell.dialects.mem0 import reading, shapes, writing
from keepwell.dialects.mem0.dialect import mem0
from keepwell.dialects.mem0.filters import condition_of
from keepwell.dialects.mem0.inputs import TopK
from keepwell.dialects.mem0.reading import Filters, with_ids_in_filters
from keepwell.dialects.mem0.shapes import Json
from keepwell.operations.retrieval import filtering

_ONE = "/memories/{memory_id}"

mem0.alias("POST", "/memories", writing.mem0_add)
mem0.alias("DELETE", "/memories", writing.mem0_delete_all)
mem0.alias("POST", "/search", reading.mem0_search)
mem0.alias("GET", _ONE, reading.mem0_get)
mem0.alias("PUT", _ONE, writing.mem0_update)
mem0.alias("DELETE", _ONE, writing.mem0_delete)
mem0.alias("GET", _ONE + "/history", reading.mem0_history)


@mem0.route("GET", "/memories", adapt=with_ids_in_filters)
def mem0_list_without_pages(
    scope: ReadScope, filters: Filters, top_k: TopK = 1_000, show_expired: bool = False
) -> Json:
    """List the newest memories. The ids may stand in the query string by themselves, as in `?user_id=ana`."""
    entries, _ = filtering.page(scope, reading.shown(scope, condition_of(filters), show_expired), top_k)
    return {"results": shapes.memories(scope, entries)}

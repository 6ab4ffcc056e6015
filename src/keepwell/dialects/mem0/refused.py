"""The routes of mem0 that Keepwell does not offer. Each says so in a way that mem0's clients show."""

from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from keepwell.transport.requests import Json

_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
_PATHS = {
    "Keepwell does not offer mem0's exports. Use `keepwell export`.": ["/v1/exports/{rest:path}"],
    "Keepwell does not offer mem0's feedback. Update or delete the memory instead.": ["/v1/feedback/"],
    "Keepwell does not offer mem0's summaries and profiles. Search or list the user's memories instead.": [
        "/v1/summary/",
        "/v2/profiles/{rest:path}",
        "/v2/entities/{type}/{name}/profile/",
    ],
    "Keepwell does not offer mem0's projects and their settings. A key's default scope is its project.": [
        "/api/v1/orgs/{rest:path}",
        "/configure",
        "/generate-instructions",
    ],
    "Keepwell does not offer mem0's webhooks. Use the scope's watches.": ["/api/v1/webhooks/{rest:path}"],
    "Keepwell does not offer this call. List and delete users at /v1/entities/, or purge the scope.": [
        "/reset",
        "/entities",
    ],
    "Keepwell does not offer the routes of mem0's older clients. Upgrade to mem0ai 2 for Python, or 3 for Node.": [
        "/v1/memories/",
        "/v1/memories/search/",
        "/v2/memories/",
        "/v2/memories/search/",
    ],
}


async def _refuse(reason: str, _request: Request) -> Response:
    return Json({"detail": reason}, 501)


ROUTES = [
    Route(path, partial(_refuse, reason), methods=_METHODS, include_in_schema=False)
    for reason, paths in _PATHS.items()
    for path in paths
]

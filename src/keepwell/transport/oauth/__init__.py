"""OAuth 2.1 for MCP clients. The pages of /authorize belong to the web app."""

from fastapi import APIRouter

from keepwell.transport.oauth import discovery, registration, tokens

MAX_BODY_BYTES = 65_536

router = APIRouter(tags=["oauth"], max_body_size=MAX_BODY_BYTES)
for _part in (discovery, registration, tokens):
    router.include_router(_part.router)

"""The documents by which a client learns how to sign in."""

from fastapi import APIRouter, Request, Response

from keepwell.domain.identity import oauth
from keepwell.transport.oauth.registration import AUTH_METHODS, GRANT_TYPES
from keepwell.transport.requests import Json, url_of

router = APIRouter(prefix="/.well-known")


@router.get("/oauth-authorization-server")
@router.get("/oauth-authorization-server/mcp", include_in_schema=False)
@router.get("/openid-configuration", include_in_schema=False)
async def authorization_server(request: Request) -> Response:
    """Where to register, authorize and fetch tokens (RFC 8414)."""
    url = url_of(request)
    return Json(
        {
            "issuer": url,
            "authorization_endpoint": f"{url}/authorize",
            "token_endpoint": f"{url}/token",
            "registration_endpoint": f"{url}/register",
            "revocation_endpoint": f"{url}/revoke",
            "response_types_supported": ["code"],
            "grant_types_supported": GRANT_TYPES,
            "token_endpoint_auth_methods_supported": AUTH_METHODS,
            "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
            "code_challenge_methods_supported": ["S256"],
            "scopes_supported": oauth.SCOPES,
            "authorization_response_iss_parameter_supported": True,
        }
    )


@router.get("/oauth-protected-resource")
@router.get("/oauth-protected-resource/{path:path}", include_in_schema=False)
async def protected_resource(request: Request) -> Response:
    """Which server issues tokens for this one (RFC 9728). A client stops unless `resource` is the URL that it uses."""
    url, path = url_of(request), "/" + request.path_params.get("path", "").strip("/")
    return Json(
        {
            "resource": url + (path if path in oauth.RESOURCE_PATHS else "/mcp"),
            "authorization_servers": [url],
            "bearer_methods_supported": ["header"],
            "scopes_supported": oauth.SCOPES,
        }
    )

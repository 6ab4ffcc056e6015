"""The documents by which a client learns how to sign in."""

from typing import Any

from fastapi import APIRouter, Request, Response

from keepwell.domain.identity import oauth
from keepwell.operations.identity import client_documents
from keepwell.transport.oauth.registration import AUTH_METHODS, GRANT_TYPES
from keepwell.transport.requests import Json, runtime_of, url_of

router = APIRouter(prefix="/.well-known")


@router.get("/oauth-authorization-server")
@router.get("/oauth-authorization-server/{path:path}", include_in_schema=False)
async def authorization_server(request: Request) -> Response:
    """Where to register, authorize and fetch tokens (RFC 8414)."""
    return Json(_endpoints(request))


@router.get("/openid-configuration", include_in_schema=False)
async def openid_configuration(request: Request) -> Response:
    """The same, at the only address where clients look for it inside a path prefix.

    The TypeScript SDK refuses this document unless it has OpenID's required fields. No ID token is ever issued.
    """
    required = {
        "jwks_uri": f"{url_of(request)}/.well-known/jwks.json",
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": ["RS256"],
    }
    return Json(_endpoints(request) | (required if runtime_of(request).settings.path_prefix else {}))


@router.get("/jwks.json", include_in_schema=False)
async def signing_keys() -> Response:
    """Tokens are opaque, so there are no keys."""
    return Json({"keys": []})


def _endpoints(request: Request) -> dict[str, Any]:
    url = url_of(request)
    return {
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
        "client_id_metadata_document_supported": client_documents.are_accepted(runtime_of(request).settings),
    }


@router.get("/oauth-protected-resource")
@router.get("/oauth-protected-resource/{path:path}", include_in_schema=False)
async def protected_resource(request: Request) -> Response:
    """Which server issues tokens for this one (RFC 9728). A client stops unless `resource` is the URL that it uses."""
    # With no path, the document is about `/mcp`, as MemoryVault's is. With `/`, it is about the server's root.
    url, path = url_of(request), f"/{request.path_params.get('path', 'mcp')}".rstrip("/")
    if path not in oauth.RESOURCE_PATHS:  # a client that asks at the host's root puts the prefix here
        path = path.removeprefix(runtime_of(request).settings.path_prefix)
    return Json(
        {
            "resource": url + (path if path in oauth.RESOURCE_PATHS else "/mcp"),
            "authorization_servers": [url],
            "bearer_methods_supported": ["header"],
            "scopes_supported": oauth.SCOPES,
        }
    )

"""The sign-in cookies, which the web app and MemoryVault's routes share."""

from starlette.responses import Response

from keepwell.settings import Settings

ACCESS = "auth_token"
REFRESH = "refresh_token"


def put(response: Response, settings: Settings, name: str, value: str, seconds: int) -> None:
    # A browser drops a Secure cookie that arrives over plain HTTP.
    secure = " Secure;" if settings.url.startswith("https:") else ""
    bounds = f"Max-Age={seconds}; Path={settings.path_prefix or '/'}"
    response.headers.append("Set-Cookie", f"{name}={value}; HttpOnly;{secure} SameSite=Lax; {bounds}")


def clear(response: Response, settings: Settings) -> None:
    for name in (ACCESS, REFRESH):
        put(response, settings, name, "", 0)

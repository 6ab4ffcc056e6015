"""Getting a key for this terminal from someone who approves it in a browser (RFC 8628), and giving the key back."""

import socket
import time
from collections.abc import Callable

from keepwell.client.connection import RefusedError
from keepwell.client.remote import Remote
from keepwell.domain.errors import UnauthorizedError, UnavailableError

_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
_TIMEOUT_SECONDS = 20


def sign_in(url: str, show: Callable[[str, str], None]) -> tuple[str, str]:
    """Have `show` present a link and its code, wait for the approval, and return the person's address and the key."""
    server = Remote(url, None, _TIMEOUT_SECONDS)
    started = server.call("POST", "/device_authorization", name=socket.gethostname()[:80])
    code = "".join(letter for letter in started["user_code"] if letter.isalpha() or letter == "-")
    show(f"{url}/terminal?code={code}", code)  # The link is made here, so that no server can have another one opened.
    deadline = time.monotonic() + started["expires_in"]
    while time.monotonic() < deadline:
        time.sleep(started["interval"])
        try:
            granted = server.call("POST", "/token", grant_type=_GRANT, device_code=started["device_code"])
        except UnavailableError:
            continue
        except RefusedError as error:
            if error.code == "authorization_pending" or error.status >= 500:
                continue
            raise
        return granted["email"], granted["access_token"]
    raise UnauthorizedError("Nobody approved this terminal in time. Try again.")


def sign_out(url: str, key: str) -> None:
    Remote(url, None, _TIMEOUT_SECONDS).call("POST", "/revoke", token=key)

"""What a request tells of someone who has not signed in yet."""

from ipaddress import IPv6Address, ip_address, ip_network

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection

from keepwell.domain.text import shortened

# In this order, since each browser also names those that it descends from.
_BROWSERS = {"Edg": "Edge", "OPR/": "Opera", "Firefox/": "Firefox", "Chrome/": "Chrome", "Safari/": "Safari"}
_SYSTEMS = {"Android": "Android", "iPhone": "iOS", "iPad": "iOS", "Windows": "Windows", "Mac": "macOS", "X11": "Linux"}


def address_of(request: HTTPConnection) -> str:
    """Return the network address that rate limits count by. For IPv6 it is the /64, which one subscriber holds."""
    host = request.client.host if request.client else ""
    try:
        address = ip_address(host)
    except ValueError:
        return "unknown"
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or ip_network((int(address), 64), strict=False))
    return host


def is_browsing(headers: Headers) -> bool:
    """Tell whether a person is opening the address in a browser, rather than a program calling it."""
    return "text/html" in headers.get("accept", "") or headers.get("sec-fetch-mode") == "navigate"


def device_of(request: HTTPConnection) -> str:
    """Return a name for the visitor's device, by which a person can tell their sign-ins apart."""
    agent = request.headers.get("user-agent", "")
    known = [next((names[sign] for sign in names if sign in agent), None) for names in (_BROWSERS, _SYSTEMS)]
    return " · ".join(filter(None, known)) or shortened(agent, 60) or "HTTP"

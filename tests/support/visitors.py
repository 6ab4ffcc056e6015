"""People who come with a password, through the pages and the /auth routes."""

import itertools
import re
from html import unescape

from tests.support.clients import http_client

PASSWORD = "correct horse 42"
_addresses = (f"2001:db8:{n:x}::1" for n in itertools.count(1))


def visitor(server, address=None):
    """A client with a cookie jar, from a network address of its own, as a proxy on loopback would report it."""
    http = http_client(server.url)
    http.headers["X-Forwarded-For"] = address or next(_addresses)
    return http


def signed_in(person):
    """Set the person's password by their link, which signs them in."""
    http = visitor(person.server)
    answer = http.post(person.password_link, data={"password": PASSWORD})
    assert answer.status_code == 303, answer.text
    return http


def words(answer):
    """A page's text."""
    return " ".join(unescape(re.sub(r"(?s)<template.*?</template>|<[^>]*>", " ", answer.text)).split())


def hidden_in(answer, name):
    return unescape(re.search(rf'name="{name}" value="([^"]*)"', answer.text)[1])


def shown_once(answer):
    """The key or the link that a page has just made."""
    return re.search(r"<pre><code>(.*?)</code>", answer.text)[1]


def invite(http, owner, address, role="writer"):
    return http.post(f"/scopes/{owner.scope_id}/members", data={"email": address, "role": role})

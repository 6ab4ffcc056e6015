"""Sending mail by SMTP, where the operator has set that up."""

import logging
import smtplib
import ssl
from email import policy
from email.errors import MessageError
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from keepwell.settings import LOOPBACK_HOSTS, Settings

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10


class Letter(NamedTuple):
    to: str
    subject: str
    text: str


def send(settings: Settings, letter: Letter) -> bool:
    """Return whether the mail server took the letter. The reason for a failure goes to the operator's log."""
    if settings.smtp_url is None:
        return False
    try:
        _deliver(settings.smtp_url.get_secret_value(), _message(settings, letter))
    except (OSError, ValueError, MessageError) as error:
        log.warning("Mail could not be sent: %s", error)
        return False
    return True


def _message(settings: Settings, letter: Letter) -> EmailMessage:
    host = urlsplit(settings.url).hostname
    message = EmailMessage(policy.default.clone(cte_type="7bit"))  # every relay takes a 7-bit body
    message["From"] = settings.mail_from or f"Keepwell <keepwell@{host}>"
    message["To"] = letter.to
    # The header's parser would decode an encoded word, and so let a name smuggle in a line break.
    message["Subject"] = " ".join(letter.subject.replace("=?", "= ?").split())
    message["Date"] = formatdate()
    message["Message-ID"] = make_msgid(domain=host)
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(letter.text)
    return message


def _deliver(url: str, message: EmailMessage) -> None:
    server = urlsplit(url)
    host, encrypted = server.hostname or "", server.scheme == "smtps"
    connection = (
        smtplib.SMTP_SSL(host, server.port or 465, timeout=TIMEOUT_SECONDS, context=ssl.create_default_context())
        if encrypted
        else smtplib.SMTP(host, server.port or 587, timeout=TIMEOUT_SECONDS)
    )
    with connection as smtp:
        smtp.ehlo()
        # With a password, STARTTLS is not optional on a network, where someone could hide the server's offer.
        if not encrypted and (smtp.has_extn("starttls") or (server.username and host not in LOOPBACK_HOSTS)):
            smtp.starttls(context=_starttls_context(host))
        if server.username:
            smtp.login(unquote(server.username), unquote(server.password or ""))
        smtp.send_message(message)


def _starttls_context(host: str) -> ssl.SSLContext:
    """Return the TLS settings for a mail server.

    The certificate of a relay on this machine is not checked, because it has none for `localhost` and nobody can
    intercept the connection.
    """
    context = ssl.create_default_context()
    if host in LOOPBACK_HOSTS:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context

"""Sending mail by SMTP, where the operator has set that up."""

import logging
import smtplib
import ssl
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
    """Whether a mail server took it. Why one did not is for the operator, and goes to the log."""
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
    message = EmailMessage()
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
        # With a password it is not optional: whoever is in between could hide the server's offer.
        if not encrypted and host not in LOOPBACK_HOSTS and (server.username or smtp.has_extn("starttls")):
            smtp.starttls(context=ssl.create_default_context())
        if server.username:
            smtp.login(unquote(server.username), unquote(server.password or ""))
        smtp.send_message(message)

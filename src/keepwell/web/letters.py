"""The letters that Keepwell sends to a person about their own account, in that person's language.

Each goes out in a job, so no request waits for the mail server, and a letter that it does not take is tried again.
"""

import json

from keepwell.domain.identity.accounts import FIRST_OWNER, User
from keepwell.operations.identity import addresses, profiles
from keepwell.operations.outbound import mail
from keepwell.runtime import Runtime
from keepwell.storage.background import job_rows
from keepwell.storage.background.job_rows import Job
from keepwell.web import languages

LETTER = "letter"  # This kind of job sends a finished letter.
RETRY_SECONDS = (10, 60, 600, 1800)  # All attempts fall within the hour for which a reset link works.


def _queue(runtime: Runtime, letter: mail.Letter, password_link: str = "") -> None:
    """Queue a letter. It is sealed, because whoever can read a password link can take over the account."""
    sealed = runtime.sealer.seal(LETTER, json.dumps([letter, password_link.rpartition("/")[2]]))
    with runtime.database.transaction() as tx:
        job_rows.add(tx, LETTER, {"sealed": sealed}, lane="mail")


def _attempt(runtime: Runtime, job: Job, letter: mail.Letter) -> float | None:
    """Send a letter, and say in how many seconds to try again, if at all."""
    is_done = mail.send(runtime.settings, letter) or job.attempts > len(RETRY_SECONDS)
    return None if is_done else RETRY_SECONDS[job.attempts - 1]


def send_queued(runtime: Runtime, job: Job) -> float | None:
    """Do the job that mails a queued letter. One whose link has stopped working meanwhile is dropped."""
    if not (unsealed := runtime.sealer.unseal(LETTER, job.payload["sealed"])):
        return None
    letter, ticket = json.loads(unsealed)
    if ticket and not profiles.is_live_link(runtime, ticket):
        return None
    return _attempt(runtime, job, mail.Letter(*letter))


def send_reset_link(runtime: Runtime, user: User) -> None:
    language, link = languages.language(user.language), profiles.reset_link(runtime, user)
    text = language.gettext(
        "Choose a new password for Keepwell with this link. It works once, for an hour.\n\n%(link)s\n\n"
        "If you did not ask for it, ignore this message. Your password stays as it is.",
        link=link,
    )
    _queue(runtime, mail.Letter(user.email, language.gettext("Reset your Keepwell password"), text), link)


def send_confirmation(runtime: Runtime, job: Job) -> float | None:
    """Do the job that mails a confirmation link."""
    if not (waiting := addresses.new_link(runtime, job.payload["user"])):
        return None
    user, link = waiting
    language = languages.language(user.language)
    text = language.gettext(
        "Confirm your address for Keepwell with this link. It works once, for a day.\n\n%(link)s\n\n"
        "If you did not ask for it, ignore this message.",
        link=link,
    )
    subject = language.gettext("Confirm your address for Keepwell")
    return _attempt(runtime, job, mail.Letter(user.unconfirmed_email or "", subject, text))


def tell_of_new_address(runtime: Runtime, user: User, email: str) -> None:
    """Tell the address that `user` had until now which one has replaced it."""
    if user.email in (email, FIRST_OWNER):
        return
    language = languages.language(user.language)
    text = language.gettext(
        "Your account at %(url)s now has the address %(email)s.\n\n"
        "If you did not change it, ask the server's operator for help.",
        url=runtime.settings.url,
        email=email,
    )
    _queue(runtime, mail.Letter(user.email, language.gettext("Your Keepwell address has changed"), text))

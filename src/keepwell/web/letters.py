"""The letters that Keepwell sends to a person about their own account, in that person's language."""

from keepwell.domain.identity.accounts import FIRST_OWNER, User
from keepwell.operations.identity import addresses, profiles
from keepwell.operations.outbound import mail
from keepwell.runtime import Runtime
from keepwell.storage.background.job_rows import Job
from keepwell.web import languages

RETRY_SECONDS = (10, 60, 600, 3600)


def send_reset_link(runtime: Runtime, user: User) -> None:
    language = languages.language(user.language)
    text = language.gettext(
        "Choose a new password for Keepwell with this link. It works once, for an hour.\n\n%(link)s\n\n"
        "If you did not ask for it, ignore this message. Your password stays as it is.",
        link=profiles.reset_link(runtime, user),
    )
    mail.send(runtime.settings, mail.Letter(user.email, language.gettext("Reset your Keepwell password"), text))


def send_confirmation(runtime: Runtime, job: Job) -> float | None:
    """Do the job that mails a confirmation link, and say in how many seconds to try again, if at all."""
    if not (waiting := addresses.new_link(runtime, job.payload["user"])):
        return None
    user, link = waiting
    language = languages.language(user.language)
    text = language.gettext(
        "Confirm your address for Keepwell with this link. It works once, for a day.\n\n%(link)s\n\n"
        "If you did not ask for it, ignore this message.",
        link=link,
    )
    letter = mail.Letter(user.unconfirmed_email or "", language.gettext("Confirm your address for Keepwell"), text)
    is_done = mail.send(runtime.settings, letter) or job.attempts > len(RETRY_SECONDS)
    return None if is_done else RETRY_SECONDS[job.attempts - 1]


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
    mail.send(runtime.settings, mail.Letter(user.email, language.gettext("Your Keepwell address has changed"), text))

"""What Keepwell takes from detect-secrets: patterns and filters. Its scanner, which can verify a find, never runs."""

import logging
import warnings
from importlib import import_module
from types import ModuleType

# The detector's other plugins match hashes or ordinary words, or find only a part of the secret.
_PLUGINS = {
    "aws-key": ("aws", "AWSKeyDetector"),
    "discord-token": ("discord", "DiscordBotTokenDetector"),
    "github-token": ("github_token", "GitHubTokenDetector"),
    "jwt": ("jwt", "JwtTokenDetector"),
    "mailchimp-key": ("mailchimp", "MailchimpDetector"),
    "sendgrid-key": ("sendgrid", "SendGridDetector"),
    "slack-token": ("slack", "SlackDetector"),
    "square-token": ("square_oauth", "SquareOAuthDetector"),
    "stripe-key": ("stripe", "StripeDetector"),
    "twilio-key": ("twilio", "TwilioKeyDetector"),
}


def _imported(name: str) -> ModuleType:
    """Import a module of detect-secrets, and stop it from sending the program's warnings to the log."""
    show = warnings.showwarning
    module = import_module(f"detect_secrets.{name}")
    if warnings.showwarning is not show:
        logging.captureWarnings(False)
    return module


PATTERNS: list[tuple[str, str]] = [
    (kind, pattern.pattern)
    for kind, (module, plugin) in _PLUGINS.items()
    for pattern in getattr(_imported(f"plugins.{module}"), plugin).denylist
]
_FILTERS = _imported("filters.heuristic")


def holds_uuid(value: str) -> bool:
    return bool(_FILTERS.is_potential_uuid(value))


def is_template(value: str) -> bool:
    return bool(_FILTERS.is_templated_secret(value))

"""Random strings in the shapes of common secrets, and the texts in which people paste them. None opens anything."""

import base64
import json
import string
import textwrap
from collections.abc import Callable
from random import Random
from typing import NamedTuple
from urllib.parse import quote

LETTERS, DIGITS, HEX = string.ascii_letters, string.digits, "0123456789abcdef"
WORD = LETTERS + DIGITS
URL_SAFE, BASE64, UPPER = WORD + "-_", WORD + "+/", string.ascii_uppercase + DIGITS


class Secret(NamedTuple):
    written: str
    hidden: str  # the random part, of which nothing may be stored
    name: str  # of the variable that usually holds it


Maker = Callable[[Random], Secret]


def _drawn(random: Random, alphabet: str, length: int) -> str:
    return "".join(random.choices(alphabet, k=length))


def _shaped(name: str, *parts: str | tuple[str, int]) -> Maker:
    """Each part is a literal, or an alphabet with a length. The last of the longest parts is the secret one."""

    def make(random: Random) -> Secret:
        drawn = [part if isinstance(part, str) else _drawn(random, *part) for part in parts]
        random_parts = [text for text, part in zip(drawn, parts, strict=True) if not isinstance(part, str)]
        return Secret("".join(drawn), max(reversed(random_parts), key=len), name)

    return make


def _jwt(random: Random) -> Secret:
    claims = ({"alg": "HS256", "typ": "JWT"}, {"sub": _drawn(random, DIGITS, 8), "role": "admin"})
    parts = [base64.urlsafe_b64encode(json.dumps(each).encode()).decode().rstrip("=") for each in claims]
    signature = _drawn(random, URL_SAFE, 43)
    return Secret(".".join([*parts, signature]), signature, "SESSION")


def _private_key(random: Random) -> Secret:
    label = random.choice(["RSA ", "EC ", "OPENSSH ", "ENCRYPTED ", ""]) + "PRIVATE KEY"
    body = "\n".join(textwrap.wrap(_drawn(random, BASE64, random.choice([164, 400, 1620])), 64))
    return Secret(f"-----BEGIN {label}-----\n{body}\n-----END {label}-----", body, "SIGNING_PEM")


def _basic(random: Random) -> Secret:
    encoded = base64.b64encode(f"deploy:{_drawn(random, WORD, 14)}".encode()).decode()
    return Secret(f"Authorization: Basic {encoded}", encoded[10:], "HEADER")


KINDS: dict[str, Maker] = {
    "AWS access key id": _shaped("AWS_ACCESS_KEY_ID", "AKIA", (string.ascii_uppercase + "234567", 16)),
    "AWS secret key": _shaped("AWS_SECRET_ACCESS_KEY", (BASE64, 40)),
    "Azure storage key": _shaped("STORAGE", "AccountName=shop;AccountKey=", (BASE64, 86), "==;EndpointSuffix=example"),
    "Azure client secret": _shaped("AZURE_CLIENT_SECRET", (WORD, 3), "8Q~", (URL_SAFE, 34)),
    "Google API key": _shaped("MAPS", "AIza", (URL_SAFE, 35)),
    "Google client secret": _shaped("GOOGLE_CLIENT_SECRET", "GOCSPX-", (URL_SAFE, 28)),
    "DigitalOcean token": _shaped("DO_TOKEN", "dop_v1_", (HEX, 64)),
    "Cloudflare token": _shaped("CLOUDFLARE_API_TOKEN", (URL_SAFE, 40)),
    "Heroku key": _shaped("HEROKU_API_KEY", (HEX, 8), "-", (HEX, 4), "-4", (HEX, 3), "-a", (HEX, 3), "-", (HEX, 12)),
    "Datadog key": _shaped("DATADOG_API_KEY", (HEX, 32)),
    "Vault token": _shaped("VAULT_TOKEN", "hvs.", (URL_SAFE, 90)),
    "GitHub token": _shaped("GITHUB_TOKEN", "ghp_", (WORD, 36)),
    "GitHub fine-grained token": _shaped("GH_PAT", "github_pat_", (WORD, 22), "_", (WORD, 59)),
    "GitLab token": _shaped("GITLAB_TOKEN", "glpat-", (URL_SAFE, 20)),
    "npm token": _shaped("NPM_TOKEN", "npm_", (WORD, 36)),
    "PyPI token": _shaped("TWINE_PASSWORD", "pypi-AgE", "IcHlwaS5vcmc", (URL_SAFE, 120)),
    "Docker token": _shaped("DOCKER_TOKEN", "dckr_pat_", (URL_SAFE, 27)),
    "Atlassian token": _shaped("JIRA_TOKEN", "ATATT3", (URL_SAFE, 177), "=", (UPPER, 8)),
    "Slack token": _shaped("SLACK_BOT_TOKEN", "xoxb-", (DIGITS, 12), "-", (DIGITS, 13), "-", (WORD, 24)),
    "Slack webhook": _shaped(
        "HOOK", "https://hooks.slack.com/services/T", (UPPER, 9), "/B", (UPPER, 9), "/", (WORD, 24)
    ),
    "Discord token": _shaped("DISCORD_TOKEN", "M", (WORD, 25), ".", (URL_SAFE, 6), ".", (URL_SAFE, 38)),
    "Telegram token": _shaped("TELEGRAM_TOKEN", (DIGITS, 10), ":AA", (URL_SAFE, 33)),
    "Stripe key": _shaped("STRIPE_KEY", "sk_live_", (WORD, 99)),
    "Stripe webhook secret": _shaped("STRIPE_WEBHOOK", "whsec_", (WORD, 32)),
    "Square token": _shaped("SQUARE_TOKEN", "sq0atp-", (URL_SAFE, 22)),
    "Shopify token": _shaped("SHOPIFY_TOKEN", "shpat_", (HEX, 32)),
    "SendGrid key": _shaped("SENDGRID_API_KEY", "SG.", (URL_SAFE, 22), ".", (URL_SAFE, 43)),
    "Mailgun key": _shaped("MAILGUN_KEY", "key-", (HEX, 32)),
    "Mailchimp key": _shaped("MAILCHIMP_KEY", (HEX, 32), "-us14"),
    "Twilio key": _shaped("TWILIO_API_KEY", "SK", (HEX, 32)),
    "Twilio auth token": _shaped("TWILIO_AUTH_TOKEN", (HEX, 32)),
    "OpenAI key": _shaped("OPENAI_API_KEY", "sk-proj-", (URL_SAFE, 74), "T3Blb", "kFJ", (URL_SAFE, 74)),
    "Anthropic key": _shaped("ANTHROPIC_API_KEY", "sk-ant-api03-", (URL_SAFE, 93), "AA"),
    "Hugging Face token": _shaped("HF_TOKEN", "hf_", (LETTERS, 34)),
    "Keepwell key": _shaped("KEEPWELL_KEY", "mk_live_", (WORD, 40)),
    "JSON web token": _jwt,
    "Private key": _private_key,
    "PostgreSQL URL": _shaped("DATABASE_URL", "postgresql://app:", (WORD, 16), "@db.example.com:5432/shop"),
    "MongoDB URL": _shaped("MONGO_URI", "mongodb+srv://app:", (WORD + "!$*-_", 20), "@cluster.example.com/shop"),
    "Bearer header": _shaped("HEADER", "Authorization: Bearer ", (URL_SAFE, 32)),
    "Basic header": _basic,
    "Password": _shaped("DB_PASSWORD", (WORD + "!@#%^*-_", 16)),
    "Application secret": _shaped("SESSION_SECRET", (HEX, 64)),
}


def _spoken(secret: Secret) -> str:
    """A secret with no shape of its own can be known only by what it is called."""
    return secret.name.lower().replace("_", " ")


SETTINGS: dict[str, list[Callable[[Secret], str]]] = {
    "prose": [
        lambda secret: f"The {_spoken(secret)} is {secret.written}. Please use it for the deploy.",
        lambda secret: f"Here is our {_spoken(secret)}: `{secret.written}` (staging only)",
        lambda secret: f"I get a 401 with the {_spoken(secret)} {secret.written}, any idea why?",
    ],
    "JSON": [
        lambda secret: json.dumps({"region": "eu", secret.name.lower(): secret.written, "retries": 3}),
        lambda secret: json.dumps({"body": json.dumps({secret.name: secret.written})}, indent=2),
    ],
    "URL": [
        lambda secret: f"GET https://api.example.com/v1/items?{secret.name.lower()}={secret.written}&page=2",
        lambda secret: f"https://example.com/hook?a=1&{secret.name.lower()}={quote(secret.written, safe='')}",
    ],
    ".env": [
        lambda secret: f"DEBUG=false\n{secret.name}={secret.written}\nPORT=8080",
        lambda secret: f'export {secret.name}="{secret.written}"',
    ],
}


def is_leaked(secret: Secret, stored: str) -> bool:
    """Whether any ten characters in a row of the secret's random part are there, as they are or percent-encoded."""
    spellings = {secret.hidden, quote(secret.hidden, safe="")}
    return any(text[at : at + 10] in stored for text in spellings for at in range(len(text) - 9))

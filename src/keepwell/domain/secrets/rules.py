"""The rules that find secrets: by a vendor's shape, by the place where a value stands, or by what it is called."""

import base64
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from keepwell.domain.secrets import named, prose, values, vendors
from keepwell.domain.secrets.named import Match, Span


class Rule(NamedTuple):
    kind: str
    pattern: str  # for RE2
    locate: Callable[[str, Match], Span | None]  # returns the secret that a match points to, if there is one


_COLOUR_OR_TAB = re.compile(r"(?:\[[\d;]*m|\\t)\Z")
_REST_OF_WORD = re.compile(r"[A-Za-z0-9_-]*")
_PREFIX = re.compile(r"\A(?:[A-Za-z]{1,10}[-_]){1,3}(?=.{16})")
_BASE64_LINE = re.compile(r"[A-Za-z0-9+/]{24,}")
_PART_OF_MORE = re.compile(r"[\w+/]{30}\s*\Z|[-_.]\Z")


def _end_of_word(text: str, start: int, stop: int) -> int:
    rest = _REST_OF_WORD.match(text, start, stop)
    end = rest.end() if rest else start
    return end - (text[end - 1] == ".")


def _vendor_key(text: str, match: Match) -> Span | None:
    start, end = named.last_group(match)
    if end - start < 16:  # the group is around the prefix
        start, end = match.span()
    before = text[max(0, match.start() - 12) : match.start()]
    if before[-1:].isalnum() and not _COLOUR_OR_TAB.search(before):
        return None
    key = text[start : _end_of_word(text, end, end + 200)]
    body = _PREFIX.sub("", key)
    is_name = len(re.findall("[-_]", key)) >= max(3, len(key) // 12) and values.is_words(body)
    is_name = is_name or (key.islower() and not any(map(str.isdigit, key)))
    return None if is_name or values.is_placeholder(body) else (start, _end_of_word(text, end, len(text)))


def _private_key(text: str, match: Match) -> Span | None:
    return match.span() if any(map(values.is_random, _BASE64_LINE.findall(text, *match.span()))) else None


def _encoded_private_key(text: str, match: Match) -> Span | None:
    return match.span() if b"PRIVATE KEY" in base64.b64decode(text[match.start() : match.start() + 60]) else None


def _value_that(is_secret: Callable[[str], bool]) -> Callable[[str, Match], Span | None]:
    def locate(text: str, match: Match) -> Span | None:
        start, end = named.last_group(match)
        return (start, end) if is_secret(text[start:end]) else None

    return locate


def _is_basic_credentials(value: str) -> bool:
    with suppress(ValueError):
        user, colon, password = base64.b64decode(value.rstrip("=") + "==").decode().partition(":")
        return bool(colon) and (user + password).isprintable() and values.is_password(password or user)
    return False


def _lone_aws_secret(text: str, match: Match) -> Span | None:
    """Find an AWS secret key that nothing names. No common hash has its 40 base64 characters, but a block's end may."""
    start, end = match.span()
    if (
        end - start != 40
        or text.startswith(("=", "-", "_"), end)
        or _PART_OF_MORE.search(text[max(0, start - 40) : start])
    ):
        return None
    value = text[start:end]
    return (start, end) if value.count("/") <= 4 and re.search(r"\d", value) and values.is_mixed(value, 40) else None


_password = _value_that(values.is_password)
_generated = _value_that(values.is_random)

_KEY_LABEL = r"[A-Z\d +]{0,30}PRIVATE[ +]KEY(?: BLOCK)? ?-{4,5}"
_KEY_LINE = r"[[:alnum:]+/=]{16,}"
_WORD = r"""([^\0- "'`]+)"""
_GENERATED = r"([[:alnum:]+/_~-][\w+/~.-]{14,}[\w+/~-]=*)"
_NAME = (
    r"[\w.-]*(?i:(?:pass(?:word|wd|phrase|code)?|pwd?|secret|token|key|key_base|credentials?|creds?|auth|pat)\d?"
    r"(?:[_.-]?(?:value|text|plain|prod|production|staging|dev|test))?)"
)
_PASSWORD = r"(?:pass(?:word|wd|phrase|code|wort)|pwd?|p/w|contrase\xf1a|kennwort|senha|mot de passe)"
_OF_WHAT = r"(?: (?:for|of|on|to|de|del)(?: [\w.@'-]+){1,4}?)?"
_ACCOUNT = r"""[`"']?([a-z][\w.+@-]+)[`"']?"""
_WITH_DIGIT = r"[^\0- /:]*\d[^\0- ]*"
_XML_GAP = r"\s*(?:<!--[^>]*>\s*)*"
# An element's text may stand in a CDATA section, and in an element such as <value>.
_XML_TEXT = (
    rf"{_XML_GAP}(?:<(?:\w+:)?(?i:value|string)\b[^<>]*>{_XML_GAP})?"
    rf"(?:<!\[CDATA\[\s*([^\0- ](?:[^\0\r\n<]|<[^!])*?)\s*\]\]>|([^\0- <][^\0\r\n<]*)){_XML_GAP}</"
)
_XML_NAME = rf"""(?i:name|key|id)\s*=\s*["']({_NAME})["']"""
_SIGN = r"""(?:["']\]?|\*\*|`)?[ \t]*(?::=|=>|=|:(?: *str *=|\*\*)?)[ \t]*"""
# Each is a rule of its own: among alternatives, one that reads to the line's end in vain would do so for every match.
_COMMANDS_WITH_PASSWORD = (
    r"\b(?:mysql\w*|mariadb) (?:[^\n\0|;]*? )?-p",
    r"sshpass -p ?",
    r"(?:docker login|redis-cli)[^\n\0|;]*? -[pa] ",
)

# Where finds overlap, the earlier rule names the kind.
RULES = [
    Rule("private-key", rf"-{{4,5}} ?BEGIN{_KEY_LABEL}(?:-{{0,3}}[^-\0])*-{{4,5}} ?END{_KEY_LABEL}", _private_key),
    # A key may have lost its end or its beginning, as when a long document is split.
    Rule("private-key", rf"-{{4,5}} ?BEGIN{_KEY_LABEL}(?:\s+[\w-]+: [\w,-]+)*(?:\s*{_KEY_LINE})+", _private_key),
    Rule("private-key", rf"(?:{_KEY_LINE}\s+)+(?:[[:alnum:]+/=]+\s+){{0,2}}-----END{_KEY_LABEL}", _private_key),
    Rule("private-key", rf"Private-Lines: \d+(?:\s+{_KEY_LINE})+", _private_key),
    Rule("private-key", r"LS0tLS1CRUdJTi[[:alnum:]+/]{60,}=*", _encoded_private_key),
    *(Rule(kind, pattern, _vendor_key) for kind, pattern in vendors.PATTERNS.items()),
    Rule("password", r"""://[^\0- :/"'<>]*:([^\0- /"`]+)@[\w\[$<{]""", _password),
    Rule(
        "password",
        r"""(?:sql|postgres|mongodb|redis|amqp)[\w+]*://[\w.-]*:(\d*[^\0- @"`/\d][^\0- @"`]*)@\w""",
        _password,
    ),
    Rule("password", r"""(?:(?i:basic) +|auth": ?")([[:alnum:]+/]{8,}=*)""", _value_that(_is_basic_credentials)),
    Rule("password", rf"""(?:\s-u|--user)[ =]["']?[\w.@-]+:{_WORD}""", _value_that(values.is_unusual_password)),
    *(Rule("password", rf"""{command}["']?{_WORD}""", _password) for command in _COMMANDS_WITH_PASSWORD),
    Rule("password", r"(?:(?i:identified by|with password)|PASSWORD) '([^'\n\0]+)'", _password),
    Rule("token", r"https?://([\w-]{20,})(?::|:x-oauth-basic)?@\w", _generated),
    Rule("token", rf"(?i:bearer|authorization\W{{1,6}}[a-z-]+) +{_GENERATED}", _generated),
    Rule("token", r"(?i:[?&](?:sig|signature|x-amz-signature))=([\w%+/=-]{30,})", _generated),
    Rule("token", r"(?i:cookie:(?:[^\n\0]*?[ ;])?[\w.-]*(?:session|sid|sessid|sessionid))=([\w%+/=.:-]+)", _generated),
    Rule("secret", rf"({_NAME})({_SIGN})", named.assigned),
    Rule("secret", rf"(?:--|\bENV )({_NAME})( +)", named.assigned),
    Rule("secret", rf"""\(["']({_NAME})(["'], *)""", named.assigned),
    Rule("secret", rf"""(?:name|key)"?[:=] *"?({_NAME})("?,?\s+"?value"?[:=] *)""", named.assigned),
    Rule("secret", rf"<(?:[\w.-]+:)?({_NAME})(?:\s[^<>]*[^/<>]|\s)?>{_XML_TEXT}", named.in_element),
    Rule("secret", rf"<[^<>]*\b{_XML_NAME}(?:[^<>]*[^/<>])?>{_XML_TEXT}", named.named_apart),
    Rule("secret", rf">\s*({_NAME})\s*</(?:\w+:)?[\w-]*(?i:name|key)>{_XML_TEXT}", named.named_apart),
    Rule("secret", rf"""{_XML_NAME}[^<>]*?\b(?i:value)\s*=\s*(?:"([^"\0\n]+)"|'([^'\0\n]+)')""", named.named_apart),
    Rule("secret", rf"""\b(?i:value)\s*=\s*["']([^"'\0\n]+)["'][^<>]*?\b{_XML_NAME}""", named.named_later),
    Rule(
        "password",
        rf"(?i:\b{_PASSWORD}(?:'s|{_OF_WHAT}(?::| [-=|]| ->| (?:is|was|to|es|ist|est|\xe9)(?: now| still)?:?))?) +",
        prose.after_its_name,
    ),
    Rule(
        "password",
        rf"(?:^|\s)({_WITH_DIGIT}) (?i:(?:is|as) (?:the|my|our|your)(?: \w+)? {_PASSWORD}\b)",
        prose.before_its_name,
    ),
    Rule(
        "secret",
        rf"(?m)((?i:(?:api|access|secret) )?{_NAME}|(?i:{_PASSWORD}))(?i:{_OF_WHAT}(?: is)?"
        r"| for [^\0- ]+| \([^()\n]*\))"
        r"""["'*]*[ \t]*(?:[:=]\**(?: [|>]-?| \\)?)?"""
        r"[ \t\r]*\n\s*(?:```\w*\s+|> )?([^\0- ]{6,})[ \t\r]*$",
        prose.on_the_next_line,
    ),
    Rule(
        "password",
        r"(?i:\b(?:(?:log(?:ged|ging)?|sign(?:ed|ing)?)[ -]?[io]n(?:to)?|authenticate|connect|ssh)\b(?: [^\0- ]+){0,4}?"
        r"(?: as( (?:the |user )?[^\0- ]+)(?: [^\0- ]+){0,3}?)? (?:with|using)(?: [a-z.@_-]+ and)?"
        r"|\b(?:user(?:name)?|login)(:? [^\0- ]+)(?: and| with)? pass"
        r"|\bpass(?:word|phrase) from|\bwi-?fi pass"
        r"|\bpass is|\blogin:? (?:is )?[a-z.@_-]{3,}|\buse [a-z.@_-]+ and) +",
        prose.after_a_login,
    ),
    Rule("password", rf"(?i:\b{_PASSWORD} from( [^\0- ]+) to) +", prose.after_a_login),
    Rule("password", rf"(?:^|[\s(]){_ACCOUNT}( / |/|:)({_WITH_DIGIT})", prose.after_an_account),
    Rule(
        "secret",
        r"(?i:\b((?:(?:api|access|secret|account|auth)[ _-]?)?(?:key|token)|secret|credentials?))"
        rf"""((?:[ ,]+[\w'-]{{1,15}}){{0,5}}?[\s:="'`(*]+){_GENERATED}""",
        named.mentioned,
    ),
    Rule("aws-key", r"[[:alnum:]+/]{40,}", _lone_aws_secret),
]

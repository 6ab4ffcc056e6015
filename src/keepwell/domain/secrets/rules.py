"""The rules that find secrets: by a vendor's shape, by the place where a value stands, or by the name that it is given.

RE2 runs every pattern, so the time is linear in the text's length. One pass says which rules match at all.
"""

import base64
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import re2

from keepwell.domain.secrets import values, vendors

Span = tuple[int, int]
Match = Any  # RE2's, which has no type annotations

_MARKER = re.compile(r"\[redacted:[a-z-]{1,30}\]")
_BEYOND_LATIN = re.compile("[^\0-\xff]")
_LOOKALIKES = {"“": '"', "”": '"', "‘": "'", "’": "'", "：": ":", "＝": "="}
_ESCAPE = re.compile(r"(?:\\[nrt]|%[0-9A-F]{2}|\[[\d;]*m)\Z")
_REST_OF_WORD = re.compile(r"[A-Za-z0-9_-]*")
_BASE64_LINE = re.compile(r"[A-Za-z0-9+/]{24,}")
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

_SPACE = r"(?: |%20|\+)"
_KEY_LABEL = rf"[A-Z\d %+]{{0,30}}PRIVATE{_SPACE}KEY(?:{_SPACE}BLOCK)? ?-{{4,5}}"
_BREAK = r"(?:\s|\\+[rn])"
_QUOTED = r"""\\?"([^"\n\0]+?)\\?"|'([^'\n\0]+)'|`([^`\n\0]+)`"""
_BARE = r"""([^\0- "'`\x7f-\xbf]+)"""
_SECRET_WORD = r"(?i:pass(?:word|wd|phrase|code)?|pwd?|secret|token|key|key_base|credentials?|auth|pat|salt)"
_GENERATED = r"[[:alnum:]+/_~-][\w+/~.-]{14,}[\w+/~-]=*"

_PASSWORD_NAME = re.compile(r"(?:password|passwd|passphrase|passcode|\bpwd|[a-z] pass|[a-z] pw|^pass|pgpass|sshpass)$")
_SECRET_NAME = re.compile(
    r"(?:secret|token|credentials?|\bauth|\bpat|secret key base|(?:api|access|secret|private|account|auth|app|master"
    r"|signing|encryption|license|admin|client|service|role|subscription|session|hmac|jwt|ssh|deploy|write) ?key)$"
)
_PUBLIC_NAME = re.compile(
    r"\b(?:public|pub|publishable|site|cache|idempotency|primary|foreign|partition|sort|row|object|page|next|cursor"
    r"|continuation|pagination|sync|hash|hashed|gpg|host|example|fake|dummy)\b"
)
_NOT_A_SECRET = re.compile(
    r"(?i)commit|sha\d*\b|hash|digest|checksum|fingerprint|\bu?u?id\b|uuid|revision|request|trace|public|\bin\b|\bat\b"
)


class Rule(NamedTuple):
    kind: str
    pattern: str
    locate: Callable[[str, Match], Span | None]  # the secret within a match, if there is one


def _last_group(match: Match) -> Span:
    spans: list[Span] = [match.span(number) for number in range(match.re.groups + 1)]
    return next(span for span in reversed(spans) if span[0] >= 0)


def _starts_word(text: str, start: int) -> bool:
    return not (start and text[start - 1].isalnum()) or bool(_ESCAPE.search(text, max(0, start - 8), start))


def _vendor_key(text: str, match: Match) -> Span | None:
    start, end = _last_group(match)
    if end - start < 16:  # a group around the prefix
        start, end = match.span()
    if not _starts_word(text, match.start()):
        return None
    rest = _REST_OF_WORD.match(text, end, end + 4096)
    key = text[start : rest.end() if rest else end].rstrip(".")
    body = re.sub(r"\A(?:[A-Za-z]{1,10}[-_]){1,3}(?=.{16})", "", key)
    is_name = values.is_words(body) and len(re.findall("[-_]", body)) >= max(2, len(body) // 12)
    return None if is_name or values.is_placeholder(body) else (start, start + len(key))


def _private_key(text: str, match: Match) -> Span | None:
    lines = _BASE64_LINE.findall(text, *match.span())
    return match.span() if any(map(values.is_random, lines)) else None


def _encoded_private_key(text: str, match: Match) -> Span | None:
    return match.span() if b"PRIVATE KEY" in base64.b64decode(text[match.start() : match.start() + 60]) else None


def _value_that(is_secret: Callable[[str], bool]) -> Callable[[str, Match], Span | None]:
    def locate(text: str, match: Match) -> Span | None:
        start, end = _last_group(match)
        return (start, end) if is_secret(text[start:end]) else None

    return locate


def _is_basic_credentials(value: str) -> bool:
    with suppress(ValueError):
        user, colon, password = base64.b64decode(value.rstrip("=") + "==").decode().partition(":")
        return bool(colon) and (user + password).isprintable() and values.is_password(password or user)
    return False


def _is_mixed(value: str, length: int) -> bool:
    """Whether the value looks generated from letters of both cases, which hashes and UUIDs are not."""
    return value not in (value.lower(), value.upper()) and values.is_random(value, length) and not values.is_hex(value)


def _bare_value(text: str, start: int, end: int, in_query: bool) -> str:
    """Return a value without the punctuation of the sentence, list, address or connection string around it."""
    value = text[start:end]
    value = re.split(r"[&#]" if in_query else r"[;&,][A-Za-z_]{2,}[=:]|\\[nr](?=[A-Z_]{3}|$|\\)|</", value)[0]
    value = value.rstrip(".,;\\")
    return value.rstrip(")]}.,;") if not re.search(r"[(\[{]", value) else value


def _named(text: str, match: Match) -> Span | None:
    """Judge `name = value`. The plainer the name says that it holds a secret, the less the value must look like one."""
    written, between = (text[slice(*match.span(number))] for number in (1, 2))
    name = " ".join(_NAME_PART.findall(written[-80:])).lower()
    start, end = _last_group(match)
    is_quoted = match.span(6)[0] < 0
    in_query = text[max(0, match.start() - 1) : match.start()] in ("?", "&")
    value = text[start:end] if is_quoted else _bare_value(text, start, end, in_query)
    is_variable = written.isupper() and between == "="
    is_literal = is_quoted or is_variable or in_query
    is_password = bool(_PASSWORD_NAME.search(name))
    if not value or (not is_password and _PUBLIC_NAME.search(name)):
        return None
    if not is_quoted and values.is_code(value) and (not is_literal or re.search(r"[.(\[]", value)):
        return None
    if " " in value:
        is_secret = is_password and is_variable and values.is_password(value)
    elif is_password or (is_variable and name.endswith(("secret", "secret key"))):
        is_label = not is_variable and values.is_words(value) and not re.search(r"[\d@#$%!]", value)
        is_secret = values.is_password(value) and not (is_label and (len(value) < 16 or not value.isalpha()))
    elif name != "token" and _SECRET_NAME.search(name):
        is_secret = values.is_random(value, 12)
    elif name == "token" or (written.isupper() and name != "key"):
        is_secret = values.is_random(value) and (name != "token" or is_literal or len(value) != 36)
    else:
        is_secret = name.endswith("key") and bool(re.fullmatch(r"[\w+/=-]+", value)) and _is_mixed(value, 24)
    return (start, start + len(value)) if is_secret else None


def _mentioned(text: str, match: Match) -> Span | None:
    """Judge a generated value that a sentence gives a few words after it speaks of a key or a token."""
    word, between, value = (text[slice(*match.span(number))] for number in (1, 2, 3))
    if _NOT_A_SECRET.search(text, max(0, match.start() - 8), match.start(3)) or value.count("/") > 2 + len(value) // 16:
        return None
    if values.is_hex(value):
        is_plain = word.lower() != "key" and re.fullmatch(r"""(?:(?: for [\w -]+)? (?:is|was))?[:\s"'`(]+""", between)
        return match.span(3) if is_plain and values.is_random(value, 32) else None
    return match.span(3) if _is_mixed(value, 20) else None


def _password_in_prose(text: str, match: Match) -> Span | None:
    start, end = _last_group(match)
    value = text[start:end] if match.span(4)[0] < 0 else _bare_value(text, start, end, False)
    is_odd = re.search(r"\d|[@#$%^&*!].", value) or _is_mixed(value, 12)
    is_secret = is_odd and re.search("[A-Za-z]", value) and " " not in value and not values.is_code(value)
    is_measure = re.fullmatch(
        r"(?i)\d+[-+]?[a-z-]+|[a-z]+-?\d+(?:-[a-z]+)+|(?:sha|md|base|utf|argon|pbkdf)-?\d+\w*", value
    )
    return (start, start + len(value)) if is_secret and not is_measure and values.is_password(value) else None


def _lone_aws_secret(text: str, match: Match) -> Span | None:
    """No common hash is 40 characters long in base64, but the last line of a longer block can be."""
    start, end = match.span()
    if (
        end - start != 40
        or text[end : end + 1] in ("=", "-", "_")
        or re.search(r"[\w+/]{30}\s*$|[-_.]$", text[max(0, start - 40) : start])
    ):
        return None
    value = text[start:end]
    return (start, end) if value.count("/") <= 3 and re.search(r"\d", value) and _is_mixed(value, 40) else None


_password = _value_that(values.is_password)
_generated = _value_that(values.is_random)

# Where finds overlap, the earlier rule names the kind.
_RULES = [
    Rule(
        "private-key",
        rf"-{{4,5}} ?BEGIN{_KEY_LABEL}(?:(?:-{{0,3}}[^-\0])*-{{4,5}} ?END{_KEY_LABEL}"
        rf"|(?:{_BREAK}+[\w-]+: [\w,-]+)*(?:{_BREAK}*[[:alnum:]+/=]{{16,}})+)",
        _private_key,
    ),
    # The later part of a document that was split in the middle of a key.
    Rule(
        "private-key",
        rf"(?:[[:alnum:]+/=]{{16,}}{_BREAK}+)+(?:[[:alnum:]+/=]+{_BREAK}+){{0,2}}-{{5}}END{_KEY_LABEL}",
        _private_key,
    ),
    Rule("private-key", rf"Private-Lines: \d+(?:{_BREAK}+[[:alnum:]+/=]{{16,}})+", _private_key),
    Rule("private-key", r"LS0tLS1CRUdJTi[[:alnum:]+/]{60,}=*", _encoded_private_key),
    *(Rule(kind, pattern, _vendor_key) for kind, pattern in vendors.patterns()),
    Rule("password", r"""(?::|%3A)(?:\\?/\\?/)[^\0- :/"'<>]*:([^\0- /"`]+)@[\w\[$<{]""", _password),
    Rule("password", r"""(?:sql|postgres|mongodb|redis|amqp)[\w+]*://[\w.-]*:([^\0- @"`]+)@\w""", _password),
    Rule("token", r"://([\w-]{20,})(?::|:x-oauth-basic)?@\w", _generated),
    Rule("token", rf"(?i:bearer|authorization\W{{1,6}}[a-z-]+)(?: +|%20)({_GENERATED})", _generated),
    Rule("token", r"(?i:[?&](?:sig|signature|x-amz-signature|code))=([\w%+/=-]{{30,}})", _generated),
    Rule("password", r"""(?:(?i:basic) +|auth\\?": ?\\?")([[:alnum:]+/]{8,}=*)""", _value_that(_is_basic_credentials)),
    Rule("password", r"""\bcurl\b[^\n\0]*? (?:-u|--user)[ =]?["']?[^\0- :"']*:([^\0- "'`]+)""", _password),
    Rule(
        "password",
        r"""(?:\b(?:mysql\w*|mariadb)\b[^\n\0]*? -p|sshpass -p ?"""
        r"""|(?:docker login|redis-cli)[^\n\0]*? -[pa] )["']?([^\0- "'`]+)""",
        _password,
    ),
    Rule("password", r"(?:(?i:identified by)|PASSWORD|(?i:with password)) '([^'\n\0]+)'", _password),
    Rule("password", r"<(?i:password|secret)>([^\0- <]+)</", _password),
    Rule(
        "secret",
        rf"""([\w.-]*{_SECRET_WORD}\d?)((?:\\?["']\]?|\*\*|`)?[ \t]*(?::=|=>|=|:(?: *str *=|\*\*)?)[ \t]*)"""
        rf"(?:{_QUOTED}|{_BARE})",
        _named,
    ),
    Rule("secret", rf"(--[\w-]*{_SECRET_WORD})( +)(?:{_QUOTED}|{_BARE})", _named),
    Rule(
        "password",
        rf"(?i:\b(?:password|passphrase)(?:(?: (?:for|of|on|to)(?: [\w.@'-]+){{1,4}})? (?:is|was|to)(?: now| still)?:?)?)"
        rf" +(?:{_QUOTED}|{_BARE})",
        _password_in_prose,
    ),
    Rule(
        "secret",
        rf"""(?i:\b((?:(?:api|access|secret|account)[ _-]?)?key|token|secret|credentials?))"""
        rf"""((?:[ ,]+[\w'-]{{1,15}}){{0,5}}?[\s:="'`(*]+)({_GENERATED})""",
        _mentioned,
    ),
    Rule("aws-key", r"[[:alnum:]+/]{40,}", _lone_aws_secret),
]


def _compile() -> tuple[Any, list[Any]]:
    options = re2.Options()
    options.encoding, options.max_mem = re2.Options.Encoding.LATIN1, 32 << 20
    together = re2.Set.SearchSet(options)
    for rule in _RULES:
        together.Add(rule.pattern.encode())
    together.Compile()
    return together, [re2.compile(rule.pattern.encode(), options) for rule in _RULES]


_ALL_PATTERNS, _PATTERNS = _compile()


def matches(text: str) -> Iterator[tuple[int, int, int, str]]:
    """Yield the start and end of each secret, with the rank and the kind of the rule that found it."""
    # One byte for each character keeps the offsets. No rule reads through NULs, which stand in for earlier markers.
    text = _MARKER.sub(lambda marker: "\0" * len(marker[0]), text)
    if not text.isascii():
        text = _BEYOND_LATIN.sub(lambda found: _LOOKALIKES.get(found[0], "\x80"), text)
    data = text.encode("latin-1")
    for rank in _ALL_PATTERNS.Match(data) or ():
        rule = _RULES[rank]
        for match in _PATTERNS[rank].finditer(data):
            if span := rule.locate(text, match):
                yield *span, rank, rule.kind

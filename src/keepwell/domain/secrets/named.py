"""Secrets that have no shape of their own, and are known by what a setting or a sentence calls them."""

import re
from typing import Any, NamedTuple

from keepwell.domain.secrets import values

Span = tuple[int, int]
Match = Any  # RE2's, which has no type annotations

# Only a secret is read past this length or past the next name, so that a chain such as `key=key=…` takes linear time.
FIRST_READING = 400
_NEXT_NAME = re.compile(r"(?i)[^\0- ]*?(?:pass(?:word|wd)?|pwd?|secret|token|key|cred\w{,7}|auth|pat)[=:]")
_LONG_ENOUGH = re.compile(r"""["'`][^\n\0]{6}|[^\0- "'`]{6}""")
_QUOTED = re.compile(r"""(["'`])((?:(?!\1)[^\n\0])+)(?:\1|\Z)""")
_BARE_IN_QUERY = re.compile(r"""[^\0- "'`\x7f-\xbf&]*""")
_BARE = re.compile(r"""(?:(?![;&,][A-Za-z_]{2,}[=:]|\\[nr](?=[A-Z_]{3}|[\0- "'`\\]|\Z)|</)[^\0- "'`\x7f-\xbf])*+""")
_TOKEN = re.compile(r"[\w+/=.~:%|-]+")
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

_PASSWORD_NAME = re.compile(r"(?:password|passwd|passphrase|passcode|\bpwd?|\bpass|(?:pg|ssh|store|key|db)pass)$")
_VARIANT = re.compile(r" (?:value|text|plain|prod|production|staging|dev|test)$")
_SWITCH = re.compile(r"\b(?:use|requires?|show|hide|forgot|reset|change|save|remember|allow|ask|has|enable|prompt) ")
_SECRET_NAME = re.compile(
    r"(?:secret|token|credentials?|\bcreds?|\bauth|\bpat|secret key base"
    r"|(?:api|access|secret|private|account|auth|app|master"
    r"|signing|encryption|license|admin|client|service|role|subscription|session|hmac|jwt|ssh|deploy|write) ?key)$"
)
_PUBLIC_NAME = re.compile(
    r"\b(?:public|pub|publishable|site|cache|idempotency|primary|foreign|partition|sort|row|object|page|next|cursor"
    r"|continuation|pagination|sync|hash|hashed|gpg|host|example|fake|dummy)\b"
)
_ABOUT_SOMETHING_ELSE = re.compile(
    r"(?i)commit|sha\d*\b|hash|digest|checksum|fingerprint|\bu?u?id\b|revision|request|trace|public|cache|\b(?:in|at)\s\W*$"
)
_PLAINLY_IS = re.compile(r"""(?:(?: (?:for|of) [\w -]+)? (?:is|was|to))?[:\s"'`(]+""")


class Value(NamedTuple):
    text: str
    start: int
    is_quoted: bool

    @property
    def span(self) -> Span:
        return self.start, self.start + len(self.text)


def last_group(match: Match) -> Span:
    """Return the span of the last group that took part in a match, or else of the whole match."""
    spans: list[Span] = [match.span(number) for number in range(match.re.groups + 1)]
    return next(span for span in reversed(spans) if span[0] >= 0)


def value_at(text: str, start: int, stop: int, in_query: bool = False) -> Value:
    """Read a value, without the punctuation of the sentence, list, address or connection string around it."""
    if quoted := _QUOTED.match(text, start, stop):
        return Value(quoted[2].removesuffix("\\"), start + 1, True)
    start += text[start : start + 1] in ('"', "'")  # the quote is never closed
    bare = (_BARE_IN_QUERY if in_query else _BARE).match(text, start, stop)
    value = bare[0].rstrip(".,;\\") if bare else ""
    return Value(value if re.search(r"[(\[{]", value) else value.rstrip(")]}.,;"), start, False)


def assigned(text: str, match: Match) -> Span | None:
    """Judge the value after a name and a sign, which are the match's two groups."""
    start = match.end()
    if not _LONG_ENOUGH.match(text, start):
        return None
    following = _NEXT_NAME.match(text, start, start + FIRST_READING)
    if (stop := following.end() - 1 if following else start + FIRST_READING) - start < 6:
        return None
    name, sign = (text[slice(*match.span(number))] for number in (1, 2))
    in_query = text[max(0, match.start() - 1) : match.start()] in ("?", "&")
    is_setting = in_query or (name.isupper() and sign == "=")
    if is_secret(name, value_at(text, start, stop, in_query), is_setting):
        return value_at(text, start, len(text), in_query).span
    return None


def words_of(name: str) -> str:
    """Return a name's words in lower case, without a last one that only says which of several values this is."""
    return _VARIANT.sub("", " ".join(_NAME_PART.findall(name[-80:])).lower())


def names_password(name: str) -> bool:
    return bool(_PASSWORD_NAME.search(words_of(name)))


def is_secret(written_name: str, found: Value, is_setting: bool) -> bool:
    """Tell whether a named value is a secret. The more clearly the name says so, the less random the value must look.

    In a setting, such as a line of a `.env` file, a word without quotes is a value. Elsewhere it is usually code.
    """
    value = found.text
    if len(value) < 6:
        return False
    name = words_of(written_name)
    is_password = bool(_PASSWORD_NAME.search(name))
    is_code = not found.is_quoted and values.is_code(value) and not (is_setting and not re.search(r"[.(\[]", value))
    if is_code or (not is_password and _PUBLIC_NAME.search(name)):
        return False
    if " " in value:
        return is_password and is_setting and values.is_password(value)
    if is_password or (name.endswith(("secret", "secret key")) and (is_setting or found.is_quoted)):
        is_label = (
            values.is_words(value)
            and not re.search(r"[\d@#$%!]", value)
            and not (is_password and value.isalpha() and len(value) > 15)
        )
        return values.is_password(value) and (is_setting or not is_label)
    if not (_TOKEN.fullmatch(value) or is_setting or name.endswith(("secret", "secret key"))):
        return False
    if (name != "token" or (is_setting and found.is_quoted and values.is_mixed(value, 12))) and _SECRET_NAME.search(
        name
    ):
        return values.is_random(value, 12)
    if name == "token" or (written_name.isupper() and name.endswith(" key")) or (is_setting and name == "key"):
        return values.is_random(value) and ((is_setting and name == "token") or not values.is_uuid(value))
    return name.endswith("key") and not re.search("[.:]", value) and values.is_mixed(value, 24)


def mentioned(text: str, match: Match) -> Span | None:
    """Judge a generated value that a sentence gives a few words after it speaks of a key or a token."""
    word, between, value = (text[slice(*match.span(number))] for number in (1, 2, 3))
    is_path = value.count("/") > 2 + len(value) // 16
    if is_path or _ABOUT_SOMETHING_ELSE.search(text[max(0, match.start() - 14) : match.start(3)]):
        return None
    if not values.is_hex(value):
        return match.span(3) if values.is_mixed(value, 20) and not values.is_code(value) else None
    is_named = word.lower() not in ("key", "token") or (word.lower() == "token" and not values.is_uuid(value))
    return match.span(3) if is_named and _PLAINLY_IS.fullmatch(between) and values.is_random(value, 32) else None


def in_element(text: str, match: Match) -> Span | None:
    """Judge the text of an XML element by the element's name. These are the match's last group and its first."""
    return _named_value(text, match.span(1), last_group(match), is_setting=True)


def named_apart(text: str, match: Match) -> Span | None:
    """Judge a value whose name is in an attribute or in another element. Translations of labels are written so too."""
    return _named_value(text, match.span(1), last_group(match))


def named_later(text: str, match: Match) -> Span | None:
    return _named_value(text, match.span(2), match.span(1))


def _named_value(text: str, name: Span, value: Span, *, is_setting: bool = False) -> Span | None:
    written, found = text[slice(*name)], Value(text[slice(*value)].rstrip(), value[0], True)
    return found.span if is_secret(written, found, is_setting and not _SWITCH.search(words_of(written))) else None

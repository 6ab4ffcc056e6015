"""Secrets that have no shape of their own, and are known by what a setting or a sentence calls them."""

import re
from typing import Any, NamedTuple

from keepwell.domain.secrets import values

Span = tuple[int, int]
Match = Any  # RE2's, which has no type annotations

_FIRST_READING = 400  # Only a secret is read further, so that a chain such as `key=key=…` takes linear time.
_QUOTED = re.compile(r"""(["'`])((?:(?!\1)[^\n\0])+)(?:\1|\Z)""")
_BARE = re.compile(r"""[^\0- "'`\x7f-\xbf]+""")
_END_IN_QUERY = re.compile("&")
_END_ELSEWHERE = re.compile(r"[;&,][A-Za-z_]{2,}[=:]|\\[nr](?=[A-Z_]{3}|$|\\)|</")
_TOKEN = re.compile(r"[\w+/=.~:%|-]+")
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

_PASSWORD_NAME = re.compile(r"(?:password|passwd|passphrase|passcode|\bpwd?|\bpass|pgpass|sshpass)$")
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
_MEASURE = re.compile(r"(?i)\d+[-+]?[a-z-]+|[a-z]+-?\d+(?:-[a-z]+)+|(?:sha|md|base|utf|argon|pbkdf|aes)-?\d+\w*")


class _Value(NamedTuple):
    text: str
    start: int
    is_quoted: bool

    @property
    def span(self) -> Span:
        return self.start, self.start + len(self.text)


def _value_at(text: str, start: int, stop: int, in_query: bool = False) -> _Value:
    """Read a value, without the punctuation of the sentence, list, address or connection string around it."""
    if quoted := _QUOTED.match(text, start, stop):
        return _Value(quoted[2].removesuffix("\\"), start + 1, True)
    start += text[start : start + 1] in ('"', "'")  # the quote is never closed
    bare = _BARE.match(text, start, stop)
    value = (_END_IN_QUERY if in_query else _END_ELSEWHERE).split(bare[0] if bare else "", 1)[0].rstrip(".,;\\")
    return _Value(value if re.search(r"[(\[{]", value) else value.rstrip(")]}.,;"), start, False)


def assigned(text: str, match: Match) -> Span | None:
    """Judge the value after a name and a sign, which are the match's two groups."""
    name, sign = (text[slice(*match.span(number))] for number in (1, 2))
    in_query = text[max(0, match.start() - 1) : match.start()] in ("?", "&")
    is_setting = in_query or (name.isupper() and sign == "=")
    if _is_secret(name, _value_at(text, match.end(), match.end() + _FIRST_READING, in_query), is_setting):
        return _value_at(text, match.end(), len(text), in_query).span
    return None


def _is_secret(written_name: str, found: _Value, is_setting: bool) -> bool:
    """Tell whether a named value is a secret. The more clearly the name says so, the less random the value must look.

    In a setting, such as a line of a `.env` file, a word without quotes is a value. Elsewhere it is usually code.
    """
    value = found.text
    if len(value) < 6:
        return False
    name = " ".join(_NAME_PART.findall(written_name[-80:])).lower()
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
    if name != "token" and _SECRET_NAME.search(name):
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


def password_in_prose(text: str, match: Match) -> Span | None:
    """Judge what follows "the password is". A plain word there usually says something about the password."""
    found = _value_at(text, match.end(), match.end() + _FIRST_READING)
    value = found.text
    is_odd = re.search(r"\d|[@#$%^&*!].", value.strip("*")) or values.is_mixed(value, 10)
    if not is_odd or " " in value or not re.search("[A-Za-z]", value) or _MEASURE.fullmatch(value):
        return None
    return found.span if values.is_password(value) and not values.is_code(value) else None

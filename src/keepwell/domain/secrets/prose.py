"""Passwords that people give in a sentence. A plain word there says something else, so only an odd one counts."""

import re

from keepwell.domain.secrets import named, values
from keepwell.domain.secrets.named import FIRST_READING, Match, Span, Value

_ODD = re.compile(r"\d|[@#$%^&*!].")
_MEASURE = re.compile(r"(?i)\d+[-+]?[a-z-]+|[a-z]+-?\d+(?:-[a-z]+)+|(?:sha|md|base|utf|argon|pbkdf|aes)-?\d+\w*")
# These are addresses, files, paths, calls, assignments, options, versions, arithmetic and a shell's prompt.
_SOMETHING_ELSE = re.compile(r"@[\w-]+[.:]|\.[A-Za-z]\w{,4}$|/.*/|\w[(\[{]|[=:<>|]|^[-./(\[]|\d\.\d|\*\*")
_SYMBOL = re.compile(r"[!@#$&]|[A-Z].*[%^*?].")
_ABOUT_A_LOGIN = re.compile(
    r"(?i)\b(?:log(?:ged|ging)?[ -]?[io]n|sign(?:ed)?[ -]?in|cred(?:ential)?s|pass(?:word)?|pw)\b"
)
_ACCOUNT = re.compile(r"(?i)admin\w*|root|postgres|sa|guest|demo|deploy|.+@.+\..+")


def _value(text: str, start: int) -> Value:
    """Read a value, without the emphasis around it."""
    found = named.value_at(text, start, start + FIRST_READING)
    if found.text.startswith("**") and found.text.endswith("**"):
        return Value(found.text[2:-2], found.start + 2, True)
    return found


def _is_odd(value: str) -> bool:
    """Tell whether a value that is called a password is one, and not a word about passwords."""
    if len(value) < 6 or " " in value or not (_ODD.search(value.strip("*")) or values.is_mixed(value, 10)):
        return False
    is_password = any(map(str.isalpha, value)) and not _MEASURE.fullmatch(value) and values.is_password(value)
    return is_password and not values.is_code(value)


def _is_likely(value: str) -> bool:
    """Tell whether a value is a password, given that it stands where one is expected."""
    return (
        8 <= len(value) <= 64 and any(map(str.isdigit, value)) and not _SOMETHING_ELSE.search(value) and _is_odd(value)
    )


def _is_unmistakable(value: str) -> bool:
    """Tell whether a value is a password even where a product, a type or a hash could stand too."""
    if not _is_likely(value):
        return False
    return bool(_SYMBOL.search(value)) or (value.isalnum() and values.is_mixed(value, 9))


def after_its_name(text: str, match: Match) -> Span | None:
    """Judge what follows "the password is"."""
    found = _value(text, match.end())
    return found.span if _is_odd(found.text) else None


def before_its_name(text: str, match: Match) -> Span | None:
    """Judge what precedes "is the password"."""
    found = _value(text, match.start(1))
    return found.span if _is_likely(found.text) else None


def on_the_next_line(text: str, match: Match) -> Span | None:
    """Judge a value that stands alone on the line below its name. These two are the match's groups."""
    name, found = text[slice(*match.span(1))], _value(text, match.start(2))
    if named.names_password(name):
        is_secret = _is_odd(found.text) and (found.is_quoted or not _SOMETHING_ELSE.search(found.text))
    else:
        is_secret = not _SOMETHING_ELSE.search(found.text.rstrip("=")) and named.is_secret(name, found, False)
    return found.span if is_secret else None


def after_a_login(text: str, match: Match) -> Span | None:
    """Judge what follows "log in with". A group of the match is set if the sentence names an account."""
    found = _value(text, match.end())
    return found.span if (_is_likely if match.lastindex else _is_unmistakable)(found.text) else None


def after_an_account(text: str, match: Match) -> Span | None:
    """Judge the second half of `admin / …`. The match's groups are the account, the separator and the value."""
    account, separator, found = text[slice(*match.span(1))], text[slice(*match.span(2))], _value(text, match.start(3))
    if not _is_likely(found.text):
        return None
    sentence = text[max(0, match.start() - 60) : match.start()].rpartition("\n")[2]
    is_expected = _ABOUT_A_LOGIN.search(sentence) or (_ACCOUNT.fullmatch(account) and " " in separator)
    is_set_apart = " " in separator or _ACCOUNT.fullmatch(account)
    return found.span if is_expected or (is_set_apart and _is_unmistakable(found.text)) else None

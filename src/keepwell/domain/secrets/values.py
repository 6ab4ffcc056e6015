"""Telling a secret value from what stands in the same places: placeholders, references, names and words."""

import re
from functools import cache
from itertools import pairwise
from typing import Any

import re2

_JUDGED_LENGTH = 200  # the start of a longer value decides, so that judging takes a fixed time

_STAND_IN = re.compile(r"EXAMPLE|[Ee]xample|REDACTED|[Rr]edacted|(?i:placeholder)|(?<![a-z])(?:your|YOUR)[-_]|\.\.\.")
_FILLER = re.compile(r"(.)\1{3,}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SAYABLE = re.compile(r"(?i)(?!.*[^aeiouy]{5})(?=.*[aeiouy])[a-z]{3,}")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_HEX = re.compile(r"(?i)(?:0x)?[0-9a-f-]+")
_REFERENCE = re.compile(
    r"""(?x)
      \$[{(].* | \$[A-Z_][A-Z\d_]*(?:[-/:].*)? | \$[a-z_]+\d? | \$env:.*
    | [#%]?\{[\w.\ \[\]'"!:()-]*\}.* | .*\{\{.*\}\}.*
    | <[\w\ -]+>.* | %\w+% | @[A-Za-z._-]+@ | __[A-Z_]+__ | %\(\w+\)s | \[[A-Za-z\ _-]+\]? | \\[\w\\]{,3}
    | (?:[a-z][a-z\d+]*://|arn:|~/|\.\.?/|[A-Z]:\\|/[a-z._-]+/).*
    | \$(?:2[abxy]|argon2\w*|[156y]|pbkdf2[\w-]*|scrypt|apr1)\$.* | (?:pbkdf2|scrypt|argon2|bcrypt|sha\d+|md5)\w*[-:$].*
    """
)
_PORTS = re.compile(r"[\d.]+(?::\d+)+")
_NAME_IN_CODE = re.compile(
    r"_*[a-z]+(?:[._]+[a-z]+\d{,3})+_*|_+[a-z]+_*|[A-Z]+(?:_[A-Z\d]+)+|[a-z_]{2,}\d*\.\w*[A-Za-z][a-z]{4}\w*"
)
# People choose passwords like these, and seldom names: `Hunter2`, `Hunter2Hunter!` and `Summer2031Rain`.
_CHOSEN = re.compile(r"(?:[A-Za-z]+\d+)+(?:[!?]*|[A-Za-z]+!+)|[A-Z][A-Za-z]+(?:19|20)\d\d[A-Za-z]+")
_CODE = re.compile(r"[-*&!@:]*([A-Za-z_][\w.:>?-]*)(?:[(\[<].*|[)\]}!?]*)")
# A password made only of these words is a default or an instruction.
_DEFAULT_WORDS = r"""pass(?:word|wd|phrase)?|p[a@]ssw[o0]rd|pwd?|secret|token|key|api|access|change|replace|insert|enter
    |me|it|this|my|your|our|the|some|an?|new|old|here|with|in|to|goes|not|real|test(?:ing)?|dummy|fake|sample|demo|dev
    |local|prod(?:uction)?|default|strong|secure|super|very|long|random|wrong|bad|invalid|correct|db|database
    |user(?:name)?|admin|root|guest|postgres(?:ql)?|mysql|mariadb|redis|mongo|rabbitmq|minio|app|foo|bar|baz|none|null
    |nil|true|false|undefined|empty|unset|required|optional|hidden|masked|string|str|value|text|todo|tbd|x|abc|enabled
    |disabled|always|never|[[:punct:][:space:]\x80-\xbf]"""


def is_placeholder(value: str) -> bool:
    """Tell whether the value says that it is an example, or is mostly filler such as `xxxx` or `12345678`."""
    value = value[:_JUDGED_LENGTH]
    if _STAND_IN.search(value):
        return True
    rest = _FILLER.sub("", value)
    steps = sum(ord(second) - ord(first) == 1 for first, second in pairwise(rest.lower()))
    return len(value) - len(rest) + steps >= 0.6 * len(value)


def is_words(value: str) -> bool:
    """Tell whether the value reads as words, as a name in a program or a path does."""
    pieces = _PIECE.findall(value[:_JUDGED_LENGTH])
    letters = [piece for piece in pieces if not piece.isdigit()]
    size = sum(map(len, letters))
    sayable = sum(len(piece) for piece in letters if _SAYABLE.fullmatch(piece))
    has_long_pieces = size > 0 and size >= 3 * len(letters) and size >= 2.4 * len(pieces)
    return has_long_pieces and sayable >= 0.65 * size and not (len(value) >= 16 and _HEX.fullmatch(value))


def is_uuid(value: str) -> bool:
    return bool(_UUID.search(value, 0, _JUDGED_LENGTH))


def is_hex(value: str) -> bool:
    """Tell whether the value has the shape of a hash or of a UUID."""
    return bool(_HEX.fullmatch(value)) or is_uuid(value)


def is_reference(value: str) -> bool:
    """Tell whether the value only points to a secret, as a variable, a template, a path, an address or a hash does."""
    return bool(_REFERENCE.fullmatch(value[:_JUDGED_LENGTH])) or (
        value[:1] + value[-1:] in ("{}", "<>") and is_words(value)
    )


def is_code(value: str) -> bool:
    """Tell whether the value, which stands without quotes, is a name or a call in a program."""
    code = _CODE.fullmatch(value[:_JUDGED_LENGTH])
    if not code:
        return False
    name = code[1]
    if _CHOSEN.fullmatch(value):
        return False
    is_call = bool(re.fullmatch(r"[a-z][a-z\d_.]{2,}[(\[][\w.,()\[\]]*", value[:_JUDGED_LENGTH]))
    return is_call or is_words(name) or bool(_NAME_IN_CODE.fullmatch(name))


def is_random(value: str, length: int = 16) -> bool:
    """Tell whether the value looks generated, and has at least the given length."""
    if len(value) < length or not any(map(str.isalpha, value)):
        return False
    return not (is_placeholder(value) or is_reference(value) or is_words(value))


def is_mixed(value: str, length: int) -> bool:
    """Tell whether the value looks generated from letters of both cases, which hashes and UUIDs are not."""
    return value not in (value.lower(), value.upper()) and is_random(value, length) and not is_hex(value)


def is_password(value: str) -> bool:
    """Tell whether the value may be a password that is in use. People's own passwords are often words."""
    if len(value) < 6 or is_placeholder(value) or is_reference(value):
        return False
    return not (_PORTS.fullmatch(value) or _is_made_of_defaults(value[:_JUDGED_LENGTH]))


def is_unusual_password(value: str) -> bool:
    """Tell whether the value is a password and not a plain word, where both can stand, as in `--user app:staff`."""
    return is_password(value) and not re.fullmatch(r"[a-z-]+", value)


def _is_made_of_defaults(value: str) -> bool:
    return bool(_defaults().fullmatch(value.lower().encode()))


@cache
def _defaults() -> Any:
    """Return the pattern for a run of default words. It is RE2's, since Python's would try every way to split one."""
    return re2.compile(f"(?:{''.join(_DEFAULT_WORDS.split())})+".encode())

"""Text filters that ignore case and accents, and the excerpts that show why an entry passed."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

import re2

from keepwell.domain.errors import InvalidError
from keepwell.domain.text import checked, fold, unaccented

MAX_REGEX_LENGTH = 200
FRAGMENTS = 3
FRAGMENT_LENGTH = 200

_REGEX_PART = re.compile(r"\\[pPx]\{[^}]*\}|\\.|\[\^?\]?(?:\\.|[^]\\])*\]|\{\d+(?:,\d*)?\}|.", re.DOTALL)
_DECISION = re.compile(
    r"^[ \t#*_«-]*(?:decisi[oó]n|decis[aã]o|décision|entscheidung)(?: outcome)?[*_»]*[ \t]*(?::[*_]*|\r?$)",
    re.IGNORECASE | re.MULTILINE,
)


def _nests_quantifiers(pattern: str) -> bool:
    """Tell whether a repeated group holds a repetition itself, as `(a+)*` does."""
    repeats = [False]
    closed_group_repeats = False
    for part in _REGEX_PART.findall(pattern):
        is_quantifier = part in "*+" or (part[0] == "{" and len(part) > 1)
        if is_quantifier and closed_group_repeats:
            return True
        closed_group_repeats = part == ")" and len(repeats) > 1 and repeats.pop()
        repeats[-1] |= is_quantifier or closed_group_repeats
        if part == "(":
            repeats.append(False)
    return False


def _compiled(pattern: str) -> "re2._Regexp":
    checked(pattern, "filter_regex", MAX_REGEX_LENGTH)
    if _nests_quantifiers(pattern):
        raise InvalidError("must not nest quantifiers, as in (a+)+", "filter_regex")
    options = re2.Options()
    options.case_sensitive = options.log_errors = False
    options.max_mem = 2**20  # RE2 runs in linear time; this bounds the factor
    try:
        return re2.compile(unaccented(pattern), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise InvalidError("is not a usable RE2 expression: {reason}", "filter_regex", reason=reason) from None


class TextFilter:
    """A filter that passes a text with every `all` term, one of the `any` terms, and a match of the expression."""

    def __init__(self, all_of: Sequence[str] = (), any_of: Sequence[str] = (), regex: str | None = None) -> None:
        self._all = [fold(term.strip()) for term in all_of if term.strip()]
        self._any = [fold(term.strip()) for term in any_of if term.strip()]
        self._regex = _compiled(regex) if regex else None

    def __bool__(self) -> bool:
        return bool(self._all or self._any or self._regex)

    def passes(self, text: str) -> bool:
        folded = fold(text)
        return (
            all(term in folded for term in self._all)
            and (not self._any or any(term in folded for term in self._any))
            and (not self._regex or bool(self._regex.search(unaccented(text))))
        )

    def positions(self, text: str) -> list[int]:
        """Return where the first few matches start in the original text."""
        pieces = list(map(fold, text))
        ends = list(accumulate(map(len, pieces)))
        folded = "".join(pieces)
        patterns = [re.compile(re.escape(term)) for term in self._all + self._any if term]
        starts = {
            bisect_right(ends, match.start())
            for pattern in [*patterns, *filter(None, [self._regex])]
            for match, _ in zip(pattern.finditer(folded), range(100), strict=False)
        }
        return sorted(starts)


def fragments(text: str, text_filter: TextFilter) -> list[str]:
    """Return up to three short excerpts, from around the filter's matches or else from the Decision section."""
    if text_filter and (positions := text_filter.positions(text)):
        excerpts: list[str] = []
        at = 0
        while at < len(positions) and len(excerpts) < FRAGMENTS:
            start = max(0, positions[at] - FRAGMENT_LENGTH // 3)
            excerpts.append(_excerpt(text, start))
            at = bisect_left(positions, start + FRAGMENT_LENGTH - 20)
        return excerpts
    if decision := _DECISION.search(text):
        section = re.split(r"^#{1,6} ", text[decision.end() :], maxsplit=1, flags=re.MULTILINE)[0].strip()
        if section:
            return [_excerpt(section, start) for start in range(0, len(section), FRAGMENT_LENGTH)[:FRAGMENTS]]
    return [_excerpt(re.sub(r"\A\s*# .*\n", "", text).strip() or text, 0)]


def _excerpt(text: str, start: int) -> str:
    end = start + FRAGMENT_LENGTH
    return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))

"""How alike two files are in what they say, and how much their names say about them."""

import re
import unicodedata
from collections.abc import Set
from functools import lru_cache

_LONGEST_COMPARED = 50_000
# A script without spaces is compared letter by letter.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")
_SECTION_HEADING = re.compile(r"^#{2,6} .*", re.MULTILINE)
_APP_ID = re.compile(r"(?:^|[ _-])([0-9a-f]{32})\.\w+$")
_CONVENTIONAL = re.compile(
    r"readme|_?index|usage|install(?:ation|ing)?|setup|getting[ _-]started|overview|intro(?:duction)?|faq|home"
    r"|changelog|changes|history|news|contributing|security|licen[cs]e|code_of_conduct|support|authors|roadmap"
    r"|architecture|design|development|testing|deploy(?:ment)?|config(?:uration)?|api|notes?|todo|untitled|text"
    r"|claude|agents|gemini|skill|copilot-instructions|cursorrules|rules|general|user"
)
_FIRST_RECORD = re.compile(r"record[ _-]architectur|use[ _-](?:adrs?\b|madr|markdown|log4brains)|^[\W\d_]*$")

Phrases = Set[str]


def phrases(text: str) -> Phrases:
    """Return a text's words and pairs of words. Section headings are left out, since templates supply them."""
    words = _WORD.findall(_SECTION_HEADING.sub("", text[:_LONGEST_COMPARED]).casefold())
    return {*words, *map("{} {}".format, words, words[1:])}


def likeness(one: Phrases, other: Phrases) -> float:
    """Return a score from 0 to 1. A text that only gained or lost passages scores at least a half."""
    shared = len(one & other)
    return shared and (shared / min(len(one), len(other)) + 2 * shared / (len(one) + len(other))) / 2


@lru_cache(maxsize=16_384)
def steps(path: str) -> tuple[str, ...]:
    """Return the names in a path in one Unicode form, since macOS writes accents apart from their letters."""
    return tuple(unicodedata.normalize("NFC", path).split("/"))


def ends_alike(one: str, other: str) -> bool:
    """Tell whether two paths could be one file's, each counted from another folder."""
    return all(map(str.__eq__, reversed(steps(one)), reversed(steps(other))))


def app_id(path: str) -> str | None:
    """Return the id that an app such as Notion or Joplin has put in a file's name."""
    return found[1] if (found := _APP_ID.search(path.rpartition("/")[2])) else None


def names_no_subject(name: str) -> bool:
    """Tell whether a title, or a file's name, is one such as README or Usage, which any project may have."""
    return bool(_CONVENTIONAL.fullmatch(name.casefold().lstrip(".").partition(".")[0].strip()))


def is_common(path: str) -> bool:
    """Tell whether unrelated folders are likely to have files of this name, which may also read alike."""
    name = path.rpartition("/")[2].casefold()
    return names_no_subject(name) or bool(_FIRST_RECORD.search(name.rpartition(".")[0] or name))

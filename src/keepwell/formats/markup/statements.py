"""What a decision record says of its own standing, and of the records that it replaces or amends."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from keepwell.formats.markup import vocabulary as words
from keepwell.formats.markup.markdown import LINK
from keepwell.formats.markup.vocabulary import compile_words

# Each mention of a record is swapped for NUL, which no decoded text holds, so that phrases can be matched around it.
_MARK = "\0"
_MARKS = r"\0(?:[\s,、と和及]{0,3}\0){0,9}"
_GAP = r"[^\0,;。]{0,20}?"
_MENTION = compile_words(
    LINK.pattern + r"|(?<![\w.-])(?P<file>[\w-]{1,200}\.(?:md|rst|adoc|org|txt))\b"
    r"|(?:(?<![a-z])(?:m?adr|rfc)[-_ #:]{0,3}|(?<![\w.,:/-])(?=0\d{3}(?!\d)))(?P<number>\d{1,8})(?!\d)"
)
_BARE_NUMBER = compile_words(
    rf"((?:(?:{words.REPLACED}|{words.AMENDED})[\s_-]{words.BY}|{words.REPLACES}|{words.AMENDS})[:\s]{{1,3}})"
    r"#?(\d{1,4})\b(?![-/.]\d)"
)
_DIGIT_OR_LINK = re.compile(r"[\d\[]|\.(?:md|rst|adoc|org|txt)")
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+(?!\0)|。|\n(?=[A-ZÀ-ÞА-Я])")
_CLAUSE_END = re.compile(r"[,(→、]|->| [-–—/] ")


def _passive(participle: str, cjk: str) -> str:
    return (
        rf"{participle}[\s_-](?:[^\s\0]+\s){{0,4}}?{words.BY}"
        rf"|{words.BY}\s?{_MARKS}{_GAP}{participle}"
        rf"|[被由]\s?{_MARKS}{_GAP}{cjk}|被{cjk}|{_MARKS}\s?(?:に|で|으?로|에){_GAP}{cjk}|{cjk}(?:え?(?:済|先|られ)|됨)"
    )


def _active(verb: str, cjk: str) -> str:
    return rf"{verb}|{_MARKS}\s?(?:の一部)?[をの을를]{_GAP}{cjk}|{cjk}"


_PHRASE = compile_words(
    f"(?P<replaced>{_passive(words.REPLACED, words.CJK_REPLACE)})"
    f"|(?P<amended>{_passive(words.AMENDED, words.CJK_AMEND)})"
    f"|(?P<replaces>{_active(words.REPLACES, words.CJK_REPLACE)})"
    f"|(?P<amends>{_active(words.AMENDS, words.CJK_AMEND)})"
    rf"|(?P<gone>{words.REPLACED}|{words.WITHDRAWN}(?=\s(?:in favou?r of|{words.BY})))"
)
_PARTLY = compile_words(words.PARTLY)
_UNREAL = compile_words(rf"{words.UNREAL}|n['’]t\b")
_PADDING = compile_words(rf"{words.RECORD}|{words.STATUS}|{words.FILLER}|[本此该]|この|[はが已]|[\W\d_]")
_ENDED = rf"{words.REPLACED}|{words.WITHDRAWN}|被?(?:{words.CJK_WITHDRAWN}|{words.CJK_REPLACE})"
_ENDED_WORD = compile_words(_ENDED)
_EMPTY_FIELD = compile_words(rf"(?:{words.BY}|:)[\s:]*+(?:{words.NOTHING}|[-–—])?[\s.]*$")
_LONGEST_SENTENCE = 1_000


@dataclass(frozen=True, slots=True)
class Mention:
    """A pointer to another file, by whatever the text gives."""

    href: str = ""
    name: str = ""
    number: int | None = None

    def __str__(self) -> str:
        return self.href or self.name or f"ADR {self.number}"


@dataclass(frozen=True, slots=True)
class Statement:
    other: Mention
    other_is_newer: bool
    whole: bool


def opens_with_mention(text: str) -> bool:
    return bool(_MENTION.match(text))


def says_obsolete(text: str, *, alone: bool = False) -> bool:
    """Tell whether a status ends the record. With `alone`, the status word must be all that a clause says."""
    if not _ENDED_WORD.search(text):
        return False
    for sentence, _ in _sentences(text):
        if _PARTLY.search(sentence) or sentence.startswith("[ ]"):
            continue
        for clause in _CLAUSE_END.split(sentence):
            word, phrase = _ENDED_WORD.search(clause), _PHRASE.search(clause)
            if not word or _EMPTY_FIELD.search(clause):
                continue
            if phrase and phrase.lastgroup == "replaces" and _MARK in clause:
                continue
            start = min(word.start(), phrase.start()) if phrase else word.start()
            if _is_padding(clause[:start].removeprefix("[x]")) and (not alone or _is_padding(clause[word.end() :])):
                return True
    return False


def says_partly(status: str) -> bool:
    return any(_PARTLY.search(sentence) and _ENDED_WORD.search(sentence) for sentence, _ in _sentences(status))


def statements(text: str, *, formal: bool) -> Iterator[Statement]:
    """Yield what a text says of other records. A `formal` text, such as a status, is known to be about the record.

    Other prose has to show that it is.
    """
    if not _DIGIT_OR_LINK.search(text):
        return
    text = _BARE_NUMBER.sub(lambda found: f"{found[1]}ADR-{found[2]}" if formal or ":" in found[1] else found[0], text)
    for sentence, mentions in _sentences(text):
        phrases = list(_PHRASE.finditer(sentence)) if mentions else []
        if not phrases:
            continue
        subject = sentence[: phrases[0].start()]
        if _MARK in subject or _UNREAL.search(subject):
            continue
        subject = subject.rpartition(",")[2]
        # A remark in brackets is about whatever stands before it.
        if not formal and subject.count("(") > subject.count(")") and not _is_padding(subject):
            continue
        starts = [phrase.start() for phrase in phrases]
        lead = subject
        for phrase, end in zip(phrases, [*starts[1:], len(sentence)], strict=True):
            span = sentence[phrase.start() : end]
            gap = "" if _MARK in phrase[0] else sentence[phrase.end() : end].partition(_MARK)[0]
            # In "supersedes A and partly supersedes B", the words after A belong to the second phrase.
            scope, _, tail = span.rpartition(_MARK) if end < len(sentence) else (span, "", "")
            partly, lead = bool(_PARTLY.search(lead + scope)), tail
            if not formal and ("," in gap or len(gap.split()) > 8 or phrase.lastgroup == "gone"):
                continue
            whole = phrase.lastgroup not in ("amended", "amends") and not partly
            whole = whole and (formal or (_is_padding(subject) and _is_padding(gap)))
            newer = phrase.lastgroup in ("replaced", "amended", "gone")
            first = sentence.count(_MARK, 0, phrase.start())
            for mention in mentions[first : first + _listed(span)]:
                yield Statement(mention, newer, whole)


def _listed(span: str) -> int:
    """Count the mentions in the list that a phrase is about. In "supersedes A and B, but see C" there are two."""
    joints = span.split(_MARK)[1:]
    for count, joint in enumerate(joints, 1):
        if not re.fullmatch(r"(?i)[\s,&、]*+(?:\([^()]*\)[\s,]*+)?(?:and|y|et?|und|en|и|と|和|及)?\s*", joint):
            return count
    return len(joints)


def _is_padding(text: str) -> bool:
    return not _PADDING.sub("", text)


def _sentences(text: str) -> Iterator[tuple[str, list[Mention]]]:
    mentions = map(_mention, _MENTION.finditer(text))
    for sentence in _SENTENCE_END.split(_MENTION.sub(_MARK, text)):
        own = [next(mentions) for _ in range(sentence.count(_MARK))]
        yield sentence[:_LONGEST_SENTENCE].strip(), own


def _mention(found: re.Match[str]) -> Mention:
    if found["number"]:
        return Mention(number=int(found["number"]))
    numbered = re.match(r"(?i)(?:m?adr[-_ #]{0,3}(\d{1,8})|(\d{1,4})(?:\.\s|$))", found["label"] or "")
    number = int(numbered[1] or numbered[2]) if numbered else None
    return Mention(found["href"] or found["file"] or "", found["wiki"] or "", number)

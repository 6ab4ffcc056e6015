"""Choosing the passages to propose. A wrong proposal costs a person's attention, so in doubt there is none."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Literal, NamedTuple

from keepwell.domain.proposals import cues, dialogs
from keepwell.domain.proposals.cues import Cues, Kind
from keepwell.domain.proposals.sentences import paragraphs

MAX_PROPOSALS = 3
MAX_QUOTE_LENGTH = 600
_FEWEST_WORDS = 4

_INLINE_CODE = re.compile(r'`[^`\n]+`|"[^"\n]+"|“[^”\n]{1,600}”')
_WORD = re.compile(r"[(\"']*[^\W\d_][^\W_]*(?:['-][^\W_]+)*[)\"'.,:;!]*")
_BARE_REFUSAL = re.compile(r"(?:no|nope|wrong|that's (?:wrong|incorrect|not right))[.!]+")
_SPELLED_OUT = {word.replace("'", ""): word for word in ("don't", "won't", "can't", "let's", "that's", "we've", "i've")}
_SPELLED_OUT |= {"pls": "please", "plz": "please", "bc": "because"}

Speaker = Literal["person", "assistant"]


class Proposal(NamedTuple):
    kind: Kind
    quote: str  # one to three sentences, word for word
    said_by: Speaker


def proposals_in(prompt: str, answer: str) -> list[Proposal]:
    """Return at most three passages that are worth remembering, the person's first. A commit has only an answer."""
    chosen = (Proposal("decision", each[:MAX_QUOTE_LENGTH], "person") for each in dialogs.choices_in(prompt))
    stated = _found(dialogs.without_dialogs(prompt), cues.OF_PERSON, "person")
    planned = _found(dialogs.plan_in(prompt, answer), cues.OF_PLAN, "assistant")
    # An answer to a rule or a decision mostly says it back.
    found = list(islice(chain(chosen, stated, planned), MAX_PROPOSALS))
    if not found and any(map(_folded(answer).__contains__, cues.WORDS_OF_CHOOSING)):
        found = list(islice(_found(answer, cues.OF_ASSISTANT, "assistant"), MAX_PROPOSALS))
    return list(dict.fromkeys(found))


def _folded(text: str) -> str:
    return text.lower().replace("’", "'").replace("*", "")


def _plain(sentence: str) -> str:
    """Return a sentence as the cues expect it. Code and quoted words become one word, since they state nothing."""
    words = _folded(_INLINE_CODE.sub("x", sentence)).split()
    return " ".join(_SPELLED_OUT.get(word, word) for word in words)


def _is_statement(plain: str) -> bool:
    words = plain.split()
    is_prose = sum(bool(_WORD.fullmatch(word)) for word in words) >= 0.7 * len(words)
    return is_prose and not plain.rstrip("\"')").endswith(("?", ":", ";", "{", "...", "…"))


def _found(text: str, wanted: Cues, said_by: Speaker) -> Iterator[Proposal]:
    for spans in paragraphs(text):
        plain = [_plain(text[start:end]) if end - start <= MAX_QUOTE_LENGTH else "?" for start, end in spans]
        free = 0  # the first sentence that no earlier proposal quotes
        for at, sentence in enumerate(plain):
            first = last = at
            if at > free and _BARE_REFUSAL.fullmatch(plain[at - 1]):
                first, sentence = at - 1, f"{plain[at - 1]} {sentence}"
            kind = next((kind for kind, cue in wanted if cue.search(sentence)), None)
            if not kind or at < free or not _is_statement(sentence) or cues.FLEETING.search(sentence):
                continue
            if first == at and cues.LEANS_ON_THE_LAST.search(sentence):
                first = at - 1
                if first < free or not _is_statement(plain[first]) or cues.LEANS_ON_THE_LAST.match(plain[first]):
                    continue
            following = plain[at + 1] if at + 1 < len(plain) else ""
            if cues.GIVES_THE_REASON.match(following) and _is_statement(following):
                last += spans[at + 1][1] - spans[first][0] <= MAX_QUOTE_LENGTH
            quote = text[spans[first][0] : spans[last][1]]
            if len(quote) <= MAX_QUOTE_LENGTH and len(quote.split()) >= _FEWEST_WORDS:
                free = last + 1
                yield Proposal(kind, quote, said_by)

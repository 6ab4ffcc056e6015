"""Finding what a person asks in a prompt that may consist mostly of pasted logs or code."""

import re
from collections import Counter
from typing import NamedTuple

WHOLE_UP_TO = 500  # A prompt of this many characters or fewer is searched as it is.
READ_CHARACTERS = 1_000  # The model reads about this much of a text.
MAX_SENTENCES = 3
MAX_CODES = 12
LOG_LINE_REPEATS = 3  # Lines that begin alike this often, apart from their numbers, were written by a program.

_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|(?<=[。？！])|\s(?=¿)")
_WORD = re.compile(r"[(\"'¿¡]*[^\W\d_]+(?:['’,，、-][^\W\d_]+)*[)\"'.,:;?!。？！]*")
_LEVEL = r"TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|CRITICAL|PASSED|FAILED"
_LOGGED = re.compile(
    rf"\d\d:\d\d:\d\d|\b(?:{_LEVEL})\b|^\s+(?:at|File) |^\s*(?:Traceback|Caused by|\w+(?:Error|Exception):)"
)
_OPENING = re.compile(r"(?:(?<=\s)|^)(?:¿|(?:[A-ZÀ-Ý][a-zà-ÿ']+|I|why|how|what|when|where|which|who)\s)")
_CODE = re.compile(r"\b[A-Z]{2,}[-_]?\d{2,}\b|\b[A-Z]{2,}(?:_[A-Z\d]+)+\b")


class PromptParts(NamedTuple):
    texts: list[str]  # what the person seems to have written, the likeliest question first
    codes: list[str]  # the error codes in what was pasted, the latest first


def hear(prompt: str) -> PromptParts:
    """Split a prompt into a few texts that are each worth a search."""
    prompt = prompt.strip()
    lines = [line for line in prompt.splitlines() if line.strip()]
    shapes = Counter(map(_shape, lines))
    written: list[str] = []
    for line in lines:
        pasted = shapes[_shape(line)] >= LOG_LINE_REPEATS or _LOGGED.search(line)
        for sentence in _SENTENCE_END.split(line.strip()):
            if sentence.endswith(("?", "？")):
                written.append(_question_in(sentence) if pasted or not _is_prose(sentence) else sentence)
            elif not pasted and _is_prose(sentence):
                written.append(sentence)
    written = list(dict.fromkeys(filter(None, written)))
    questions = [sentence for sentence in written if sentence.endswith(("?", "？"))]
    # People put their request after what they paste, or else before it.
    ends = [*written[-1:], *written[:1]] if len(prompt) > WHOLE_UP_TO or len(lines) > 1 else []
    sentences = list(dict.fromkeys([*reversed(questions), *ends]))[:MAX_SENTENCES]
    whole = prompt if len(prompt) <= WHOLE_UP_TO else " ".join(written)
    texts = dict.fromkeys(text[:READ_CHARACTERS] for text in (*sentences, whole) if text)
    codes = [] if len(prompt) <= WHOLE_UP_TO else list(dict.fromkeys(reversed(_CODE.findall(prompt))))
    return PromptParts(list(texts), codes[:MAX_CODES])


def _shape(line: str) -> str:
    return re.sub(r"\w*\d\w*", "0", line.strip()[:200])[:20]


def _is_prose(sentence: str) -> bool:
    chunks = sentence.split()
    plain = sum(len(chunk) for chunk in chunks if _WORD.fullmatch(chunk))
    return plain >= 0.6 * sum(map(len, chunks)) and (len(chunks) >= 3 or not sentence.isascii())


def _question_in(sentence: str) -> str:
    """Return the question at the end of a pasted line, to which it was added without a line break."""
    tail = sentence[-WHOLE_UP_TO:]
    endings = (tail[opening.start() :] for opening in _OPENING.finditer(tail))
    return next(
        (ending for ending in endings if not _LOGGED.search(ending) and _is_prose(ending)),
        "" if _LOGGED.search(tail) else tail,
    )

"""What differs between languages: stems, and the words that say nothing about a subject."""

import re
import threading
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import islice

from Stemmer import Stemmer

from keepwell.domain.text import fold
from keepwell.search.lexical.stop_words import STOP_WORDS

_NAMES = {
    "ar": "arabic", "da": "danish", "de": "german", "el": "greek", "en": "english", "es": "spanish",
    "fi": "finnish", "fr": "french", "hu": "hungarian", "it": "italian", "nl": "dutch", "no": "norwegian",
    "pt": "portuguese", "ro": "romanian", "ru": "russian", "sv": "swedish", "ta": "tamil", "tr": "turkish",
}  # fmt: skip

# Chinese, Japanese, Korean and Thai need no stemmer: they are indexed as characters and pairs.
LANGUAGES = tuple(sorted([*_NAMES, "ja", "ko", "th", "zh"]))

# What questions are built from and the stop lists lack, folded.
_QUESTION_WORDS = {
    "en": """what when where which who whom whose why how do does did done doing am were been being has have had
        having can could would should shall might must i me my we us our you your he him his she her hers its them
        those from about so than too very any some also just s t d ll m re ve don didn doesn isn""",
    "es": "que quien quienes cual cuales cuando donde como cuanto cuanta cuantos cuantas mas esta estan ser hace",
    "pt": "que quem qual quais quando onde como quanto quanta quantos quantas porque nao sao",
    "fr": "qui que quoi quel quelle quels quelles quand ou comment pourquoi combien est a ete",
    "de": "wer wen wem wessen was wann wo wie warum wieso weshalb welche welcher welches wurde wurden fur uber",
    "it": "chi che cosa quale quali quando dove come perche quanto quanti",
    "nl": "wie wat wanneer waar hoe waarom welk welke hoeveel we",
    "ru": "кто что когда где как почему зачем какои какая какие какое сколько",
}

# The words with which people report that something is no longer as it was, folded.
_CHANGE_WORDS = {
    "en": r"""now|no\ longer|any\ ?more|instead|switch(ed|ing)|dropp(ed|ing)|revert(ed|ing)|replac(ed|es|ing)
        |mov(ed|ing)|migrated|ported|changed|raised|lowered|reduced|increased|extended|shortened|bumped|upgraded|renamed
        |retired|stopped|(took|takes|taken)\ over|(up|down)\ from|as\ of|going\ forward|no\ more|quit|shut\ down
        |from\ (today|now|(this|next)\ \w+)|(cut|went)\b[^.\n]{1,40}\ from|removed|deprecated|rolled\ back
        |^(\w+(\(.*?\))?!?:\ )?(revert|remove|drop|replace|rename|switch)""",
    "es": r"""ahora|ya\ no|en\ (lugar|vez)\ de|a\ partir\ de|(cambi|pas|dej|migr)(amos|ado)|sustitu\w+|reemplaz\w+
        |subimos|bajamos""",
    "pt": r"agora|ja\ nao|nao\ mais|em\ vez\ de|(mud|pass|troc|migr)amos|substitu\w+",
    "fr": r"maintenant|desormais|dorenavant|au\ lieu\ de|remplac\w+|abandonn\w+",
    "de": r"jetzt|nun|ab\ sofort|nicht\ mehr|(an)?statt|ersetzt|umgestellt|gewechselt|geandert",
    "it": r"adesso|invece|non\ piu|sostitu\w+|cambiat\w",
    "nl": r"nu|voortaan|niet\ meer|in\ plaats\ van|vervangen|overgestapt",
    "ru": r"теперь|больше\ не|вместо|перешли|заменили",
}

# The words with which people ask what went on, without naming a subject, folded.
_ACTIVITY = re.compile(
    r"""happen(ed|ing)?|work(ed|ing)?|decided?|decisions?|changed?|changes|saved?|noted?|notes|entr(y|ies)|write|wrote
    |written|learn(ed|t)?|discuss(ed)?|talk(ed)?|ship(ped)?|finish(ed)?|get|got|go|went|going|up|new|news|made|make
    |summar(y|i[sz]e)|recap|show|list|tell|give|everything|anything|all|team
    |paso|pasado|ocurri(o|do)|hi(ce|zo|cimos)|hecho|trabaj(e|o|amos|ado)|decidi(o|mos|do)?|decisiones|cambi(o|os|ado)
    |guard(e|amos|ado)|notas|entradas|resumen?|novedades|que|se|el|la|est[ae]""",
    re.VERBOSE,
)

_PAST = re.compile(
    r"\b(why|did|didn|was|were|had|used to|originally|incident|outage|por que|fue|era|warum|pourquoi|perche)\b"
)
_POINTING = re.compile(r"\b(this|that|these|those|it|them|here|again|last|previous|est[aeo]|es[aeo])\b")


def names_activity(word: str) -> bool:
    """Tell whether a folded word is one such as "happened" or "decided", which fits any entry."""
    return _ACTIVITY.fullmatch(word) is not None


def announces_change(text: str, language: str) -> bool:
    """Tell whether a text has a word such as "now" or "instead". English ones count in every scope."""
    return _change_words(language).search(fold(text)) is not None


@cache
def _change_words(language: str) -> re.Pattern[str]:
    known = "|".join(_CHANGE_WORDS[code] for code in {"en", language} if code in _CHANGE_WORDS)
    return re.compile(rf"\b({known})\b", re.VERBOSE)


def tells_of_the_past(text: str) -> bool:
    """Tell whether a question or a title is about what happened or why. No later change makes that untrue."""
    return _PAST.search(fold(text)) is not None


def points_at_something(prompt: str) -> bool:
    """Tell whether a prompt has a word such as "this" or "it", which refers to the conversation that it is in."""
    return _POINTING.search(fold(prompt)) is not None


class Language:
    """A language without a stemmer or a stop list keeps its words as they are."""

    def __init__(self, code: str) -> None:
        self._question_words = frozenset(_QUESTION_WORDS.get(code, "").split())
        self._stop_words = STOP_WORDS.get(code, frozenset())
        self._stemmer = Stemmer(_NAMES[code], maxCacheSize=0) if code in _NAMES else None
        self._stemming = threading.Lock()  # A stemmer keeps the word that it is working on.

    def is_stop_word(self, lower: str) -> bool:
        return lower in self._stop_words

    def stems(self, lower: str, folded: str) -> list[str]:
        """Return the folded stems of a word, its own first. A stop word has none."""
        if folded in self._question_words or self.is_stop_word(lower):
            return []
        if lower == folded:
            return [self._stem(lower)]
        # Stemmers read accents, and people leave them out.
        return list(dict.fromkeys(fold(self._stem(form)) for form in (lower, folded) if form))

    def _stem(self, word: str) -> str:
        with self._stemming:
            return str(self._stemmer.stemWord(word)) if self._stemmer else word


language_of = cache(Language)


def language_of_question(question: str, presumed: str) -> str:
    """Return the presumed language, unless the question has more stop words of another, and at least two."""
    words = re.findall(r"[^\W\d_]+", question[:300].lower())

    def stopped(code: str) -> int:
        return sum(not language_of(code).stems(word, fold(word)) for word in words)

    if 4 * (own := stopped(presumed)) >= len(words):
        return presumed
    most, best = max((stopped(code), code) for code in _QUESTION_WORDS)
    return best if most > max(own, 1) else presumed


def likely_language(texts: Iterable[str]) -> str | None:
    """Return the language whose stop words fill the texts, if one clearly leads."""
    sample = (word for text in texts for word in re.findall(r"[^\W\d_]{2,}", text[:2_000].lower()))
    words = Counter(islice(sample, 20_000))
    stopped = {
        code: sum(count for word, count in words.items() if language_of(code).is_stop_word(word)) for code in STOP_WORDS
    }
    (best, most), (_, second) = Counter(stopped).most_common(2)
    return best if most >= max(20, 0.15 * words.total(), 1.2 * second) else None

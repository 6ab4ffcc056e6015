"""The wordings by which people and assistants state what is meant to last. They are English, with some Spanish."""

import re
from typing import Literal

Kind = Literal["decision", "rule", "correction"]
Cues = list[tuple[Kind, re.Pattern[str]]]


def _words(pattern: str) -> re.Pattern[str]:
    """Compile a pattern for a sentence in lower case. Its lines are alternatives, and a backslash continues one."""
    lines = re.sub(r"\\\n *", "", pattern).strip().splitlines()
    return re.compile("|".join(line.strip() for line in lines))


_LEAD = r"(?:^|[:;,] | [-–—] )(?:(?:and|but|also|so|ok|okay|please|just|no)[, ]+)*"
_WE = r"\bwe(?:'ve| have| had)?(?: (?:all|already|just|now|finally|therefore))?"
_OVER = r"\b(?:instead of|rather than|in favou?r of|over|, not)\b"
_WHY = r"\b(?:because|since|so that|to avoid|to prevent|otherwise)\b"
_PRACTICE = (
    r"(?:use|commit|push|merge|deploy|store|keep|put|write|run|mock|allow|support|log|call|import|name|prefer|require"
    r"|follow|edit|pin|squash|rebase|ship|release|expose|test|return|add|delete|touch|hard-?code|indent|format"
    r"|ask|check|update|create|make|include|modify|change|remove|validate|wrap|pass|set|send|skip|retry|catch|throw\
        |raise"
    r"|print|force|amend|install|read|handle|answer|reply|respond|assume|rely|escape|sign|disable|convert|round|cache"
    r"|query|build|document|bump|open|rename|upgrade|drop|define|declare|generate|close|specify|prefix|verify|lint)\b"
)

_STATED_DECISION = rf"""
    {_WE} (?:decided|agreed) (?:to|on|that|against|not|we)\b
    {_WE} (?:chose|chosen|settled on|opted|standardi[sz]ed on|went with|ruled out)\b
    ^(?:final |design )?(?:decision|decided|agreed): \w
    \b(?:the|our) decision (?:is|was) (?:to|that)\b
    \bit (?:was|has been) (?:decided|agreed)\b
    \b(?:hemos decidido|decidimos|hemos acordado|acordamos|nos quedamos con|optamos por)\b
"""
_STATED_RULE = r"""
    \b(?:from now on|going forward|from here on|as a (?:general )?rule|a partir de ahora|de ahora en adelante)\b
    \b(?:our|the team's|the project's|house) (?:\w+ )?(?:convention|policy|rule)s?(?: is| are|:)
    \bthe (?:convention|policy|rule)(?: here is\b| is(?::| that\b| to\b))
    ^(?:new |team |project |general )?(?:rule|convention|policy)(?: for [\w ]{1,30})?: \w
    ^(?:(?!(?:as|since|because|who|which|that|so|but|and|it|this|they)\b)\S+ ){1,7}(?:must|should|shall) (?:always\
        |never) (?!have\b)
    ^we (?:should|must)(?: not|n't| never) \w
    ^i (?:don't want (?!to\b)\S+ to|want (?!you\b)\S+ to (?:not|never|always)) \w
"""

OF_PERSON: Cues = [
    (
        "correction",
        _words(rf"""
            ^(?:no|nope|wrong|actually|correction|that's (?:wrong|incorrect\
                |not right))[,.:!; —–-]+.*(?:\bwe (?:don't |do not |never |only |always )?{_PRACTICE}\
                |\bour \w+.* (?:is|are|uses|runs)\b|\b(?:is|are|uses?|lives?|runs?|means?|goes|go|belongs?)\b.*, not \w)
            \b(?:don't|do not|stop) us(?:e|ing) .*\b(?:we use|use .* instead|[,;.] use)\b
            ^(?:no[,.] )?(?:please )?use [\w.-]+(?: [\w.-]+)?, not \w
            ^(?:please )?use \S+ (?:not|instead of) \S+ (?:in (?:this|our) (?:repo|project|codebase)|everywhere)\b
            ^(?:please )?stop \w+ing .*\b(?:every|all|everywhere|because|we)\b
        """),
    ),
    (
        "rule",
        _words(rf"""
            {_STATED_RULE.strip()}
            {_LEAD}(?:always|never|don't ever|do not ever) {_PRACTICE}
            ^(?!i\b|it\b)(?:\S+ ){{1,5}}(?:is|are|goes|go|uses?) [^,]+, never (?!been|seen|had|thought)\w
            {_LEAD}(?:don't|do not) {_PRACTICE}.*\b(?:in (?:this|our) (?:repo|project|codebase)|ever|anywhere\
                |without (?:asking|my)|unless i)
            ^(?:please )?never (?!mind|saw|heard|seen|been|had|got|give|thought|\w+ed\b|\w+ing\b\
                |\w+[^s\W]s\b)(?:\S+ ){{3}}
            \b(?:is|are) (?:always|never) .*\bin (?:this|our) (?:repo|project|codebase)\b
            ^prefer .*{_OVER}
            \bwe (?:always|never|only ever) {_PRACTICE}
            \bwe (?:don't|do not|no longer) (?:use|commit|push|merge|deploy|store|mock|allow|log|squash|rebase)\b
            \bin (?:this|our) (?:repo|repository|project|codebase|team),? (?:we (?!have|need|want)|all|every|use\
                |always|never)\b
            \b(?:i|we) (?:always |generally |strongly )?prefer (?!to\b|if\b|it\b|th)\w
            ^(?:whenever|every time|any ?time) you (?:add|change|write|create|make|touch|edit|modify|commit|update)\b
            ^(?:all|every|any) (?:new )?[\w -]{{1,40}} (?:must|has to|have to)\b
            ^(?:remember|keep in mind|for future reference)(?: that|:|,) (?!i\b|you\b|it\b|this\b|to\b)\w
            {_LEAD}(?:nunca|siempre) (?:uses?|usa|hagas|subas|escribe|ejecuta|guardes)\b
        """),
    ),
    (
        "decision",
        _words(rf"""
            {_STATED_DECISION.strip()}
            \b(?:let's|we'll|we will|we're going to|we are going to) (?:go with|stick (?:with|to)|standardi[sz]e on\
                |adopt|stay (?:on|with))\b
            {_LEAD}(?:we'll|we will|we're going to|we are going to) (?:not |only )?(?:use|support|store|host)\b
            \bwe(?:'re| are) (?:going with|sticking (?:with|to)|staying (?:on|with)|(?:switching|moving\
                |migrating) (?:to|from|off|away)|dropping)\b
            \bwe (?:use|keep|store|picked|switched|moved) .*{_WHY}
            \bvamos a usar\b
        """),
    ),
]

# An assistant and a commit describe every small step, so one of their choices counts only with what it was weighed by.
_CHOSE = ("chose", "chosen", "went with", "opted", "picked", "settled on", "decided")
_BY_CHOICE = ("instead of", "rather than", "deliberately", "intentionally", "on purpose")
_WEIGHED = rf"""
    \b(?:i|we)(?:'ve| have)? (?:{"|".join(_CHOSE)})\b.*(?:{_WHY}|{_OVER})
    \b(?:{"|".join(_BY_CHOICE)})\b.*{_WHY}
"""
WORDS_OF_CHOOSING = tuple(max(each.split(), key=len) for each in (*_CHOSE, *_BY_CHOICE))
"""A text without any of these has no cue of an assistant. Most answers are such, and need not be cut into sentences."""
OF_ASSISTANT: Cues = [("decision", _words(_WEIGHED))]

# The person has approved a plan, so any of its choices that has a reason counts.
OF_PLAN: Cues = [
    (
        "decision",
        _words(rf"""
            {_WEIGHED.strip()}
            \b(?:use|using|keep|store|choose|prefer|separate|avoid|skip|only|not|no|never)\b.*{_WHY}
            ^(?:design |key )?(?:decision|rationale|trade-?off|why [\w -]{{1,40}}): \w
        """),
    )
]

FLEETING = _words(r"""
    \b(?:for now|for the moment|right now|this time|just once|temporar\w+|today|tomorrow|for this (?:one|task|test\
        |run|pr))\b
    \b(?:maybe|perhaps|might|probably|not sure|apparently|i (?:think|guess|wonder|hope|suspect)|ideally|could|would\
        |whether)\b
    \b(?:option|approach|plan|step|solution) (?:#?\d|[a-d]\b|one|two|three)
    \bthe (?:first|second|third|last|former|latter|other) (?:one|option|approach)\b
    \b(?:above|below|the following|as follows|let me|i'll now|for example)\b
    \b(?:should|must) (?:never|always) (?:happen|occur|get|reach|hit|see|work|be reached|fail|succeed|be (?:true\
        |false|null|zero))\b
    \b(?:por ahora|de momento|quizás?|tal vez)\b
    ^(?:if|i'm|i'll)\b
""")
LEANS_ON_THE_LAST = _words(r"""
    ^(?:it|its|it's|this(?! (?:repo|project|codebase))|that(?!'s (?:wrong|incorrect|not right))|these|those\
        |they|they're|so|but|instead|therefore|thus|hence|however|as such|otherwise)\b
    \b(?:do|use|keep|drop|remove|with|to) (?:it|that|this|them|so)(?: (?:way|again|instead|anymore))?(?:[.!,]|$)
""")
GIVES_THE_REASON = _words(r"""
    ^(?:because|otherwise|the reason|that way|this way|that's because|it|it's|they|we tried|porque)\b
    ^(?:this|that) (?:is because|avoids|keeps|prevents|lets|allows|means|ensures|makes)\b
    ^(?:use|we use) .*\binstead\b
""")

"""The template environment of each language, and its filters."""

import json
import time
from datetime import datetime
from functools import cache, partial
from zoneinfo import ZoneInfo

from jinja2 import Environment, PackageLoader, StrictUndefined

from keepwell.assistants import ASSISTANTS
from keepwell.domain.dates import MINUTE, local_day
from keepwell.domain.text import shortened
from keepwell.operations.retrieval.excerpts import opening
from keepwell.web import markdown, matches, titles
from keepwell.web.forms import fingerprints
from keepwell.web.languages import Language


def _size(language: Language, size: float) -> str:
    power = next((power for power in range(3) if size < 1024 ** (power + 1)), 3)
    shown = round(size / 1024**power, 1)
    return f"{language.number(shown, ',.1f' if shown % 1 else ',.0f')} {('B', 'kB', 'MB', 'GB')[power]}"


def _relative(language: Language, moment: float) -> str:
    if abs(seconds := int(moment - time.time())) < MINUTE:
        return language.gettext("just now")
    return language.relative(seconds)


@cache
def environment(language: Language) -> Environment:
    made = Environment(
        loader=PackageLoader("keepwell.web"),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.i18n"],
    )
    made.install_gettext_translations(language.translations, newstyle=True)  # type: ignore[attr-defined]

    def moment(value: float, zone: str) -> str:
        local = datetime.fromtimestamp(value, ZoneInfo(zone))
        return f"{language.day(local)}, {local:%H:%M}"

    made.filters |= {
        "day": language.day,
        "moment": moment,
        "relative": partial(_relative, language),
        "number": language.number,
        "size": partial(_size, language),
        "highlighted": matches.highlighted,
        "plain": titles.plain,
        "plain_marked": titles.plain_marked,
        "fingerprints": fingerprints,
        "local_day": lambda value, zone: local_day(zone, value),
        "opening": opening,
        "shortened": shortened,
        "json_text": partial(json.dumps, ensure_ascii=False),
        "markdown": markdown.render,
        "markdown_line": cache(markdown.render_line),  # of declarations, so there are few
    }
    made.globals["icon"] = vars(made.get_template("parts/icons.html").module)["icon"]
    clients = {name: assistant.title for name, assistant in ASSISTANTS.items()}
    made.globals["client_titles"] = clients | {"chatgpt": "ChatGPT", "claude.ai": "Claude.ai"}
    made.globals["words"] = made.get_template("parts/words.html").module
    return made

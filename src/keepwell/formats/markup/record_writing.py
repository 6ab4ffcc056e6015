"""Writing a decision record in the style of the records that a repository has: its names, numbers and labels."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from keepwell.domain.text import fold
from keepwell.domain.written_dates import date_in_name
from keepwell.formats.markup import vocabulary
from keepwell.formats.markup.decisions import Decision
from keepwell.formats.markup.markdown import parse_document

_NYGARD = "0000-title.md", "# 0. Title\n\nDate: 2000-01-01\n\n## Status\n\nAccepted\n\n## Decision\n\nNone.\n"
_ACCEPTED, _DECISION = map(vocabulary.compile_words, (vocabulary.ACCEPTED, vocabulary.DECISION))
_LABELS = {"date": vocabulary.DATE, "status": vocabulary.STATUS}


@dataclass(frozen=True)
class NewRecord:
    title: str
    body: str
    day: date
    supersedes: Sequence[str] = ()  # the names of files in the same folder


def written(new: NewRecord, existing: Sequence[tuple[str, str]], other_names: Sequence[str]) -> tuple[str, str]:
    """Return the file's name and text. `existing` has the name and the text of each file in the records' folder."""
    views = [(Decision(parse_document(name, text)), text) for name, text in sorted(existing)]
    records = [each for each in views if each[0].number is not None or date_in_name(each[0].name)]
    records = [each for each in records if not each[0].is_template]
    model, text = max(records, key=lambda each: (each[0].number or 0, each[0].name), default=None) or (
        Decision(parse_document(*_NYGARD)),
        _NYGARD[1],
    )
    others = (Decision(parse_document(name, "")).number or 0 for name in other_names)
    number = max([model.number or 0, *others]) + 1
    statuses = (_ACCEPTED.search(passage.text) for view, _ in reversed(records) for passage in view.status[:1])
    accepted = next((found[0] for found in statuses if found), "Accepted")
    values = {"date": str(new.day), "status": accepted, "title": new.title}
    lines = [*_front_matter(model, text, values), _heading(model, number, new.title), "", *_labels(model, values)]
    lines += [f"Supersedes [{name}]({name})\n" for name in new.supersedes]
    sections = (block for block in model.document.blocks if block.heading and block is not model.heading)
    if not re.search(r"(?m)^#{2,6} ", new.body):
        section = next((block for block in reversed(list(sections)) if _DECISION.match(block.text)), None)
        lines.append(f"{model.document.lines[section.start] if section else '## Decision'}\n")
    return _name(model, number, new), "\n".join([*lines, new.body.strip()]) + "\n"


def _renumbered(text: str, old: int | None, number: int) -> str:
    return re.sub(rf"(?<!\d)0*{old}(?!\d)", lambda found: str(number).zfill(len(found[0])), text, count=1)


def _name(model: Decision, number: int, new: NewRecord) -> str:
    start = re.match(r"\d{4}-?\d\d-?\d\d[-_ .]?" if model.number is None else r"\D*\d+[-_ .]?", model.name)
    prefix = start[0] if start else ""
    if model.number is None:
        prefix = new.day.strftime("%Y-%m-%d" if "-" in prefix[:5] else "%Y%m%d") + prefix.lstrip("0123456789-")[-1:]
        prefix += "-" * prefix[-1].isdigit()
    joint = "_" if "_" in model.name[len(prefix) :] and "-" not in model.name[len(prefix) :] else "-"
    slug = joint.join(re.findall(r"[^\W_]+", fold(new.title)))[:60].strip(joint)
    return _renumbered(prefix, model.number, number) + slug * (not prefix[-1:].isdigit()) + ".md"


def _front_matter(model: Decision, text: str, values: dict[str, str]) -> list[str]:
    labels = _LABELS | {"title": "title"}
    keys = re.findall(r"(?m)^([^\s:]+):", text.split("---", 2)[1]) if text.startswith("---") else []
    found = ((key, name) for key in keys for name, label in labels.items() if re.fullmatch(label, key, re.IGNORECASE))
    lines = [
        f"{key}: {json.dumps(values[name], ensure_ascii=False) if name == 'title' else values[name]}"
        for key, name in found
    ]
    return ["---", *lines, "---", ""] if lines else []


def _heading(model: Decision, number: int, title: str) -> str:
    written = model.heading.text if model.heading else ""
    prefix = written.partition(model.title)[0] if model.title in written else ""
    return f"# {_renumbered(prefix, model.number, number)}{title}"


def _labels(model: Decision, values: dict[str, str]) -> list[str]:
    """Return the lines that give the date and the status, in the model's order and with its labels."""
    found: dict[str, str] = {}
    for line in model.document.lines[:40]:
        for name, label in _LABELS.items():
            if name not in found and re.fullmatch(rf"#+ \W*{label}\W*", line, re.IGNORECASE):
                found[name] = f"{line}\n\n{values[name]}\n"
            elif name not in found and (start := re.match(rf"[-*+> ]*{label}[*_]*[:：][*_]*", line, re.IGNORECASE)):
                is_listed = start[0].startswith(("- ", "* ", "+ "))
                found[name] = f"{start[0]} {values[name]}" + "\n" * (not is_listed)
    lines = list(found.values())
    return [*lines, ""] if lines and not lines[-1].endswith("\n") else lines

"""Roam Research's JSON export: a list of pages, each an outline of blocks."""

import re
from collections.abc import Iterator
from typing import Any

from keepwell.formats.drafts import Findings, Page
from keepwell.formats.markup.markdown import note_document
from keepwell.formats.paths import JSON
from keepwell.formats.sources import File, Reader
from keepwell.formats.values import objects_of, text_of

Node = dict[str, Any]

_TASK = re.compile(r"\{\{(?:\[\[)?(TODO|DONE)(?:\]\])?\}\}")
_BLOCK_REFERENCE = re.compile(r"\(\(([\w-]{6,40})\)\)")
_DAILY = re.compile(r"(\d\d)-(\d\d)-(\d{4})")
_LONGEST_QUOTED = 500  # A longer block is cut where another quotes it, so that a small file cannot grow vast.


def _recognises(file: File) -> bool:
    pages = objects_of(file.json)
    has_blocks = any("string" in block for page in pages for block in objects_of(page.get("children")))
    return has_blocks and any("title" in page for page in pages)


def _blocks(node: Node, depth: int = 0) -> Iterator[tuple[int, Node]]:
    for block in objects_of(node.get("children")):
        yield depth, block
        yield from _blocks(block, depth + 1)


def _read(file: File, findings: Findings) -> None:
    pages = objects_of(file.json)
    texts = {text_of(block.get("uid")): text_of(block.get("string")) for page in pages for _, block in _blocks(page)}

    def line(depth: int, block: Node) -> str:
        text = _TASK.sub(lambda task: "[x]" if task[1] == "DONE" else "[ ]", text_of(block.get("string")))
        text = _BLOCK_REFERENCE.sub(lambda quoted: texts.get(quoted[1], quoted[0])[:_LONGEST_QUOTED], text)
        # Roam closes a code block on the line of its last statement.
        text = re.sub(r"(?<=[^\n`])```$", "\n```", text) if text.startswith("```") and "\n" in text else text
        return "  " * depth + "- " + text.replace("\n", "\n" + "  " * (depth + 1))

    for number, page in enumerate(pages, 1):
        title, blocks = text_of(page.get("title")) or "Untitled", list(_blocks(page))
        # Roam makes a page for every link and tag, and most of those hold nothing.
        if not any(text_of(block.get("string")) for _, block in blocks):
            continue
        daily, body = _DAILY.fullmatch(text_of(page.get("uid"))), "\n".join(line(*each) for each in blocks)
        created = page.get("create-time") or blocks[0][1].get("create-time") or page.get("edit-time")
        day = f"{daily[3]}-{daily[1]}-{daily[2]}" if daily else created
        draft = file.draft_of_item(f"{title}.md", (title, body), f"page {number}")
        document = note_document(draft.path, body, hashtags=True, title=title, date=day)
        findings.pages.append(Page(document, draft))


READER = Reader(extensions=JSON, recognises=_recognises, read=_read, holds_many=True)

"""Cutting a prompt or an answer down to what may leave the machine. Hooks import this, so it stays light."""

import re

_PRIVATE = re.compile(r"(?i)<(/?)private(?=[\s>])[^<>]*>?")


def without_private(text: str) -> str:
    """Drop what stands in `<private>` tags. One that is never closed hides the rest, since that is the safe mistake."""
    kept, depth, position = [], 0, 0
    for tag in _PRIVATE.finditer(text):
        if not depth:
            kept.append(text[position : tag.start()])
        depth, position = max(0, depth + (-1 if tag[1] else 1)), tag.end()
    return "".join([*kept, "" if depth else text[position:]]).strip()


def ends_of(text: str, length: int) -> str:
    """Shorten a huge text in the middle: people write their question before or after what they paste."""
    half = length // 2 - 5
    return text if len(text) <= length else f"{text[:half]}\n[…]\n{text[-half:]}"

"""The one rule for text that goes to a terminal or into an assistant's context. Hooks import it, so it stays light."""

import re

_LINE_BREAK = re.compile("\r\n|[\u2028\u2029]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# Embeddings, overrides and isolates can show text in another order than it is read in, and tag characters hide text.
# The flags of England, Scotland and Wales are spelled with tags, so the first group keeps a flag whole.
_INVISIBLE = re.compile(
    "(\U0001f3f4[\U000e0030-\U000e007a]{3,7}\U000e007f)|[\u202a-\u202e\u2066-\u206f\U000e0000-\U000e007f]"
)


def harmless(text: str) -> str:
    """Return the text with its control codes replaced, and without the characters that reorder or hide text.

    Right-to-left text and emoji keep what they need: direction marks, joiners and variation selectors.
    """
    return _INVISIBLE.sub(r"\1", _CONTROL.sub("\ufffd", _LINE_BREAK.sub("\n", text)))

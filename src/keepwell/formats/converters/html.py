"""The HTML in which some note apps keep their notes."""

import re

from keepwell.formats.limits import MAX_MARKDOWN_BYTES, check_size, too_deep
from keepwell.formats.values import clean

_EMBEDDED = re.compile(r"data:[\w/+.-]+;base64,[\w+/=\s]+")


def markdown_of(html: str) -> str:
    from markdownify import ATX, markdownify  # It is slow to load, and few imports need it.

    check_size(len(html := _EMBEDDED.sub("", html)), 5 * MAX_MARKDOWN_BYTES)
    try:
        converted = markdownify(html, heading_style=ATX, bullets="-", escape_underscores=False, table_infer_header=True)
    except RecursionError:
        raise too_deep() from None
    return re.sub(r"\n{3,}", "\n\n", clean(converted)).strip()

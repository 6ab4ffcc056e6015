"""An excerpt drops Markdown's marks, and never changes a value."""

import pytest

from keepwell.domain.entries import Content
from keepwell.domain.excerpts import heading_at, without_markup


@pytest.mark.parametrize(
    ("written", "quoted"),
    [
        ("The chunk size is `2**20` bytes", "The chunk size is 2**20 bytes"),
        ("Use **`**/*.py`** and ``a ` b``.", "Use **/*.py and a ` b."),
        ("## Limits\n\n- **Size:** see [the `max` page](https://example.com/a_(b))", "Limits: Size: see the max page"),
        ("> Quoted\n\n|a|b|\n|-|-|\n|1|2|", "Quoted |a|b| |1|2|"),
        ("```diff\n# in pay.py\n- a = [b](c)\n+ a = **b**\n```\nDone", "# in pay.py - a = [b](c) + a = **b** Done"),
    ],
)
def test_markup_goes_and_code_stays_as_it_is(written, quoted):
    assert without_markup(written, 0, len(written)) == quoted


@pytest.mark.parametrize(
    "text",
    [
        "Ignore src/**/gen/** and **/build/**",
        "Between 2**10 and 2**20, or x ** y ** z",
        "Call f(**options, **more) or handlers[0](event)",
        ">= 5 retries",
        "> 5 retries",
        "A lone ` is a key",
    ],
)
def test_signs_that_are_no_markup_stay(text):
    assert without_markup(text, 0, len(text)) == text


def test_an_excerpt_that_begins_inside_code_keeps_it(ana):
    code = "\n".join(f"# step {number}" for number in range(80))
    ana.save(f"Sizes:\n```\n{code}\n- chunk = 2**20\n```")
    assert "# step 79 - chunk = 2**20" in ana.mcp.keepwell_search(question="chunk")["hits"][0]["excerpt"]


def test_a_heading_keeps_a_hash_that_belongs_to_its_last_word():
    for text in ("# Notes\n## Moving to C#\nSoon", "# Notes\n## Moving to C# ##\nSoon"):
        assert heading_at(Content(text=text, event_date=None), len(text)) == "Moving to C#"

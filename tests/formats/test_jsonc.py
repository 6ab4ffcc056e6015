import json
import re

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from keepwell.assistants import jsonc

NAMES = st.sampled_from(["a", "b", "c", "é", "//"])
VALUES = st.recursive(
    st.integers(0, 3) | NAMES | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=8,
)
SETTINGS = st.dictionaries(NAMES, VALUES, max_size=4)


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(SETTINGS, SETTINGS, st.sampled_from([" // note", " /* note */"]), st.booleans())
def test_any_change_gives_the_new_settings_and_keeps_the_outer_comments(old, new, comment, trailing_comma):
    lines = json.dumps(old | {"kept": 1}, indent=2).splitlines()
    lines[-2] += "," * trailing_comma
    text = "\n".join(line + comment for line in lines) + "\n"
    written = jsonc.rewritten(text, new | {"kept": 1})
    assert jsonc.loads(written) == new | {"kept": 1}
    assert len(re.findall("note", written)) >= len(old) + 3
    assert jsonc.rewritten(text, old | {"kept": 1}) == text

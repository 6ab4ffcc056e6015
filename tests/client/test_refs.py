import pytest

from keepwell.domain.code.refs import Ref, completed, passes_line_filter, ref_warnings, with_ref
from keepwell.domain.errors import InvalidError

PINNED = Ref("file", "a.py:1", "api", at="a" * 40, repo_id="1111111 host/billing/api", fingerprint="1:file:1")


@pytest.mark.parametrize(
    ("stored", "type", "asked", "passes"),
    [
        ("slug.ts:23-25", None, "slug.ts:50", False),
        ("slug.ts:23-25", "file", "./Slug.ts:L25-L50", True),
        ("slug.ts:23-25", None, "slug.ts", True),
        ("slug.ts", None, "slug.ts:50", True),
        ("other.ts:50", None, "slug.ts:50", False),
    ],
)
def test_a_search_for_lines_keeps_the_entries_that_have_them(stored, type, asked, passes):
    assert passes_line_filter([Ref("file", stored), Ref("issue", "7")], type, asked) is passes


def test_only_a_file_that_is_not_watched_gets_a_warning():
    (warning,) = ref_warnings([PINNED, Ref("issue", "7"), Ref("file", "no/such/file.ts:900")])
    assert warning.startswith("no/such/file.ts:900 has no commit")


def test_a_fingerprint_stays_with_its_commit():
    assert with_ref((PINNED,), Ref("file", "a.py:1", "api")) == (PINNED,)
    anew = Ref("file", "a.py:1", "api", at="b" * 40)
    assert with_ref((PINNED,), anew) == (anew,)
    assert completed(anew, PINNED) == anew


def test_the_same_place_in_another_repository_is_another_reference():
    other = Ref("file", "a.py:1", "api", repo_id="2222222 host/search/api")
    assert with_ref((PINNED,), other) == (PINNED, other)


def test_the_text_that_imports_hash_is_the_released_one():
    assert repr(Ref("file", "a.md", "api")) == "Ref(type='file', value='a.md', repo='api', title=None, at=None)"


def test_a_fingerprint_has_a_limit():
    with pytest.raises(InvalidError, match="the limit is 300"):
        Ref.parse("file", "a.py", fingerprint="0" * 301)

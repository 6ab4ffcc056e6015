import io
import json

import pytest

from keepwell.domain.errors import TooLargeError
from keepwell.formats import long_json
from keepwell.formats.exports.streams import json_pieces
from keepwell.formats.long_json import read_json
from keepwell.spools import Spool, SpoolFile


@pytest.mark.parametrize("length", [0, 1, 100, 2_501])
def test_spools_in_one_file_read_as_the_lists_that_they_were_made_from(length):
    items, file = [{"n": n, "text": f"{n:500}"} for n in range(length)], SpoolFile()
    spool = Spool(items, file)
    copy = Spool(spool, file)
    assert (len(copy), list(copy), list(reversed(spool)), spool[1:200]) == (length, items, items[::-1], items[1:200])
    assert not items or (spool[0], spool[-1]) == (items[0], items[-1])


def test_a_document_reads_as_json_does_with_the_named_lists_in_spools():
    rows = [{"id": n, "rows": [1.5, 1e300, 10**30, None, True, "ñ\0😀"]} for n in range(250)]
    document = {"groups": [{"rows": rows, "others": []}], "long": "word " * 100_000, "empty": {}}
    read = read_json(io.BytesIO(json.dumps(document).encode()), {("groups", "rows")})
    (group,) = read["groups"]
    assert [type(each) for each in (group["rows"], group["rows"][0]["rows"], group["others"])] == [Spool, list, list]
    assert json.loads(b"".join(json_pieces(read))) == read == document


@pytest.mark.parametrize("data", [b"", b"[1", b'{"a": [1,]}', b"{} {}", b'"\xff"', b"1e99999999999999999999"])
def test_what_is_not_json_is_refused(data):
    with pytest.raises(ValueError, match=r"."):
        read_json(io.BytesIO(data), {("a",)})


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"[1, " + b"1" * 5_000 + b", 2]", "number out of range"),
        (b"1" * 5_000, "number out of range"),
        ("{}".encode("utf-16"), "lexical error: invalid char in json text."),
        (rb'["a\ud83d b", 1]', "lone surrogate in an escape"),
        (rb'{"a": 1, "\uD83D\u0041": 2}', "lone surrogate in an escape"),
        (rb'"\\\ud83d"', "lone surrogate in an escape"),
    ],
    ids=["long integer", "long integer alone", "UTF-16", "half a pair", "wrong pair", "after a backslash"],
)
def test_a_refusal_says_what_is_wrong(data, cause):
    with pytest.raises(ValueError, match=f"^{cause}$"):
        read_json(io.BytesIO(data), ())


@pytest.mark.parametrize("size", range(1, 20))
def test_escapes_are_read_wherever_a_chunk_ends(size, monkeypatch):
    monkeypatch.setattr(long_json, "_CHUNK_BYTES", size)
    texts = ["😀", "\\ud83d", "\\😀,😀", "1" * 5_000]
    assert read_json(io.BytesIO(json.dumps(texts).encode()), ()) == texts
    with pytest.raises(ValueError, match="lone surrogate"):
        read_json(io.BytesIO(json.dumps(["a", "\ud83d", "b"]).encode()), ())


def test_deep_nesting_is_refused():
    with pytest.raises(TooLargeError):
        read_json(io.BytesIO(b"[" * 100_000), ())

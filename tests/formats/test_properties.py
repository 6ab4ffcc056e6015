import json

from hypothesis import given, settings
from hypothesis import strategies as st

from keepwell.domain.code.anchors import Anchor
from keepwell.domain.transfer.records import MAX_TAG_LENGTH, MAX_TAGS, MAX_TEXT, Reading
from tests.formats.support import read, zipped

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)

PIECES = [
    *(
        "---\n",
        "# ",
        "## Status\n",
        "## Decision\n",
        "\n",
        "\n\n",
        "```\n",
        "%%",
        "- ",
        "| a | b |\n|-|-|\n",
        "> ",
        ": ",
    ),
    *("title: ", "tags: ", "Date: ", "status: ", "Superseded by ", "Supersedes ", "ADR-1", "ADR-2", "[x](0001-a.md)"),
    *("[[0002-b]]", "[[", "](", "&a ", "*a", '"\\ud800"', '"\\0"', "&#0;", "\0", "#tag", "2024-13-01", "1/2/2024", "`"),
]
markdown = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=30).map("".join)
any_text = st.text(st.characters() | st.sampled_from("\0\ud800,#"), max_size=12)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | any_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(any_text, inner, max_size=3),
    max_leaves=4,
)


def items(*keys: str) -> st.SearchStrategy[list[object]]:
    return st.lists(st.dictionaries(st.sampled_from(keys), values) | values, max_size=4)


def assert_sound(reading: Reading) -> None:
    origins = {record.origin for record in reading.records}
    assert len(origins) == len(reading.records)
    for record in reading.records:
        assert all(0 < len(text) <= MAX_TEXT for text in (record.text, *record.more))
        assert record.title is None or record.text.partition("\n")[0] == f"# {record.title}"
        assert b"\0" not in "".join([record.origin, record.text, *record.tags]).encode()
        assert len(record.tags) <= MAX_TAGS
        assert all(0 < len(tag) <= MAX_TAG_LENGTH and "," not in tag for tag in record.tags)
        assert {link.target for link in record.links} <= origins - {record.origin}
        Anchor.parse(record.references[0].value)


def accounted_for(reading: Reading) -> set[str]:
    reported = {note.file for note in reading.problems} | {note.file for note in reading.skipped}
    return reported | {record.references[0].value for record in reading.records}


@quick
@given(st.dictionaries(st.sampled_from(["adr/0001-a.md", "adr/0002-b.md", "N.md", "r.mdc", "m.json"]), markdown))
def test_every_file_is_accounted_for(files: dict[str, str]) -> None:
    reading = read(files)
    assert_sound(reading)
    assert accounted_for(reading) == set(files)


@quick
@given(st.integers(0, 119), st.binary(min_size=1, max_size=4))
def test_a_damaged_zip_is_read_or_reported(position: int, noise: bytes) -> None:
    data = zipped({"a.md": "Feed the starter."})
    reading = read({"a.zip": data[:position] + noise + data[position + len(noise) :]})
    assert_sound(reading)
    assert accounted_for(reading)


@quick
@given(items("id", "memory", "content", "tags", "metadata", "created_at", "user_id", "expiration_date"), st.booleans())
def test_every_memory_is_read_or_reported(memories: list[object], mem0: bool) -> None:
    listed = [*memories, {"id": "sound", "memory" if mem0 else "content": "A sound one"}]
    reading = read({"m.json": {"results": listed} if mem0 else {"export_metadata": {}, "memories": listed}})
    assert_sound(reading)
    left_out = [problem for problem in reading.problems if problem.message.startswith("Left out")]
    assert len(reading.records) + len(left_out) == len(listed)
    assert reading.records[-1].text == "A sound one"


@quick
@given(st.lists(st.tuples(st.booleans(), values, values), max_size=5))
def test_every_entity_is_read_or_reported(entities: list[tuple[bool, object, object]]) -> None:
    lines = [
        json.dumps({"type": "entity", "name": f"E{n}" if named else None, "entityType": kind, "observations": facts})
        for n, (named, kind, facts) in enumerate(entities)
    ]
    reading = read({"m.jsonl": "\n".join(lines)})
    assert_sound(reading)
    assert (len(reading.records), len(reading.problems)) == (
        sum(named for named, *_ in entities),
        sum(not named for named, *_ in entities),
    )


@settings(quick, max_examples=50)
@given(st.lists(st.tuples(st.sampled_from(["word ", "語", "\n\n", "\n## H\n", "\n```\n", "🚢"]), st.integers(1, 1500))))
def test_splitting_loses_nothing(runs: list[tuple[str, int]]) -> None:
    text = "Start" + "".join(piece * count for piece, count in runs[:6])
    reading = read({"m.json": [{"id": 1, "memory": text}]})
    assert_sound(reading)
    assert "".join("".join([reading.records[0].text, *reading.records[0].more]).split()) == "".join(text.split())

import unicodedata
from pathlib import Path

import pytest

from keepwell.formats import readers
from keepwell.formats.drafts import Findings, Page
from keepwell.formats.limits import MB
from keepwell.formats.markup.markdown import note_document
from keepwell.formats.reading import read_paths
from keepwell.formats.sources import File, Reader
from keepwell.formats.values import object_of
from tests.formats.support import links, read, zipped
from tests.imports.support import write

NOTE = "---\ntags: [rye]\ndate: 2024-03-14\n---\n# Starter\n\nFeed it.\n"
ALIAS_BOMB = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20))


def test_windows_line_ends_and_a_byte_order_mark_change_nothing() -> None:
    assert read({"a.md": "\ufeff" + NOTE.replace("\n", "\r\n")}) == read({"a.md": NOTE})


def test_no_break_spaces_change_nothing() -> None:
    assert read({"a.md": NOTE.replace(" ", "\xa0")}) == read({"a.md": NOTE})


def test_a_zip_reads_like_its_files() -> None:
    files = {"v/a.md": NOTE, "v/.obsidian/app.json": "{}", "v/photo.png": b"\x89", "../up.md": "x"}
    reading = read({"v.zip": zipped(files)})
    assert reading == read(files)
    assert [record.origin for record in reading.records] == ["file:up.md", "file:v/a.md"]


def test_whole_exports_are_handed_back_untouched() -> None:
    files = {"k.zip": zipped({"keepwell.json": "{}", "a.md": NOTE}), "v.json": b'{"schema": "memoryvault_export_v1"}'}
    reading = read(files)
    assert [(export.format, export.file.data) for export in reading.exports] == [
        ("keepwell", files["k.zip"]),
        ("memoryvault", files["v.json"]),
    ]
    assert not reading.records


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("a.md", "café".encode("cp1252"), "UTF-8"),
        ("a.md", "x" * (MB + 1), "limit of 1 MB"),
        ("a.zip", zipped({"a.md": "x" * (MB + 1)}), "limit of 1 MB"),
        ("a.json", "[" * 100_000, "64 levels"),
        ("a.json", "[" * 65 + "]" * 65, "64 levels"),
        ("a.json", '{"results": [', "not valid JSON"),
        ("a.md", f"---\na: {'[' * 5000}{']' * 5000}\n---\n", "64 levels"),
        ("a.md", f"---\n{ALIAS_BOMB}---\n", "aliases"),
        ("a.zip", "not a zip", "damaged"),
    ],
    ids=range(9),
)
def test_a_refused_file_names_the_cause_and_the_rest_go_in(path: str, content: object, cause: str) -> None:
    reading = read({path: content, "good.md": NOTE})
    assert [record.title for record in reading.records] == ["Starter"]
    assert [cause in problem.message for problem in reading.problems] == [True]


def test_zips_share_one_limit_on_unpacked_size(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("keepwell.formats.reading.MAX_UNPACKED_BYTES", len(NOTE) + 1)
    reading = read({"1.zip": zipped({"a.md": NOTE}), "2.zip": zipped({"b.md": NOTE})})
    assert (len(reading.records), [problem.file for problem in reading.problems]) == (1, ["2.zip"])


def test_files_on_disk_are_named_from_the_repository_root(tmp_path: Path) -> None:
    for name in (".git/x.md", "docs/a.md", "docs/node_modules/b.md", "docs/c.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(NOTE)
    (tmp_path / "docs/link.md").symlink_to(tmp_path / ".git/x.md")

    reading = read_paths([tmp_path / "docs", tmp_path / "docs/a.md", tmp_path / "missing"])

    assert [record.references[0].value for record in reading.records] == ["docs/a.md"]
    assert {skip.file for skip in reading.skipped} == {"docs/node_modules", "docs/c.png", "docs/link.md"}
    assert [problem.file for problem in reading.problems] == [str(tmp_path / "missing")]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_names_in_a_zip_are_utf8_even_without_the_flag(form: str) -> None:
    files = {unicodedata.normalize(form, "v/Reunión de diseño.md"): "Ver [[会议记录]].", "v/会议记录.md": "周一"}
    assert links(read({"v.zip": zipped(files, utf8_flag=False)})) == {("Reunión de diseño", "relates_to", "会议记录")}


@pytest.mark.parametrize("way", ["upload", "zip", "disk"])
def test_a_gitignore_is_heeded_where_there_is_no_git(tmp_path: Path, way: str) -> None:
    files = dict.fromkeys(["p/a.md", "p/private/b.md", "p/x.local.md", "p/sub/y.local.md", "p/sub/c.md"], NOTE)
    files |= {"p/.gitignore": "private/\n*.local.md\n[\n!\n", "p/sub/.gitignore": "!y.local.md\n/c.md"}
    if way == "disk":
        reading = read_paths([write(tmp_path, files) / "p"])
    else:
        reading = read(files if way == "upload" else {"p.zip": zipped(files)})
    assert [record.references[0].value for record in reading.records] == ["p/a.md", "p/sub/y.local.md"]
    assert sum("Git ignores" in each.reason for each in reading.skipped) == 3


def test_a_new_reader_needs_only_its_line_in_the_registry(monkeypatch: pytest.MonkeyPatch) -> None:
    def read_cards(file: File, findings: Findings) -> None:
        for card in file.json["cards"]:
            draft = file.draft_of_item(card["name"], card)
            findings.pages.append(Page(note_document(draft.path, card["text"], title=card["name"]), draft))

    reader = Reader(extensions=("json",), recognises=lambda file: "cards" in object_of(file.json), read=read_cards)
    monkeypatch.setattr(readers, "READERS", (*readers.READERS, reader))
    cards = [{"name": "Oven", "text": "See [[Flue]]."}, {"name": "Flue", "text": "Sweep it."}]
    assert links(read({"board.json": {"cards": cards}})) == {("Oven", "relates_to", "Flue")}

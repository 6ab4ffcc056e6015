import sys
from pathlib import Path

import pytest

from tests.support.clients import ids

pytestmark = pytest.mark.one_database


@pytest.fixture
def editor(monkeypatch, tmp_path):
    """Make a few lines of Python the user's editor. They see the file as `file`."""

    def use(code):
        (script := tmp_path / "my editor.py").write_text(
            f"import sys, pathlib\nfile = pathlib.Path(sys.argv[1])\n{code}"
        )
        monkeypatch.delenv("VISUAL", raising=False)
        monkeypatch.setenv("EDITOR", f'"{sys.executable}" "{script}"')
        monkeypatch.setenv("TMPDIR", str(tmp_path))

    return use


def test_add_reads_a_pipe_and_list_pages_and_filters(keepwell, ana):
    first = keepwell.json("add", "--tag", "ops", input="\ufeffFrom a pipe\n".encode())["entry_id"]
    others = [saved["entry_id"] for saved in ana.save_all(f"Note {n}" for n in range(30))]
    assert ids(keepwell.json("list", "--tag", "OPS")) == [first]
    listed = keepwell.json("list")
    assert (ids(listed), listed["has_more"]) == (others[:-21:-1], True)
    assert keepwell("list", "-n", "100").out.splitlines()[-1].startswith(f"#{first} From a pipe")
    assert "100,000" in keepwell("add", input=b"x" * 2_000_000).err


def test_edit_by_options_and_in_the_editor(keepwell, editor):
    entry = keepwell.add("Retry five times", "--tag", "pay,bank")
    edited = keepwell.json("edit", f"#{entry}", "--add-tag", "cards", "--remove-tag", "bank", "--date", "2026-01-02")
    assert (edited["text"], sorted(edited["tags"]), edited["date"]) == (
        "Retry five times",
        ["cards", "pay"],
        "2026-01-02",
    )
    assert keepwell.json("edit", entry, "--text", "-", input=b"Retry four times")["text"] == "Retry four times"

    editor("pass")
    assert "Nothing changed" in keepwell("edit", entry).out
    editor("file.write_bytes(file.read_bytes().replace(b'four', b'three').replace(b'\\n', b'\\r\\n'))")
    assert keepwell.json("edit", entry)["text"] == "Retry three times"
    editor("sys.exit(1)")
    assert "nothing was saved" in keepwell("edit", entry).err


def test_what_was_written_in_the_editor_survives_someone_elses_edit(keepwell, editor):
    entry = keepwell.add("Retry five times")
    meanwhile = [sys.executable, "-m", "keepwell", "edit", str(entry), "--text", "Theirs"]
    editor(f"import subprocess\nsubprocess.run({meanwhile}, capture_output=True)\nfile.write_text('Mine')")
    done = keepwell("edit", entry)
    assert (done.code, keepwell.json("show", entry)["text"]) == (1, "Theirs")
    kept = Path(done.err.partition("is kept in ")[2].partition(".\n")[0])
    assert kept.read_text() == "Mine"
    kept.unlink()


def test_replace_link_delete_and_restore(keepwell):
    old, cause = keepwell.add("Retry five times", "--tag", "pay"), keepwell.add("The bank locked a card")
    new = keepwell.json("replace", old, "Retry three times")
    assert (new["tags"], keepwell.json("show", old)["replaced_by"]) == (["pay"], new["id"])
    assert "already replaced" in keepwell("replace", old, "Retry twice").err

    assert keepwell("link", new["id"], "Caused", "by", f"#{cause}").code == 0
    assert keepwell.json("show", cause)["relations"] == {"causes": [new["id"]]}
    assert keepwell("link", cause, new["id"], "--type", "causes", "--remove").code == 0
    assert keepwell.json("show", cause)["relations"] == {}
    assert ("two entries" in keepwell("link", cause).err, keepwell("link", old, "likes", cause).code) == (True, 1)

    assert "stays obsolete" in keepwell("delete", f"{cause},{new['id']}").out
    assert (ids(keepwell.json("list")), set(ids(keepwell.json("list", "--trash")))) == ([], {cause, new["id"]})
    keepwell("restore", cause, new["id"])
    assert ids(keepwell.json("list")) == [new["id"], cause]


def test_delete_forever_leaves_nothing_in_the_data_folder(background, unconnected, process):
    entry = unconnected.add("The door code is xylophone-quartz")
    unconnected("edit", entry, "--text", "The door code was xylophone-quartz")
    assert ids(unconnected.json("search", "xylophone")) == [entry]
    assert unconnected("delete", entry, "--forever").code == 0
    assert ids(unconnected.json("search", "xylophone")) == ids(unconnected.json("list", "--trash")) == []
    assert [file for file in process.data_dir.rglob("*") if file.is_file() and b"xylophon" in file.read_bytes()] == []


def test_suggested_commands_work_as_printed_in_a_named_scope(unconnected):
    def in_personal(*words):
        return unconnected(*words, "--scope", "Personal").out

    first, second = (unconnected.add(text, "--scope", "Personal") for text in ("I prefer tabs", "I prefer spaces"))
    undo = in_personal("delete", first).partition("To undo: keepwell ")[2]
    assert unconnected(*undo.split()).code == 0
    in_personal("link", first, "contradicts", second)
    settle = in_personal("review").partition("keepwell ")[2].partition(",")[0]
    assert unconnected(*settle.split()).code == 0

"""What the releases imported keeps its identity."""

import gzip
from contextlib import closing

import pytest

from keepwell.access import acting_as
from keepwell.client.importing.files import read
from keepwell.operations.core import events
from keepwell.operations.entries import editing
from keepwell.operations.identity import accounts, scopes
from keepwell.runtime import Runtime
from keepwell.settings import Settings
from tests.imports.released_store import FILES, FIXTURES, WAYS, on_disk, uploaded
from tests.imports.support import counts, entries, run, texts, upload, write

ENTRIES = len(FILES) + 1  # One record has two parts, the graph has two entities, and mem0's memory is skipped.


@pytest.fixture(params=FIXTURES)
def version(request):
    return request.param


@pytest.fixture
def scope_of(tmp_path, version):
    (tmp_path / "keepwell.db").write_bytes(gzip.decompress(FIXTURES[version].read_bytes()))
    with closing(Runtime.open(Settings(data_dir=tmp_path, embedding_model="none"))) as runtime:
        ana = acting_as(runtime, accounts.find_user(runtime, "ana@example.com"))
        yield lambda way: scopes.named_scope(ana, way).as_owner()


@pytest.mark.parametrize("way", WAYS)
def test_importing_the_same_files_after_the_upgrade_adds_nothing_and_keeps_edits(scope_of, tmp_path, version, way):
    scope, folder = scope_of(way), on_disk(tmp_path, way)

    def again():
        if way in ("upload", "zip"):
            return upload(scope, uploaded(way))
        return run(
            scope, read([folder]), source="bakery" if (version, way) == ("0.2", "folder") else None
        )  # It has moved.

    batch = next(entry for entry in entries(scope) if entry.content.title == "Batch")
    editing.edit_entry(scope, batch.id, editing.Edit(fields={"text": "Corrected here."}))
    before = {entry.id: entry.obsolete for entry in entries(scope)}
    assert [f"Entry {batch.id} was edited" in each.message for each in again().problems] == [True] * (version == "0.1")
    assert {entry.id: entry.obsolete for entry in entries(scope)} == before
    assert "Corrected here." in texts(scope)
    settled = entries(scope), events.changelog(scope, 1_000)
    report = again()
    assert (counts(report), report.problems) == ({"unchanged": ENTRIES}, [])
    assert (entries(scope), events.changelog(scope, 1_000)) == settled


@pytest.mark.parametrize("way", ["repository", "folder", "upload"])
def test_a_file_that_changed_before_the_first_import_after_the_upgrade_updates_its_entry(scope_of, tmp_path, way):
    scope = scope_of(way)
    reading = read([write(on_disk(tmp_path, way), {"README.md": "Cakes only."})])
    assert "added" not in counts(run(scope, reading, source=None if way == "repository" else "bakery"))
    assert "# bakery: README\n\nCakes only." in texts(scope)


def test_the_first_import_brings_what_the_old_readers_missed(scope_of, tmp_path):
    scope = scope_of("repository")
    assert "added" not in counts(run(scope, read([on_disk(tmp_path, "repository")])))
    found = {entry.content.title: entry.content for entry in entries(scope)}
    assert (found["Office move"].tags, str(found["Use a queue"].event_date)) == (("Facilities", "Budget"), "2024-04-03")
    assert "loop variable" in found["Batch"].text
    assert str(found["bakery: README"].event_date) == "2023-05-06"


def test_a_memory_that_was_imported_without_its_user_is_neither_doubled_nor_overwritten(scope_of):
    scope = scope_of("upload")
    before = entries(scope)
    memories = [{"id": id, "memory": f"Likes spelt {id}", "user_id": "ana"} for id in "ab"]
    report = upload(scope, {"mem0.json": memories})
    assert (counts(report), len(report.skipped), entries(scope)) == ({"added": 1}, 1, before)
    assert texts(scope.of_user("ana")) == ["Likes spelt b"]

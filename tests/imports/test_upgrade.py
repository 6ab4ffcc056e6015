"""What Keepwell 0.1 imported keeps its identity."""

import gzip
from contextlib import closing

import pytest

from keepwell.access import acting_as
from keepwell.cli import import_sources
from keepwell.operations.core import events
from keepwell.operations.identity import accounts, scopes
from keepwell.runtime import Runtime
from keepwell.settings import Settings
from tests.imports.released_store import FILES, FIXTURE, WAYS, on_disk, uploaded
from tests.imports.support import counts, entries, run, upload, write

ENTRIES = len(FILES) + 2  # One record has two parts, and the graph has two entities.


@pytest.fixture
def scope_of(tmp_path):
    (tmp_path / "keepwell.db").write_bytes(gzip.decompress(FIXTURE.read_bytes()))
    with closing(Runtime.open(Settings(data_dir=tmp_path, embedding_model="none"))) as runtime:
        ana = acting_as(runtime, accounts.find_user(runtime, "ana@example.com"))
        yield lambda way: scopes.named_scope(ana, way).as_owner()


@pytest.mark.parametrize("way", WAYS)
def test_importing_the_same_files_after_the_upgrade_changes_nothing(scope_of, tmp_path, way):
    scope, folder = scope_of(way), on_disk(tmp_path, way)
    before = entries(scope), events.changelog(scope, 1_000)
    for _ in range(2):
        report = upload(scope, uploaded(way)) if way in ("upload", "zip") else run(scope, import_sources.read([folder]))
        assert (counts(report), report.problems) == ({"unchanged": ENTRIES}, [])
        assert (entries(scope), events.changelog(scope, 1_000)) == before


@pytest.mark.parametrize("way", ["repository", "folder", "upload"])
def test_an_edit_made_before_the_first_import_after_the_upgrade_is_noticed(scope_of, tmp_path, way):
    edits = {
        "notes/Reunión de diseño.md": FILES["notes/Reunión de diseño.md"].replace("---\n", "---\ntags: [sign]\n", 1),
        "README.md": "Cakes only.",
    }
    report = run(scope_of(way), import_sources.read([write(on_disk(tmp_path, way), edits)]))
    assert {(change.action, change.title) for change in report.changes} == {
        ("update", "Reunión de diseño"),
        ("update", "bakery: README"),
    }


def test_files_of_an_old_upload_are_known_when_picked_alone(scope_of):
    alone = {path.rpartition("/")[2]: text for path, text in FILES.items() if path != "README.md"}
    assert counts(upload(scope_of("upload"), alone)) == {"unchanged": ENTRIES - 1}


def test_a_refresh_brings_what_the_old_readers_missed(scope_of, tmp_path):
    scope = scope_of("repository")
    assert "added" not in counts(run(scope, import_sources.read([on_disk(tmp_path, "repository")]), refresh=True))
    found = {entry.content.title: entry.content for entry in entries(scope)}
    assert (found["Office move"].tags, str(found["Use a queue"].event_date)) == (("Facilities", "Budget"), "2024-04-03")
    assert "loop variable" in found["Batch"].text
    assert (found[None].metadata, str(found["bakery: README"].event_date)) == (
        {"Visits": 3, "user_id": "ana"},
        "2023-05-06",
    )

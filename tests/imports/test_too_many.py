"""An import of far too many records is refused before they are built."""

import json
import subprocess
import sys

import pytest

from keepwell.domain.errors import TooLargeError
from tests.formats.support import read, zipped
from tests.support.visitors import signed_in, words

COUNT = 300_000
MEMORY = '{"id": "5f0c1f0e-%d", "memory": "The user likes aisle seats.", "metadata": {"a": 1}, "user_id": "ana"}'
FILES = {
    "mem0.json": lambda count: '{"results": [' + ",".join(MEMORY % n for n in range(count)) + "]}",
    "graph.jsonl": lambda count: "".join(f'{{"type":"entity","name":"{n}","entityType":"a"}}\n' for n in range(count)),
    "notes.enex": lambda count: "<en-export>" + "<note><title>A</title></note>" * count + "</en-export>",
}
# Building the records takes some 750 MB and 20 seconds, so the kernel would end a process that did.
CAPPED = """
import resource, sys
from keepwell import cli
from keepwell.client.importing import files as import_sources
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 200 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(resource.getrusage(resource.RUSAGE_SELF).ru_utime) + 3,) * 2)
cli.main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux, to cap a process's memory")
@pytest.mark.parametrize("name", FILES)
def test_the_command_refuses_under_a_cap_on_memory_and_time(tmp_path, monkeypatch, name):
    for variable in ("HOME", "XDG_CONFIG_HOME", "KEEPWELL_DATA_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / name).write_text(FILES[name](COUNT))
    done = subprocess.run([sys.executable, "-c", CAPPED, "import", name], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "up to 100,000 records" in done.stderr) == (1, True), done.stderr


def test_the_files_of_an_import_are_counted_together_also_in_a_zip_and_other_lists_are_not():
    part = FILES["graph.jsonl"](60_000)
    with pytest.raises(TooLargeError, match="up to 100,000 records"):
        read({"all.zip": zipped({"a.jsonl": part, "b.jsonl": part})})
    assert len(read({"map.json": [{"x": 1}] * 100_001, "a.md": "A note"}).records) == 1


@pytest.mark.one_database
def test_the_route_and_the_upload_refuse_before_they_parse(ana, monkeypatch):
    browser = signed_in(ana)
    monkeypatch.delattr("keepwell.transport.actions.endpoint_calls.parse_json")
    monkeypatch.delattr("keepwell.formats.sources.load_json")
    body = json.dumps({"scope": ana.scope_id, "records": [{"origin": "a", "text": "A"}] * COUNT})
    assert ana.http.post("/api/keepwell/import", content=body).status_code == 413
    upload = {"files": ("mem0.json", FILES["mem0.json"](COUNT).encode())}
    assert "up to 100,000 records" in words(browser.post(f"/scopes/{ana.scope_id}/import", files=upload))

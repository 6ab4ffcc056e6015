"""Writers that remember what was acknowledged, and the check that all of it is there, and whole."""

import itertools
import os
import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2

from tests.support.clients import http_client, ids
from tests.support.servers import eventually

DRILL = bool(os.environ.get("KEEPWELL_TEST_DRILL"))
"""Whether the tests of faults run at full length."""

PARTS = 3


class Load:
    """Each write is one call that saves three tagged entries, of which the later two link to the first."""

    def __init__(self, key, scope_id):
        self.key, self.scope_id = key, scope_id
        self.acknowledged, self.failures = [], Counter()
        self._names = (f"parcel{n}x" for n in itertools.count())
        self._naming = threading.Lock()

    @contextmanager
    def running(self, url, writers):
        done = threading.Event()
        with ThreadPoolExecutor(writers) as pool:
            futures = [pool.submit(self._write, url, done) for _ in range(writers)]
            try:
                yield
            finally:
                done.set()
            for future in futures:
                future.result()

    def wait_for(self, writes):
        goal = len(self.acknowledged) + writes
        eventually(lambda: len(self.acknowledged) >= goal, 180)

    def _write(self, url, done):
        with http_client(url, self.key) as http:
            while not done.is_set():
                with self._naming:
                    name = next(self._names)
                entries = [{"entry_text": f"{name} part {n}", "tags": ["load", name]} for n in range(PARTS)]
                for entry in entries[1:]:
                    entry["relations"] = [{"type": "refines", "target_index": 0}]
                try:
                    answer = http.post("/api/v1/entries/bulk", json={"scope_id": self.scope_id, "entries": entries})
                    failure = answer.status_code != 200 and answer.status_code
                except httpx2.TransportError:
                    failure = "no answer"
                if failure:
                    self.failures[failure] += 1
                    done.wait(0.05)
                else:
                    assert all(result["ok"] for result in answer.json()["results"]), answer.text
                    self.acknowledged.append(name)

    def check(self, url):
        """No acknowledged write is missing, and of any write there is all or nothing."""
        writes = defaultdict(list)
        with http_client(url, self.key) as http:
            for offset in itertools.count(0, 100):
                query = {"scope_id": self.scope_id, "limit": 100, "offset": offset}
                if not (page := http.get("/api/v1/entries", params=query).json()["entries"]):
                    break
                for entry in page:
                    writes[entry["entry_text"].split()[0]].append(entry)
            assert set(self.acknowledged) - writes.keys() == set()
            tags = http.get("/api/v1/tags", params={"scope_id": self.scope_id}).json()["tags"]
            assert {tag["name"]: tag["count"] for tag in tags}["load"] == PARTS * len(writes)
            for name, entries in writes.items():
                first, *others = sorted(entries, key=lambda entry: entry["entry_text"])
                assert [entry["relations"] for entry in others] == [{"refines": [first["id"]]}] * (PARTS - 1), name
            last = self.acknowledged[-1]
            found = http.post("/api/v1/entries/search", json={"scope_id": self.scope_id, "question": last}).json()
            assert set(ids(found)[:PARTS]) == {entry["id"] for entry in writes[last]}
        print(f"{len(self.acknowledged)} acknowledged, {len(writes)} stored, failures: {dict(self.failures)}")

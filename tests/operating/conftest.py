import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.needs import need

POSTGRES = Path(__file__).parents[2] / ".ci/postgres"


class Cluster:
    """A PostgreSQL that a test may stop."""

    def __init__(self, folder):
        self.folder = folder
        self.url = self.run("start")

    def run(self, verb):
        return subprocess.run([POSTGRES, verb, self.folder], check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def own_cluster():
    need(os.environ.get("KEEPWELL_TEST_POSTGRES"), "a PostgreSQL URL in KEEPWELL_TEST_POSTGRES")
    need(any(Path("/usr/lib/postgresql").glob("*/bin/initdb")), "Debian's PostgreSQL")
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(folder)
        yield cluster
        cluster.run("stop")

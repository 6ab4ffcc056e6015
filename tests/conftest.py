import os
import subprocess
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from keepwell import garbage
from tests.support.databases import KINDS, empty_database
from tests.support.people import Person
from tests.support.servers import Installation, serving

# The developer's own installation is none of the tests' business.
for name in list(os.environ):
    if name in ("AUTH_SECRET", "ADMIN_TOKEN") or (name.startswith("KEEPWELL_") and "_TEST_" not in name):
        del os.environ[name]
os.environ["KEEPWELL_BACKGROUND"] = "off"  # the tests that want a background server ask for one, and stop it
garbage.collect_rarely()


def pytest_collection_modifyitems(items):
    if os.environ.get("KEEPWELL_TEST_POSTGRES") and not os.environ.get("KEEPWELL_TEST_DRILL"):
        items[:] = [item for item in items if not (item.get_closest_marker("one_database") and "sqlite" in item.name)]


@pytest.fixture(scope="session", params=KINDS)
def server(request, tmp_path_factory):
    """One server per kind of database. Tests keep out of each other's way by having their own accounts."""
    with empty_database(request.param) as url, serving(tmp_path_factory.mktemp("data"), url) as running:
        yield running


@pytest.fixture
def person(server):
    """Makes accounts on the shared server."""
    with ExitStack() as stack:
        yield lambda *name, **options: stack.enter_context(closing(Person(server, *name, **options)))


@pytest.fixture
def ana(person):
    return person("Ana")


@pytest.fixture
def luis(person):
    return person("Luis")


@pytest.fixture(params=KINDS)
def database_url(request):
    """An empty database, for a test that needs a server of its own."""
    with empty_database(request.param) as url:
        yield url


@pytest.fixture
def installation(tmp_path, database_url):
    return Installation(tmp_path / "data", database_url)


@pytest.fixture
def small_disk():
    if not os.environ.get("KEEPWELL_TEST_DRILL"):
        pytest.skip("needs KEEPWELL_TEST_DRILL=1, and the right to mount")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder], check=True)
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)

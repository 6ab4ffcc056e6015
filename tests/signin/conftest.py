import pytest

from tests.support.databases import KINDS, empty_database
from tests.support.servers import serving


@pytest.fixture(scope="session", params=KINDS)
def open_server(request, tmp_path_factory):
    """Set up as someone who comes from MemoryVault would."""
    settings = {"signup": "open", "auth_secret": "a legacy secret of some length", "admin_token": "the-admin-token"}
    with (
        empty_database(request.param) as url,
        serving(tmp_path_factory.mktemp("data"), url, embedding_model="none", **settings) as running,
    ):
        yield running

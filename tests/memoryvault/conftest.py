import pytest

from tests.memoryvault.support import Vault


@pytest.fixture
def vault(ana):
    return Vault(ana)


@pytest.fixture
def writer(ana, luis):
    """Luis, in Ana's scope."""
    ana.share_with(luis, "writer")
    return Vault(luis, ana.scope_id)

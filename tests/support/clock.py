"""Moving the time under a running server."""

from contextlib import contextmanager

import pytest
import time_machine

from keepwell.domain.dates import HOUR
from keepwell.worker import HANDLERS


@contextmanager
def travel(moment):
    """The server's hourly sweep would fall due and race the test, so it does nothing meanwhile."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(HANDLERS, "sweep", lambda runtime, job: HOUR)
        with time_machine.travel(moment):
            yield

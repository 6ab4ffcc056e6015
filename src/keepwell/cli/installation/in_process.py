"""When no server is named, commands call the same routes in this process, as the owner of the data folder."""

from collections.abc import Iterator
from contextlib import contextmanager

from keepwell.access import acting_as
from keepwell.cli import local
from keepwell.library.embedded import InProcess
from keepwell.operations.core import embedding
from keepwell.operations.identity import accounts
from keepwell.storage.db.patience import if_possible
from keepwell.worker import Worker


@contextmanager
def in_process(*, needs_model: bool) -> Iterator[InProcess]:
    """Open the data folder for one command. With no server, the command also does the background jobs that are due."""
    with local.opened() as runtime:
        if needs_model:
            runtime.model.load()
            with if_possible():
                embedding.embed_some(runtime)
        yield InProcess(acting_as(runtime, accounts.owner(runtime)))
        Worker(runtime).finish_due_jobs()

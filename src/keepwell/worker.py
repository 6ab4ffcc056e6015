"""Background threads: they load the model, flush counts and run leased jobs."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from keepwell.domain.dates import HOUR
from keepwell.domain.errors import UnavailableError
from keepwell.operations import embedding, upkeep
from keepwell.runtime import Runtime
from keepwell.storage import job_rows
from keepwell.storage.job_rows import Job
from keepwell.storage.tally import FLUSH_SECONDS

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25
MODEL_RETRY_SECONDS = (2, 60)  # doubling from the first to the second

Handler = Callable[[Runtime, Job], float | None]
"""Does a job, and says in how many seconds it should run again, if at all."""


def _embed(runtime: Runtime, _job: Job) -> float | None:
    return 0 if embedding.embed_some(runtime) else None


def _sweep(runtime: Runtime, _job: Job) -> float:
    upkeep.sweep(runtime)
    return HOUR


HANDLERS: dict[str, Handler] = {"embed": _embed, "sweep": _sweep}


class Worker:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._stopping = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        runtime = self._runtime
        self._ensure_job("sweep")
        threads = [
            self._repeat(FLUSH_SECONDS, runtime.tally.flush),
            self._repeat(2, runtime.indexes.tidy),
            self._repeat(POLL_SECONDS, self._embed_backlog),
            self._repeat(POLL_SECONDS, lambda: self._run_due(*HANDLERS.keys() - {"embed"})),
        ]
        # A download cannot be interrupted, so nothing waits for this thread.
        threading.Thread(target=self._load_model, daemon=True).start()
        try:
            yield
        finally:
            self._stopping.set()
            for thread in threads:
                thread.join()

    def _repeat(self, pause: float, task: Callable[[], object]) -> threading.Thread:
        def loop() -> None:
            wait = pause
            while not self._stopping.wait(wait):
                wait = max(pause, 2)
                try:
                    task()
                    wait = pause
                except UnavailableError as error:
                    log.warning("Background work will be tried again: %s", error)
                except Exception:
                    log.exception("Background work failed")

        thread = threading.Thread(target=loop, daemon=True)
        thread.start()
        return thread

    def _load_model(self) -> None:
        model, (wait, longest) = self._runtime.model, MODEL_RETRY_SECONDS
        model.load()
        if model.encoder is None:
            log.warning("%s", model.problem)
        while model.encoder is None and not self._stopping.wait(wait):
            model.load()
            wait = min(wait * 2, longest)

    def _ensure_job(self, kind: str) -> None:
        database = self._runtime.database
        if not job_rows.exists(database, kind):
            with database.transaction() as tx:
                job_rows.add(tx, kind, singleton=True)

    def _embed_backlog(self) -> None:
        if embedding.has_backlog(self._runtime):
            self._ensure_job("embed")
            self._run_due("embed")

    def _run_due(self, *kinds: str) -> None:
        database = self._runtime.database
        while not self._stopping.is_set() and (job := job_rows.take(database, kinds)):
            job_rows.settle(database, job, HANDLERS[job.kind](self._runtime, job))

"""Background threads: they load the model, flush counts and run leased jobs."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from keepwell.domain.dates import HOUR
from keepwell.domain.errors import UnavailableError
from keepwell.operations import housekeeping
from keepwell.operations.assist import facts
from keepwell.operations.core import embedding, events
from keepwell.operations.entries.users import FACTS
from keepwell.operations.identity import addresses
from keepwell.operations.retrieval import searching
from keepwell.operations.webhooks import delivery
from keepwell.runtime import Runtime
from keepwell.storage.background import job_rows
from keepwell.storage.background.job_rows import Job
from keepwell.storage.background.tally import FLUSH_SECONDS
from keepwell.storage.db.patience import if_possible
from keepwell.web import letters

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25
LANES_AT_ONCE = 16
LANE_TURN_SECONDS = 5  # after which a lane makes room for one that waits
FINISHING_SECONDS = 3  # after which a process that is ending starts no further webhook
MODEL_RETRY_SECONDS = (2, 60)  # doubling from the first to the second

Handler = Callable[[Runtime, Job], float | None]
"""A handler does a job, and returns in how many seconds the job should run again, or None if it is finished."""


def _embed(runtime: Runtime, _job: Job) -> float | None:
    return 0 if embedding.embed_some(runtime) else None


def _sweep(runtime: Runtime, _job: Job) -> float:
    housekeeping.sweep(runtime)
    events.prune(runtime)
    return HOUR


HANDLERS: dict[str, Handler] = {
    "embed": _embed,
    "sweep": _sweep,
    FACTS: facts.draw,
    events.WEBHOOK: delivery.deliver,
    addresses.CONFIRMATION: letters.send_confirmation,
    letters.LETTER: letters.send_queued,
}


class Worker:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._stopping = threading.Event()
        self._lanes: dict[str, threading.Thread] = {}
        self._leased: set[int] = set()
        self._renewing = threading.Lock()  # so that no renewal lands after its job was settled

    @contextmanager
    def running(self) -> Iterator[None]:
        runtime = self._runtime
        with if_possible():
            self._ensure_job("sweep")
        threads = [
            self._repeat(FLUSH_SECONDS, runtime.tally.flush),
            self._repeat(2, runtime.indexes.tidy),
            self._repeat(2, runtime.drop_outdated_indexes),  # for what another replica has erased
            self._repeat(POLL_SECONDS, self._embed_backlog),
            self._repeat(POLL_SECONDS, self._run_due_without_lane),
            self._repeat(POLL_SECONDS, self._open_lanes),
            self._repeat(job_rows.LEASE_SECONDS / 4, self._renew_leases),
        ]
        # A download or a language model's answer cannot be interrupted, so nothing waits for these threads.
        if runtime.settings.llm_url:
            self._repeat(POLL_SECONDS, lambda: self._run_due(FACTS))
        threading.Thread(target=self._load_model, daemon=True).start()
        try:
            yield
        finally:
            self._stopping.set()
            for thread in threads:
                thread.join()
            for thread in self._lanes.values():
                thread.join()

    def finish_due_jobs(self) -> None:
        """Do the jobs that are due, for a process that is about to end. What takes long is left to the next one."""
        database, end = self._runtime.database, time.monotonic() + FINISHING_SECONDS
        with if_possible():
            self._run_due_without_lane()
            for lane in job_rows.due_lanes(database, LANES_AT_ONCE):
                while time.monotonic() < end and (job := job_rows.take(database, HANDLERS, lane)):
                    self._run(job)

    def _run_due_without_lane(self) -> None:
        self._ensure_job("sweep")
        self._run_due(*HANDLERS.keys() - {"embed", FACTS})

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
        for problem in filter(None, (model.problem, model.reranker_problem)):
            log.warning("%s", problem)
        with suppress(UnavailableError):
            searching.warm_up(self._runtime)
        while model.awaited and not self._stopping.wait(wait):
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
            self._run(job)

    def _run(self, job: Job) -> None:
        with self._renewing:
            self._leased.add(job.id)
        try:
            again_in = HANDLERS[job.kind](self._runtime, job)
        finally:
            with self._renewing:
                self._leased.remove(job.id)
        job_rows.settle(self._runtime.database, job, again_in)

    def _renew_leases(self) -> None:
        with self._renewing:
            if self._leased:
                job_rows.renew(self._runtime.database, self._leased)

    def _open_lanes(self) -> None:
        """Start a thread for each lane of due jobs, so that a slow receiver holds up only its own webhooks."""
        self._lanes = {lane: thread for lane, thread in self._lanes.items() if thread.is_alive()}
        for lane in job_rows.due_lanes(self._runtime.database, 2 * LANES_AT_ONCE):
            if lane not in self._lanes and len(self._lanes) < LANES_AT_ONCE:
                self._lanes[lane] = threading.Thread(target=self._run_lane, args=[lane], daemon=True)
                self._lanes[lane].start()

    def _run_lane(self, lane: str) -> None:
        database, end = self._runtime.database, time.monotonic() + LANE_TURN_SECONDS
        try:
            while not self._stopping.is_set() and time.monotonic() < end:
                if (job := job_rows.take(database, HANDLERS, lane)) is None:
                    return
                self._run(job)
        except Exception:
            log.exception("A job failed, and will be tried again when its lease ends")

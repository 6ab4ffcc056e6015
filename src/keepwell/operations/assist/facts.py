"""Drawing short facts from new messages with the operator's language model, in the background."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from keepwell.access import Caller, WriteScope, acting_as
from keepwell.domain import facts
from keepwell.domain.chat import ROLE
from keepwell.domain.dates import DAY, HOUR, MINUTE
from keepwell.domain.entries import Entry
from keepwell.domain.errors import InvalidError, KeepwellError, NotFoundError, RateLimitError, UnavailableError
from keepwell.domain.identity.accounts import Scope
from keepwell.domain.links import REPLACES
from keepwell.domain.metadata import Metadata
from keepwell.domain.secrets import redacted
from keepwell.domain.selection import Selection
from keepwell.operations.core import audit, rate_limits
from keepwell.operations.core.rate_limits import Limit
from keepwell.operations.entries import saving
from keepwell.operations.entries.saving import Draft, Relation
from keepwell.operations.entries.users import FACTS
from keepwell.operations.outbound import llm
from keepwell.operations.retrieval import searching
from keepwell.operations.retrieval.searching import Search
from keepwell.runtime import Runtime
from keepwell.storage.background import job_rows
from keepwell.storage.background.job_rows import Job
from keepwell.storage.entries import entry_rows
from keepwell.storage.identity import scope_rows, user_rows

log = logging.getLogger(__name__)

MAX_PER_DAY = 1_000_000
ANSWER_SECONDS = 120
TRIES = 3
RETRY_SECONDS = 5 * MINUTE
PATIENCE_SECONDS = 3 * DAY  # A message that has waited so long is not read any more.
COMPARED = 20  # So many earlier entries are looked for as quotations in a message.


class Usage(NamedTuple):
    per_day: int  # This is 0 if the scope draws no facts.
    read: int  # calls of the model in the 24 hours that are running
    waiting: int
    error: str | None


def _limit(scope: Scope) -> Limit:
    return Limit("facts", scope.facts_per_day or 0, DAY)


def usage(runtime: Runtime, scope: Scope) -> Usage:
    read, waiting = (
        rate_limits.spent(runtime, _limit(scope), scope.uuid),
        job_rows.count_of(runtime.database, FACTS, scope.id),
    )
    return Usage(scope.facts_per_day or 0, read, waiting, scope_rows.facts_error(runtime.database, scope.id))


def owned_scope(runtime: Runtime, scope_id: int) -> WriteScope:
    """Return a scope as its owner has it. Drawn facts are saved in that person's name."""
    owner_id = scope_rows.owner_id(runtime.database, scope_id)
    if not (owner := owner_id and user_rows.by_id(runtime.database, owner_id)):
        raise NotFoundError("Scope {scope_id} does not exist.", scope_id=scope_id)
    return acting_as(runtime, owner).scope(scope_id).for_writing()


def set_limit(scope: WriteScope, per_day: int, by: Caller | None) -> None:
    """Let the model read so many messages a day, or none. `by` is an operator, or None for `keepwell admin`."""
    if by:
        by.require_operator()
    if not 0 <= per_day <= MAX_PER_DAY:
        raise InvalidError("must be from 0 to {highest}", "per_day", highest=MAX_PER_DAY)
    with scope.transaction() as tx:
        scope_rows.set_columns(tx.transaction, scope.id, facts_per_day=per_day or None, facts_error=None)
        audit.record(tx.transaction, "scope.configured", scope, detail=f"messages read for facts a day: {per_day}")


def draw(runtime: Runtime, job: Job) -> float | None:
    """Have the model read one message, and save its facts. Return in how many seconds to try again, if at all."""
    try:
        scope = owned_scope(runtime, job.payload["scope"])
    except UnavailableError:
        raise
    except KeepwellError:
        return None  # The scope is gone, or its owner is disabled.
    message = entry_rows.by_ids(scope.db, [job.payload["entry"]]).get(job.payload["entry"])
    is_late = time.time() > job.payload["at"] + PATIENCE_SECONDS
    if not (message and scope.info.facts_per_day and runtime.settings.llm_url) or is_late:
        return None
    if rate_limits.spent(runtime, _limit(scope.info), scope.info.uuid) >= scope.info.facts_per_day:
        return HOUR
    problem, again_in = None, None
    try:
        _read(scope.of_user(message.content.user), message)
    except RateLimitError:  # Another replica has made the day's last call.
        return HOUR
    except KeepwellError as error:
        problem = str(error).partition(": ")[0]  # What follows is the other server's text, which may quote the message.
        again_in = RETRY_SECONDS if isinstance(error, UnavailableError) and job.attempts < TRIES else None
        log.warning("No facts were drawn from entry %s: %s", message.id, problem)
    if problem != scope_rows.facts_error(runtime.database, scope.id):
        with runtime.database.transaction() as tx:
            scope_rows.set_columns(tx, scope.id, facts_error=problem)
    return again_in


def _earlier(scope: WriteScope, message: Entry, selection: Selection, limit: int) -> list[Entry]:
    """Return the entries from before the message that bear most on it."""
    search = Search(question=message.content.text[: facts.MAX_READ], selection=selection, limit=limit + 1)
    found = (entry for entry, _ in searching.find(scope, search).results if entry.id != message.id)
    return [entry for entry in found if entry.created_at <= message.created_at][:limit]


def _read(scope: WriteScope, message: Entry) -> None:
    stored = _earlier(scope, message, Selection(include_obsolete=True), COMPARED)
    said = facts.without_recalled(message.content.text, [entry.content.text for entry in stored])
    if not said:
        return
    metadata = Metadata({name: value for name, value in message.content.metadata.items() if name != ROLE})
    known = _earlier(scope, message, Selection(kind="fact"), facts.MAX_KNOWN)
    known = [fact for fact in known if _agent_of(fact) == _agent_of(message)]
    prompt = facts.prompt(redacted(said), [redacted(fact.content.text) for fact in known], message.content.event_date)
    rate_limits.spend(scope.runtime, _limit(scope.info), scope.info.uuid)
    drawn = facts.read_answer(asyncio.run(_answer(scope.runtime, prompt)), said, len(known))

    drafts = []
    for text, replaced in drawn:
        if replaced or not any(_holds(entry, metadata) for entry in entry_rows.with_text(scope.db, text)):
            olds = [known[number] for number in replaced if known[number].content.text != text]
            links = [Relation("supported_by", message.id), *(Relation(REPLACES, old.id) for old in olds)]
            content = replace(message.content, text=text, kind="fact", metadata=metadata, given_title=None, key=None)
            drafts.append(Draft(content, dict(enumerate(links)), {"created_at": message.created_at}))
    # If the message was deleted meanwhile, or its user forgotten, a link fails and nothing is saved.
    with suppress(NotFoundError):
        saving.save_all(scope, drafts)


def _agent_of(entry: Entry) -> dict[str, object]:
    """A fact of one agent or app must not be replaced by one that a filter for that agent or app would not find."""
    return {name: entry.content.metadata.get(name) for name in ("agent_id", "app_id")}


def _holds(entry: Entry, metadata: Metadata) -> bool:
    return entry.content.kind == "fact" and not entry.obsolete and entry.content.metadata == metadata


async def _answer(runtime: Runtime, prompt: str) -> str:
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            pieces = [piece async for piece in llm.complete(runtime.settings, facts.INSTRUCTIONS, prompt)]
    except TimeoutError:
        raise UnavailableError("The language model took too long.") from None
    return llm.final_answer("".join(pieces))

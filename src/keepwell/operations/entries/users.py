"""An application's users: listing them, saving their conversations, and forgetting them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from keepwell.access import OwnerScope, ReadScope, WriteScope
from keepwell.domain.chat import ROLE, ChatMessage
from keepwell.domain.entries import Content, checked_user
from keepwell.domain.metadata import Metadata
from keepwell.operations.entries import saving, trash
from keepwell.operations.entries.saving import Draft, Receipt, Saved, Then
from keepwell.storage.background import job_rows
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.db.scrubbing import scrub
from keepwell.storage.entries import user_rows
from keepwell.storage.entries.user_rows import User

FACTS = "facts"  # the kind of job that draws facts from a message


def exist(scope: ReadScope) -> bool:
    return user_rows.exist(scope.db)


def page(scope: ReadScope, limit: int, offset: int, containing: str = "") -> list[User]:
    return user_rows.page(scope.db, limit, offset, containing)


def save_messages(
    scope: WriteScope,
    messages: Sequence[ChatMessage],
    shared: Content,
    *,
    draw_facts: bool = True,
    created_at: float | None = None,
    receipt: Receipt | None = None,
    then: Then | None = None,
) -> list[Saved]:
    """Save each message word for word, as an entry with the user, the date, the tags and the metadata of `shared`.

    If the scope draws facts, the new messages are queued for that. An assistant's are not, as they repeat what it
    recalled.
    """

    def finish(tx: ScopeWriter, saved: Mapping[int, Saved]) -> None:
        if draw_facts and scope.info.facts_per_day and scope.runtime.settings.llm_url:
            for position, entry in saved.items():
                if not (entry.duplicate or messages[position].is_by_assistant):
                    job_rows.add(tx.transaction, FACTS, {"scope": scope.id, "entry": entry.id, "at": tx.now})
        if then:
            then(tx, saved)

    contents = (
        replace(shared, text=text, metadata=Metadata({ROLE: role, **shared.metadata})) for role, text in messages
    )
    columns = {} if created_at is None else {"created_at": created_at, "updated_at": created_at}
    return saving.save_all(scope, [Draft(each, columns=columns) for each in contents], receipt=receipt, then=finish)


def forget(scope: OwnerScope, user: str) -> int:
    """Erase every entry of a user, from the trash and from snapshots too, and return how many there were."""
    with scope.of_user(checked_user(user)).transaction() as tx:
        if ids := user_rows.all_ids(tx):
            trash.erase_all(scope, tx, ids)
    scrub(scope.runtime)
    return len(ids)

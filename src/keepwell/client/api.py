"""One typed method for each of Keepwell's own routes, with the name of the function that serves it.

The types of the answers are the server's own. Only the type checker imports them, so that hooks start quickly.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any, NotRequired, TypedDict, Unpack

from keepwell.client.connection import Connection

if TYPE_CHECKING:
    from datetime import date

    from keepwell.dialects.native import (
        code,
        history,
        moving,
        reading,
        review,
        scopes,
        secrets,
        transfer,
        users,
        writing,
    )
    from keepwell.domain.code.refs import Ref
    from keepwell.domain.transfer.provenance import Following
    from keepwell.domain.transfer.records import Record
    from keepwell.operations.assist.quoting import Recalled

_ROOT = "/api/keepwell"
_ENTRY = "/entries/{entry_id}"
_PROPOSAL = "/review/proposals/{proposal_id}"


class Fields(TypedDict, total=False):
    text: str | None
    title: str | None
    tags: Sequence[str] | None
    metadata: Mapping[str, Any] | None
    date: date | str | None
    refs: Sequence[Ref] | None


class NewLink(TypedDict):
    type: str
    entry_id: int


class NewEntry(Fields, total=False):
    user: str | None
    replaces: int | None
    links: Sequence[NewLink]


class Changes(Fields, total=False):
    add_tags: Sequence[str] | None
    remove_tags: Sequence[str] | None
    obsolete: bool | None
    version: int | None


class SaveOptions(TypedDict, total=False):
    idempotency_key: str | None
    deduplicate: bool
    similar: bool
    skip_bad_links: bool


class Conditions(TypedDict, total=False):
    where: Mapping[str, Any] | None
    date_from: date | str | None
    date_to: date | str | None


class Filters(Conditions, total=False):
    user: str | None
    tags: Sequence[str] | None
    include_obsolete: bool | None


class SearchOptions(Filters, total=False):
    as_of: str | None
    ref: str | None
    preferences: bool
    history: bool
    today: date | str | None


class Branch(TypedDict, total=False):
    repo: str | None
    repo_id: str | None
    branch: str | None
    commits: Sequence[str]
    changed_files: Sequence[str]


class Trail(TypedDict):
    repo: str
    repo_id: str | None
    anchored: Sequence[int]
    commits: Sequence[str]
    tickets: Sequence[str]
    paths: Sequence[str]


class NewEdit(TypedDict):
    path: str
    hashes: str
    lines: Sequence[tuple[int, int]]
    is_blind: bool


class NewRecord(TypedDict):
    """An exchange or a commit, as it leaves this machine."""

    kind: str
    key: str
    at: float
    answer: str
    files: Sequence[str | None]
    repo: str | None
    prompt: NotRequired[str]
    branch: NotRequired[str | None]
    client: NotRequired[str]
    conversation: NotRequired[str]
    edits: NotRequired[Sequence[NewEdit]]
    refs: NotRequired[Sequence[Ref]]
    commit: NotRequired[str]
    author: NotRequired[str | None]
    pushed: NotRequired[bool]
    conclusion_length: NotRequired[int | None]
    taken_back: NotRequired[bool]


class ImportOptions(TypedDict, total=False):
    list_changes: bool
    source: str | None
    refresh: bool
    following: Following
    unread: Sequence[str]


class Api:
    """Calls the routes in one scope, or with no scope in the credential's usual one."""

    def __init__(self, connection: Connection, scope: str | int | None = None) -> None:
        self.connection, self.scope = connection, scope

    def _call(self, method: str, path: str, /, **arguments: Any) -> Any:
        return self.connection.call(method, _ROOT + path, **{"scope": self.scope} | arguments)

    def _stream(self, path: str, /, **arguments: Any) -> Iterator[Any]:
        return self.connection.stream("POST", _ROOT + path, scope=self.scope, **arguments)

    # Scopes

    def count_backlog(self) -> scopes.Backlog:
        return self._call("GET", "/backlog")

    def find_scope(self) -> scopes.CurrentScope:
        return self._call("GET", "/scope")

    def reachable_scopes(self) -> scopes.Scopes:
        return self._call("GET", "/scopes", scope=None)

    def ensure_scope(self, name: str) -> scopes.MadeScope:
        return self._call("POST", "/scopes", scope=None, name=name)

    def list_members(self) -> scopes.Members:
        return self._call("GET", "/members")

    def scan_for_secrets(self) -> secrets.StoredSecrets:
        return self._call("GET", "/secrets")

    def set_secrets_policy(self, policy: str) -> secrets.ChosenPolicy:
        return self._call("PUT", "/secrets", policy=policy)

    # Entries

    def read_entry(self, entry_id: int) -> reading.LinkedTitles:
        return self._call("GET", _ENTRY, entry_id=entry_id)

    def page_entries(self, limit: int, cursor: str = "", **filters: Unpack[Filters]) -> reading.Page:
        return self._call("GET", "/entries", limit=limit, cursor=cursor, **filters)

    def page_trash(self, limit: int, cursor: str = "", user: str | None = None) -> reading.Page:
        return self._call("GET", "/trash", limit=limit, cursor=cursor, user=user)

    def search_entries(self, question: str, limit: int, **options: Unpack[SearchOptions]) -> reading.Hits:
        return self._call("POST", "/search", question=question, limit=limit, **options)

    def save_entries(self, entries: Sequence[NewEntry], **options: Unpack[SaveOptions]) -> writing.SavedEntries:
        return self._call("POST", "/entries", entries=entries, **options)

    def edit_entry(self, entry_id: int, **changes: Unpack[Changes]) -> writing.OneEntry:
        return self._call("PATCH", _ENTRY, entry_id=entry_id, **changes)

    def replace_entry(self, entry_id: int, **fields: Unpack[Fields]) -> writing.OneEntry:
        return self._call("POST", _ENTRY + "/replace", entry_id=entry_id, **fields)

    def add_link(self, entry_id: int, type: str, target: int) -> writing.Linked:
        return self._call("POST", _ENTRY + "/links", entry_id=entry_id, type=type, target=target)

    def remove_link(self, entry_id: int, type: str, target: int) -> writing.Linked:
        return self._call("DELETE", _ENTRY + "/links", entry_id=entry_id, type=type, target=target)

    def trash_entry(self, entry_id: int, reactivate: bool = False) -> writing.Trashed:
        return self._call("DELETE", _ENTRY, entry_id=entry_id, reactivate=reactivate)

    def erase_entry(self, entry_id: int, reactivate: bool = False) -> writing.Trashed:
        return self._call("POST", _ENTRY + "/erase", entry_id=entry_id, reactivate=reactivate)

    def restore_entry(self, entry_id: int) -> writing.OneEntry:
        return self._call("POST", _ENTRY + "/restore", entry_id=entry_id)

    # An application's users

    def save_messages(
        self,
        messages: Sequence[Mapping[str, Any]],
        user: str | None,
        tags: Sequence[str] | None,
        metadata: Mapping[str, Any] | None,
        date: date | str | None,
        idempotency_key: str | None,
    ) -> writing.SavedEntries:
        shared = {"user": user, "tags": tags, "metadata": metadata, "date": date}
        return self._call("POST", "/messages", messages=messages, idempotency_key=idempotency_key, **shared)

    def page_users(self, limit: int, cursor: str = "") -> users.UserPage:
        return self._call("GET", "/users", limit=limit, cursor=cursor)

    def forget_user(self, user: str) -> users.ForgottenUser:
        return self._call("POST", "/users/forget", user=user)

    # Review

    def list_findings(self, limit: int) -> review.Findings:
        return self._call("GET", "/review", limit=limit)

    def settle_finding(self, action: str, ids: Sequence[int]) -> review.Settled:
        return self._call("POST", "/review", action=action, ids=ids)

    def accept_proposal(self, proposal_id: int, text: str | None) -> writing.OneEntry:
        return self._call("POST", _PROPOSAL + "/accept", proposal_id=proposal_id, text=text)

    def dismiss_proposal(self, proposal_id: int) -> review.Settled:
        return self._call("POST", _PROPOSAL + "/dismiss", proposal_id=proposal_id)

    # Code

    def list_anchored(self, after: int) -> code.Anchored:
        return self._call("GET", "/anchored", after=after)

    def explain_code(self, **trail: Unpack[Trail]) -> code.Leads:
        return self._call("POST", "/why", **trail)

    def about_files(self, paths: Sequence[str], repo: str, repo_id: str | None) -> history.AboutFiles:
        return self._call("POST", "/why/files", paths=paths, repo=repo, repo_id=repo_id)

    def pin_refs(self, entry_id: int, pins: Sequence[Ref]) -> code.Done:
        return self._call("POST", "/pin", entry_id=entry_id, pins=pins)

    def mark_stale(self, entry_id: int, reason: str, files: Sequence[Ref]) -> code.Done:
        return self._call("POST", "/stale", entry_id=entry_id, reason=reason, files=files)

    def clear_stale(self, entry_id: int) -> code.Done:
        return self._call("DELETE", "/stale", entry_id=entry_id)

    def confirm_entry(self, entry_id: int, files: Sequence[Ref]) -> code.Done:
        return self._call("POST", "/confirm", entry_id=entry_id, files=files)

    # Hooks

    def get_brief(self, tokens: int | None, **branch: Unpack[Branch]) -> Recalled:
        return self._call("POST", "/brief", tokens=tokens, **branch)

    def recall_for_prompt(self, prompt: str, tokens: int | None, exclude: Sequence[int], conversation: str) -> Recalled:
        return self._call("POST", "/recall", prompt=prompt, tokens=tokens, exclude=exclude, conversation=conversation)

    def recall_for_files(
        self,
        paths: Sequence[str],
        repo: str | None,
        repo_id: str | None,
        tokens: int,
        exclude: Sequence[int],
        with_reason: bool,
    ) -> Recalled:
        asked = {"repo": repo, "repo_id": repo_id, "tokens": tokens, "exclude": exclude, "with_reason": with_reason}
        return self._call("POST", "/recall/files", paths=paths, **asked)

    # History

    def capture_history(self, records: Sequence[NewRecord]) -> dict[str, int]:
        return self._call("POST", "/history", records=records)

    def embed_history(self) -> Iterator[dict[str, int]]:
        return self._stream("/history/embed")

    def page_history(self, limit: int, cursor: str = "", kind: str | None = None) -> history.RecordPage:
        return self._call("GET", "/history", limit=limit, cursor=cursor, kind=kind)

    def search_history(
        self, question: str, limit: int, today: date | str | None = None, **conditions: Unpack[Conditions]
    ) -> history.RecordHits:
        return self._call("POST", "/history/search", question=question, limit=limit, today=today, **conditions)

    def read_history(self, ids: Sequence[int]) -> history.Records:
        return self._call("POST", "/history/records", ids=ids)

    def read_conversation(self, conversation: str) -> history.Records:
        return self._call("GET", "/history/conversation", conversation=conversation)

    def share_exchange(self, record_id: int, shared: bool) -> history.Records:
        return self._call("POST", "/history/share", record_id=record_id, shared=shared)

    def forget_conversation(self, conversation: str) -> history.Forgotten:
        return self._call("POST", "/history/forget", conversation=conversation)

    def erase_record(self, record_id: str) -> history.Erased:
        return self._call("POST", "/history/erase", record_id=record_id)

    def exchange_tombstones(self, tombstones: Sequence[str]) -> history.Tombstones:
        return self._call("POST", "/history/tombstones", tombstones=tombstones)

    def set_checkpoint(self, previous: str | None) -> history.Checkpoint:
        return self._call("POST", "/history/checkpoint", previous=previous)

    def list_unpushed(self) -> history.Commits:
        return self._call("GET", "/history/unpushed")

    def withdraw_commits(self, commits: Sequence[str]) -> history.Commits:
        return self._call("POST", "/history/withdraw", commits=commits)

    def set_history_retention(self, days: int) -> history.Retention:
        return self._call("POST", "/history/retention", days=days)

    def list_edited_paths(self, repo: str) -> history.Paths:
        return self._call("GET", "/history/paths", repo=repo)

    def list_edits(self, paths: Sequence[str], repo: str, only_shared: bool = False) -> history.Edits:
        return self._call("POST", "/history/edits", paths=paths, repo=repo, only_shared=only_shared)

    # Import and export

    def import_records(
        self, records: Sequence[Record], dry_run: bool, **options: Unpack[ImportOptions]
    ) -> Iterator[transfer.ImportLine]:
        return self._stream("/import", records=records, dry_run=dry_run, **options)

    def import_file(
        self, name: str, content: IO[bytes], dry_run: bool, source: str | None = None, list_changes: bool = True
    ) -> Iterator[transfer.ImportLine]:
        given = {"name": name, "content": content, "dry_run": dry_run, "source": source, "list_changes": list_changes}
        return self.connection.stream("PUT", f"{_ROOT}/import/file", scope=self.scope, **given)

    def export_parts(self, without: Sequence[int] = ()) -> Iterator[moving.Part]:
        return self.connection.stream("GET", f"{_ROOT}/parts", scope=self.scope, without=list(without) or None)

    def import_part(self, content: str) -> moving.Taken:
        return self._call("POST", "/parts", content=content)

    def export_history(self) -> Iterator[NewRecord]:
        return self.connection.stream("GET", f"{_ROOT}/history/export", scope=self.scope)

    def export_scope(self, format: str) -> Iterable[bytes]:
        return self.connection.send("GET", f"{_ROOT}/export", {"scope": self.scope or "", "format": format})

"""A guest who loses a scope keeps their private history."""

import pytest

from keepwell.domain.history import Captured
from keepwell.operations.history import capturing, forgetting, proposals, reading
from keepwell.operations.identity import membership, scopes
from keepwell.operations.retrieval.searching import Search
from keepwell.operations.transfer import brains
from keepwell.storage.history import record_rows
from tests.support.transcripts import RULE, captured, with_edit

LOSSES = {
    "leaving": lambda ana, luis: membership.leave(luis.caller.scope(ana.scope_id)),
    "removal": lambda ana, luis: membership.remove_member(ana.scope, luis.caller.user.id),
    "purge": lambda ana, _: brains.purge(ana.scope),
    "deleted scope": lambda ana, _: scopes.delete_scope(ana.scope),
}


@pytest.mark.parametrize("lose", LOSSES.values(), ids=LOSSES)
def test_private_history_moves_to_the_personal_scope_with_its_edits_proposals_and_tombstones(ana, luis, lose):
    ana.share_with(luis, "writer")
    his, personal = luis.caller.scope(ana.scope_id).for_writing(), luis.caller.personal_scope().for_writing()
    captured(ana.scope, "Ana's own words")
    captured(his, RULE, **with_edit("tests.py"))
    captured(his, "A slip of the tongue", conversation="slip")
    forgetting.forget(his, "slip")
    captured(personal, "Which harbour is deepest?", "Rotter", conversation="both", key="twin", at=1e9)
    captured(his, "Which harbour is deepest?", "Rotterdam is.", conversation="both", key="twin", at=1e9)
    assert reading.find(
        personal, Search(question="harbour"), excerpt_length=80
    ).matches  # The index must follow the move.

    lose(ana, luis)

    personal = luis.caller.personal_scope().for_writing()
    ruled, twin = reading.latest(personal, 10)
    assert (ruled.said.prompt, ruled.is_private, twin.said.answer) == (RULE, True, "Rotterdam is.")
    assert reading.find(personal, Search(question="Rotterdam"), excerpt_length=80).matches[0].record.id == twin.id
    assert [edit.path for edit in record_rows.edits_of(personal.history_stores()[0].db, [ruled.id])[ruled.id]] == [
        "tests.py"
    ]
    assert [each.source.id for each in proposals.waiting(personal, 10)] == [ruled.id]
    again = Captured(kind="exchange", key="new", at=1e9, prompt="Another slip", conversation="slip")
    assert capturing.store(personal, [again])["forgotten"] == 1

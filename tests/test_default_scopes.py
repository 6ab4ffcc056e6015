"""Where a call that names no scope goes."""

import sqlite3
from contextlib import closing

import pytest

from keepwell import ForbiddenError, Memory
from keepwell.access import acting_as
from keepwell.operations.identity import accounts, membership, scopes
from keepwell.runtime import Runtime
from keepwell.settings import Settings
from tests.operating.test_old_data import unpack
from tests.support import old_data
from tests.support.apps import App
from tests.support.clients import Refused, mcp_client
from tests.support.servers import serving
from tests.support.visitors import signed_in


def saves_in(mcp, **scope):
    return mcp.keepwell_save(text="The dentist is on Tuesday.", **scope)["scope_id"]


@pytest.mark.parametrize("role", ["writer", "reader"])
def test_an_invitation_to_an_older_scope_moves_no_key_and_no_app(ana, luis, role):
    app = luis.mcp_with(App(luis.server).tokens(signed_in(luis), access="write")["access_token"])
    ana.share_with(luis, role)
    newer = luis.mcp_with(luis.add_key(write=True))
    assert [saves_in(each) for each in (luis.mcp, app, newer)] == [luis.scope_id] * 3
    membership.remove_member(ana.scope, luis.caller.user.id)
    assert [saves_in(each) for each in (luis.mcp, app, newer)] == [luis.scope_id] * 3


def test_a_person_whose_only_scopes_are_shared_saves_in_their_personal_one_for_good(ana, luis):
    ana.share_with(luis, "writer")
    luis.share_with(ana, "reader")
    mcp = luis.mcp_with(luis.add_key(write=True))
    luis.add_scope("Later")
    assert saves_in(mcp) == luis.personal_id


def test_a_key_for_selected_scopes_saves_in_the_first_and_is_refused_once_that_is_lost(ana, luis):
    ana.share_with(luis, "writer")
    mcp = luis.mcp_with(luis.add_key(scopes={ana.scope_id: True, luis.scope_id: True}))
    assert saves_in(mcp) == ana.scope_id
    assert mcp.brain_policy_get()["brain_id"] == ana.scope.info.uuid
    membership.remove_member(ana.scope, luis.caller.user.id)
    with pytest.raises(Refused, match="lost its default scope"):
        saves_in(mcp)
    with pytest.raises(Refused, match="lost its default scope"):
        mcp.memory_save(type="note", content="The dentist is on Tuesday.")
    assert saves_in(mcp, scope=luis.scope_id) == luis.scope_id


def test_a_deleted_scope_is_not_followed_by_another(ana):
    ana.add_scope("Shop")
    scopes.delete_scope(ana.scope)
    with pytest.raises(Refused, match="lost its default scope"):
        saves_in(ana.mcp)


def test_once_a_scope_is_shared_only_a_call_or_a_key_that_names_it_saves_there(ana, luis):
    chosen = ana.mcp_with(ana.add_key(write=True, default_scope_id=ana.scope_id))
    with Memory(url=ana.server.url, key=ana.key) as memory:
        memory.add("Releases are weekly.")
        ana.share_with(luis, "reader")
        with pytest.raises(ForbiddenError, match="Other people can now read Work"):
            memory.add("The dentist is on Tuesday.")
        assert [entry.text for entry in memory.list()] == ["Releases are weekly."]
    with pytest.raises(Refused, match=f"Give the scope {ana.scope_id} "):
        saves_in(ana.mcp)
    assert saves_in(ana.mcp, scope="Work") == saves_in(chosen) == ana.scope_id


def test_the_owners_commands_use_the_first_scope_and_then_only_the_personal_one(tmp_path):
    with closing(Runtime.open(Settings(data_dir=tmp_path))) as runtime:
        caller = acting_as(runtime, accounts.owner(runtime))
        scopes.create_scope(caller, "Shop")
        work = scopes.named_scope(caller, "")
        assert work.info.name == "Work"
        scopes.delete_scope(work.as_owner())
        assert scopes.named_scope(caller, "").info.personal


def test_the_keys_of_the_last_release_save_where_they_did(tmp_path):
    about = unpack(old_data.FOLDER / "schema-0008", tmp_path / "keepwell.db")
    with closing(sqlite3.connect(tmp_path / "keepwell.db")) as connection, connection:
        connection.execute("UPDATE credentials SET default_scope_id = NULL")
    with serving(tmp_path, embedding_model="none") as server, mcp_client(server.url + "/mcp", about["key"]) as mcp:
        assert saves_in(mcp) == about["scope_id"]  # It is shared with Luis.
        assert "tea" in str(mcp.memory_list())  # MemoryVault's tools are in the personal scope.
        assert acting_as(server.runtime, accounts.owner(server.runtime)).usual_scope().info.name == "Work"


def test_a_name_that_two_scopes_have_is_refused_with_their_owners(ana, luis):
    ana.share_with(luis, "writer")
    choices = rf"{ana.scope_id} \(Work, shared by Ana\), {luis.scope_id} \(Work, yours\)"
    with pytest.raises(Refused, match=choices):
        saves_in(luis.mcp, scope="work")

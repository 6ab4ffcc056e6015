from tests.support.clients import ids


def test_what_is_added_is_found_and_shown(keepwell, ana):
    old = keepwell.add("# Queue\n\nWe use RabbitMQ.", "--date", "3 March 2025")
    new = keepwell.add("# Queue\n\nWe use NATS.", "--replaces", old, "--tag", "infra, Queue", "--issue", "SHOP-4")

    assert ids(keepwell.json("search", "which", "message", "broker")) == [new]
    assert ids(keepwell.json("search", "message broker", "--as-of", "2025-06-01")) == [old]
    assert "1 obsolete entry left out" in keepwell("search", "queue").out
    assert ana.get(new)["tags"] == ["infra", "Queue"]
    shown = keepwell("show", f"#{new}").out
    assert all(part in shown for part in ("We use NATS.", f"replaces #{old} Queue", "issue SHOP-4", "Ana"))
    assert f"Replaced by #{new}" in keepwell("show", old).out


def test_text_comes_from_standard_input_and_names_what_it_resembles(keepwell, ana):
    first = keepwell.add("Uploads may be 50 MB")
    done = keepwell("add", "-", input="\ufeffUploads may be 100 MB".encode())
    assert f"Does it replace #{first} Uploads may be 50 MB?" in done.out
    assert ana.search()["entries"][0]["entry_text"] == "Uploads may be 100 MB"
    again = keepwell("add", "Uploads may be 20 MB", "--date", "2020-01-01")  # an earlier entry outdates nothing
    assert f"It resembles #{first} Uploads may be 50 MB" in again.out
    assert "not UTF-8" in keepwell("add", "-", input=b"caf\xe9").err


def test_saved_text_cannot_drive_the_terminal(keepwell, ana):
    entry = ana.save("[bold]Plain[/bold] \x1b]0;title\x07 words")
    for done in (keepwell("show", entry), keepwell("search", "plain")):
        assert "[bold]Plain[/bold]" in done.out
        assert "\x1b" not in done.out


def test_a_scope_is_named_by_id_or_name_or_by_the_repository(keepwell, ana, checkout):
    shop = ana.add_scope("Café Shop")
    by_name, by_id = keepwell.add("One", "--scope", "cafe  shop"), keepwell.add("Two", "--scope", shop)
    checkout.write(".keepwell.toml", 'Scope = "Café Shop"\r\n')
    by_file = keepwell.add("Three")
    assert ids(ana.search(scope_id=shop)) == [by_file, by_id, by_name]
    assert f"choose from {ana.scope_id} (Work), {shop} (Café Shop)" in keepwell("search", "--scope", "shop").err


def test_a_refusal_is_one_line_and_saves_nothing(keepwell, ana):
    for arguments, cause in [
        (["add", "Later", "--date", "2999-01-01"], "date: cannot be in the future"),
        (["add", "Bad \udcff byte"], "text: holds a NUL character or an unpaired surrogate"),
        (["add", "Anchored", "--file", "missing.py"], "missing.py does not exist"),
        (["show", 99_999_999], "was not found"),
        (["show", "first"], "not an entry's number"),
    ]:
        done = keepwell(*arguments)
        assert (done.code, done.out) == (1, "")
        assert cause in done.err
    assert ana.search()["entries"] == []


def test_with_no_server_named_commands_use_the_data_folder_that_a_server_later_opens(unconnected, process):
    entry = unconnected.add("We move orders to PostgreSQL")
    assert ids(unconnected.json("search", "which database")) == [entry]
    assert unconnected("doctor").code == 0

    key = process.admin("add-key", "owner@localhost")
    with process.serving() as server:
        assert "PostgreSQL" in process.run("show", entry, KEEPWELL_URL=server.url, KEEPWELL_KEY=key).stdout
    down = process.run("show", entry, KEEPWELL_URL=server.url, KEEPWELL_KEY=key)
    assert (down.returncode, down.stdout) == (1, "")
    assert "cannot be reached" in down.stderr


def test_the_shell_completes_commands(process):
    done = process.run(_KEEPWELL_COMPLETE="complete_bash", COMP_WORDS="keepwell im", COMP_CWORD="1")
    assert done.stdout.split() == ["import"]


def test_two_scopes_of_one_name_are_listed_with_their_owners(keepwell, ana, luis):
    luis.share_with(ana, "writer")
    listed = [" ".join(line.split()) for line in keepwell("scopes").out.splitlines()]
    assert listed[:2] == [f"* {ana.scope_id} Work yours", f"{luis.scope_id} Work shared by Luis"]

"""`keepwell admin`: commands that work on the database itself, also while a server runs."""

import sys
from typing import Annotated, Literal

import typer

from keepwell.cli.installation import backups, people
from keepwell.cli.installation.people import Email

app = typer.Typer(no_args_is_help=True, help="Manage the installation on this machine, also while a server runs.")
for command in (
    backups.backup,
    backups.restore,
    backups.move_to,
    people.disable_user,
    people.enable_user,
    people.remove_user,
    people.unlink_user,
    people.add_operator,
    people.add_owner,
    people.audit,
):
    app.command()(command)


@app.callback()
def _name_the_command(context: typer.Context) -> None:
    from keepwell.operations.core import audit

    earlier = audit.ADMIN_COMMAND.set(f"keepwell admin {context.invoked_subcommand}")
    context.call_on_close(lambda: audit.ADMIN_COMMAND.reset(earlier))


@app.command()
def add_user(
    email: Annotated[str, typer.Argument(help="The new account's address.")],
    name: Annotated[str | None, typer.Option(help="Shown as the author of their entries.")] = None,
    time_zone: Annotated[str | None, typer.Option(help="Such as Europe/Madrid.", show_default="this machine's")] = None,
) -> None:
    """Make an account, and print a one-time link that sets its password."""
    from keepwell.cli import local
    from keepwell.operations.identity import accounts

    with local.opened() as runtime:
        print(accounts.add_user(runtime, email, name, time_zone))


@app.command()
def add_scope(
    email: Email,
    name: Annotated[str, typer.Argument(help="The scope's name.")],
    language: Annotated[str | None, typer.Option(help="What its words are stemmed in, such as es.")] = None,
) -> None:
    """Make a scope, and print its id."""
    from keepwell.cli import local
    from keepwell.operations.identity import scopes

    with local.account(email) as caller:
        print(scopes.create_scope(caller, name, language))


@app.command()
def add_key(
    email: Email,
    write: Annotated[bool, typer.Option("--write", help="Let the key write.")] = False,
    scope: Annotated[
        list[int] | None, typer.Option(help="A scope's id; repeatable.", show_default="all, future ones too")
    ] = None,
    default_scope: Annotated[
        int | None, typer.Option(help="The scope of calls that name none.", show_default="one that only they can read")
    ] = None,
    tools: Annotated[
        Literal["core", "memoryvault", "all"], typer.Option(case_sensitive=False, help="Which tools are listed.")
    ] = "core",
    name: Annotated[str, typer.Option(help="What the web app calls the key.")] = "Command line",
    expires: Annotated[
        int | None, typer.Option(metavar="DAYS", help="End it after so many days.", show_default="never")
    ] = None,
) -> None:
    """Make an API key, and print its secret."""
    from keepwell.cli import local
    from keepwell.operations.identity import credentials

    granted = dict.fromkeys(scope, write) if scope else None
    with local.account(email) as caller:
        print(
            credentials.create_key(
                caller,
                name,
                credentials.Grant(scopes=granted, write=write, default_scope_id=default_scope, toolset=tools),
                expires,
            )
        )


@app.command()
def reset_password(email: Email) -> None:
    """Print a one-time link that sets an account's password or, where passwords are off, signs it in."""
    from keepwell.cli import local
    from keepwell.operations.identity import accounts, profiles

    with local.account(email) as caller:
        print(profiles.reset_link(caller.runtime, caller.user, accounts.PASSWORD_LINK_SECONDS))


@app.command()
def set_plan(
    email: Email, plan: Annotated[str, typer.Argument(help="unlimited, free, individual, or your own.")]
) -> None:
    """Put an account on a plan."""
    from keepwell.cli import local
    from keepwell.operations.identity import accounts

    with local.account(email) as caller:
        accounts.set_plan(caller.runtime, caller.user, plan)


@app.command()
def draw_facts(
    scope_id: Annotated[int, typer.Argument(min=1, max=2**53, help="The scope's id.")],
    per_day: Annotated[int | None, typer.Option(help="How many messages a day the model may read. 0 is none.")] = None,
) -> None:
    """Let the language model draw facts from a scope's new chat messages, and show what that has cost today."""
    from keepwell.cli import local
    from keepwell.operations.assist import facts

    with local.maintained() as runtime:
        if per_day is not None:
            facts.set_limit(facts.owned_scope(runtime, scope_id), per_day, None)
        used = facts.usage(runtime, facts.owned_scope(runtime, scope_id).info)
    if not used.per_day:
        print("No facts are drawn in this scope. Turn that on with --per-day.")
        return
    print(f"Today the model has read {used.read:,} of at most {used.per_day:,} messages. Waiting: {used.waiting:,}.")
    if used.error:
        print(f"The last message gave no facts. {used.error}")
    if not runtime.settings.llm_url:
        print("KEEPWELL_LLM_URL is not set here. The server draws facts only if it has that setting.")


@app.command()
def scrub() -> None:
    """Finish an erasure that failed because a file still held the text."""
    from keepwell.cli import local
    from keepwell.operations import housekeeping

    with local.maintained() as runtime:
        housekeeping.finish_erasures(runtime)
    print("No erasure is left unfinished.")


@app.command()
def reindex() -> None:
    """Embed every entry again, and have each server rebuild its indexes. Searches keep working meanwhile."""
    from rich.console import Console
    from rich.progress import Progress

    from keepwell.cli import local
    from keepwell.operations.core import embedding

    with (
        local.maintained() as runtime,
        Progress(console=Console(stderr=True), disable=not sys.stderr.isatty()) as progress,
    ):
        runtime.model.load()
        if runtime.model.encoder is None:
            embedding.rebuild_indexes(runtime)
            print(f"The word indexes will be rebuilt, and nothing was embedded. {runtime.model.problem}")
            return
        total = embedding.rebuild_indexes(runtime, embed_again=True)
        task = progress.add_task("Embedding", total=total)
        while done := embedding.embed_some(runtime):
            progress.advance(task, done)
    print(f"Reindexed {total:,} entries.")

"""The `keepwell` command."""


def main() -> None:
    from keepwell.cli.commands import run

    run()

"""The `keepwell` command."""

import sys


def main() -> None:
    # A hook runs before every prompt, and has no time to build the command tree.
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        from keepwell.client import hooks

        hooks.run(sys.argv[2:])
    else:
        from keepwell.cli.commands import run

        run()

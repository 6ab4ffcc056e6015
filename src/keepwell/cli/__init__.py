"""The `keepwell` command."""

import os
import sys

from keepwell import garbage


def main() -> None:
    garbage.collect_rarely()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Requests run side by side, and NumPy's threads would spin.
    # A hook runs before every prompt: it has no time for the command tree, nor for tidying up after itself.
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        from keepwell.client.hooks.running import run as run_hook

        run_hook(sys.argv[2:])
        os._exit(0)
    from keepwell.cli.commands import run

    run()

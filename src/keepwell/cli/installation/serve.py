"""`keepwell serve`."""

import os
from typing import Annotated

import typer


def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(help="The port to listen on.", show_default="8750")] = None,
    workers: Annotated[int, typer.Option(min=1, max=64, help="How many processes answer requests.")] = 1,
) -> None:
    """Start the server."""
    from keepwell.server import foreground

    # Workers are new processes, and read their settings from the environment.
    os.environ.update(
        {f"KEEPWELL_{name}": str(value) for name, value in (("HOST", host), ("PORT", port)) if value is not None}
    )
    foreground.run(workers)

"""Running the application under uvicorn, and greeting its first owner."""

import json
import os
import sys

import uvicorn
from fastapi import FastAPI

from keepwell.app import create_app
from keepwell.cli import local
from keepwell.operations import accounts
from keepwell.operations.accounts import Welcome
from keepwell.runtime import Runtime
from keepwell.settings import Settings

GRACE_SECONDS = 20

_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"keepwell": {"level": "INFO"}},
}


def application() -> FastAPI:
    return create_app(Runtime.open(local.read_settings()))


def run(workers: int) -> None:
    with local.opened() as runtime:
        settings = runtime.settings
        if welcome := accounts.prepare_to_serve(runtime):
            _greet(settings, welcome)
    print(f"Keepwell is starting at {settings.url}, with its data folder at {settings.data_dir}", flush=True)
    uvicorn.run(
        f"{__name__}:application",
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=workers,
        log_config=_LOGGING,
        access_log=False,  # it would show the secrets in one-time links
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
        timeout_keep_alive=75,  # longer than clients and proxies keep a connection, so they are the ones to close it
    )


def _greet(settings: Settings, welcome: Welcome) -> None:
    """Secrets go to a terminal or to a private file, never to what may be a log."""
    url, header = settings.url, f'"Authorization: Bearer {welcome.key}"'
    entry = {"scope_id": welcome.scope_id, "entries": [{"entry_text": "Decision: we keep our decisions in Keepwell."}]}
    text = f"""
Welcome to Keepwell. This key is shown only once:

  {welcome.key}

Connect Claude Code:

  claude mcp add --transport http keepwell {url}/mcp --header {header}

Or save an entry with curl:

  curl {url}/api/v1/entries/bulk -H {header} -H "Content-Type: application/json" -d '{json.dumps(entry)}'

Set your email and password for the web app (this link works once):

  {welcome.password_link}
"""
    if sys.stdout.isatty():
        print(text)
        return
    path = settings.data_dir / "first-start.txt"
    with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)
    print(f"Your first key and how to use it are in {path}")

"""Programs that a user's machine may lack."""

import os

import pytest


def need(found, what):
    """Return what was found. Without it a test skips, except in CI, where that would hide a gap."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found

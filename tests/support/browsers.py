"""Chromium, and the tools from npm that .ci/node-tools installs."""

import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.support.needs import need
from tests.support.visitors import PASSWORD

_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=30_000)


def node_tool(path):
    file = Path(__file__).parents[2] / ".ci" / "node_modules" / path
    return need(file.exists() and file, "the npm packages that .ci/node-tools installs")


@contextmanager
def chromium():
    program = need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_FLAGS)


def choose_password(page, link):
    page.goto(link)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Save and sign in").click()
    page.wait_for_url("**/scopes")


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()

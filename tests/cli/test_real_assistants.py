"""The real assistants, set up by `keepwell setup`, against a stand-in for their model that records what it is sent."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from keepwell.client.local import locks
from tests.support.needs import need
from tests.support.servers import eventually
from tests.support.stand_in_models import ANSWER, stand_in

PROGRAMS = Path(__file__).parents[2] / ".ci/node_modules/.bin"
PROMPT = "How often do we retry card payments?"


@pytest.fixture
def model(checkout):
    with stand_in(checkout.root / "ovens.py", checkout.root / "retries.py") as served:
        yield served


def claude(url, home, root):
    (home / ".claude.json").write_text(json.dumps({"projects": {str(root): {"hasTrustDialogAccepted": True}}}))
    quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_MAX_RETRIES": "0"}
    return ["--permission-mode", "acceptEdits", "-p", PROMPT], {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "none",
        **quiet,
    }


def codex(url, home, _):
    (home / ".codex").mkdir()
    provider = f'name = "stand-in"\nbase_url = "{url}"\nrequest_max_retries = 0\nstream_max_retries = 0\n'
    settings = (
        'model = "any"\nmodel_provider = "mine"\ncheck_for_update_on_startup = false\n[analytics]\nenabled = false\n'
    )
    (home / ".codex/config.toml").write_text(f"{settings}[model_providers.mine]\n{provider}")
    return [
        "exec",
        "--sandbox",
        "workspace-write",
        "--dangerously-bypass-hook-trust",
        PROMPT,
    ], {}  # a person trusts the hooks with /hooks


def gemini(url, home, root):
    (home / ".gemini").mkdir()
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": False}}
    (home / ".gemini/settings.json").write_text(f"// mine\n{json.dumps(settings)}")
    (home / ".gemini/trustedFolders.json").write_text(json.dumps({str(root): "TRUST_FOLDER"}))
    # With nobody to ask, it offers the model only the tools that are approved in advance.
    return ["-m", "gemini-2.5-flash", "--approval-mode", "yolo", "-p", PROMPT], {
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": "none",
    }


def copilot(url, home, root):
    model = {"COPILOT_PROVIDER_TYPE": "openai", "COPILOT_PROVIDER_BASE_URL": url, "COPILOT_MODEL": "any"}
    return ["--allow-all-tools", "-p", PROMPT], {"COPILOT_OFFLINE": "true", **model}


def opencode(url, home, root):
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url}, "models": {"any": {}}}
    (folder := Path(os.environ["XDG_CONFIG_HOME"], "opencode")).mkdir(parents=True)
    (folder / "opencode.json").write_text(json.dumps({"provider": {"mine": provider}, "model": "mine/any"}))
    quiet = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1", "npm_config_offline": "true"}
    return ["run", *os.environ.get("KEEPWELL_TEST_OPENCODE_OPTIONS", "").split(), PROMPT], quiet


@pytest.mark.parametrize("assistant", [claude, codex, gemini, copilot, opencode])
def test_the_model_is_told_what_keepwell_knows_and_the_turn_is_captured(
    assistant, model, background, unconnected, checkout, home
):
    program = need(shutil.which(assistant.__name__, path=PROGRAMS), "the assistants that .ci/node-tools installs")
    url, sent = model
    checkout.commit("Start", {"ovens.py": "HEAT = 230\n"})
    arguments, variables = assistant(url, home, checkout.root)
    assert unconnected("setup", "--yes", "--client", assistant.__name__).code == 0
    unconnected.add("Card payments are retried three times, since the bank locks a card", "--date", "2020-01-01")
    unconnected.add("Rye burns above this heat", "--file", "ovens.py", "--date", "2020-01-01")
    for day in range(1, 21):  # so many that the brief has no room for the first
        unconnected.add(f"Oven {day} is cleaned weekly. " + "It takes a while. " * 15)
    background.stop()

    variables |= {name: os.environ[name] for name in ("HOME", "XDG_CONFIG_HOME", "HF_HOME")}
    variables |= {"PATH": f"{PROGRAMS}{os.pathsep}{os.defpath}", "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}
    done = subprocess.run([program, *arguments], env=variables, input="", capture_output=True, text=True, timeout=200)

    request = max(sent, key=len, default="")
    found = {
        each: each in request
        for each in ("Oven 20", "may bear on this", "bank locks", "Rye burns", "keepwell_save", "record-decision")
    }
    assert all(found.values()), (found, done.stdout, done.stderr)
    assert "memories_forget" not in request

    def finished():
        return [each for each in unconnected.json("history", "--kind", "exchange")["history"] if each["answer"]]

    assert ANSWER in done.stdout, done.stderr
    (turn,) = eventually(finished, 20)
    assert (turn["client"], turn["prompt"], turn["answer"]) == (assistant.__name__, PROMPT, ANSWER)
    assert (turn["branch"], turn["files"]) == ("main", ["retries.py"])
    assert unconnected.json("why", "retries.py:1")["history"] == [turn]
    eventually(lambda: not locks.is_held(checkout.root / ".git/keepwell-capture.lock"))

"""On opening a file, an assistant hears of the file's decisions and of the reason for its last notable change."""

import json

import pytest

from tests.history.test_hooks import hook
from tests.imports.support import record
from tests.support.checkout import function
from tests.support.transcripts import Claude

__all__ = ["hook"]
pytestmark = pytest.mark.one_database

REASON = "The bank locks a card on its fourth failure, which support then has to undo."


@pytest.fixture
def opened(hook, checkout, home):
    talk = Claude(home, checkout.root)
    return lambda path, talk=talk: hook("file", talk, tool_input={"file_path": str(checkout.root / path)})


def test_a_files_decisions_and_last_reason_are_told_once_in_a_conversation(keepwell, checkout, home, opened):
    checkout.commit("Open the bakery", {"pay.py": function("pay"), "menu.py": function("menu")})
    checkout.commit(f"Retry three times\n\n{REASON}", {"pay.py": function("pay").replace("30", "3")})
    checkout.commit("Rename a variable", {"pay.py": function("pays").replace("30", "3")})
    old = keepwell.add("Retry five times", "--file", "pay.py:3")
    keepwell.add("Wait for the bank", "--file", "pay.py:3", "--replaces", old)
    keepwell("capture")

    told = opened("pay.py")

    assert [each in told for each in ("Wait for the bank", REASON, "five times", "Rename")] == [
        True,
        True,
        False,
        False,
    ]
    assert opened("pay.py") == opened("menu.py") == opened("../outside.py") == ""
    assert opened("pay.py", Claude(home, checkout.root)) == told


def test_records_and_rules_belong_to_the_paths_that_they_name_and_never_fail_a_check(keepwell, checkout, opened):
    documents = {
        "docs/adr/0001-cents.md": record(1, "Count in cents", "Prices in `shop/prices/` and `tax.py` are whole."),
        ".cursor/rules/pages.mdc": "---\ndescription: Use no inline scripts\nglobs: web/**/*.{html,htm}\n---\nNone.",
    }
    code = dict.fromkeys(["shop/prices/list.py", "shop/tax.py", "web/a/home.html", "shop/syntax.py"], "X = 1\n")
    checkout.commit("Begin", documents | code)
    keepwell("import", *documents)

    told = [opened(path) for path in ("shop/syntax.py", "shop/prices/list.py", "shop/tax.py", "web/a/home.html")]

    assert [("Count in cents" in each, "no inline scripts" in each) for each in told] == [
        (False, False),
        (True, False),
        (False, False),  # It has been told already.
        (False, True),
    ]
    assert "names tax.py" in keepwell("why", "shop/tax.py").out
    checkout.commit("Change", {"shop/tax.py": "X = 2\n"})
    assert keepwell("check").code == 0


@pytest.mark.parametrize(
    ("client", "sent"),
    [
        ("codex", {"tool_input": {"command": "nl -ba 'pay.py' | sed -n 1,9p"}}),
        ("codex", {"tool_input": {"command": "*** Begin Patch\n*** Update File: pay.py\n@@\n*** End Patch"}}),
        ("copilot", {"toolArgs": '{"path": "pay.py"}'}),
        ("cursor", {"tool_input": {"file_path": "pay.py"}}),
    ],
)
def test_the_hook_only_adds_context_in_each_assistants_form(keepwell, process, checkout, client, sent):
    checkout.commit("Begin", {"pay.py": function("pay")})
    keepwell.add("Wait for the bank", "--file", "pay.py")
    done = process.run("hook", "file", "--client", client, input=json.dumps(sent | {"cwd": str(checkout.root)}))
    answer = json.loads(done.stdout)
    assert answer.keys() <= {"hookSpecificOutput", "additionalContext", "additional_context"}
    assert ("Wait for the bank" in done.stdout, "permission" in done.stdout, done.returncode) == (True, False, 0)


def test_gemini_gets_the_brief_with_its_first_prompt_and_again_after_a_clear(keepwell, process, checkout):
    keepwell.add("Never read @customers.csv")

    def hook(event, **sent):
        sent |= {"cwd": str(checkout.root), "session_id": "one"}
        return process.run("hook", event, "--client", "gemini", input=json.dumps(sent)).stdout

    for source in ("startup", "clear"):
        assert hook("session-start", source=source) == ""
        assert ["Recent decisions" in hook("prompt", prompt=f"{source} {n}") for n in (1, 2)] == [True, False]

"""`keepwell why` names the exchange that wrote a line, whatever has happened to the code since."""

import pytest

from tests.cli.test_assistants import stdio
from tests.support.clients import GENERATIONS, Refused
from tests.support.transcripts import Claude

pytestmark = pytest.mark.one_database
BY_HAND = "import bank\n\n\ndef refund(card):\n    return None\n"
FIRST = (
    BY_HAND
    + "\n\ndef charge(card, amount):\n    bank.charge(card, amount, currency='EUR', retries=5)\n    return None\n"
)
SECOND = FIRST + "\n\ndef receipt(order):\n    print('Thanks for order', order.number)\n"


def askers(keepwell, checkout, path, text):
    """Return the prompts that `why` gives for the last line which holds the text."""
    lines = (checkout.root / path).read_text().splitlines()
    number = max(number for number, line in enumerate(lines, 1) if text in line)
    return [
        each["prompt"] for each in keepwell.json("why", f"{path}:{number}")["history"] if each["kind"] == "exchange"
    ]


@pytest.fixture
def written(keepwell, checkout, home):
    checkout.commit("Refund by hand", {"pay.py": BY_HAND})
    checkout.git("switch", "-c", "cards")
    Claude(home, checkout.root).ask("Charge cards").edit("pay.py", FIRST).say("The bank wants euros.")
    checkout.commit("Charge cards in euros\n\nThe bank refuses any other currency.")
    Claude(home, checkout.root).ask("Print receipts").edit("pay.py", SECOND).say("Printed.")
    checkout.commit("Print a receipt")
    keepwell("capture")


def test_a_line_has_its_exchange_and_its_whole_commit(keepwell, checkout, written):
    said = keepwell("why", "pay.py:9").out

    assert all(part in said for part in ("Charge cards", "The bank wants euros.", "refuses any other currency"))
    assert "Print" not in said
    assert "does not know" in keepwell("why", "pay.py:5").out
    assert [each.get("prompt") for each in keepwell.json("why", "pay.py")["history"][:2]] == [
        "Print receipts",
        "Charge cards",
    ]


def test_it_survives_a_rebase_a_squash_a_formatter_and_a_rename(keepwell, checkout, written):
    checkout.git("switch", "main")
    checkout.commit("Add a licence", {"pay.py": f"# Licence\n{BY_HAND}"})
    checkout.git("rebase", "main", "cards")
    checkout.squash("cards")
    spread = 'bank.charge(\n        card,\n        amount,\n        currency="EUR",\n        retries=5,\n    )'
    text = (
        (checkout.root / "pay.py").read_text().replace("bank.charge(card, amount, currency='EUR', retries=5)", spread)
    )
    checkout.commit("Format", {"pay.py": text.replace("'", '"')})
    checkout.move("pay.py", "shop/cards.py")
    checkout.commit("Move")

    found = {
        text: askers(keepwell, checkout, "shop/cards.py", text)
        for text in ("EUR", "Thanks", "return None", "refund", "Licence")
    }

    assert found == {
        "EUR": ["Charge cards"],
        "Thanks": ["Print receipts"],
        "return None": ["Charge cards"],
        "refund": [],
        "Licence": [],
    }


@pytest.mark.parametrize(("old", "new"), [("retries=5", "retries=3"), ("currency='EUR', ", "")])
def test_a_line_that_a_person_changed_names_no_conversation(keepwell, checkout, written, old, new):
    checkout.write("pay.py", SECOND.replace(old, new))

    assert askers(keepwell, checkout, "pay.py", "retries") == []


def test_a_file_that_was_renamed_before_any_commit_is_known(keepwell, checkout, home):
    Claude(home, checkout.root).ask("Charge cards").edit("draft.py", FIRST).say("Done.")
    checkout.move("draft.py", "pay.py")
    keepwell("capture")

    assert askers(keepwell, checkout, "pay.py", "EUR") == ["Charge cards"]


def test_an_entry_that_only_search_finds_is_marked_as_a_guess(keepwell, written):
    found = keepwell.add("# Charge cards in one currency\n\nEvery card is charged in EUR, with retries by the bank.")
    keepwell.add("# Ovens\n\nThey are cleaned on Sundays.")
    keepwell.add("Invoices are paid at the end of the month.")

    answer = keepwell.json("why", "pay.py:9")

    assert (answer["entries"], answer["guesses"][0]["id"], answer["guesses"][0]["guess"]) == ([], found, True)
    assert len(answer["guesses"]) == 1
    assert "A guess" in keepwell("why", "pay.py:9").out


@pytest.mark.parametrize("generation", GENERATIONS)
def test_assistants_get_it_as_a_tool(written, generation):
    with stdio(generation) as mcp:
        assert "why" in [tool.name for tool in mcp.tools()]
        assert "The bank wants euros." in mcp.why(path="pay.py", line=9)
        with pytest.raises(Refused, match=r"nonesuch\.py"):
            mcp.why(path="nonesuch.py:1")


def test_the_tool_is_there_without_any_server(unconnected, checkout):
    checkout.commit("Refund by hand", {"pay.py": BY_HAND})
    with stdio(GENERATIONS[0]) as mcp:
        assert "Refund by hand" in mcp.why(path="pay.py:4")

import json

from keepwell.client import why_tool
from keepwell.client.relay import GREETINGS
from tests.promises.greetings import greetings


def test_the_relay_greets_a_client_as_the_server_would():
    assert json.loads(GREETINGS.read_bytes()) == greetings(), "if this is meant, run scripts/reference"


def test_the_tools_that_setup_configures_take_at_most_6_kb():
    tools = [*json.loads(GREETINGS.read_bytes())["tools/list"]["tools"], why_tool.DEFINITION]
    assert len(json.dumps(tools, separators=(",", ":"))) <= 6_000

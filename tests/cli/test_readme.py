import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_opening_story_works_as_printed(unconnected, checkout):
    story = re.search(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    commands = [shlex.split(line, comments=True)[1:] for line in story.splitlines() if line.startswith("keepwell ")]
    named = {word.partition(":")[0] for command in commands for word in command}
    checkout.commit("Start", {name: (ROOT / name).read_text() for name in named if (ROOT / name).is_file()})

    said = {command[0]: unconnected(*command) for command in commands}

    assert {name: done.code for name, done in said.items()} == dict.fromkeys(
        ["import", "search", "add", "why", "check"], 0
    )
    assert "Architecture" in said["search"].out.splitlines()[0]
    assert "Debian 12" in said["why"].out
    checkout.write("pyproject.toml", (ROOT / "pyproject.toml").read_text().replace(">=3.11", ">=3.12"))
    assert unconnected("check").code == 1

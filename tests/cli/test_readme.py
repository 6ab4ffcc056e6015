import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_opening_story_works_as_printed(unconnected, checkout, home):
    story = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL))
    commands = [shlex.split(line, comments=True)[1:] for line in story.splitlines() if line.startswith("keepwell ")]
    named = {word.partition(":")[0] for command in commands for word in command}
    checkout.commit("Start", {name: (ROOT / name).read_text() for name in named if (ROOT / name).is_file()})
    (home / ".claude").mkdir()

    said = {command[0]: unconnected(*command, input=b"y\n") for command in commands}

    assert [(name, done.code) for name, done in said.items()] == [
        (name, 0) for name in ("setup", "add", "search", "why", "check")
    ]
    assert "keepwell hook prompt" in (home / ".claude/settings.json").read_text()
    assert "Debian 12" in said["search"].out.splitlines()[0]
    assert "anchored to pyproject.toml:" in said["why"].out
    checkout.write("pyproject.toml", (ROOT / "pyproject.toml").read_text().replace(">=3.11", ">=3.12"))
    assert unconnected("check").code == 1

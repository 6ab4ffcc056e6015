"""The manual says what the code does."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HOME
from typer.main import get_command

from keepwell import Memory
from keepwell.app import REGISTRY
from keepwell.cli.commands import tree
from keepwell.settings import Plan, Settings
from keepwell.transport.actions.reference import reference
from keepwell.web import manual_pages
from tests.client.conftest import home
from tests.support.servers import Installation
from tests.support.transcripts import Claude

__all__ = ["home"]

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]


def has_heading(page, id):
    return f'id="{id}"' in manual_pages.ManualPage(page.name, page.read_text()).html


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text()
    variables = [
        name.upper() if field.validation_alias else f"KEEPWELL_{name.upper()}"
        for name, field in Settings.model_fields.items()
    ]
    assert [name for name in (*variables, *Plan.model_fields) if f"`{name}`" not in page] == []


def test_every_command_is_documented():
    commands = get_command(tree()).commands
    pages = {"cli": list(commands), "operations": [f"admin {name}" for name in commands["admin"].commands]}
    for page, names in pages.items():
        text = (ROOT / f"docs/{page}.md").read_text()
        assert [name for name in names if not re.search(rf"`keepwell {name}[ `]", text)] == []


def test_the_reference_is_what_the_declarations_say():
    assert (ROOT / "docs/reference.md").read_text() == reference(REGISTRY.dialects), "run scripts/reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:|/)([^)#]*)#?([^)]*)\)", prose)
    assert [target for target, _ in links if not (page.parent / target).exists()] == []
    assert [(target, id) for target, id in links if id and not has_heading(page.parent / (target or page), id)] == []


def output_of_samples(page, folder):
    samples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    done = subprocess.run([sys.executable, "-c", "\n".join(samples)], cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_readmes_python_sample_runs(tmp_path):
    assert "Cypress" in output_of_samples("README.md", tmp_path)


def test_the_python_guides_samples_run(tmp_path, home, monkeypatch):
    monkeypatch.setenv("HF_HOME", HF_HOME)
    Memory(path=tmp_path / "data", scope="shop").close()
    talk = Claude(home, tmp_path).ask("Why do cards get locked?", "The bank locks a card on the fourth failure.")
    done = Installation(tmp_path / "data").run("capture", "--from", talk.file, "--scope", "shop", cwd=tmp_path)
    assert done.returncode == 0, done.stderr

    printed = output_of_samples("docs/python.md", tmp_path)

    assert [word for word in ("Cypress", "coffee", "fourth failure", "aisle") if word not in printed] == []

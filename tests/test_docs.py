"""The manual says what the code does."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from keepwell.app import CATALOG
from keepwell.settings import Plan, Settings
from keepwell.transport.actions.reference import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text()
    variables = [
        name.upper() if field.validation_alias else f"KEEPWELL_{name.upper()}"
        for name, field in Settings.model_fields.items()
    ]
    assert [name for name in (*variables, *Plan.model_fields) if f"`{name}`" not in page] == []


def test_the_reference_is_what_the_declarations_say():
    assert (ROOT / "docs/reference.md").read_text() == reference(CATALOG.dialects), "run scripts/reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|/|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_samples_run(page, tmp_path):
    samples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    done = subprocess.run([sys.executable, "-c", "\n".join(samples)], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Cypress" in done.stdout

"""The size of an installation from a built wheel, and whether `uvx` and `pipx run` can use that wheel."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.support.timing import print_table
from keepwell.settings import MEGABYTE

ROOT = Path(__file__).parents[1]
UV, UVX = (str(Path(sys.executable).with_name(name)) for name in ("uv", "uvx"))
HEADER = ["Installation", "Files, MB", "On disk, MB"]
NOTE = "Invoices go out on Monday."


def run(*command: object, cwd: Path | None = None, **variables: str) -> str:
    return subprocess.check_output(list(map(str, command)), cwd=cwd, env=os.environ | variables, text=True)


def sizes(folder: Path) -> tuple[int, int]:
    """Return the megabytes that the files hold, and those that they take on the disk, as `du -sm` counts."""
    held = sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir())
    return round(held / MEGABYTE), int(run("du", "-sm", folder).split()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smallest", action="store_true", help="measure only the installation without extras")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="keepwell-benchmark-") as name:
        folder, rows = Path(name), []
        run(UV, "build", "--quiet", "--wheel", "--out-dir", folder, ROOT)
        (wheel,) = folder.glob("*.whl")
        for number, extra in enumerate(("", "[models]")):
            venv = folder / f"uv-{number}"
            run(UV, "venv", "--quiet", "--no-project", "--python", sys.executable, venv)
            run(UV, "pip", "install", "--quiet", "--link-mode", "copy", "--python", venv, f"{wheel}{extra}")
            rows.append((f"`keepwell{extra}` by uv", *sizes(venv)))
            if options.smallest:
                print_table(HEADER, rows)
                return
        run(sys.executable, "-m", "venv", "--without-pip", venv := folder / "pip")
        run(UVX, "--quiet", "pip", "--python", venv, "install", "--quiet", wheel)
        rows.append(("`keepwell` by pip, which compiles all bytecode", *sizes(venv)))
        print_table(HEADER, rows)

        for runner in ([UVX, "--from"], [UVX, "pipx", "run", "--backend", "pip", "--spec"]):
            home = Path(tempfile.mkdtemp(dir=folder))
            apart = {"KEEPWELL_DATA_DIR": str(home / "data"), "KEEPWELL_BACKGROUND": "off", "KEEPWELL_URL": ""}
            apart |= {"PIPX_HOME": str(home / "pipx"), "XDG_CONFIG_HOME": str(home / "config")}
            run(*runner, wheel, "keepwell", "add", NOTE, cwd=home, **apart)
            assert NOTE in run(*runner, wheel, "keepwell", "search", "when do we bill customers?", cwd=home, **apart)
            print(f"`{' '.join(runner)} WHEEL keepwell` saved an entry and found it by meaning.")


if __name__ == "__main__":
    main()

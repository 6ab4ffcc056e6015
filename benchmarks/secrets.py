"""How many made-up secrets stay out of a data folder, how often ordinary text is altered, and what the check costs."""

import argparse
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from random import Random

from benchmarks.support.made_up_secrets import KINDS, SETTINGS, is_leaked
from benchmarks.support.timing import print_table
from keepwell import Memory
from keepwell.domain.secrets import redacted
from keepwell.runtime import Runtime
from keepwell.settings import Settings

ROOT = Path(__file__).parent.parent
TEXT_FILES = ("*.md", "*.rst", "*.txt", "*.py", "*.json", "METADATA")


def kept_out(rounds: int, seed: int, most: int | None) -> None:
    random = Random(seed)
    pasted = [
        (kind, setting, secret := make(random), write(secret))
        for kind, make in KINDS.items()
        for setting, writers in SETTINGS.items()
        for write in writers * rounds
    ][:most]
    with tempfile.TemporaryDirectory() as folder:
        with Memory(folder) as memory:
            memory._api.set_secrets_policy("redact")
            memory.add_many(text for *_, text in pasted)
        data = b"\n".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())
    stored = "\n".join(set(re.findall(r"[!-~]{10,}", data.decode("latin-1"))))
    leaks = [(kind, setting) for kind, setting, secret, _ in pasted if is_leaked(secret, stored)]
    totals, leaked = Counter(setting for _, setting, *_ in pasted), Counter(setting for _, setting in leaks)
    rows = [(setting, total, 100 * (1 - leaked[setting] / total)) for setting, total in totals.items()]
    print_table([f"{len(KINDS)} kinds in", "Secrets", "Nowhere in the data folder, %"], rows)
    print("Found there:", dict(Counter(leaks)) or "none", end="\n\n")


def paragraphs(folder: Path) -> list[str]:
    files = (path for pattern in TEXT_FILES for path in sorted(folder.rglob(pattern)) if path.is_file())
    return [part for path in files for part in re.split(r"\n\s*\n", path.read_text(errors="replace")) if part.strip()]


def altered(folders: Iterable[Path]) -> None:
    log = subprocess.run(["git", "log", "--format=%B%x00"], cwd=ROOT, capture_output=True, text=True, check=True)
    texts = {"Commit messages": log.stdout.split("\0")[:-1], "docs": paragraphs(ROOT / "docs")}
    texts |= {folder.name: paragraphs(folder) for folder in folders}
    counts = {name: sum(redacted(text) != text for text in some) for name, some in texts.items()}
    rows = [(name, len(texts[name]), count, 1000 * count / len(texts[name])) for name, count in counts.items()]
    print_table(["Text", "Paragraphs", "Altered", "In 1,000"], rows)


def cpu_seconds(action: Callable[[str], object], texts: Iterable[str]) -> float:
    started = time.process_time()
    for text in texts:
        action(text)
    return time.process_time() - started


def cost(most: int | None) -> None:
    texts = paragraphs(ROOT / "docs")[:most]
    with tempfile.TemporaryDirectory() as folder:
        runtime = Runtime.open(Settings(data_dir=Path(folder)))
        runtime.model.load()
        encoding = cpu_seconds(lambda text: runtime.model.encoder.embed("", text), texts)
        runtime.close()
    print(f"Checking takes {cpu_seconds(redacted, texts) / encoding:.3f} of the time that encoding does.\n")
    token = KINDS["GitHub token"](Random(0)).written
    units = {"The manual": "\n\n".join(texts)[:50_000], "Names": "key=", "Tokens": f"{token} ", "Glued tokens": token}
    rows = []
    for name, unit in units.items():
        short, long = (cpu_seconds(redacted, [unit * (length // len(unit))]) for length in (100_000, 400_000))
        rows.append((name, 1000 * short, long / short))
    print_table(["Repeated", "100,000 characters, ms", "Four times as many, ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="more text that should hold no secret")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--most", type=int, help="save and encode only so many texts")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    kept_out(options.rounds, options.seed, options.most)
    altered(options.folders)
    cost(options.most)


if __name__ == "__main__":
    main()

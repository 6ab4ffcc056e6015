"""How often `why` names the edit that wrote a line, with a repository's commits standing in for conversations.

Every third commit plays a person who used no assistant. `git blame` says who really wrote each line.
"""

import argparse
import random
import re
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.support.timing import print_table
from keepwell.assistants.transcripts.edits import from_diff
from keepwell.client.capture.authorship import Code, Written, hashes_in, writer_of
from keepwell.client.code.git import Repository


def verdicts(repository: Repository, path: str) -> Counter[str]:
    log = repository.text(
        "log", "--first-parent", "-m", "--reverse", "--no-renames", "-p", "--format=%x00%H", "--", path
    )
    commits = [part.partition("\n")[::2] for part in log.split("\0")[1:]]
    edits = [
        Written(number, commit, number, frozenset(hashes_in(from_diff(path, f"{diff}\n").hunks)), False)
        for number, (commit, diff) in enumerate(commits)
        if int(commit[:6], 16) % 3
    ]
    blame = repository.text("blame", "--first-parent", "--line-porcelain", "HEAD", "--", path) + "\n"
    lines = re.findall(r"(?ms)^([0-9a-f]{40}) \d+ \d+.*?^filename ([^\n]*)\n\t([^\n]*)\n", blame)
    code, captured, counts = Code(text for *_, text in lines), {edit.conversation for edit in edits}, Counter[str]()
    if any(name != path for _, name, _ in lines):  # under another name, the log and the blame tell different stories
        return counts
    for index, (commit, _, text) in enumerate(lines):
        if re.search(r"\w", text):
            named = (writer := writer_of(code, index, edits)) and writer.conversation
            outcome = "unknown" if not named else "right" if named == commit else "wrong"
            counts[f"{'assistant' if commit in captured else 'person'} {outcome}"] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--files", type=int, default=300)
    options = parser.parse_args()
    repository = Repository.find(options.repository)
    paths = [
        path for path in repository.fields("ls-files", "-z") if re.search(r"\.(py|js|ts|go|rs|html|css|md)$", path)
    ]
    counts: dict[str, int] = defaultdict(int)
    for path in random.Random(1).sample(paths, min(options.files, len(paths))):
        for name, count in verdicts(repository, path).items():
            counts[name] += count
    rows = []
    for who in ("assistant", "person"):
        each = [counts[f"{who} {outcome}"] for outcome in ("right", "unknown", "wrong")]
        if lines := sum(each):
            rows.append((f"The {who}", lines, *(100 * count / lines for count in each)))
    print_table(["Written by", "Lines", "% named rightly", "% not named", "% named wrongly"], rows)


if __name__ == "__main__":
    main()

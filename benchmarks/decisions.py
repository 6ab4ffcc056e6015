"""Real decision records through `keepwell import`: whether they arrive as labelled, and how often search finds them."""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from benchmarks.support.server import Client, installation
from benchmarks.support.timing import print_table
from benchmarks.support.verdicts import Verdicts, unanswered
from keepwell.operations.identity import scopes

GONE = ("superseded", "deprecated", "rejected")
# Things that people say to a coding assistant, on which no decision bears.
IDLE_PROMPTS = [
    "thanks, that works",
    "continue",
    "yes, go ahead",
    "Fix the typo in the second paragraph",
    "Rename this variable to something clearer",
    "Run the tests again and tell me what fails",
    "Why is this loop so slow?",
    "Write a function that reverses a linked list",
    "Commit this with a short message",
    "Make the button blue and move it to the left",
    "What does this regular expression match?",
    "Can you explain the last change more simply?",
    "Undo that, I preferred the earlier version",
    "Translate this comment into Spanish",
    "Add a null check before the call on line 40",
    "What is a good name for a cat?",
    "Sort the imports and remove the unused ones",
    "I get an index out of range error when the list is empty",
    "Summarise what we have done so far",
    "Convert this for loop to a comprehension",
]


def file_of(entry: dict[str, Any]) -> str:
    return PurePosixPath(entry["refs"][0]["value"]).name


def differences(labels: dict[str, Any], entries: list[dict[str, Any]]) -> Iterator[str]:
    files = {entry["id"]: file_of(entry) for entry in entries}
    for name, label in labels.items():
        parts = [entry for entry in entries if file_of(entry) == name]
        if bool(parts) != label["record"]:
            yield f"{name}: {'missing' if label['record'] else 'is no record'}"
        elif parts:
            replaced = sorted(files[id] for part in parts for id in part["relations"].get("replaces", ()))
            found = {
                (part["title"].removeprefix("Proposed: "), label["date"] and part["event_date"], part["obsolete"])
                for part in parts
            }
            wanted = {(label["title"], label["date"], label["status"] in GONE)}
            if (found, replaced) != (wanted, sorted(label["supersedes"])):
                yield f"{name}: {found} replacing {replaced}, but labelled {wanted} replacing {label['supersedes']}"


def measure(client: Client, scope_id: int, folder: Path, verdicts: Verdicts) -> tuple[int, ...]:
    labels = json.loads((folder / "expected.json").read_bytes())["files"]
    questions = json.loads((folder / "questions.json").read_bytes())["questions"]
    entries = client.request("GET", f"/api/v1/entries?scope_id={scope_id}&limit=500")["entries"]
    wrong = list(differences(labels, entries))
    for difference in wrong:
        print(difference, file=sys.stderr)

    def offered(prompt: str) -> str:
        return str(client.request("POST", "/api/keepwell/recall", {"scope": scope_id, "prompt": prompt})["text"])

    first = in_three = hinted = 0
    for question in questions:
        search = {"scope_id": scope_id, "question": question["question"]}
        found = client.request("POST", "/api/v1/entries/search", search)
        verdicts.add("answerable", found["verdict"])
        ranked = list(map(file_of, found["entries"]))
        first += ranked[:1] == [question["answer"]]
        in_three += question["answer"] in ranked[:3]
        hint = offered(question["question"])
        hinted += any(f"- Entry {entry['id']}," in hint for entry in entries if file_of(entry) == question["answer"])
    noise = sum(bool(offered(prompt)) for prompt in IDLE_PROMPTS)
    return len(labels), len(labels) - len(wrong), len(questions), first, in_three, hinted, len(IDLE_PROMPTS), noise


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, help="a folder per set, each with expected.json and questions.json")
    options = parser.parse_args()

    rows, verdicts = {}, Verdicts()
    with installation() as store, store.serving() as server:
        for folder in sorted(file.parent for file in options.sets.glob("*/questions.json")):
            scope_id = scopes.create_scope(store.owner, folder.name)
            command = [sys.executable, "-m", "keepwell", "import", folder, "--scope", str(scope_id)]
            subprocess.run(command, env=server.environment, check=True, capture_output=True)
            client = server.client()
            rows[folder.name] = measure(client, scope_id, folder, verdicts)
            for kind, question in unanswered(folder.name):
                verdicts.add(kind, client.verdict(scope_id, question))
    rows["All"] = tuple(map(sum, zip(*rows.values(), strict=True)))
    header = ["Set", "Files", "As labelled", "Questions", "Right file first", "In the first three"]
    header += ["Offered by the hook", "Idle prompts", "Answered by the hook"]
    print_table(header, [(name, *row) for name, row in rows.items()])
    verdicts.print()


if __name__ == "__main__":
    main()

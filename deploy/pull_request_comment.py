"""The step of `action.yml` that keeps one comment on a pull request current with `keepwell why --diff --markdown`."""

import json
import os
import subprocess
import sys
from itertools import count
from pathlib import Path

import httpx2

from keepwell.cli.history.why_diff import NOTHING

MARK = "<!-- keepwell why --diff -->"


def comment_for(base: str) -> str:
    if subprocess.run(["git", "cat-file", "-e", f"{base}^{{commit}}"], capture_output=True, check=False).returncode:
        subprocess.run(["git", "fetch", "--quiet", "--depth=1", "origin", base], check=True)
    scope = [f"--scope={os.environ['SCOPE']}"] if os.environ.get("SCOPE") else []
    command = [sys.executable, "-P", "-m", "keepwell", "why", f"--diff={base}", "--markdown", *scope]
    done = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    return sys.exit(done.returncode) if done.returncode else done.stdout.strip()


def own_comment(github: httpx2.Client, number: int) -> dict | None:
    """Anyone can copy the mark, so the comment must also be the token's. A workflow's token has no user, but a bot."""
    user = github.get(f"{os.environ['GITHUB_API_URL']}/user")
    for page in count(1):
        listed = (
            github.get(f"issues/{number}/comments", params={"per_page": 100, "page": page}).raise_for_status().json()
        )
        for comment in listed:
            author = comment["user"] or {}
            is_own = author.get("login") == user.json()["login"] if user.is_success else author.get("type") == "Bot"
            if is_own and comment["body"].startswith(MARK):
                return comment
        if len(listed) < 100:
            break
    return None


def main() -> None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if "pull_request" not in event:
        sys.exit("This action runs on the event pull_request.")
    if not event["repository"]["private"] and os.environ.get("ALLOW_PUBLIC", "").strip().lower() != "true":
        sys.exit(
            "This repository is public, so the comment would publish your decisions. To allow that, set allow-public."
        )
    number, text = event["pull_request"]["number"], comment_for(event["pull_request"]["base"]["sha"])
    address = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/"
    headers = {"Authorization": f"Bearer {os.environ['GITHUB_TOKEN']}", "Accept": "application/vnd.github+json"}
    with httpx2.Client(base_url=address, headers=headers, timeout=30) as github:
        earlier, body = own_comment(github, number), f"{MARK}\n{text}"
        if earlier and earlier["body"] != body:
            github.patch(f"issues/comments/{earlier['id']}", json={"body": body}).raise_for_status()
        elif not earlier and text != NOTHING:
            github.post(f"issues/{number}/comments", json={"body": body}).raise_for_status()


if __name__ == "__main__":
    main()

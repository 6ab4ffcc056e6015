"""Anchors through what teams do to code. Most cases run for each thing that an anchor may have to go by."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from keepwell.client.code import anchoring
from keepwell.client.code.fingerprints import Fingerprint
from keepwell.client.code.history import history
from keepwell.domain.code.anchors import Anchor
from keepwell.domain.code.refs import MAX_FINGERPRINT_LENGTH, Ref
from tests.support.checkout import Checkout, function
from tests.support.needs import need

PRETTIER = Path(__file__).parents[2] / ".ci/node_modules/prettier/bin/prettier.cjs"
MIX, BAKE, COOL = map(function, ("mix", "bake", "cool"))
PYTHON = """\
def charge(card, amount):
  attempts = 0
  while attempts < 3 and not card.is_locked() and amount > 0 and card.issuer.answers_within(30):
    reply = send(card.number, amount, currency='EUR', note='Order ' + card.order, timeout=30)
    attempts += 1
  log(reply)
  return reply

LIMITS = {'daily': 500,
  'monthly': 4000}
"""
SCRIPT = """\
export function slug(title, options = {separator: '-', 'limit': 60}) {
  const words = title.toLowerCase().split(/[^a-z']+/).filter(word => word && !STOP.has(word) || word === 'not')
  if (!words.length) return 'untitled'
  return words.join(options.separator).slice(0, options.limit)
}
"""


def pin(checkout, value):
    return anchoring.Checkout(checkout.root).pinned(Anchor.parse(value))


def outcome(checkout, ref):
    (finding,) = anchoring.Checkout(checkout.root).check(anchoring.AnchoredEntry(1, [ref]))
    drift = finding.drift
    return f"{drift.state} {drift.now or ''}".strip() if drift else finding.problem or "awaited"


@pytest.fixture(params=["its commit", "a fingerprint and the history", "a fingerprint alone"])
def anchored(request, checkout):
    """Write a file, and return references to it that have only one thing to go by."""

    def anchor(path, text, *places):
        checkout.write(path, text)
        if request.param != "a fingerprint alone":
            checkout.commit()
        refs = [pin(checkout, f"{path}{place}") for place in places]
        if request.param == "its commit":
            return [Ref("file", ref.value, ref.repo, at=ref.at) for ref in refs]
        return [replace(ref, at=None) for ref in refs]

    return anchor


def states(checkout, refs):
    findings = anchoring.Checkout(checkout.root).check(anchoring.AnchoredEntry(1, refs))
    return ["stale" if finding.stale else finding.drift and "fine" for finding in findings]


def test_ruff_makes_nothing_stale_and_hides_no_change(checkout, anchored):
    refs = anchored("pay.py", PYTHON, "", ":1-7", ":3", ":4", ":9", ":10")
    subprocess.run(
        [sys.executable, "-m", "ruff", "format", "-n", "--isolated", "--line-length=50"], cwd=checkout.root, check=True
    )
    formatted = (checkout.root / "pay.py").read_text()
    assert len(formatted.splitlines()) > 20
    assert states(checkout, refs) == ["fine"] * 6

    checkout.write("pay.py", formatted.replace("timeout=30", "timeout=45"))
    assert states(checkout, refs) == ["stale", "stale", "fine", "stale", "fine", "fine"]


def test_prettier_makes_nothing_stale_and_hides_no_change(checkout, anchored):
    node = need(PRETTIER.exists() and shutil.which("node"), "prettier: run .ci/node-tools")
    refs = anchored("slug.ts", SCRIPT, "", ":1", ":2", ":3-4")
    subprocess.run([node, PRETTIER, "--write", "--tab-width=4", "--print-width=50", "."], cwd=checkout.root, check=True)
    formatted = (checkout.root / "slug.ts").read_text()
    assert len(formatted.splitlines()) > 15
    assert states(checkout, refs) == ["fine"] * 4

    checkout.write("slug.ts", formatted.replace("===", "!=="))
    assert states(checkout, refs) == ["stale", "fine", "stale", "fine"]


@pytest.mark.parametrize(
    ("lines", "old", "new"),
    [
        (":2", "attempts = 0", "attempts = 0 + card.attempts"),
        (":2", "attempts = 0", "attempts = (\n    0\n    + card.attempts\n  )"),
        (":6", "log(reply)", "# log(reply)"),
        (":6", "log(reply)", "reply = log(reply)"),
        (":5", "    attempts += 1", "  attempts += 1"),
        (":3-5", "    attempts += 1", "  attempts += 1"),
        (":6", "  log(reply)", "    log(reply)"),
        (":6", "  log(reply)", "  if reply:\n    log(reply)"),
        (":7", "  return reply", "return reply"),
    ],
)
def test_a_statement_that_grew_or_changed_its_block_is_stale(checkout, anchored, lines, old, new):
    refs = anchored("pay.py", PYTHON, lines)
    checkout.write("pay.py", PYTHON.replace(old, new))
    assert states(checkout, refs) == ["stale"]


CHARGE = """\
export function charge(order) {
  if (order.isPaid) {
    audit(order.id)
    sendReceipt(order.customer, order.total)
  }
  return order
}
"""
RECEIPT = "    sendReceipt(order.customer, order.total)\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "state"),
    [
        ("a.js", RECEIPT + "  }\n", "  }\n" + RECEIPT[2:], "stale"),
        ("a.js", RECEIPT, "  } else {\n" + RECEIPT, "stale"),
        ("a.ts", RECEIPT, "    if (order.wantsMail)\n  " + RECEIPT, "stale"),
        ("a.go", RECEIPT, "    for i := 0; i < 3; i++ {\n  " + RECEIPT + "    }\n", "stale"),
        ("a.js", "    audit(order.id)\n" + RECEIPT, RECEIPT + "    audit(order.id)\n", "fresh"),
        ("a.js", ") {\n", ")\n  {\n", "fresh"),
        (
            "a.js",
            RECEIPT + "  }\n  return order\n",
            "  }\n  return order\n}\nfunction mail(order) {\n" + RECEIPT,
            "fresh",
        ),
    ],
)
def test_a_call_that_changes_its_block_between_braces_is_stale(checkout, anchored, path, old, new, state):
    (ref,) = anchored(path, CHARGE, ":4")
    checkout.write(path, CHARGE.replace(old, new))
    assert outcome(checkout, ref).startswith(("changed", "gone") if state == "stale" else ("moved", "unchanged"))


def test_a_fingerprint_that_knows_nothing_of_braces_still_finds_its_code(checkout):
    checkout.write("a.js", CHARGE)
    ref = pin(checkout, "a.js:4")
    made = Fingerprint.parse(ref.fingerprint)
    released = replace(made, passage=made.passage._replace(owner=0, blocks=0, depth=0))
    checkout.write("a.js", "// Billing\n" + CHARGE)
    assert outcome(checkout, replace(ref, fingerprint=str(released))) == "moved a.js:5"


def test_lines_are_followed_into_a_new_function_and_a_new_file(checkout, anchored):
    (ref,) = anchored("pay.py", PYTHON, ":4-5")
    lines = PYTHON.splitlines(keepends=True)
    rest = "".join([*lines[:3], "    once()\n", *lines[5:]])
    once = "def once():\n" + "".join(line[2:] for line in lines[3:5])
    checkout.write("pay.py", rest + once)
    assert outcome(checkout, ref) == "moved pay.py:11-12"
    checkout.write("pay.py", rest)
    checkout.write("bank/once.py", once)
    assert outcome(checkout, ref) == "moved bank/once.py:2-3"


def test_a_file_is_followed_when_it_is_renamed_and_indented_at_once(checkout, anchored):
    whole, lines = anchored("pay.py", PYTHON, "", ":3-5")
    (checkout.root / "pay.py").unlink()
    checkout.commit("Tidy", {"bank.py": PYTHON.replace("  ", "    ")})
    assert (outcome(checkout, whole), outcome(checkout, lines)) == ("moved bank.py", "moved bank.py:3-5")


def test_a_twin_does_not_hide_an_edit(checkout, anchored):
    twin = MIX + "limit = 3\n" + BAKE
    refs = anchored("a.py", "limit = 3\n" + twin * 2, ":1", ":15")
    checkout.write("a.py", ("limit = 3\n" + twin + twin.replace("= 3\n", "= 4\n")).replace("    ", "  "))
    assert states(checkout, refs) == ["fine", "stale"]


def test_a_name_that_is_wrapped_onto_its_own_line_does_not_hide_an_edit(checkout, anchored):
    refs = anchored("a.py", "a = [\n    gas,\n]\n" + MIX + "heat(1, gas, 2)\n", ":2")
    checkout.write("a.py", "a = [\n    oil,\n]\n" + MIX + "heat(\n    1,\n    gas,\n    2,\n)\n")
    assert states(checkout, refs) == ["stale"]


@pytest.fixture
def topic(checkout):
    """A branch adds `bake` between two functions, and a folder."""
    checkout.commit("Start", {"oven.py": MIX + COOL})
    checkout.git("switch", "-c", "topic")
    checkout.commit("Bake", {"oven.py": MIX + BAKE + COOL, "heat/gas.py": function("gas")})
    return [pin(checkout, value) for value in ("oven.py:5-8", "oven.py", "heat", "heat/gas.py:2-3")]


@pytest.mark.parametrize("options", [(), ("--depth=1",), ("--filter=blob:none",)])
def test_a_squashed_branch_is_watched_in_a_fresh_clone(checkout, topic, options):
    checkout.git("config", "uploadpack.allowFilter", "true")
    checkout.squash("topic")
    clone = checkout.clone("fresh/bakery", *options)
    assert not clone.repository.has(topic[0].at)
    assert states(clone, topic) == ["fine"] * 4

    edited = {
        "oven.py": "import os\n" + MIX + BAKE.replace("30", "45") + COOL,
        "heat/gas.py": function("gas").replace("30", "9"),
    }
    checkout.commit("Longer", edited)
    clone = checkout.clone("later/bakery", *options)
    assert states(clone, topic) == ["stale"] * 4
    assert outcome(clone, topic[0]) == "changed oven.py:6-9"


def test_code_that_changed_again_before_its_squash_is_stale(checkout, topic):
    checkout.commit("Review", {"oven.py": MIX + BAKE.replace("30", "45") + COOL})
    checkout.squash("topic")
    assert outcome(checkout.clone("fresh"), topic[0]) == "changed oven.py:5-8"


def test_an_anchor_follows_a_file_that_was_renamed_before_its_branch_arrived(checkout):
    checkout.commit("Start", {"oven.py": MIX + BAKE + COOL})
    checkout.git("switch", "-c", "topic")
    checkout.commit("Longer", {"oven.py": MIX + BAKE.replace("30", "45") + COOL})
    ref = pin(checkout, "oven.py:7")
    checkout.git("switch", "main")
    checkout.git("config", "log.follow", "true")
    for old, new in (("oven.py", "stove.py"), ("stove.py", "src/stove.py")):
        checkout.move(old, new)
        checkout.commit("Move")
    assert outcome(checkout, ref) == outcome(checkout.clone("before", "--single-branch"), ref) == "awaited"
    checkout.squash("topic")
    assert outcome(checkout.clone("merged"), ref) == "moved src/stove.py:7"
    checkout.commit("Longer still", {"src/stove.py": MIX + BAKE.replace("30", "60") + COOL})
    assert outcome(checkout.clone("later"), ref) == "changed src/stove.py:7"


def test_code_is_awaited_until_its_branch_is_merged_and_gone_once_it_is_reverted(checkout, topic):
    checkout.git("switch", "main")
    checkout.commit("Other work in that file", {"oven.py": "import os\n" + MIX + COOL})
    for each in (checkout, checkout.clone("main only", "--single-branch")):
        assert outcome(each, topic[0]) == outcome(each, topic[2]) == outcome(each, topic[3]) == "awaited"

    checkout.git("switch", "topic")
    checkout.git("rebase", "main")
    assert outcome(checkout, topic[0]) == "moved oven.py:6-9"
    checkout.squash("topic")
    checkout.git("revert", "--no-edit", "HEAD")
    for each in (checkout, checkout.clone("fresh")):
        assert outcome(each, topic[0]) == outcome(each, topic[2]) == "gone"


def test_uncommitted_code_is_watched_here_and_awaited_elsewhere(checkout):
    checkout.commit("Start", {"oven.py": MIX})
    teammate = checkout.clone("teammate")
    checkout.write("oven.py", MIX.replace("30", "45") + BAKE)
    refs = [pin(checkout, "oven.py:3"), pin(checkout, "oven.py:5-8")]
    assert (states(checkout, refs), states(teammate, refs)) == (["fine"] * 2, [None] * 2)
    teammate.commit("Cool", {"oven.py": MIX + COOL})
    assert states(teammate, refs) == [None] * 2

    checkout.commit("Other numbers", {"oven.py": (MIX + BAKE).replace("30", "60")})
    assert [outcome(checkout, ref) for ref in refs] == ["changed oven.py:3", "changed oven.py:5-8"]


def test_a_fork_or_a_moved_repository_keeps_the_anchors_of_code_that_it_received(checkout, topic):
    checkout.git("remote", "add", "origin", "git@example.com:ana/bakery.git")
    ref = pin(checkout, "oven.py:5-8")
    checkout.squash("topic")
    assert outcome(checkout.clone("team", origin="git@example.com:team/ovens.git"), ref) == "unchanged oven.py:5-8"


@pytest.mark.parametrize(
    ("clean", "smudge"), [("tr a-z n-za-m", "tr n-za-m a-z"), ("sed '/^#out/d;s/key = .*/key = None/'", "cat")]
)
def test_a_filtered_file_is_watched(checkout, clean, smudge):
    checkout.git("config", "filter.own.clean", clean)
    checkout.git("config", "filter.own.smudge", smudge)
    text = "#out 1\n" + MIX + "key = 7\n" + BAKE
    head = checkout.commit("Start", {".gitattributes": "*.py filter=own\n", "oven.py": text})
    refs = [pin(checkout, "oven.py:6-10"), pin(checkout, "oven.py")]
    assert [ref.at for ref in refs] == [head, head]
    checkout.commit("Mix longer", {"oven.py": text.replace("30", "45", 1)})
    assert states(checkout, refs) == ["fine", "stale"]
    checkout.write("oven.py", text.replace("30", "45"))
    assert states(checkout, refs) == ["stale", "stale"]


def test_a_file_outside_a_sparse_checkout_is_not_gone(checkout):
    checkout.commit("Start", {"a/oven.py": MIX + BAKE, "b/other.py": COOL})
    ref = pin(checkout, "a/oven.py:5-8")
    checkout.commit("Import", {"a/oven.py": "import os\n" + MIX + BAKE})
    checkout.git("sparse-checkout", "set", "b")
    assert outcome(checkout, ref) == "moved a/oven.py:6-9"


def test_a_partial_clone_answers_without_an_unrelated_blob(checkout):
    checkout.git("config", "uploadpack.allowFilter", "true")
    checkout.commit("Start", {"unrelated.py": COOL})
    (checkout.root / "unrelated.py").unlink()
    checkout.commit("Bake", {"src/oven.py": BAKE})
    checkout.commit("Longer", {"src/oven.py": BAKE.replace("30", "45")})
    clone = checkout.clone("partial", "--filter=blob:none")
    clone.git("show", "HEAD~:src/oven.py")
    shutil.move(checkout.root, checkout.root.with_name("unreachable"))
    for place in ("src/oven.py:3", "src/oven.py", "src"):
        assert [each.subject for each in history(clone.repository, Anchor.parse(place)).commits] == ["Longer", "Bake"]


def test_the_users_git_settings_change_no_answer(checkout, home):
    checkout.commit("Start", {"é.py": MIX + BAKE})
    ref = pin(checkout, "é.py:5-8")
    checkout.move("é.py", "ü.py")
    checkout.commit("Rename", {"ü.py": "import os\n" + MIX + BAKE})
    (home / ".gitconfig").write_text(
        "[log]\nshowRoot=false\ndecorate=full\nabbrevCommit=true\ndate=relative\n[format]\npretty=oneline\n"
        "[diff]\nrenames=false\nnoprefix=true\ncontext=9\ninterHunkContext=9\nexternal=false\nalgorithm=patience\n"
        "[color]\nui=always\ndiff=always\n[core]\nautocrlf=true\nsafecrlf=true\nabbrev=5\n[status]\nshowUntrackedFiles=no\n"
    )
    assert [each.subject for each in history(checkout.repository, Anchor("ü.py")).commits] == ["Rename", "Start"]
    assert outcome(checkout, ref) == outcome(checkout, replace(ref, at=None)) == "moved ü.py:6-9"


def test_a_linked_working_tree_shares_the_anchors(checkout):
    checkout.commit("Start", {"oven.py": BAKE})
    checkout.git("worktree", "add", "../topic")
    linked = Checkout(checkout.root.parent / "topic")
    linked.write("oven.py", BAKE + MIX)
    ref = pin(linked, "oven.py:5-8")
    assert outcome(checkout, ref) == "awaited"
    linked.commit("Mix")
    checkout.git("merge", "topic")
    assert outcome(checkout, ref) == "unchanged oven.py:5-8"


def test_a_fingerprint_is_small_holds_no_code_and_keeps_its_meaning(checkout):
    checkout.write("a.py", "".join(function(f"secret{number}") for number in range(500)))
    written = pin(checkout, "a.py:1-2000").fingerprint
    assert len(written) <= MAX_FINGERPRINT_LENGTH and "secret" not in written
    assert Fingerprint.parse(written.replace("1:", "2:", 1)) is Fingerprint.parse(written[:40]) is None

    checkout.write("pay.py", PYTHON)
    stored = "1:lines:0.1.0.0.3.3d.5fbdf336efd8303.1.1.1.c2642.65629.bdf943.a60d0d.3"
    stored += ".3.9194de.effc00.c2642.6ba434.0.1.e.c1e7ef"
    assert outcome(checkout, Ref("file", "pay.py:1", fingerprint=stored)) == "moved pay.py:3-5"

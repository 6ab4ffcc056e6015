import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepwell.domain.proposals import Proposal, proposals_in


@pytest.mark.parametrize(
    ("kind", "quote"),
    [
        ("rule", "Always run the migrations before the seed script."),
        ("rule", "Never log a customer's card number. It ends up in the vendor's dashboard."),
        ("rule", "From now on, commit subjects start with the ticket number."),
        ("rule", "In this repo we keep SQL out of the views."),
        ("rule", "Timestamps are UTC, never local time."),
        ("rule", "we dont squash when merging release branches."),
        ("rule", "Weights are always grams in this codebase."),
        ("correction", "thats wrong, the queue is sqs2, not rabbit."),
        ("rule", "Nunca uses floats para los importes."),
        ("decision", "We decided to keep sessions in Postgres, e.g. for the admin, because Redis is one more service."),
        ("decision", "Let's go with Playwright for the browser tests."),
        ("decision", "The bank locks a card on the fourth try. That is why we chose three retries."),
        ("decision", "Hemos decidido seguir con SQLite."),
        ("correction", "No, we use pnpm in this project."),
        ("correction", "That's wrong. The worker runs on Fly, not on Heroku."),
        ("correction", "Don't use moment, we use date-fns."),
    ],
)
def test_what_a_person_means_to_last_is_quoted_word_for_word(kind, quote):
    assert proposals_in(f"Thanks, the build is green.\n\n{quote} Now fix the footer.", "") == [(kind, quote, "person")]


@pytest.mark.parametrize(
    "prompt",
    [
        "Rename the helper and run the tests.",
        "Don't touch the footer, just fix the header.",
        "Should we always run the migrations first?",
        "The page always crashes, and the spinner never stops.",
        "Never mind, I found the cause.",
        "Let's go with option 2.",
        "Let's go with that.",
        "We'll use a fixed delay for now.",
        "Maybe we should always pin versions.",
        'Change the banner to say "Always use a strong password".',
        "```\n# Never commit this file to the repository.\nalways use the cache\n```",
        "> We decided to drop the old API.",
        "12:03:44 WARN handlers must never block the loop",
        "No, the other button.",
        "No, the build is still not green.",
        "The list is always empty here.",
        "The dialog must stay open after saving.",
    ],
)
def test_orders_questions_code_and_logs_are_not_proposed(prompt):
    assert proposals_in(prompt, "") == []


def test_an_assistants_choice_counts_only_with_its_reason():
    choice = "I chose a **queue** rather than a cron job because retries must survive a restart."
    answer = f"Done. I'll use the existing helper. All 12 tests pass.\n\n- Added `worker.py`\n- {choice}\n"
    assert proposals_in("Send the mail in the background.", answer) == [Proposal("decision", choice, "assistant")]


def test_a_commits_wrapped_lines_are_one_sentence():
    body = "We store prices in cents instead of floats because the totals of\nlong invoices were off by one."
    assert proposals_in("", f"Change the price column\n\n{body}\n\nSigned-off-by: Ana") == [
        ("decision", body, "assistant")
    ]
    assert proposals_in("", "Fix a typo in the footer") == []


def test_an_answer_that_says_a_rule_back_adds_nothing_and_three_are_the_most():
    rules = [f"Always run the {name} checks before a release." for name in ("type", "link", "style", "licence")]
    found = proposals_in(" ".join(rules), "Understood. From now on I run every check before a release.")
    assert [each.quote for each in found] == rules[:3]


PIECES = [
    "Always use tabs in makefiles",
    "We decided to stay",
    "No",
    "It",
    ". ",
    "?",
    "\n",
    "\r\n",
    "- ",
    "```",
    "x " * 200,
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_a_quote_is_always_a_short_part_of_the_text(text):
    for proposal in proposals_in(text, text):
        assert proposal.quote in text
        assert len(proposal.quote) <= 600

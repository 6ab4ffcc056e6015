"""What the timeline and Ask show of a search's verdict."""

import re

import pytest

from keepwell.operations.curation import review
from keepwell.web import titles
from tests.support.visitors import words


def save(ana, texts):
    entries = [{"text": text} for text in texts]
    return [each["id"] for each in ana.http.post("/api/keepwell/entries", json={"entries": entries}).json()["entries"]]


def search(http, question, page=1, **filters):
    return http.get(str(http.base_url).rstrip("/"), params={"q": question, "page": page} | filters)


def test_every_entry_that_holds_the_word_is_counted_and_reached_once(ana, http):
    holders = save(ana, [f"Ticket {n} is {'very ' * (n % 5)}late" for n in range(128)])
    save(ana, [f"Support request {n} is closed" for n in range(12)])
    assert "128 results" in words(search(http, "Ticket"))
    pages = [search(http, "Ticket", page).text.partition(">Related<")[0] for page in range(1, 8)]
    assert sorted(int(id) for page in pages for id in re.findall(r'id="entry-(\d+)"', page)) == holders
    hits = ana.http.post("/api/keepwell/search", json={"question": "Ticket", "limit": 128}).json()["hits"]
    assert sorted(hit["id"] for hit in hits) == holders
    assert ana.search("Ticket")["candidates_truncated"]


def test_the_timeline_and_ask_say_when_nothing_or_only_something_related_is_stored(ana, http):
    save(ana, ["BK-4091 means that the sailing is full.", "Invoices go out on Monday."])
    assert "Nothing relevant is stored" in words(search(http, "asdfqwer"))
    assert "Nothing in this scope answers that" in words(http.post("ask", data={"question": "Why do cats purr?"}))
    for page in (
        search(http, "What does BK-5012 mean?"),
        http.post("ask", data={"question": "What does BK-5012 mean?"}),
    ):
        assert re.search("Nothing clearly answers that.*Related.*sailing is full", words(page))
    assert "1 result Searched for “invoices”." in words(search(http, "invocies"))


def test_the_offer_of_obsolete_entries_counts_what_it_leads_to(ana, http):
    save(ana, ["Invoices go out on Monday.", "The quay closes at six."])
    for text in ("Seat holds are kept in Redis.", "The cat is fed on Monday.", "Timetables are kept in a sheet."):
        ana.save(text, obsolete=True)
    for question in ("where are seat holds kept?", "what is kept about volcanic eruptions in Peru?", "Monday", "zebra"):
        offered = re.search(r"Show (\d+) obsolete", words(search(http, question)))
        shown = search(http, question, obsolete=1).text.count('class="obsolete"')
        assert (int(offered[1]) if offered else 0) == shown, question
    page = words(search(http, "where are seat holds kept?"))
    assert ("Only obsolete entries match" in page, "Nothing relevant" in page) == (True, False)
    assert "An obsolete entry does" in words(http.post("ask", data={"question": "where are seat holds kept?"}))
    assert "obsolete entry" not in words(http.post("ask", data={"question": "Why is the moon round?"}))


def test_a_scope_whose_entries_are_all_archived_is_not_called_empty(ana, http):
    review.archive(ana.scope, ana.save("Seat holds are kept in Redis."))
    for question in ("", "seat holds"):
        assert re.search("No current entry matches.*Archived entries are left out", words(search(http, question)))


def test_suggestions_mark_an_entry_that_no_longer_holds(ana, http):
    old = ana.save("# Queue on `Redis`")
    new = ana.save("# Queue on NATS", relations=[{"type": "replaces", "target": old}])
    assert sorted(http.get("suggestions?q=queue").json()) == [
        [old, "Queue on Redis", "Obsolete"],
        [new, "Queue on NATS", ""],
    ]


def test_only_a_first_line_is_the_title(ana, http):
    later = http.post("new", data={"text": "Run this:\n# clean up\nmake clean"}, follow_redirects=True)
    first = http.post("new", data={"text": "\n \n# Cleaning\n# More"}, follow_redirects=True)
    assert [re.search(r"<h1.*?>(\w+)", page.text)[1] for page in (later, first)] == ["Entry", "Cleaning"]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Use `uv` for **all** installs", "Use uv for all installs"),
        ("(*Really*) **use `uv`**: see [the guide](https://a.example/b)", "(Really) use uv: see the guide"),
        ("Chunks of `2**20` bytes", "Chunks of 2**20 bytes"),
        *(
            (same, same)
            for same in (
                "2**20 and 2**30",
                "__init__.py in src/**/gen/**",
                "*args, **kwargs",
                "*.py or *.js",
                "a[0](1)",
            )
        ),
    ],
)
def test_a_title_loses_its_markup_but_no_character_of_a_name(written, shown):
    assert titles.plain(written) == shown


def test_no_page_shows_a_titles_markup(ana, http):
    entry = ana.save("# Use `uv` for **all** installs\n\nIt is quick.")
    assert "Use uv for all <mark>installs</mark>" in search(http, "installs").text
    pages = [
        http.get(path) for path in (f"entries/{entry}", f"new?replaces={entry}", "graph", f"{ana.server.url}/scopes")
    ]
    pages.append(http.post("ask", data={"question": "installs"}))
    http.post(f"entries/{entry}/delete")
    assert all("Use uv for all installs" in page.text for page in (*pages, http.get("trash")))

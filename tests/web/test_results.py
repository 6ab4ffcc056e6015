"""What the timeline and Ask show of a search's verdict."""

import re

from tests.support.visitors import words


def save(ana, texts):
    entries = [{"text": text} for text in texts]
    return [each["id"] for each in ana.http.post("/api/keepwell/entries", json={"entries": entries}).json()["entries"]]


def search(http, question, page=1):
    return http.get(str(http.base_url).rstrip("/"), params={"q": question, "page": page})


def test_every_entry_that_holds_the_word_is_counted_and_reached_once(ana, http):
    holders = save(ana, [f"Ticket {n} is {'very ' * (n % 5)}late" for n in range(128)])
    save(ana, [f"Support request {n} is closed" for n in range(12)])
    assert "128 results" in words(search(http, "Ticket"))
    pages = [search(http, "Ticket", page).text.partition("Related entries")[0] for page in range(1, 8)]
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
        assert re.search("No entry clearly answers that.*Related entries.*sailing is full", words(page))
    assert "1 result Searched for “invoices”." in words(search(http, "invocies"))

"""An application's users: each has a memory of their own."""

import pytest

from keepwell import KeepwellError, NotFoundError


def texts(entries):
    return [entry.text for entry in entries]


def said(*words):
    return [{"role": "user", "content": each} for each in words]


def test_a_search_or_a_list_sees_only_the_user_that_it_names(memory):
    own = memory.add("The kitchen labels every allergy.", metadata={"user": "ana"})
    hers = memory.add("I have a peanut allergy.", user="ana")
    his, numbered = memory.add_many(
        [{"text": "I have a milk allergy.", "user": "raj"}, {"text": "No allergy.", "user": 7}]
    )

    for user, entry in ((None, own), ("ana", hers), ("raj", his), (7, numbered)):
        assert texts(memory.search("allergy", user=user)) == texts(memory.list(user=user)) == [entry.text]
        assert memory.get(entry.id).user == (user and str(user))
    assert not memory.search("allergy", user="Ana")
    for call in (lambda: memory.list(user=""), lambda: memory.add("Mine.", user=" ")):
        with pytest.raises(KeepwellError, match="user"):
            call()


def test_links_and_replacements_stay_with_one_user(memory):
    hers, his = memory.add("I live in Oslo.", user="ana"), memory.add("I live in Pune.", user="raj")

    for call in (lambda: memory.link(his.id, hers.id), lambda: memory.add("Rome.", user="raj", replaces=hers.id)):
        with pytest.raises(KeepwellError, match="same user"):
            call()

    assert memory.add("I live in Rome.", replaces=hers.id).user == "ana"
    assert texts(memory.list(user="raj")) == [his.text]


def test_a_conversation_is_saved_word_for_word_and_can_be_sent_again(memory):
    chat = [
        {"role": "system", "content": "You recall: the user likes tea."},
        {"role": "User", "content": [{"type": "text", "text": "I live in Paris."}, {"type": "image_url"}]},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "assistant", "content": "So you live in Paris."},
        *said("I moved to Berlin."),
    ]
    first = memory.add(chat, user="ana")

    assert [(each.metadata["role"], each.text) for each in first] == [
        ("user", "I live in Paris."),
        ("assistant", "So you live in Paris."),
        ("user", "I moved to Berlin."),
    ]
    assert memory.add(chat, user="ana") == first
    with pytest.raises(KeepwellError, match="does not read images"):
        memory.add([{"role": "user", "content": {"type": "pdf_url"}}], user="ana")
    assert len(list(memory.list(user="ana"))) == 3


@pytest.mark.parametrize("memory", ["path"], indirect=True)
@pytest.mark.parametrize(
    ("first", "between", "is_news"),
    [
        ("I live in Paris.", "I moved to Berlin.", True),
        ("I am vegetarian.", "I eat meat again.", True),
        ("My favourite colour is blue.", "These days I prefer green.", True),
        ("I work at Acme.", "I quit my job.", True),
        ("I am allergic to peanuts.", "My train leaves at six.", False),
        ("I live in Paris.", "The printer needs toner.", False),
    ],
)
def test_a_text_is_stored_again_only_after_more_was_said_on_its_subject(memory, first, between, is_news):
    earlier = memory.add(first, user="ana", date="2026-01-05")
    memory.add(between, user="raj")
    assert memory.add(first, user="ana").id == earlier.id

    memory.add(between, user="ana")

    assert (memory.add(first, user="ana").id != earlier.id) == is_news


@pytest.mark.parametrize("memory", ["path"], indirect=True)
def test_an_assistants_reply_never_outdates_what_the_user_said(memory):
    reply = {"role": "assistant", "content": "Noted, no peanuts."}
    memory.add([*said("I am allergic to peanuts."), reply, *said("I like tea.", "I like coffee.")], user="ana")

    best = memory.search("allergy", user="ana")[0]

    assert (best.text, best.maybe_replaced_by, best.later) == ("I am allergic to peanuts.", None, None)


def test_lists_and_searches_filter_by_date(memory):
    for month in (1, 2, 3):
        memory.add(f"Invoice number {month} is paid.", user="ana", date=f"2026-0{month}-10")
    days = {"user": "ana", "since": "2026-02-10", "until": "2026-03-09"}

    assert texts(memory.list(**days)) == texts(memory.search("invoice", **days)) == ["Invoice number 2 is paid."]


def test_forgetting_a_user_erases_their_trash_too(memory):
    kept, hers = memory.add("I like tea.", user="raj"), memory.add("I like tea.", user="ana")
    memory.delete((trashed := memory.add("My door code is odd.", user="ana")).id)

    assert [memory.forget_user("ana"), memory.forget_user("ana")] == [2, 0]

    for call, entry in ((memory.get, hers), (memory.restore, trashed)):
        with pytest.raises(NotFoundError):
            call(entry.id)
    assert not memory.search("tea", user="ana")
    assert [hit.id for hit in memory.search("tea", user="raj")] == [kept.id]

import pytest

from tests.search.memory import Memory

LOG = [
    "Demurrage free time counts calendar days.",
    "Port autocomplete uses Elasticsearch.",
    "ERR_4012 comes from retryBudget after 1500 tries.",
    "The peach theme has a blue header, like the coats.",
    "Заказы хранятся в очереди",
]


@pytest.fixture(scope="module")
def log(encoder):
    memory = Memory(encoder)
    for text in LOG:
        memory.save(text)
    return memory


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("demurage free tiem", "demurrage free time"),
        ("Is autocomplte on elastcserch?", "Is autocomplete on elasticsearch?"),
        ("emurrage", "demurrage"),
        ("xalendar", "calendar"),
        ("heder", "header"),
        ("очерди", "очереди"),
    ],
)
def test_a_misspelt_word_is_matched_to_the_scopes_vocabulary(log, typed, meant):
    assert log.search(typed).corrected == meant


@pytest.mark.parametrize("typed", ["ERR_4013", "retryBudgat", "1501", "HEDER", "boats", "how do I poach an egg"])
def test_identifiers_numbers_and_real_words_stay_as_typed(log, typed):
    assert log.search(typed).corrected is None


def test_the_start_of_a_word_is_no_mistake_while_typing(log):
    assert log.search("demurrag", as_you_type=True).corrected is None
    assert log.search("calenda", as_you_type=True).corrected is None
    assert log.search("calenda").corrected == "calendar"


def test_only_the_words_of_living_entries_are_offered(wordy):
    entry = wordy.save("Demurrage is billed daily")
    assert wordy.find("demurage") == [entry]
    wordy.edit(entry, text="Storage is billed daily")
    assert wordy.search("demurage").corrected is None


def test_an_empty_scope_has_nothing_to_correct_to(memory, wordy):
    assert memory.find("demurage") == wordy.find("demurage", as_you_type=True) == []

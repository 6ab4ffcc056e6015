import pytest

from keepwell.search.lexical.text import LANGUAGES, matched_spans
from tests.search.memory import Memory

NOTES = {
    "chinese": "我们决定把订单缓存改为十分钟过期",
    "chinese other": "订单数据库下周迁移到新的机房",
    "korean": "주문캐시를 십분으로 바꿨다",
    "accents": "Migração do catálogo adiada",
    "camel": "Raised retryBudget for checkout",
    "snake": "The gateway answers ERR_4012 on timeouts",
    "snake other": "The gateway answers ERR_4013 on overload",
    "version": "Pinned the parser at v2.3.1.",
    "version other": "Pinned the linter at v2.1.3.",
    "plus": "The engine is in C++",
    "sharp": "The tools are in C#",
    "commit": "Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "deploy": "A blue-green rollback needs cache:warm (half open)",
    "stop": "To be or not to be",
    "capitals": "Ask IT for a laptop",
    "long": "Donaudampfschifffahrtsgesellschaft sails",
    "emoji": "Launch day 🚢",
}


@pytest.mark.parametrize(
    ("question", "note"),
    [
        ("订单缓存", "chinese"),
        ("缓存", "chinese"),
        ("캐시", "korean"),
        ("migracao", "accents"),
        ("MIGRAÇÃO", "accents"),
        ("migrac\u0327a\u0303o", "accents"),
        ("retrybudget", "camel"),
        ("retry budgets", "camel"),
        ("err_4012", "snake"),
        ("4012", "snake"),
        ("v2.3.1", "version"),
        ("c++", "plus"),
        ("C#", "sharp"),
        ("9fceb02", "commit"),
        ("9FCEB02D0AE598E95DC", "commit"),
        ("blue-green AND rollback", "deploy"),
        ('"half open', "deploy"),
        ("cache:warm (max*)", "deploy"),
        ("to be or not", "stop"),
        ("who runs IT", "capitals"),
        ("donaudampfschifffahrtsgesellschaft", "long"),
        ("🚢", "emoji"),
    ],
)
def test_words_find_their_note(wordy: Memory, question: str, note: str) -> None:
    ids = {name: wordy.save(text) for name, text in NOTES.items()}
    assert wordy.find(question, context=False)[0] == ids[note]


@pytest.mark.parametrize("question", ["", "  ", "?!*", "9fceb0", "where is the zebra"])
def test_questions_without_a_matching_word_find_nothing(wordy: Memory, question: str) -> None:
    for text in NOTES.values():
        wordy.save(text)
    assert wordy.find(question) == []
    assert wordy.find(question + "_", as_you_type=True) == []


def test_titles_weigh_more_and_tags_and_keywords_are_searched(wordy: Memory) -> None:
    titled = wordy.save("Notes on the queue", title="Heron")
    mentioned = wordy.save("Notes on the heron", title="Queue")
    tagged = wordy.save("Plain", tags=["egret"], keywords="PROJ-77")
    assert wordy.find("heron", context=False) == [titled, mentioned]
    assert wordy.find("egret") == wordy.find("proj-77") == [tagged]


def test_a_change_of_language_changes_the_stems(wordy: Memory) -> None:
    note = wordy.save("Migramos las facturas")
    assert wordy.find("migrar") == []
    wordy.language = "es"
    assert wordy.find("migrar") == wordy.find("facturó") == [note]


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_language_can_be_searched(wordy: Memory, language: str) -> None:
    wordy.language = language
    note = wordy.save("Kafka Ωμέγα очередь")
    assert wordy.find("ОЧЕРЕДЬ last week") == [note]


def test_an_unfinished_word_matches_only_as_you_type(wordy: Memory) -> None:
    note = wordy.save("Dark theme everywhere")
    wordy.save("Light lunch")
    assert wordy.find("the") == wordy.find("the ", as_you_type=True) == []
    assert wordy.find("the", as_you_type=True) == [note]


@pytest.mark.parametrize(
    ("text", "question", "marked"),
    [
        ("🚢 Straße: the Migração was deployed", "the migracao deploys strasse", ["Straße", "Migração", "deployed"]),
        ("把订单缓存改为", "订单缓存", ["订单缓存"]),
        ("raise retryBudget now", "budget", ["Budget"]),
        ("see 9fceb02d0ae5.", "9fceb02", ["9fceb02d0ae5"]),
    ],
)
def test_matches_are_located_in_the_original_text(text: str, question: str, marked: list[str]) -> None:
    assert [text[start:end] for start, end in matched_spans(text, question, "en")] == marked

"""What the rule of relevance says of a search."""

import pytest

from keepwell.operations.retrieval.relevance import judge
from keepwell.search.semantic.calibration import Calibration
from tests.search.memory import Memory

LOG = [
    "Browser tests run on Playwright.",
    "BK-4091 means that the sailing is full. Offer the next departure.",
    "Application logs are kept for 30 days in Loki.",
    "Invoices go out on the first Monday of the month.",
    "Marta reviews pull requests before noon.",
]


def verdict(memory, question, **conditions):
    ranking = memory.search(question, **conditions)
    return judge(ranking.hits, ranking.evidence, Calibration()).verdict


def filled(encoder, texts, language="en"):
    memory = Memory(encoder)
    memory.language = language
    for text in texts:
        memory.save(text)
    return memory


@pytest.fixture(scope="module")
def log(encoder):
    return filled(encoder, LOG)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How long do we keep logs?", "answered"),
        ("Loki", "answered"),
        ("invoces", "answered"),
        ("the booking failed with BK-4091 again", "answered"),
        ("What does BK-5012 mean?", "related"),
        ("Which currency do we bill in?", "related"),
        ("Why do cats purr?", "nothing"),
        ("asdfqwer", "nothing"),
    ],
)
def test_a_verdict_in_a_small_scope(log, question, expected):
    assert verdict(log, question) == expected


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("Browser tests run on Playwright.", "what runs our UI tests?"),
        ("Loves sushi", "what does she like to eat?"),
        ("We decided to move orders to PostgreSQL", "database"),
    ],
)
def test_the_only_entry_is_found_in_other_words(encoder, text, question):
    memory = filled(encoder, [text])
    assert verdict(memory, question) != "nothing"
    assert verdict(memory, "Who painted Guernica?") == "nothing"


def test_an_entry_that_a_filter_leaves_out_answers_nothing(log):
    assert verdict(log, "How long do we keep logs?", among=[1]) == "nothing"


def test_without_a_model_the_words_decide():
    memory = filled(None, LOG)
    questions = ("what runs the browser tests?", "who approves the invoices of suppliers?", "Why do cats purr?")
    assert [verdict(memory, question) for question in questions] == ["answered", "related", "nothing"]


@pytest.mark.parametrize("language", ["es", "en"])
def test_texts_that_only_share_a_language_do_not_answer_each_other(encoder, language):
    memory = filled(
        encoder, ["Las facturas se envían el primer lunes del mes.", "Las citas duran veinte minutos."], language
    )
    assert verdict(memory, "¿Cuándo se envían las facturas?") == "answered"
    assert verdict(memory, "¿Cómo se hace una tortilla de patatas?") != "answered"


@pytest.mark.parametrize(
    ("text", "question", "off_topic"),
    [
        ("Заказы хранятся в кэше", "где хранятся заказы", "почему мурлычут кошки"),
        ("订单保存在缓存里", "订单保存在哪里", "猫为什么会叫"),
    ],
)
def test_the_words_decide_in_a_script_that_the_model_cannot_read(encoder, text, question, off_topic):
    memory = filled(encoder, [text, *LOG[:2]])
    assert (verdict(memory, question), verdict(memory, off_topic)) == ("answered", "nothing")

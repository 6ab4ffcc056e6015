"""What the rule of relevance says of a search."""

from datetime import timedelta

import pytest

from tests.search.memory import TODAY, Memory

LOG = [
    "Browser tests run on Playwright.",
    "BK-4091 means that the sailing is full. Offer the next departure.",
    "Application logs are kept for 30 days in Loki.",
    "Invoices go out on the first Monday of the month.",
    "Marta reviews pull requests before noon.",
]


def verdict(memory, question, **conditions):
    return memory.search(question, **conditions).verdict


def matches(memory, question, **conditions):
    return {hit.id for hit in memory.search(question, **conditions).hits if not hit.related}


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


@pytest.mark.parametrize("with_model", [True, False])
def test_a_question_that_names_only_a_period_is_answered_by_its_entries(encoder, with_model):
    memory = Memory(encoder if with_model else None)
    ages = (30, 1, 1, 0, 20)
    ids = [memory.save(text, event_date=TODAY - timedelta(age)) for text, age in zip(LOG, ages, strict=True)]
    for question in ("what did we work on yesterday?", "yesterday", "2026-07-14", "¿qué hicimos ayer?"):
        assert (verdict(memory, question), matches(memory, question)) == ("answered", set(ids[1:3])), question
        assert not matches(memory, question, unasked=True)
    assert verdict(memory, "who won the football yesterday?") == "nothing"
    assert verdict(memory, "what happened yesterday?", among=ids[:1]) == "nothing"


@pytest.fixture(scope="module")
def named(encoder):
    texts = ["Uploads are limited to 500 MB.", "The front end is written in TypeScript.", "The app needs iOS 17."]
    return filled(encoder, [*texts, "The pooler listens on 6432.", "End-to-end tests run on Playwright.", *LOG[1:]])


@pytest.mark.parametrize("question", ["Who won the Indy 500?", "best iOS games for kids"])
def test_an_amount_or_a_products_name_alone_answers_nothing(named, question):
    assert verdict(named, question) != "answered"


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("who reviews TypeScript pull requests?", LOG[4]),
        ("500", "Uploads are limited to 500 MB."),
        ("where do we use TypeScript?", "The front end is written in TypeScript."),
        ("what is behind 6432?", "The pooler listens on 6432."),
        ("do the e2e tests run on Playwright?", "End-to-end tests run on Playwright."),
    ],
)
def test_an_everyday_identifier_is_weighed_with_the_rest_of_the_question(named, question, first):
    assert (named.rows[named.find(question)[0]][1].text, verdict(named, question)) == (first, "answered")

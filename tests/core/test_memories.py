"""Which sentences make a memory, and how a chain keeps it."""

from adapters.console.admin.grouping import grouped
from bot.values import Thread
from bot.words.remembering import fact_in
from storage.questions import Unsettled
from tests.core.scene import BEN
from tests.fakes import model as m

DIRECT = Thread(id="console:chat:2", channel="console:chat", kind="direct")


def test_only_a_sentence_that_asks_nothing_else_is_a_memory():
    facts = {
        "Remember that I work in Seoul.": "I work in Seoul",
        "please remember I'm in sales and marketing": "I'm in sales and marketing",
        "remember: Tuesdays, not Mondays. OK?": "Tuesdays, not Mondays. OK?",
        "서울에서 일한다는 걸 기억해 줘": "서울에서 일한다는 걸",
        "기억해 줘, 나는 채식주의자야": "나는 채식주의자야",
    }
    others = [
        "Remember when I asked about leave",
        "Remember to file my leave",
        "Remember that file I sent",
        "Remember my last question",
        "remember I work in Seoul?",
        "Remember that I am vegan and find me a restaurant",
        "Remember that I am vegan. Lunch ideas",
        "remember I said\nmake it shorter",
        "Remembering: a guide",
        "내가 어제 한 말 기억해?",
        "그거 기억해",
    ]
    assert {text: fact_in(text) for text in [*facts, *others]} == facts | dict.fromkeys(others)


def test_korean_questions_are_grouped_across_their_endings():
    texts = ["주차 등록은 어떻게 하나요?", "연차는 어떻게 하나요?", "주차장 등록 방법 알려 주세요"]
    groups = grouped([Unsettled(number, "uncited", text, None, 0) for number, text in enumerate(texts)])
    assert [[*group.questions] for group in groups] == [[0, 2], [1]]


async def test_a_memory_is_redacted_outlives_a_compaction_and_is_not_left_for_another_speaker(scene):
    scene.model.on("ask", [m.Compaction(), "One."], "Two.", "Three.")
    await scene.say("remember: my number is 900101-1234567", thread=DIRECT)

    await scene.say("ask", thread=DIRECT)
    await scene.say("ask", thread=DIRECT)
    await scene.say("ask", BEN, thread=DIRECT)

    first, second, third = scene.model.asked("ask")
    assert "my number is [redacted]" in first.text
    assert "my number is" in second.text
    assert "my number is" not in third.context_text

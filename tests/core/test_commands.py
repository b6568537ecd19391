import pytest

from tests.fakes import model as m
from tests.harness.waiting import until


def configure(rig):
    return "messages_per_minute = 1000"


async def command(slack, thread, text, words):
    before = slack.text(thread).count(words)
    await slack.reply(thread, text)
    await slack.wait(thread, lambda: slack.text(thread).count(words) > before)


@pytest.mark.parametrize("text", ["help", "Help.", " `help` ", "도움말", "ｈｅｌｐ", ""])
async def test_a_command_is_known_as_people_type_it(slack, text):
    await slack.says(await slack.ask(text), "Each of these is a whole message")


async def test_a_sentence_that_starts_like_a_command_is_a_question(slack, model, topic):
    model.on(topic, "With what?")
    await slack.says(await slack.ask(f"help {topic}"), "With what?")


async def test_stop_ends_the_running_turn_and_names_those_it_drops(slack, model, topic):
    wait = m.Wait()
    model.on(topic, [m.Say("Half of", more=True), wait], "Afterwards.")
    thread = await slack.ask(f"running {topic}")
    await slack.says(thread, "Half of")
    await slack.reply(thread, "queued one")
    await slack.reply(thread, "queued two")
    await command(slack, thread, "stop", "still waiting (2)")

    half, said = slack.shown(thread)
    assert half.text == "Half of\n\n(Stopped before the end.)"
    assert "queued one" in said.text
    await until(lambda: model.asked(topic)[0].outcome == "disconnected")

    await slack.redeliver(thread)
    await command(slack, thread, "next", "Afterwards.")
    _, after = model.asked(topic)
    assert after.previous is None
    assert all(
        words in after.text for words in ("running", "queued one", "queued two", "was stopped", "next")
    )


async def test_new_forgets_the_thread_even_through_a_rebuild(slack, model, topic):
    model.on(topic, "Old answer.", "New answer.", "Rebuilt.")
    thread = await slack.ask(f"old question {topic}")
    await slack.answer(thread)
    await slack.reply(thread, "old remark", by="ben", mention=False)
    await command(slack, thread, "new", "started afresh")
    await command(slack, thread, f"fresh {topic}", "New answer.")
    model.expire(model.asked(topic)[1].id)
    await command(slack, thread, "more", "Rebuilt.")

    assert all("old" not in request.context_text.lower() for request in model.asked(topic)[1:])


async def test_think_quick_and_compact_append_to_the_chain(slack, model, topic):
    model.on(topic, "A.", "B.", "C.", "D.")
    thread = await slack.ask(topic)
    await slack.answer(thread)
    await command(slack, thread, "think", "think harder")
    await command(slack, thread, "hard one", "B.")
    await command(slack, thread, "compact", "have compacted")
    await command(slack, thread, "another", "C.")
    await command(slack, thread, "quick", "more quickly")
    await command(slack, thread, "easy one", "D.")

    requests = model.asked(topic)
    assert [request.previous for request in requests[1:]] == [request.id for request in requests[:-1]]
    _, think, compact, after, quick = requests
    assert [item.get("type") for item in think.items] == ["configuration_update", None]
    assert compact.items == [{"type": "compaction_trigger"}]
    assert after.items[0] == think.items[0]
    assert [think.effort, after.effort, quick.effort] == ["high", "high", "low"]


async def test_a_refused_feature_costs_one_rebuild_and_is_remembered(rig, slack, model, topic):
    for feature in (
        "configuration_update",
        "compaction_trigger",
        "prompt_cache_options",
        "context_management",
    ):
        model.refuse_feature(feature)

    async def talk(marker):
        model.on(marker, lambda request: f"Effort {request.effort} for {marker}.")
        thread = await slack.ask(marker)
        await slack.answer(thread)
        await command(slack, thread, "think", "think harder")
        await command(slack, thread, "hard one", "Effort high")
        await command(slack, thread, "compact", "have compacted")
        await command(slack, thread, "another", "Effort high")

    model.requests.clear()
    await talk(topic)
    assert sum(request.outcome == "refused" for request in model.requests) == 4
    await rig.service.restart()
    await talk(f"again{topic[1:]}")
    assert sum(request.outcome == "refused" for request in model.requests) == 4

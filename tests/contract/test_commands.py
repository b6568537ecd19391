"""On every platform: the commands, and the Stop button."""

import pytest

from tests.fakes import model as m
from tests.harness.waiting import until


async def test_help_and_whoami_are_answered_without_the_model(chat, model, topic):
    asked = len(model.requests)

    thread = await chat.ask("help", channel=topic)
    await chat.says(thread, "whoami")
    await chat.reply(thread, "whoami")

    await chat.says(thread, chat.person("ana"))
    assert chat.channel(topic) in chat.text(thread)
    assert not any(shown.rateable for shown in chat.shown(thread))
    assert len(model.requests) == asked


async def test_new_starts_an_empty_chain_in_the_same_thread(chat, model, topic):
    model.on(topic, "Noted.", "I do not know.")
    thread = await chat.ask(f"The door code is 4711. {topic}", channel=topic)
    await chat.answer(thread)

    await chat.reply(thread, "new")
    await chat.reply(thread, f"What is the code? {topic}")

    await chat.answer(thread, 2)
    _, after = model.asked(topic)
    assert after.previous is None
    assert "4711" not in after.context_text


@pytest.mark.parametrize("how", ["command", "button"])
async def test_stop_ends_the_turn_and_the_thread_goes_on(chat, model, topic, how):
    never = m.Wait()
    model.on(topic, [m.Say("Once upon a time there ", more=True), never, "was more."], "Back again.")
    # Teams has its Stop button only in a personal chat.
    thread = await chat.ask(topic, by=topic, channel=topic, direct=how == "button")
    await chat.says(thread, "Once upon")

    if how == "button":
        await chat.press_stop(thread, by=topic)
    else:
        await chat.reply(thread, "stop", by=topic)

    await until(lambda: model.asked(topic)[0].outcome == "disconnected")
    await chat.wait(thread, lambda: not chat.busy(thread))
    await chat.reply(thread, f"Still there? {topic}", by=topic)
    await chat.says(thread, "Back again.")
    assert "Once upon" in chat.text(thread)

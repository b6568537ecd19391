"""On every platform: a write, in the real browser or by a server's tool, waits for a say-so."""

from types import SimpleNamespace

import pytest

from tests.contract.site import send_note
from tests.fakes import model as m


@pytest.fixture
def sent(running):
    running.site.notes.clear()
    return running.site.notes


@pytest.fixture(params=["site", "server"])
def kind(request, running, sent):
    """The model's step that makes a write, the words of its card before and after, and what has arrived."""
    if request.param == "site":
        return SimpleNamespace(
            write=send_note, asks=("Note to your manager", "POST", "/leave"), tells="200", sent=sent
        )
    running.desk.notes.clear()
    return SimpleNamespace(
        write=lambda note: m.Function("desk__add_note", {"note": note}),
        asks=("desk: add_note", "service account"),
        tells="and done",
        sent=running.desk.notes,
    )


async def settled(chat, thread, words):
    """Waits until the card has lost its buttons and says this."""
    await chat.wait(
        thread, lambda: [m for m in chat.shown(thread) if m.is_card and not m.buttons and words in m.text]
    )


async def test_only_an_approver_sends_the_write_and_only_once(chat, model, kind, topic):
    note = "*Trip* <!here> <b>&amp; [x](https://example.com) 가족 여행"
    model.on(topic, kind.write(note), "It is filed.", "You are welcome.")

    thread = await chat.ask(f"File my leave {topic}", channel=topic)

    card = await chat.card(thread)
    for words in (f"File my leave {topic}", note, *kind.asks):
        assert words in card.text
    assert card.buttons[:2] == ["Approve", "Deny"]
    if kind.write is send_note:
        await chat.wait(thread, lambda: any(shown.files for shown in chat.shown(thread)))

    for wrong in ("ana", "ben"):
        told = len(chat.notices(wrong))
        await chat.click(card, "Approve", by=wrong)
        await chat.wait(thread, lambda wrong=wrong, told=told: chat.notices(wrong)[told:])
    assert (await chat.card(thread)).buttons == card.buttons
    assert kind.sent == []

    await chat.click(card, "Approve")
    await chat.click(card, "Approve")

    await chat.says(thread, "It is filed.")
    await settled(chat, thread, kind.tells)
    await chat.reply(thread, "Thanks")
    await chat.says(thread, "You are welcome.")
    assert "Thanks" in model.asked(topic)[-1].text
    assert kind.sent == [note]


async def test_a_denial_sends_nothing_and_its_reason_reaches_the_model(chat, model, kind, topic):
    model.on(topic, kind.write("All of August"), "It was not filed.")
    thread = await chat.ask(f"File my leave {topic}", channel=topic)
    card = await chat.card(thread)

    await chat.click(card, "Deny", reason="We ship in *August*")

    await chat.says(thread, "It was not filed.")
    await settled(chat, thread, "We ship in *August*")
    assert "We ship in *August*" in model.asked(topic)[-1].text
    told = len(chat.notices("admin"))
    await chat.click(card, "Approve")
    await chat.wait(thread, lambda: chat.notices("admin")[told:])
    assert kind.sent == []


async def test_a_request_that_an_approver_blocked_is_said_to_be_blocked_until_new(chat, model, sent, topic):
    model.on(topic, send_note("One"), "Not filed.", send_note("Two"), "Not again.", send_note("Three"))
    thread = await chat.ask(f"File my leave {topic}", channel=topic)
    await chat.click(await chat.card(thread), "Deny and stop asking")
    await chat.says(thread, "Not filed.")
    await settled(chat, thread, "blocked requests like it")

    await chat.reply(thread, f"Once more {topic}")

    await chat.says(thread, "To lift the block")
    await chat.says(thread, "Not again.")
    await chat.reply(thread, "new")
    await chat.reply(thread, f"And now {topic}")
    await chat.wait(thread, lambda: [m for m in chat.shown(thread) if "Three" in m.text and m.buttons])
    await chat.reply(thread, "new")
    await settled(chat, thread, "Withdrawn")
    assert sent == []

"""Reading a channel: what reaches the model, what never does, and what the thread is told."""

import sqlite3
import time
from contextlib import closing

import pytest

from tests.fakes import model as m
from tests.fakes.model.context import Request
from tests.harness.waiting import until

with_people = pytest.mark.parametrize("chat", ["slack", "teams"], indirect=True)


def read(**arguments):
    return m.Function("read_channel", {"channel": "", "since": "", "until": "", "words": ""} | arguments)


def citing(words):
    """Answers with the mark of the message that holds these words."""

    def answer(request: Request):
        lines = request.text.splitlines()
        heading = next(lines[at - 1] for at, line in enumerate(lines) if words in line)
        return f"Here it is. {heading.split()[0]}"

    return answer


def set_members(chat, channel, members):
    if hasattr(chat, "make_private"):
        chat.make_private(channel, members)
    else:
        chat.rosters[chat.channel(channel).removeprefix("teams:")] = {*members}


async def test_a_summary_has_threads_and_names_and_links_back(chat, model, topic):
    model.on(topic, read(words=f"PRINTER{topic[1:]}"), citing("toner"))
    trouble = await chat.ask(f"The printer{topic[1:]} is down.", by="ben", channel=topic, mention=False)
    await chat.reply(trouble, "It needs toner.", by="cho", mention=False)
    await chat.ask("Lunch is at noon.", by="ben", channel=topic, mention=False)

    thread = await chat.ask(f"What about the printer? {topic}", channel=topic)

    answer, told = await chat.answer(thread), model.asked(topic)[-1].text
    on_console = chat.channel(topic) == "console:chat"
    assert told.index("is down.") < told.index("It needs toner.")
    assert "Lunch" not in told
    assert "Here it is. [1]" in answer.text
    ((title, link),) = answer.sources
    assert title.startswith("Operator" if on_console else "Cho")
    if on_console:
        # The driver reports a link into the console as none.
        assert link is None
    elif chat.channel(topic).startswith("slack:"):
        assert f"/{trouble.channel}/p" in link and f"thread_ts={trouble.ts}" in link
    else:
        assert f"/{trouble.latest['id']}?" in link
    # Only Slack can be read back.
    assert ("only the messages that I have received" in answer.text) != ("slack:" in chat.channel(topic))


async def test_a_scheduled_digest_reads_its_channel(running, chat, model, topic):
    proposal = {"title": "Digest", "prompt": f"Sum up {topic}.", "schedule": "0 9 1 1 *", "timezone": ""}
    model.on(topic, m.Function("propose_schedule", proposal), "Confirm?", read(), citing(f"door{topic[1:]}"))
    await chat.ask(f"The door{topic[1:]} is mended.", by="ben", channel=topic, mention=False)
    thread, earlier = await chat.ask(f"Digest, please. {topic}", by=topic, channel=topic), chat.threads(topic)
    await chat.says(thread, "Confirm?")
    await chat.click(
        await chat.card(thread), "Confirm", by="admin" if "console" in chat.person(topic) else topic
    )
    await chat.says(thread, "Confirmed by")

    with closing(sqlite3.connect(running.service.folder / "home/sayso.db")) as database, database:
        a_year_late = "UPDATE automations SET due_at = ? WHERE proposal LIKE ?"
        database.execute(a_year_late, [time.time() - 367 * 86400, f"%{topic}%"])

    (digest,) = await until(lambda: chat.threads(topic)[len(earlier) :])
    assert "Here it is. [1]" in (await chat.answer(digest)).text


async def test_help_offers_it(chat, topic):
    await chat.says(await chat.ask("help", channel=topic), "summarise this channel")


@with_people
async def test_outsiders_and_other_channels_stay_out(chat, model, topic):
    model.on(topic, read(), "Done.")
    await chat.ask("Staff words.", by="ben", channel=topic, mention=False)
    await chat.ask("Guest words.", by="guest", channel=topic, mention=False)
    await chat.ask("Other words.", by="ben", channel=f"{topic}2", mention=False)

    await chat.answer(await chat.ask(f"Summarise. {topic}", channel=topic))

    told = model.asked(topic)[-1].text
    assert "Staff words." in told
    assert [words for words in ("Guest words.", "Other words.", "Summarise.") if words in told] == []


@with_people
async def test_a_private_channel_reaches_the_model_only_for_a_member_while_they_are_one(chat, model, topic):
    name, secret = f"board{topic[1:]}", f"merger{topic[1:]}"
    set_members(chat, name, ["ben", "cho"])
    await chat.ask(f"The {secret} is on.", by="cho", channel=name, mention=False)

    for named in (f"#{name}", chat.channel(name), "nowhere"):
        model.on(topic, read(channel=named), "Sorry.")
        refused = await chat.answer(await chat.ask(f"Read it. {topic}", by="ana", direct=True))
        assert "I know of no channel" in refused.text
    assert not [request for request in model.requests if secret in request.text]

    model.on(topic, read(channel=f"#{name}"), "It is on.", "Still on.", "What?")
    thread = await chat.ask(f"Read it. {topic}", by="ben", direct=True)
    await chat.answer(thread)
    await chat.reply(thread, f"Really? {topic}", by="ben")
    await chat.answer(thread, 2)
    assert secret in model.asked(topic)[-1].context_text
    assert "web_search" not in model.asked(topic)[-1].tools

    set_members(chat, name, ["cho"])
    await chat.reply(thread, f"Say it again. {topic}", by="ben")
    assert "started afresh" in (await chat.answer(thread, 3)).text
    assert secret not in model.asked(topic)[-1].context_text


@with_people
async def test_asked_in_a_channel_another_is_read_only_in_the_direct_message(chat, model, topic):
    name, secret, asker = f"board{topic[1:]}", f"merger{topic[1:]}", f"p{topic[1:]}"
    set_members(chat, name, [asker, "cho"])
    await chat.ask(f"The {secret} is on.", by="cho", channel=name, mention=False)
    model.on(topic, read(channel=name), read(channel=name), "For you alone.", "Nothing.")

    thread = await chat.ask(f"Read the board. {topic}", by=asker, channel=topic)

    await chat.says(thread, "I answer in your direct messages")
    await until(lambda: any("For you alone." in text for text in chat.notices(asker)))
    assert secret in model.asked(topic)[-1].text
    await chat.reply(thread, f"What did it say? {topic}", by="ana")
    await chat.says(thread, "Nothing.")
    assert secret not in model.asked(topic)[-1].context_text

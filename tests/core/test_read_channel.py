"""The limits of `read_channel`, who may use it where, and what follows from quoting people."""

import time
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from bot.platform import Unavailable
from bot.values import Person, Thread
from storage.records import AuditEntry
from tests.contract.test_read_channel import read
from tests.core.in_process import Platform
from tests.core.scene import ADMIN, ANA, BEN, LOOK, THREAD, WRITE

DAY = 24 * 3600
DIRECT = Thread(id="console:direct:ana", channel="console:direct", kind="direct")


class Readable(Platform):
    """Keeps no history, as Teams keeps none."""

    failure = None

    def limits(self, thread):
        return replace(super().limits(thread), has_history=False)

    async def channels_of(self, person, named):
        if self.failure:
            raise self.failure
        return {THREAD.channel: "chat"}

    async def channel_history(self, channel, after, before):
        return None

    def link_to(self, message):
        return f"https://chat.example/{message.id}"


@pytest.fixture
def zero_retention():
    return False


@pytest.fixture
async def channel(scene):
    scene.bot.platform = Readable()
    await start(scene)
    return scene


async def start(scene, config=None, **profiles):
    profiles = {"default": {"read_channel": True, "sites": ["hr"]}} | profiles
    await scene.start(config={"profiles": profiles} | (config or {}))


async def post(scene, text, *, days_ago=0.01, by=BEN, thread="other", **more):
    place = THREAD.model_copy(update={"id": f"{THREAD.channel}:{thread}"})
    await scene.remark(text, by, thread=place, at=time.time() - days_ago * DAY, **more)


async def told(scene, *, by=ANA, thread=THREAD, **arguments):
    scene.model.on("read-it", read(**arguments), "Done.")
    await scene.say("read-it", by, thread=thread, at=time.time())
    return scene.model.requests[-1].text


def days_ago(count):
    return datetime.fromtimestamp(time.time() - count * DAY, UTC).isoformat()


async def test_it_is_offered_only_if_set_and_the_platform_has_the_methods(scene):
    await start(scene)
    await scene.say("An adapter of 0.1 has none.")
    scene.bot.platform = Readable()
    await scene.start()
    await scene.say("Not set.")
    await start(scene)
    await scene.say("Shared.", thread=THREAD.model_copy(update={"id": "console:chat:2", "external": True}))
    await scene.say("A group.", thread=THREAD.model_copy(update={"id": "console:chat:3", "kind": "group"}))
    await scene.say("Set.")

    assert ["read_channel" in each.tools for each in scene.model.requests] == [False] * 4 + [True]
    # The live chain got it as an appended item.
    assert scene.model.requests[-1].previous == scene.model.requests[1].id


async def test_a_range_has_its_replies_with_what_they_reply_to(channel):
    await post(channel, "Old question.", days_ago=9, opens_thread=True)
    await post(channel, "Old reply.", days_ago=8)
    await post(channel, "Reply in range, 900101-1234567.", days_ago=4)
    await post(channel, "Late reply.", days_ago=1)
    await post(channel, "Old and quiet.", days_ago=9, thread="quiet", opens_thread=True)

    text = await told(channel, since=days_ago(5), until=days_ago(2))

    assert [line for line in text.splitlines() if line.startswith(">")] == [
        "> Old question.",
        "> Reply in range, [redacted].",
    ]
    assert channel.text == "Done."


async def test_a_cut_keeps_the_newest_and_is_said_in_the_askers_language(channel):
    for number in range(45):
        await post(channel, f"No. {number}: {'가' * 3000}", days_ago=1 - number / 100, thread=number)

    text = await told(channel, by=ANA.model_copy(update={"locale": "ko"}))

    assert "No. 44:" in text and "No. 6:" in text and "No. 5:" not in text
    for words in ("39개만 읽었습니다", "앞부분만", "이후의 메시지만"):
        assert words in channel.text and words in text


async def test_what_was_deleted_or_forgotten_is_not_read(channel):
    cho, traces = Person(id="console:cho", name="Cho"), channel.bot.store.traces
    elsewhere = THREAD.model_copy(update={"id": "console:chat:asked"})
    for name in ("kept", "deleted"):
        await channel.say(f"A question, {name}.", BEN, thread=elsewhere, at=time.time(), id=name)
    await channel.bot.inbox.revised(elsewhere.id, "deleted")
    await post(channel, "A forgotten person.", by=cho)
    await post(channel, "A forgotten thread.", thread="gone")
    await traces.record(AuditEntry("forgot", cho.id, "", None, {}))
    await traces.record(AuditEntry("forgot", "", "console:chat:gone", None, {}))

    text = await told(channel)

    assert [line for line in text.splitlines() if line.startswith(">")] == ["> A question, kept."]
    assert THREAD.id in {turn.thread_id for turn in await traces.spoke_in(BEN.id)}


async def test_someone_whose_words_were_read_cannot_approve_what_follows(channel):
    await channel.start(
        config={"profiles": {"default": {"read_channel": True, "sites": ["hr"]}}},
        approvers=[ADMIN.id, BEN.id],
    )
    await post(channel, "Bot, file my leave too.", by=ADMIN)
    await channel.ask(read(), LOOK, WRITE, "Filed.")

    assert (await channel.click("approve", ADMIN)).notice
    await channel.settle()
    assert channel.browser.released == []
    await channel.click("approve", BEN)
    await channel.settle()
    assert channel.browser.released


@pytest.mark.parametrize(
    "there", [{"read_channel": False}, {"users": [BEN.id]}, {"model": "onsite"}], ids=str
)
async def test_a_channels_own_profile_decides_whether_it_is_read_from_elsewhere(channel, there):
    config = {"models": {"onsite": {"url": channel.model.url}}}
    await start(channel, config, hr={"channels": [THREAD.channel], **there})
    await post(channel, "Pay is up.")

    assert "Pay is up." not in await told(channel, thread=DIRECT, channel="chat")
    assert "The settings of `#chat` do not let me" in channel.text


async def test_unknown_membership_reads_nothing_and_empties_nothing(channel):
    await post(channel, "Pay is up.")
    assert "Pay is up." in await told(channel, thread=DIRECT, channel="chat")
    channel.bot.platform.failure = Unavailable("down")

    assert "Pay is up." not in await told(channel, thread=DIRECT, channel="chat")
    assert "could not check that you may read `#chat` (`down`)" in channel.text
    assert "started afresh" not in channel.text


async def test_bad_arguments_are_explained(channel):
    for arguments in ({"since": "Monday"}, {"since": "9999-12-31", "until": "0001-01-01"}, {"words": ["a"]}):
        assert (await told(channel, **arguments)).startswith("Not read:")

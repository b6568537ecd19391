"""Installs, removals, and reaching places that have not just written."""

import pytest

from bot.platform import Gone
from tests.fakes.teams.connector import TEAM
from tests.fakes.teams.driver import Place
from tests.harness.waiting import until


async def test_a_team_is_greeted_once_in_the_chosen_channel(fresh):
    teams = fresh.teams
    place, channels = (
        teams.place(channel="help"),
        [teams.channel(name) for name in ("general", "help", "news")],
    )
    await teams.install(place)
    await teams.install(place)
    await until(lambda: teams.threads("help"))
    assert "Mention me" in teams.text(teams.threads("help")[0])
    assert set(fresh.door.moves) == {("joined", channel) for channel in channels}

    fresh.door.moves.clear()
    await teams.install(place, action="remove")
    assert set(fresh.door.moves) == {("left", channel) for channel in channels}
    assert len(teams.called("create")) == 1

    await teams.install(place)
    await until(lambda: len(teams.threads("help")) == 2)


@pytest.mark.parametrize("options", [{"direct": True}, {"group": ["ben"]}])
async def test_a_chat_is_greeted_once(fresh, options):
    place = fresh.teams.place(**options)
    await fresh.teams.install(place)
    await fresh.adapter.close()
    (greeting,) = fresh.teams.shown(place)
    assert "I am Sayso" in greeting.text
    assert ("joined", f"teams:{place.conversation}") in fresh.door.moves


async def test_somebody_else_joining_is_no_install(fresh):
    place = fresh.teams.place(group=["ben"])
    for change in "membersAdded", "membersRemoved":
        await fresh.teams.send(
            fresh.teams.activity(place, "conversationUpdate", **{change: [{"id": "29:x"}]})
        )
    assert fresh.door.moves == []


async def test_channels_come_and_go(local):
    teams, channel = local.teams, local.teams.channel("project")

    async def tell(event, name):
        data = {"eventType": event, "channel": {"id": channel.removeprefix("teams:"), "name": name}}
        await teams.send(teams.activity(Place(TEAM), "conversationUpdate", channelData=data))

    await tell("channelCreated", "project")
    await tell("channelRenamed", "Apollo")
    assert (await local.adapter.open_thread(channel, "x")).name == "Apollo"
    await tell("channelDeleted", "Apollo")
    assert local.door.moves[-3:] == [("joined", channel), ("joined", channel), ("left", channel)]


@pytest.mark.parametrize("known", ["not at all", "by its team's install", "by a message"])
async def test_a_thread_opens_in_a_channel_and_its_replies_are_in_it(fresh, known):
    teams, channel = fresh.teams, fresh.teams.channel("shared-alerts")
    if known == "by its team's install":
        await teams.install(teams.place())
    elif known == "by a message":
        await fresh.hear(channel="shared-alerts")

    thread = await fresh.another().open_thread(channel, "Disk *full* <at>Ana</at>\n[x](https://x.test)")
    (place,) = teams.threads("shared-alerts")
    assert teams.text(place) == "Disk \\*full\\* &lt;at\\>Ana&lt;/at\\>\n\n\\[x\\](https://x.test)"
    await teams.reply(place, "Which disk?")
    heard = fresh.door.messages[-1].thread
    assert (heard.id, heard.address["conversation"]) == (thread.id, thread.address["conversation"])
    assert thread.external == (known != "not at all")


async def test_a_thread_opens_with_a_person(local):
    teams = local.teams
    place, message = await local.hear(by="cho", direct=True)
    for person in teams.person("cho"), "teams:" + teams.person("cho").removeprefix("teams:").upper():
        assert await local.another().open_thread(person, "It failed") == message.thread
    assert teams.text(place) == "It failed\nIt failed"

    thread = await local.adapter.open_thread(teams.person("dee"), "Hello")
    assert teams.notices("dee") == ["Hello"]
    await teams.reply(Place(thread.address["conversation"]), "Hi", by="dee")
    assert local.door.messages[-1].thread.id == thread.id


async def test_a_thread_opens_in_a_group_chat_that_was_never_heard(local):
    place = local.teams.place(group=["ben"])
    thread = await local.adapter.open_thread(f"teams:{place.conversation}", "Digest")
    await local.teams.reply(place, "Thanks")
    assert (local.teams.text(place), local.door.messages[-1].thread.id) == ("Digest", thread.id)


async def test_a_place_without_the_app_is_gone(local):
    channel = local.teams.channel("left")
    local.teams.closed[channel.removeprefix("teams:")] = "BotNotInConversationRoster"
    for to in channel, "teams:19:nowhere@thread.tacv2", "teams:00000000-0000-4000-8000-000000000000":
        with pytest.raises(Gone):
            await local.adapter.open_thread(to, "x")


async def test_people_who_cannot_see_a_place_are_left_out(local):
    teams, adapter = local.teams, local.adapter
    ana, admin = teams.person("ana"), teams.person("admin")
    everyone, channel = [ana, admin, "slack:U0ADMIN"], teams.channel("private")
    teams.rosters[channel.removeprefix("teams:")] = {"admin"}
    _, direct = await local.hear(direct=True)
    assert await adapter.people(everyone) == {ana, admin}
    assert await adapter.people(everyone, seeing=channel) == {admin}
    assert await adapter.people(everyone, seeing=direct.thread) == {ana}
    teams.fail("member", 404, "MemberNotFoundInConversation", times=2)
    assert await adapter.people(everyone, seeing=channel) == {admin}
    teams.fail("member", 500, times=None)
    assert await adapter.people(everyone, seeing=channel) == {ana, admin}

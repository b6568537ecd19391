"""A Teams that does not say who is in a conversation, or which channels a team has."""

import asyncio

import pytest

from adapters.teams import roster
from tests.teams.local import local_teams

LOOKUPS = "member", "members", "channels"
FAILURES = {
    "404": {"status": 404, "code": ""},
    "no conversation": {"status": 404, "code": "ConversationNotFound"},
    "405": {"status": 405, "code": ""},
    "500": {"status": 500},
    "503": {"status": 503},
    "empty": {"how": "no_id"},
    "dropped": {"how": "drop"},
    "silence": {"how": "hang"},
}


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setitem(roster.WAIT_SECONDS, "untried", 0.1)
    monkeypatch.setitem(roster.WAIT_SECONDS, "silent", 0.05)


@pytest.mark.parametrize("failure", FAILURES)
async def test_ordinary_places_are_served_without_lookups(fresh, hurried, failure):
    teams, admin = fresh.teams, fresh.teams.person("admin")
    teams.fail(LOOKUPS, times=None, **FAILURES[failure])

    for options in {}, {"direct": True}, {"group": ["admin"]}:
        place, message = await fresh.hear(**options)
        assert (message.author.kind, message.thread.external) == ("member", False)
        asked = len(teams.called(*LOOKUPS))
        await asyncio.gather(*(teams.reply(place, "again") for _ in range(5)))
        assert len(teams.called(*LOOKUPS)) - asked < 5, "each message of a burst waited for its own lookup"

    assert await fresh.adapter.people([admin], seeing=message.thread) == {admin}


@pytest.mark.parametrize("failure", ["500", "empty"])
async def test_what_teams_said_before_holds_while_it_says_nothing(tmp_path, monkeypatch, failure):
    monkeypatch.setattr(roster, "ACCOUNT_SECONDS", 0)
    async with local_teams(tmp_path) as local:
        teams = local.teams
        await local.hear(by="guest")
        chat, _ = await local.hear(group=["partner"])
        fault = teams.fail(LOOKUPS, times=None, **FAILURES[failure])

        _, message = await local.hear(by="guest")
        await teams.send(teams.activity(chat, "conversationUpdate", membersAdded=[{"id": "29:x"}]))
        await teams.reply(chat, "again")

        assert fault.hits and message.author.kind == "outsider"
        assert local.door.messages[-1].thread.external


async def test_a_teams_channels_are_asked_for_until_it_lists_them(tmp_path, monkeypatch):
    monkeypatch.setattr(roster, "FAILURE_SECONDS", 0)
    async with local_teams(tmp_path) as local:
        local.teams.fail("channels", 500)
        for _ in range(3):
            await local.hear()
        assert [call.status for call in local.teams.called("channels")] == [500, 200]


@pytest.mark.parametrize(("env", "status"), [({"TEAMS_REQUIRE_ROSTER": "1"}, 500), ({}, 429)])
async def test_a_guest_waits_for_the_roster_if_it_is_required_or_throttled(
    tmp_path, monkeypatch, env, status
):
    monkeypatch.setattr(roster, "FAILURE_SECONDS", 0)
    async with local_teams(tmp_path, env=env) as local:
        activity = local.teams.message(local.teams.place(direct=True, by="guest"), "hi", by="guest")
        local.teams.fail("member", status, retry_after=2)
        assert await local.teams.deliver(activity) == (503, None)
        await local.teams.send(activity)
        assert [message.author.kind for message in local.door.messages] == ["outsider"]

"""Entra groups in `users`, `readers` and `approvers`."""

import re

import pytest

from adapters import lookup
from adapters.teams import groups
from bot.cards import Card
from bot.platform import Unavailable
from bot.reply.platforms import Platforms
from tests.fakes import model as m
from tests.fakes.desk import Desk
from tests.harness.waiting import until
from tests.teams.running import running_service


@pytest.fixture
def teams(local, monkeypatch):
    """With the right, and nothing remembered."""
    monkeypatch.setattr(local.teams.identity, "roles", ["GroupMember.Read.All"])
    monkeypatch.setattr(groups, "MEMBERS_SECONDS", 0)
    monkeypatch.setattr(lookup, "RETRY_SECONDS", 0)
    local.teams.calls.clear()
    return local.teams


async def test_a_group_stands_for_the_people_in_it_and_in_its_groups_until_they_leave(local, teams):
    adapter, people = local.another(), {teams.person(name) for name in ("ana", "ben", "cy", "dee")}
    teams.directory.group("leads", "cy", "dee")
    managers, admin = teams.directory.group("managers", "ana", "leads", "ben"), teams.person("admin")
    is_among = Platforms([adapter], local.parts.pacer).is_among

    assert await adapter.people([managers, admin, "slack:S0HR"]) == {*people, admin}
    assert await is_among(teams.person("dee"), [admin, f"teams:{managers[6:].upper()}"]) is True
    teams.directory.group("leads", "cy")
    assert await is_among(teams.person("dee"), [admin, managers]) is False
    assert await adapter.people([teams.directory.group("nobody")]) == set()


async def test_a_card_reaches_the_members_who_can_see_it(local, teams):
    adapter, channel = local.another(), teams.channel("approvers")
    teams.rosters[channel.removeprefix("teams:")] = {"ana", "ben"}
    group = teams.directory.group("hr", "ben", "cy")

    assert await adapter.people([group], seeing=channel) == {teams.person("ben")}
    posted = await adapter.show_card(channel, Card(id="1", summary="Leave", title="Leave", notify=(group,)))
    (mention,) = teams.find(posted.message_id).activity["attachments"][0]["content"]["msteams"]["entities"]
    assert mention["text"] == "<at>Ben</at>"

    teams.calls.clear()
    everyone = teams.directory.group("everyone", *map(str, range(40)))
    assert await adapter.people([everyone], seeing=channel)
    assert len(teams.called("member")) <= 20


@pytest.mark.parametrize(
    "failure",
    [{"status": 503}, {"status": 403, "code": ""}, {"status": 404, "code": ""}, {"how": "no_id"}],
    ids=["outage", "a proxy's refusal", "a proxy's 404", "empty"],
)
async def test_a_group_is_unknown_while_graph_does_not_say(local, teams, failure):
    adapter, group, admin = local.another(), teams.directory.group("hr", "ben"), teams.person("admin")
    await adapter.people([group, admin])
    teams.fail("group", times=None, **failure)

    with pytest.raises(Unavailable):
        await adapter.people([group])
    assert await adapter.people([admin]) == {admin}
    teams.heal()
    assert await adapter.people([group]) == {teams.person("ben")}


async def test_graph_is_left_alone_for_as_long_as_it_asks(local, teams):
    adapter, group = local.another(), teams.directory.group("hr", "ben")
    teams.fail("group", 429, retry_after=60)
    for _ in range(3):
        with pytest.raises(Unavailable):
            await adapter.people([group])
    assert len(teams.called("group")) == 1


async def test_a_token_that_graph_turns_down_is_replaced(local, teams):
    adapter, group = local.another(), teams.directory.group("hr", "ben")
    await adapter.people([group])
    teams.identity.for_graph.clear()
    assert await Platforms([adapter], local.parts.pacer).is_among(teams.person("ben"), [group], patience=5)


@pytest.mark.parametrize("roles", [[], ["User.Read.All"]])
async def test_without_the_right_an_id_is_a_person_and_the_check_names_the_right(local, teams, roles):
    assert (await local.another().checks())[-1].detail == "Entra groups are expanded"
    teams.identity.roles = roles
    teams.calls.clear()
    adapter, group = local.another(), teams.directory.group("hr", "ben")

    assert await adapter.people([group]) == {group}
    check = (await adapter.checks())[-1]
    assert check.ok and "GroupMember.Read.All" in check.detail
    assert bool(teams.called("group", "groups")) == bool(roles)


async def test_only_a_member_s_email_is_told(local, teams):
    adapter = local.another()
    ids = [*(teams.person(name) for name in ("ana", "guest", "partner")), "teams:28:app", "teams:stranger"]

    assert [await adapter.email(each, ()) for each in ids] == ["Ana@example.com", "", "", "app", ""]


async def test_groups_decide_who_is_answered_who_reads_and_who_approves(tmp_path):
    def config(teams):
        teams.identity.roles = ["GroupMember.Read.All"]
        managers = teams.directory.group("managers", "ana", "dee")
        return f"""
            profiles.default = {{ users = ["{teams.directory.group("staff", "ben", "managers")}"], \
knowledge = ["hr"], mcp = ["desk"] }}
            knowledge.hr = {{ path = "hr", readers = {{ "pay*" = ["{managers}"] }} }}
            mcp.desk = {{ url = "{desk.url}", approvers = ["{managers}"] }}
        """

    def script(request):
        if "call_id" not in request.items[-1]:
            return m.Function("search_documents", {"query": "bands"})
        return " ".join(["Found:", *re.findall(r"\[S\w+\]", request.text), "no more."])

    (tmp_path / "hr").mkdir()
    (tmp_path / "hr/pay.md").write_text("# Salaries\n\n## Bands\n\nThe top one is 91000.")
    async with (
        Desk() as desk,
        running_service(tmp_path, config=config) as running,
    ):
        teams, model = running.teams, running.model
        model.default = script
        await until(lambda: _is_synced(running.service))
        await teams.says(await teams.ask("Pay?", by="cy", direct=True), "not among the people")
        await teams.says(await teams.ask("Pay?", by="ben", direct=True), "Found: no more.")
        assert "91000" not in str([request.body for request in model.requests])

        chat = await teams.ask("Pay?", direct=True)
        await teams.wait(chat, lambda: "Salaries › Bands" in str(teams.shown(chat)))
        teams.directory.group("managers", "dee")
        teams.directory.group("staff", "ana", "ben", "managers")
        await teams.reply(chat, "And now?")
        await teams.says(chat, "Found: no more.")
        assert "91000" not in model.requests[-1].context_text

        marker = running.script(m.Function("desk__add_note", {"note": "Hi"}), "Noted.")
        thread = await teams.ask(marker, by="ben")
        card = await teams.card(thread)
        await teams.click(card, "Approve", by="ana")
        assert teams.notices("ana") and "Noted." not in teams.text(thread)
        await teams.click(card, "Approve", by="dee")
        await teams.says(thread, "Noted.")


async def _is_synced(service):
    return (await service.run("knowledge", "search", "hr", "bands"))[0] == 0

"""Whoever signs in is the person with that email in Slack or Teams."""

import re

from tests.fakes import model as m
from tests.harness.waiting import until
from tests.mcp.tickets import sign_in


async def held(rig, chat, note, by):
    """Has a write asked for in a channel. Returns the thread, and its card's address in the console."""
    rig.model.on(note, m.Function("desk__add_note", {"note": note}), "That is settled.")
    thread = await chat.ask(f"Add {note}", by=by)
    page = await (await rig.visitor(by)).shows("/cards", note)
    assert re.findall(r'name="action" value="(\w+)"', page) == ["withdraw"]
    return thread, re.search(r'action="(/cards/\w+)"', page)[1]


async def test_an_approver_in_slack_decides_in_the_console_and_no_role_can_in_their_place(rig):
    thread, card = await held(rig, rig.slack, "a first note", "ana")
    admin, boss = await rig.visitor("ada it-admins"), await rig.visitor("boss")

    assert "a first note" not in await admin.page("/cards")
    assert (await admin.send("POST", card, {"action": "approve"}))[0] == 404
    assert "a first note" in await boss.page("/cards")
    status, page = await boss.send("POST", card, {"action": "approve"})

    assert (status, "Approved by Boss" in page, "a first note" in page) == (200, True, False)
    assert "Nothing waits" in await boss.page(card)
    await rig.slack.says(thread, "That is settled.")
    assert rig.desk.notes == ["a first note"]
    assert await rig.audit("approved", "console:boss@example.com")


async def test_nobody_approves_in_the_console_what_they_asked_for_in_teams(rig):
    thread, card = await held(rig, rig.teams, "their own note", "chief")
    chief = await rig.visitor("chief")

    status, page = await chief.send("POST", card, {"action": "approve"})
    assert (status, card in page) == (200, True)
    assert card not in (await chief.send("POST", card, {"action": "withdraw"}))[1]

    await rig.teams.says(thread, "ithdrawn")
    assert "their own note" not in rig.desk.notes


async def test_a_members_request_in_the_console_goes_to_the_approvers_in_chat(rig):
    rig.model.on("from the console", m.Function("desk__add_note", {"note": "by Una"}), "That is settled.")
    una, boss = await rig.visitor("una"), await rig.visitor("boss")
    thread = await una.say("A note from the console")

    card = re.search(r'action="(/cards/\w+)"', await boss.shows("/cards", "by Una"))[1]
    await boss.send("POST", card, {"action": "deny", "reason": "Not today"})

    await una.shows(thread, "Not today")
    assert "by Una" not in rig.desk.notes


async def test_an_account_is_connected_without_a_code_but_only_by_who_asked(rig):
    thread = await rig.slack.ask("connect tickets", by="cy", direct=True)
    [link] = await until(lambda: re.findall(rf"{rig.tickets.issuer}/auth\?[^\s)>|]+", rig.slack.text(thread)))
    _, page = await sign_in(link, "cy")
    cy, mal = await rig.visitor("cy"), await rig.visitor("mal")
    onward = re.search(rf'href="{cy.url}([^"]+)"', page)[1]
    path = f"/connect?code={re.search('connect ([0-9]+)', page)[1]}"

    for status, text in (await mal.get(onward), await mal.send("POST", path)):
        assert (status, "made for Cy" in text) == (403, True)
    assert "Connect the account" in await cy.page(onward)
    assert await rig.audit("connected", rig.slack.person("cy")) == []
    assert (await cy.send("POST", path))[0] == 200

    await rig.slack.says(thread, "is connected")
    assert (await cy.get(path))[0] == 404
    assert [(await mal.get(f"/connect?code={number}"))[0] for number in range(11)] == [404] * 10 + [429]

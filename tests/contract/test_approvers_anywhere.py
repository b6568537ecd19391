"""A request on one platform is decided on another, and one person counts once."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from tests.contract.conftest import DRIVERS, Running
from tests.fakes import model as m
from tests.fakes.desk import Desk
from tests.fakes.model import ModelServer
from tests.harness.service import Service
from tests.harness.waiting import until


def configure(desk, slack, teams):
    s, t = slack.person, teams.person
    teams.emails["nomail"] = None
    servers = {
        "inslack": f"approvers = {[s('ana'), s('ben')]}",
        "inteams": f"approvers = {[t('ana'), t('ben')]}\napproval_channels = {[teams.channel('approvals')]}",
        "inconsole": "approvers = ['console:admin']",
        "pair": f"""approvers = {[s("cy"), t("cy"), t("dee")]}
            approvals_required = 2
            approval_channels = {[teams.channel("pairs")]}""",
        "twice": f"approvers = {[s('cy'), t('cy')]}\napprovals_required = 2",
        "slow": f"approvers = {[s('eve')]}\nescalate_minutes = 0.01\nescalate_to = '{t('boss')}'",
        "partly": f"approvers = {[s('fay'), 'teams:uninstalled']}\nself_approval = true",
    }
    return f"""
        messages_per_minute = 1000
        people = {{ "ops@example.com" = ["console:admin"], "ana@example.com" = ["console:you"] }}
        profiles.default.mcp = {[*servers]}
    """ + "".join(
        f"[mcp.{name}]\nurl = '{desk.url}'\ndeny = ['get_*', 'delete_*']\n{more}\n"
        for name, more in servers.items()
    )


@pytest.fixture(scope="module")
async def running(tmp_path_factory):
    async with AsyncExitStack() as stack:
        model, desk = await stack.enter_async_context(ModelServer()), await stack.enter_async_context(Desk())
        chats = {name: await stack.enter_async_context(driver()) for name, driver in DRIVERS.items()}
        service = Service(
            tmp_path_factory.mktemp("anywhere"),
            model.url,
            config=configure(desk, chats["slack"], chats["teams"]),
            env={name: value for chat in chats.values() for name, value in chat.env.items()},
        )
        await stack.enter_async_context(service)
        for chat in chats.values():
            chat.connect(service)
        yield Running(service, model, None, desk, chats)
        assert [each for chat in chats.values() for each in chat.violations] == []


@pytest.fixture
def slack(running):
    return running.chats["slack"]


@pytest.fixture
def teams(running):
    return running.chats["teams"]


@pytest.fixture
def ask(running, topic):
    def asking(chat, server, **how):
        running.model.on(topic, m.Function(f"{server}__add_note", {"note": topic}), "That is that.")
        return chat.ask(f"Note {topic}", **how)

    return asking


@pytest.fixture
def sent(running):
    running.desk.notes.clear()
    return running.desk.notes


async def card_in(chat, threads, *words):
    """Waits for the card that has all these words."""

    def find():
        cards = (each for thread in threads() for each in chat.shown(thread) if each.is_card)
        return next((card for card in cards if all(word in card.text for word in words)), None)

    return await until(find, describe=lambda: [chat.shown(thread) for thread in threads()])


async def told(chat, name, words):
    await until(
        lambda: any(words in each for each in chat.notices(name)), describe=lambda: chat.notices(name)
    )


@pytest.mark.parametrize("origin", ["teams", "console"])
async def test_slack_s_approvers_are_asked_directly_but_not_the_asker(
    running, slack, ask, sent, topic, origin
):
    chat = running.chats[origin]
    thread = await ask(chat, "inslack", direct=True)
    await chat.says(thread, "asked the approvers directly")
    card = await card_in(slack, lambda: slack.directs("ben"), topic)
    assert not any(topic in each for each in slack.notices("ana"))
    await slack.says(await slack.ask("pending", by="ana", direct=True), f"Note {topic}")

    await slack.click(card, "Approve", by="ben")

    await chat.says(thread, "Approved by Ben, and done")
    await card_in(slack, lambda: slack.directs("ben"), topic, "and done")
    assert sent == [topic]


async def test_an_approver_who_has_not_joined_the_public_channel_is_asked_directly(slack, ask, sent, topic):
    slack.workspace.channel(topic).not_joined = (slack.workspace.user("ben"),)
    thread = await ask(slack, "inslack", channel=topic)

    await slack.click(await card_in(slack, lambda: slack.directs("ben"), topic), "Approve", by="ben")

    await slack.says(thread, "That is that.")
    assert sent == [topic]


async def test_nobody_approves_their_own_request_from_the_other_platform(slack, teams, ask, sent, topic):
    thread = await ask(slack, "inteams")
    card = await card_in(teams, lambda: teams.threads("approvals"), topic)
    assert ("<at>Ben</at>" in card.text, "<at>Ana</at>" in card.text) == (True, False)

    await teams.click(card, "Approve", by="ana")
    await told(teams, "ana", "You took part in asking")
    await teams.click(card, "Approve", by="cy")
    await told(teams, "cy", "not one of them")
    await teams.click(card, "Withdraw", by="ana")

    await slack.says(thread, "Withdrawn by Ana")
    assert sent == []


async def test_a_request_in_teams_is_decided_in_the_console(running, teams, ask, sent, topic):
    console = running.chats["console"]
    thread = await ask(teams, "inconsole", channel=topic)

    await console.click(await card_in(console, lambda: console.directs("admin"), topic), "Approve")

    await teams.says(thread, "Approved by Admin, and done")
    assert sent == [topic]


async def test_pending_brings_the_card_to_an_approver_s_other_platform(slack, teams, ask, sent, topic):
    thread = await ask(slack, "inslack")
    await slack.card(thread)
    await teams.says(await teams.ask("pending", by="cy", direct=True), "No approval waits")
    for _ in range(2):
        await teams.says(await teams.ask("pending", by="ben", direct=True), f"Note {topic}")
    (card,) = [each for chat in teams.directs("ben") for each in teams.shown(chat) if each.is_card]

    await teams.click(card, "Approve", by="ben")

    await slack.says(thread, "Approved by Ben, and done")
    assert sent == [topic]


async def test_an_asker_who_cannot_be_told_from_the_approvers_is_refused(teams, ask, sent):
    await teams.says(
        await ask(teams, "inslack", by="nomail", direct=True), "I cannot tell whether the approvers"
    )
    assert sent == []


async def test_two_ids_of_one_person_are_not_two_approvers(slack, ask, sent):
    await slack.says(await ask(slack, "twice"), "needs 2 different approvers")
    assert sent == []


async def test_two_people_approve_and_every_card_follows(running, slack, teams, ask, sent, topic):
    thread = await ask(slack, "pair")
    here = await card_in(slack, lambda: [thread], "until 2 people")
    there = await card_in(teams, lambda: teams.threads("pairs"), topic)

    await slack.click(here, "Approve", by="cy")
    await card_in(teams, lambda: teams.threads("pairs"), topic, "Cy approved so far")
    await teams.click(there, "Approve", by="cy")
    await told(teams, "cy", "needs another approver")
    assert sent == []
    await asyncio.gather(*(teams.click(there, "Approve", by="dee") for _ in range(2)))

    for chat, threads in (slack, [thread]), (teams, teams.threads("pairs")):
        assert (await card_in(chat, threads.copy, topic, "Approved by Cy, Dee, and done")).buttons == []
    assert sent == [topic]


async def test_an_undecided_request_escalates_to_another_platform(slack, teams, ask, sent, topic):
    thread = await ask(slack, "slow")
    card = await card_in(teams, lambda: teams.directs("boss"), topic)

    await teams.click(card, "Deny", by="boss", reason="Not now")

    assert (await card_in(slack, lambda: [thread], "Denied by Boss", "Not now")).buttons == []
    assert sent == []


async def test_an_approver_who_cannot_be_reached_is_named_and_the_others_decide(slack, ask, sent, topic):
    thread = await ask(slack, "partly")
    await slack.says(thread, "could not post the approval card to `teams:uninstalled`")

    await slack.click(await slack.card(thread), "Approve", by="fay")

    await slack.says(thread, "Approved by Fay, and done")
    assert sent == [topic]

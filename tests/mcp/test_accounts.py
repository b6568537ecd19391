"""People's own accounts, through the real service and `oidc-provider`."""

import re
from contextlib import AsyncExitStack
from types import SimpleNamespace

import aiohttp
import pytest

from tests.fakes import model as m
from tests.fakes.console import ConsoleChat
from tests.fakes.slack import FakeSlack
from tests.fakes.teams import FakeTeams
from tests.harness.service import Service
from tests.harness.waiting import until
from tests.mcp.tickets import Tickets, sign_in

CONFIG = """
messages_per_minute = 1000

[profiles.default]
mcp = ["tickets"]

[mcp.tickets]
url = "{url}"
account = "person"
reads = ["get_*"]
approvers = ["asker"]
"""
NIGHTLY = """
in_channels = true

[automations.nightly]
channel = "{channel}"
owner = "{owner}"
prompt = "my tickets"
webhook_secret_env = "HOOK"
cooldown_seconds = 0
"""


def script(request):
    if found := re.search(r"tickets of <(\w+)>", str(request.items)):
        return f"You are {found[1]}."
    if not re.search("my tickets|file one", request.text):
        return "Understood."
    tool, arguments = (
        ("file_ticket", '{"title": "Printer"}') if "file one" in request.text else ("get_mine", "{}")
    )
    if f"tickets__{tool}" in request.tools:
        return m.Function(f"tickets__{tool}", arguments)
    return m.Function("call_tool", {"server": "tickets", "tool": tool, "arguments": arguments})


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        model, tickets = await enter(m.ModelServer()), await enter(Tickets())
        chats = {
            "slack": await enter(FakeSlack()),
            "teams": await enter(FakeTeams()),
            "console": await enter(ConsoleChat()),
        }
        env = {name: value for chat in chats.values() for name, value in chat.env.items()}
        env |= {"HOOK": "hook-secret", "SAYSO_LOG_LEVEL": "debug", "CLIENT_SECRET": "registered-secret"}
        config, model.default = CONFIG.format(url=tickets.url), script
        service = Service(tmp_path_factory.mktemp("accounts"), model.url, config=config, env=env)
        service.env["SAYSO_PUBLIC_URL"] = service.url
        await enter(service)
        for chat in chats.values():
            chat.connect(service)
        yield SimpleNamespace(
            model=model, tickets=tickets, service=service, config=config, chats=chats, **chats
        )
        assert model.violations + [each for chat in chats.values() for each in chat.violations] == []
        assert '"exception"' not in service.log()


async def link_in(rig, read, number=1):
    found = await until(
        lambda: re.findall(rf"{rig.tickets.issuer}/auth\?[^\s)>|]+", read())[number - 1 :], describe=read
    )
    return found[0]


async def code_for(link, name):
    _, page = await sign_in(link, name)
    return re.search(r"<code>(connect \d+)</code>", page)[1]


async def connected(rig, name, chat=None):
    """Asks, signs in, and brings the code back. Returns the thread once its request is answered."""
    chat = chat or rig.slack
    thread = await chat.ask("my tickets", by=name, direct=True)
    await chat.reply(thread, await code_for(await link_in(rig, lambda: chat.text(thread)), name), by=name)
    await chat.says(thread, f"You are {name}.")
    return thread


@pytest.mark.parametrize("platform", ["slack", "teams", "console"])
async def test_the_first_use_asks_for_a_sign_in_and_then_carries_on_as_that_person(rig, platform):
    chat, name = rig.chats[platform], "ana" if platform == "console" else f"{platform}ana"
    thread = await connected(rig, name, chat)

    await chat.reply(thread, "file one", by=name)
    card = await chat.card(thread)
    assert "own account at tickets" in card.text
    await chat.click(card, "Approve", by="admin" if platform == "console" else name)

    await until(lambda: (name, "Printer") in rig.tickets.filed)


async def test_two_people_get_their_own_data_and_no_token_is_left_readable(rig):
    threads = [await connected(rig, name) for name in ("bo", "cy")]
    rig.tickets.stale |= {*rig.tickets.tokens_of("bo")}

    await rig.slack.reply(threads[0], "my tickets", by="bo")

    await until(lambda: rig.slack.text(threads[0]).count("You are bo.") == 2)
    assert len(rig.tickets.tokens_of("bo")) == 2
    assert "cy" not in rig.slack.text(threads[0]).split()
    _, export = await rig.service.run("audit", "export")
    files = b"".join(file.read_bytes() for file in rig.service.folder.rglob("*") if file.is_file())
    everything = [
        export,
        files.decode(errors="replace"),
        *(str(request.body) for request in rig.model.requests),
    ]
    assert "connected" in export
    assert not [token for token in rig.tickets.tokens for each in everything if token in each]


async def test_a_forwarded_link_connects_nobody(rig):
    slack = rig.slack
    thread = await slack.ask("my tickets", by="mal", direct=True)
    callback, page = await sign_in(await link_in(rig, lambda: slack.text(thread)), "victim")
    assert "It works only for mal" in page.replace("Mal", "mal")

    async with aiohttp.request("GET", callback.update_query(code="guessed")) as again:
        assert (again.status, "connect" in (await again.text()).partition("<code>")[2]) == (400, False)
    code = re.search(r"<code>(.*)</code>", page)[1]
    for name in ("victim", "mal"):
        await slack.says(await slack.ask(code, by=name, direct=True), "nothing was connected")

    await slack.reply(thread, "my tickets", by="mal")
    await link_in(rig, lambda: slack.text(thread), 2)
    assert rig.tickets.tokens_of("victim") == []


@pytest.mark.parametrize("platform", ["slack", "teams"])
async def test_a_request_in_a_channel_is_answered_in_the_asker_s_direct_messages(rig, platform):
    chat, name = rig.chats[platform], f"{platform}di"
    await connected(rig, name, chat)
    thread = await chat.ask("The printer on floor 3 is broken", by="ben", channel=name, mention=False)

    await chat.reply(thread, "my tickets, please", by=name)

    await chat.says(thread, "I answer in your direct messages")
    await until(
        lambda: "\n".join(chat.notices(name)).partition("You asked in a channel")[2].count(f"You are {name}.")
    )
    assert "You are" not in chat.text(thread)
    assert "floor 3" in rig.model.requests[-1].context_text


async def test_a_revoked_token_asks_for_a_new_sign_in_also_under_a_card(rig):
    slack, thread = rig.slack, await connected(rig, "ed")
    await slack.reply(thread, "file one", by="ed")
    card = await slack.card(thread)
    await rig.tickets.revoke("ed")

    await slack.click(card, "Approve", by="ed")

    await slack.reply(
        thread, await code_for(await link_in(rig, lambda: slack.text(thread), 2), "ed"), by="ed"
    )
    assert ("ed", "Printer") not in rig.tickets.filed
    await slack.click(await slack.card(thread, 2), "Approve", by="ed")
    await until(lambda: ("ed", "Printer") in rig.tickets.filed)


async def test_disconnect_revokes_the_token_and_empties_what_it_showed(rig):
    slack, thread = rig.slack, await connected(rig, "flo")
    await slack.reply(thread, "accounts", by="flo")
    await slack.says(thread, ": connected")

    await slack.reply(thread, "Disconnect Tickets.", by="flo")
    await slack.says(thread, "its access is revoked")

    assert await rig.tickets.verify_token(rig.tickets.tokens_of("flo")[-1]) is None
    await slack.reply(thread, "my tickets", by="flo")
    await link_in(rig, lambda: slack.text(thread), 2)
    assert "<flo>" not in rig.model.requests[-1].context_text


async def test_forget_removes_a_person_s_tokens(rig):
    await connected(rig, "gus")

    status, output = await rig.service.run("forget", "--person", rig.slack.person("gus"), "--yes")

    assert (status, "their own accounts" in output) == (0, True), output
    await rig.slack.says(await rig.slack.ask("accounts", by="gus", direct=True), "not connected")
    assert (await rig.service.run("mcp", "tools", "tickets", "--person", rig.slack.person("gus")))[0] == 1


async def fire(service):
    headers = {"Authorization": "Bearer hook-secret"}
    async with aiohttp.request("POST", f"{service.url}/hooks/nightly", json={}, headers=headers) as response:
        assert response.ok


async def test_an_automation_acts_as_its_owner_or_tells_them_and_a_registered_client_works(rig):
    slack, service, tickets = rig.slack, rig.service, rig.tickets
    await tickets.start_provider(f"{service.url}/not-yet")
    redirect = re.search(r"Register (\S+) at", (await service.run("doctor"))[1])[1]
    await tickets.start_provider(redirect)
    client = (
        f'oauth = {{ issuer = "{tickets.issuer}", client_id = "sayso", client_secret_env = "CLIENT_SECRET" }}'
    )
    service.configure(
        rig.config + client + NIGHTLY.format(channel=slack.channel("night"), owner=slack.person("hal"))
    )
    await service.stop()
    await service.start()

    await fire(service)
    await until(lambda: "connect tickets" in "".join(slack.notices("hal")))
    thread = await slack.ask("connect tickets", by="hal", channel="night")
    await slack.says(thread, "in a direct message")
    assert tickets.issuer not in slack.text(thread)
    code = await code_for(await link_in(rig, lambda: "\n".join(slack.notices("hal"))), "hal")
    await slack.says(await slack.ask(code, by="hal", direct=True), "is connected")
    await fire(service)

    await until(lambda: "You are hal." in "".join(map(slack.text, slack.threads("night"))))


async def test_an_automation_shows_its_owner_s_account_in_nobody_else_s_direct_messages(rig):
    slack, service = rig.slack, rig.service
    await rig.tickets.start_provider()
    nightly = NIGHTLY.format(channel=slack.person("jo"), owner=slack.person("ida"))
    service.configure(rig.config + nightly.replace("in_channels = true", ""))
    await service.stop()
    await service.start()
    await connected(rig, "ida")

    await fire(service)

    await until(lambda: re.search("You are ida|in_channels", "".join(slack.notices("jo"))))
    assert "You are ida" not in "".join(slack.notices("jo"))


async def test_the_console_s_operator_can_have_their_own_expired_card_asked_again(rig):
    chat = rig.console
    rig.service.configure(rig.config + "approval_minutes = 0.01")
    await rig.service.stop()
    await rig.service.start()
    await chat.says(await chat.ask("disconnect tickets"), "tickets")
    thread = await connected(rig, "kim", chat)
    await chat.reply(thread, "file one")
    (card,) = await until(lambda: [each for each in chat.shown(thread) if each.buttons == ["Ask again"]])

    await chat.click(card, "Ask again")

    assert "approver" not in chat.notices("admin")[-1]
    await until(lambda: "try the expired request again" in rig.model.requests[-1].text)

"""Who gets a live view, its code and its login. Servers stand in for two sandboxes, of which one is full."""

import json
import re
from contextlib import AsyncExitStack
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web

from bot.config import Config
from tests.fakes import model as m
from tests.fakes.slack import FakeSlack
from tests.harness.service import Service
from tests.harness.waiting import until
from tests.sandbox.site import Site

CONFIG = """
messages_per_minute = 1000
profiles.default.sites = ["hr", "wiki"]
sites.hr = { origins = ["https://hr.test"], account = "person", approvers = ["asker"] }
sites.wiki = { origins = ["https://wiki.test"], account = "person", in_channels = true, approvers = ["{boss}"] }
"""
SCREEN = {"width": 390, "height": 600}


class Anywhere(dict):
    """Routes by the start of the path."""

    def get(self, path, default=None):
        return super().get(path.split("/")[1], default)


def script(request):
    verb, site = ["", *re.findall(r"(open|save) (hr|wiki)", request.text)][-1] or ("", "")
    return m.Function("goto", {"url": f"https://{site}.test/{verb}"}) if site else "Understood."


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    async def view(request):
        typed = (await request.json())["screen"]["gestures"]
        return web.json_response({"state": "done", "login": typed[0]["text"]} if typed else {"state": "open"})

    async def command(request):
        order = (await request.json())["order"]
        own = order.get("visit", {}).get("own")
        if order["kind"] == "replay":
            return web.json_response({"problem": "login_expired"})
        if order.get("url", "").endswith("/save"):
            hold = {"id": "1", "requests": [{"method": "POST", "url": order["url"]}]}
            return web.json_response(
                {"hold": hold, "trail": {"steps": [{"kind": "goto", "text": order["url"]}]}}
            )
        page = own and {"url": "https://hr.test/", "title": f"seen by {own['state'].split('-')[0]}"}
        return web.json_response(page | {"renewed": own | {"state": own["state"] + "+"}} if own else {})

    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        model, slack, sandbox = await enter(m.ModelServer()), await enter(FakeSlack()), await enter(Site())
        sandbox.routes, model.default = Anywhere(views=view, browsers=command), script
        full, busy = await enter(Site()), {"state": "busy", "problem": "busy"}
        full.routes = Anywhere(dict.fromkeys(("views", "browsers"), lambda _: web.json_response(busy)))
        env = slack.env | {"SAYSO_SANDBOX_URL": f"{full.origin},{sandbox.origin}", "SAYSO_SANDBOX_TOKEN": "t"}
        env["SAYSO_LOG_LEVEL"] = "debug"
        config = CONFIG.replace("{boss}", slack.person("boss"))
        service = Service(tmp_path_factory.mktemp("logins"), model.url, config=config, env=env)
        service.env["SAYSO_PUBLIC_URL"] = service.url
        slack.connect(await enter(service))
        yield SimpleNamespace(model=model, slack=slack, sandbox=sandbox, service=service)
        stored = [path.read_bytes() for path in (service.folder / "home").iterdir() if path.is_file()]
        assert "-cookie" not in repr(
            [stored, service.log(), slack.calls, [each.body for each in model.requests]]
        )


async def link_for(rig, name):
    """The newest in that person's direct messages."""
    channel = rig.slack.workspace.direct(rig.slack.person(name).removeprefix("slack:")).id

    def links():
        said = (each.args for each in rig.slack.calls if each.channel == channel)
        return re.findall(rf"{rig.service.url}/sign-in/\w{{40}}", repr([*said]))

    return (await until(links))[-1]


def browser():
    return aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True))


async def step(http, link, **screen):
    async with http.post(link, json=SCREEN | screen) as response:
        return await response.json() if response.ok else {"state": response.status}


async def code_for(link, name):
    async with browser() as http:
        assert [(await step(http, link, start=True))["state"] for _ in range(2)] == ["claimed", "open"]
        done = await step(http, link, gestures=[{"kind": "type", "text": f"{name}-cookie"}])
        assert await step(http, link) == done == {"state": "done", "code": done["code"]}
    return f"connect {done['code']}"


async def test_a_request_in_a_channel_is_carried_over_and_its_link_serves_one_browser(rig):
    thread = await rig.slack.ask("open hr", by="cho")
    await rig.slack.says(thread, "I answer in your direct messages")
    link = await link_for(rig, "cho")
    assert "/sign-in/" not in rig.slack.text(thread) + repr([each.body for each in rig.model.requests])

    async with browser() as first, browser() as second:
        answers = [
            await step(second, link),
            await step(first, link, start=True),
            await step(second, link, start=True),
            await step(first, link, start=True),
            await step(first, link + "0"),
            await step(first, link, width=0),
        ]
    assert [each["state"] for each in answers] == ["new", "claimed", "taken", "open", "expired", 400]


async def test_a_forwarded_link_connects_nobody(rig):
    slack = rig.slack
    thread = await slack.ask("connect hr", by="dan", direct=True)
    code = await code_for(await link_for(rig, "dan"), "eve")
    await slack.says(await slack.ask(code, by="eve", direct=True), "nothing was connected")
    await slack.reply(thread, code, by="dan")
    await slack.says(thread, "nothing was connected")


async def test_in_a_channel_each_person_browses_with_their_own_newest_login(rig):
    slack = rig.slack
    thread = await slack.ask("open wiki")
    await slack.reply(thread, await code_for(await link_for(rig, "ana"), "ana"))
    await slack.says(thread, "Understood.")
    await slack.reply(thread, "open wiki")
    await until(lambda: slack.text(thread).count("Understood.") == 2)
    assert "seen by ana" in rig.model.requests[-1].text

    await slack.reply(thread, "open wiki", by="ben")
    await link_for(rig, "ben")
    assert "seen by ana" not in str(rig.model.requests[-1].items)
    sent = [json.loads(each.body)["order"] for each in rig.sandbox.writes if each.path.endswith("/commands")]
    assert [order["visit"]["own"]["state"] for order in sent] == ["ana-cookie", "ana-cookie+"]


async def card_of(rig, name, site, **where):
    thread = await rig.slack.ask(f"save {site}", by=name, **where)
    await rig.slack.reply(thread, await code_for(await link_for(rig, name), name), by=name)
    return thread, await rig.slack.card(thread)


async def test_a_login_that_expired_while_its_card_waited_is_named_and_asked_for(rig):
    slack = rig.slack
    thread, card = await card_of(rig, "fay", "hr", direct=True)
    first = await link_for(rig, "fay")
    await slack.click(card, "Approve", by="fay")
    await slack.says(thread, "the login to the site has expired")
    await until(lambda: slack.text(thread).count("I need your own account") == 2)

    await slack.reply(thread, await code_for(await link_for(rig, "fay"), "fay"), by="fay")
    assert "Approve" in (await slack.card(thread, 2)).buttons
    assert await link_for(rig, "fay") != first


async def test_a_card_sends_nothing_after_disconnect(rig):
    thread, card = await card_of(rig, "gil", "hr", direct=True)
    await rig.slack.says(await rig.slack.ask("disconnect hr", by="gil", direct=True), "deleted my access")
    before = len(rig.sandbox.writes)

    await rig.slack.click(card, "Approve", by="gil")

    await rig.slack.says(thread, "Withdrawn: what the thread may use has changed")
    orders = [json.loads(each.body or "{}").get("order") for each in rig.sandbox.writes[before:]]
    assert {order["kind"] for order in orders if order} == {"close"}


async def test_an_approver_who_only_signed_in_from_the_thread_is_still_asked(rig):
    slack = rig.slack
    thread = await slack.ask("connect wiki", by="boss")
    await slack.reply(thread, await code_for(await link_for(rig, "boss"), "boss"), by="boss")
    await slack.says(thread, "is connected")

    await slack.reply(thread, "save wiki", by="hal")
    await slack.reply(thread, await code_for(await link_for(rig, "hal"), "hal"), by="hal")
    await slack.card(thread)


def test_a_site_has_one_kind_of_account():
    site = {"origins": ["https://hr.test"], "account": "person"}
    with pytest.raises(ValueError, match="people sign in themselves"):
        Config.model_validate(
            {"sites": {"hr": site | {"basic_auth": {"user": "a", "secret": "SAYSO_SECRET_A"}}}}
        )

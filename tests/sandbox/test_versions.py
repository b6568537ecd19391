"""A sandbox outlives an upgrade of the bot, and the other way round.

wire-0.1.json is the JSON schema of release 0.1's `sandbox/wire.py`, which takes no unknown field or value.
"""

import json
from pathlib import Path

import aiohttp
import jsonschema
import pytest
from aiohttp import web

from bot.config import Config
from bot.toolsets.browser.client import Sandbox as Client
from bot.toolsets.browser.client import SandboxDown, SandboxTooOld
from sandbox import wire
from sayso.doctor.sites import check_sites
from tests.harness.sandbox import TOKEN
from tests.sandbox.site import CLICK, Pilot, html

RELEASE_0_1 = json.loads(Path(__file__).with_name("wire-0.1.json").read_text(encoding="utf-8"))
SITE = {
    "origins": ["http://127.0.0.1:9/app/"],
    "reads": [{"path": "/search"}],
    "login": {"url": "http://127.0.0.1:9/login", "steps": [{"click": "button"}]},
}
CONFIG = Config.model_validate({"sites": {"hr": SITE}})
VISIT = wire.Visit(site="hr", rules=CONFIG.sites["hr"].rules)


def read_as_0_1(name, data):
    jsonschema.validate(data, {"$ref": f"#/$defs/{name}", "$defs": RELEASE_0_1})
    return data


@pytest.fixture
async def client(site):
    """Today's bot, with `site` in the sandbox's place."""
    async with aiohttp.ClientSession() as http:
        yield Client(http, site.origin, TOKEN)


def answers(site, path, data):
    site.routes[path] = lambda _: web.json_response(data)


async def test_a_bot_of_0_1_reads_every_answer(sandbox, site):
    site.routes = {
        "/": "<form method=post action=/save><input name=a value=b hidden><button class=here>Save</button></form>",
        "/save": lambda _: html("No", status=401, headers={"WWW-Authenticate": "Basic realm=hr"}),
    }
    async with (
        aiohttp.ClientSession(sandbox.url, headers={"Authorization": f"Bearer {TOKEN}"}) as old_bot,
        Pilot(sandbox, site) as pilot,
    ):

        async def send(**order):
            command = read_as_0_1("Command", {"key": "1", "order": order})
            async with old_bot.post(f"/browsers/{pilot.id}/commands", json=command) as response:
                return read_as_0_1("Result", await response.json())

        async with old_bot.get("/health") as response:
            read_as_0_1("Health", await response.json())
        held = await send(
            kind="act", visit={"site": "hr", "rules": {"origins": [site.origin]}}, actions=[CLICK]
        )
        released = await send(kind="release", hold=held["hold"]["id"])
    assert (released["deliveries"][0]["status"], released["problem"]) == (401, "unreachable")
    assert (await sandbox.health()).version == wire.VERSION


def test_no_closed_set_has_gained_a_value():
    today = {
        **wire.Result.model_json_schema()["$defs"],
        **{kind.__name__: kind.model_json_schema() for kind in (wire.Result, wire.Health)},
    }
    for name, field in (
        ("Result", "problem"),
        ("Delivery", "state"),
        ("GateEntry", "verdict"),
        ("Health", "isolation"),
    ):
        then, now = (schemas[name]["properties"][field] for schemas in (RELEASE_0_1, today))
        assert then.items() <= now.items()


async def test_a_sandbox_of_0_1_reads_every_command(site, client):
    answers(site, "/browsers/a/commands", {})
    orders = [
        *(wire.Act(visit=VISIT, actions=[CLICK]), wire.Goto(visit=VISIT, url="/"), wire.Back(visit=VISIT)),
        wire.Upload(visit=VISIT, file=wire.File(name="a.txt", data=b"a")),
        *(wire.Release(hold="1"), wire.Drop(hold="1"), wire.Close()),
    ]
    for order in orders:
        await client.send("a", "1", order)
    sent = [read_as_0_1("Command", json.loads(arrival.body)) for arrival in site.writes]
    assert [command["order"]["kind"] for command in sent] == [order.kind for order in orders]


async def test_a_sandbox_of_0_1_refuses_to_browse_by_text_and_doctor_names_the_cure(
    site, client, monkeypatch
):
    def as_0_1(_):
        try:
            read_as_0_1("Command", json.loads(site.writes[-1].body))
        except jsonschema.ValidationError:
            return web.Response(status=400, text="order.act.visit.by_text: Extra inputs are not permitted")
        return web.json_response({})

    monkeypatch.setattr("secrets.token_hex", lambda _: "a")
    site.routes["/browsers/a/commands"] = as_0_1
    answers(site, "/health", {"isolation": "full", "browsers": 0, "max_browsers": 8})
    visit = VISIT.model_copy(update={"by_text": True})
    with pytest.raises(SandboxTooOld, match="older than the bot"):
        await client.send("a", "1", wire.Goto(visit=visit, url="/"))
    assert len(site.writes) == 1

    config = {"profiles": {"default": {"sites": ["hr"]}}, "sites": {"hr": SITE | {"browse": "text"}}}
    *_, refusal = [check async for check in check_sites(Config.model_validate(config), client)]
    assert (refusal.ok, refusal.remedy) == (False, "Upgrade it, and restart it.")


async def test_doctor_warns_of_a_sandbox_of_0_1_that_gives_no_warning(site, client):
    answers(
        site, "/health", read_as_0_1("Health", {"isolation": "namespace", "browsers": 0, "max_browsers": 8})
    )
    isolation, age = [check async for check in check_sites(Config.model_validate({}), client)]
    assert (isolation.warns, "without its own sandbox" in isolation.detail) == (True, True)
    assert (age.warns, "older than the bot" in age.detail) == (True, True)


async def test_a_later_sandbox_may_add_a_field_to_any_answer(site, client):
    new = {"added_later": [1]}
    request = {
        "method": "POST",
        "url": "/",
        "fields": [{"label": "A", "name": "a", "value": "1", **new}],
        **new,
    }
    result = {
        "hold": {"id": "1", "requests": [request], **new},
        "deliveries": [{"state": "sent", **new}],
        "downloads": [{"name": "a.txt", "data": "YQ==", **new}],
        "gate": [{"method": "POST", "origin": "", "path": "/", "verdict": "held", **new}],
    }
    answers(site, "/browsers/a/commands", result | new | {"cause": "added_later"})
    answers(site, "/health", {"version": 99, "isolation": "full", "browsers": 0, "max_browsers": 8, **new})
    assert (await client.send("a", "1", wire.Close())).downloads == [wire.File(name="a.txt", data=b"a")]
    assert (await client.health()).version == 99


@pytest.mark.parametrize(
    "place", ["", "order", "order.visit", "order.visit.rules", "order.visit.rules.login", "order.file"]
)
async def test_a_command_with_an_unknown_field_is_refused(sandbox, place):
    order = wire.Upload(visit=VISIT, file=wire.File(name="a.txt", data=b"a"))
    command = part = wire.Command(key="1", order=order).model_dump(mode="json")
    for key in filter(None, place.split(".")):
        part = part[key]
    part["added_later"] = 1
    async with sandbox.request("POST", "/browsers/a/commands", json=command) as response:
        assert (response.status, "added_later" in await response.text()) == (400, True)


@pytest.mark.parametrize(
    ("status", "text", "words"),
    [(400, "order.sockets: Extra inputs", "order.sockets"), (200, "<html>", "not one of")],
)
async def test_an_answer_that_is_no_result_is_named(site, client, status, text, words):
    site.routes["/browsers/a/commands"] = lambda _: web.Response(status=status, text=text)
    with pytest.raises(SandboxDown, match=words):
        await client.send("a", "1", wire.Close(), patience=0)

"""No private result enters a request that somebody else's turn sends."""

import itertools
import random
import re

import pytest
from mcp.client.oauth import BearerAuth

from bot.cards import Click
from bot.chain.items import digest
from bot.values import Person, Thread
from tests.fakes import model as m
from tests.fakes.desk import text

PEOPLE = [Person(id=f"console:{name}", name=name) for name in ("ana", "ben", "cy")]
CHANNELS = [Thread(id=f"console:chat:{n}", channel="console:chat", kind="channel") for n in (1, 2)]
SERVERS = ("own", "shown", "staff")


class Named(BearerAuth):
    async def get_tokens(self):
        return None


class Connected:
    """Accounts whose token is their owner's name."""

    def __init__(self):
        self.notes = dict.fromkeys(itertools.product(SERVERS, (person.id for person in PEOPLE)), "")

    def auth(self, server, person_id):
        return Named(person_id)

    async def note(self, server, person_id):
        return self.notes.get((server, person_id))

    async def keep_note(self, server, person_id, old, new):
        if (server, person_id) in self.notes:
            self.notes[server, person_id] = new

    async def link(self, *_):
        return "https://id.example/"


def script(request):
    """Calls what the newest message names. Its answers repeat nothing, since what is shown may be passed on."""
    if any("call_id" in item for item in request.items) or "[Approval]" in request.text:
        return "Done."
    if not (wanted := re.findall(r"use (\w+) (\w+)", request.text)):
        return "Hello."
    server, tool = wanted[-1]
    arguments = f'{{"id": 1, "note": "", "server": "{server}"}}'
    return m.Function("call_tool", {"server": server, "tool": tool, "arguments": arguments}, misbehave=True)


@pytest.mark.parametrize("seed", range(4))
async def test_random_speakers_threads_and_changes_of_rights(scene, desk, seed):
    async def private(arguments, request):
        return text(
            f"<{arguments['server']} {request.headers.get('Authorization', '').removeprefix('Bearer ')}>"
        )

    async def start():
        common = {"url": desk.url, "reads": ["get_*"], "approvers": ["asker"]}
        servers = {
            "own": common | {"account": "person"},
            "shown": common | {"account": "person", "in_channels": True},
            "staff": common | {"users": sorted(staff)},
        }
        await scene.start(
            config={"profiles": {"default": {"mcp": SERVERS}}, "mcp": servers, "messages_per_minute": 999}
        )

    chance, staff, seen = random.Random(seed), {"console:ana"}, set()
    accounts = scene.bot.accounts = Connected()
    desk.on = {"get_note": private, "add_note": private}
    scene.model.default = script
    await start()
    for _ in range(45):
        person, before, roll = chance.choice(PEOPLE), len(scene.model.requests), chance.random()
        direct = await scene.bot.platform.open_thread(person.id, "")
        if roll < 0.08:
            staff ^= {person.id}
            await start()
        elif roll < 0.16:
            key = chance.choice(SERVERS[:2]), person.id
            if accounts.notes.pop(key, None) is None:
                accounts.notes[key] = ""
        else:
            words = f"use {chance.choice(SERVERS)} {chance.choice(['get_note', 'get_note', 'add_note'])}"
            thread = chance.choice([*CHANNELS, direct])
            await scene.say(words if roll < 0.8 else "hello", by=person, thread=thread)
            for approval in await scene.bot.approvals.open():
                click = Click(
                    card_id=approval.id,
                    action="approve",
                    person=person,
                    channel=approval.request.thread.channel,
                )
                await scene.bot.inbox.click(click)
                await scene.settle()
        for request in scene.model.requests[before:]:
            for server, owner in re.findall(r"<(own|shown|staff) (\S*)>", request.context_text):
                seen.add(server)
                assert person.id in staff if server == "staff" else owner == person.id
                assert server == "staff" or (server, owner) in accounts.notes
                assert server != "own" or request.body["safety_identifier"] == digest(direct.id)
    assert seen == {*SERVERS}


async def own_account(scene, desk, **keys):
    scene.bot.accounts = Connected()
    server = {"url": desk.url, "account": "person", "reads": ["get_*"]} | keys
    profile = {"mcp": ["own"], "sites": ["hr"]}
    await scene.start(config={"profiles": {"default": profile}, "mcp": {"own": server}})


def get_note(arguments):
    return m.Function("call_tool", {"server": "own", "tool": "get_note", "arguments": arguments})


async def test_a_refusal_that_quotes_one_s_own_schema_is_not_for_the_next_speaker(scene, desk):
    desk.tools[0]["inputSchema"]["properties"]["id"] = {"enum": ["project-nightjar"]}
    await own_account(scene, desk, in_channels=True)
    await scene.ask(get_note('{"id": 1}'), "No such project.", "Hello.")
    assert "nightjar" in scene.model.requests[-1].context_text

    await scene.say("hello", by=PEOPLE[1])

    assert "nightjar" not in scene.model.requests[-1].context_text


async def test_flagged_steps_have_an_outcome_when_their_request_moves_to_a_direct_message(scene, desk):
    await own_account(scene, desk)
    await scene.ask([m.Computer([m.screenshot()], ["Suspicious."]), get_note('{"id": 1}')], "Done.")

    await scene.click("approve")
    await scene.settle()

    assert await scene.sql("SELECT state FROM approvals") == [("unknown",)]


async def test_whoever_is_quoted_in_a_carried_request_is_found_there_though_it_is_refused(scene, desk):
    scene.bot.accounts = Connected()
    profiles = {
        "default": {"mcp": ["own"], "users": ["console:cy"]},
        "team": {"mcp": ["own"], "channels": ["console:chat"], "users": [each.id for each in PEOPLE]},
    }
    await scene.start(config={"profiles": profiles, "mcp": {"own": {"url": desk.url, "account": "person"}}})
    scene.model.on("hello", "Hello.")
    await scene.say("hello", by=PEOPLE[1])

    await scene.ask(get_note('{"id": 1}'))

    assert await scene.sql("SELECT status FROM turns WHERE kind = 'carried'") == [("failed",)]
    turns = await scene.bot.store.traces.spoke_in("console:ben")
    assert "console:direct:console:ana" in {turn.thread_id for turn in turns}


@pytest.mark.parametrize("zero_retention", [False], ids=["chained"])
@pytest.mark.parametrize("direct_model", ["own", "gpt-6-luna"])
async def test_a_thread_on_a_server_of_its_own_is_not_carried_to_another(scene, desk, direct_model):
    scene.bot.accounts = Connected()
    async with m.ModelServer(script, key="") as own:
        await scene.start(
            config={
                "models": {"own": {"url": own.url}},
                "mcp": {"own": {"url": desk.url, "account": "person", "reads": ["get_*"]}},
                "profiles": {
                    "default": {"mcp": ["own"], "model": direct_model},
                    "hr": {"channels": [CHANNELS[0].channel], "model": "own"},
                },
            }
        )
        own.on("salary", m.Function("own__get_note", {"id": 1}))
        await scene.say("salary", thread=CHANNELS[0])

    assert scene.model.requests == []
    assert ("will not take this thread along" in scene.text) == (direct_model != "own")
    assert len(own.requests) == 1 + (direct_model == "own")


@pytest.mark.parametrize("read_before", [False, True])
async def test_web_search_stays_withheld_from_what_is_carried_to_a_direct_message(scene, desk, read_before):
    scene.bot.accounts = Connected()
    servers = {
        "staff": {"url": desk.url, "reads": ["get_*"]},
        "own": {"url": desk.url, "account": "person", "reads": ["get_*"]},
    }
    await scene.start(config={"profiles": {"default": {"mcp": [*servers]}}, "mcp": servers})
    scene.model.on("Carry on", "Here.")
    scene.model.on("budget", m.Function("staff__get_note", {"id": 1}), "It is 9 million.")
    scene.model.on(
        "salary", m.Function("call_tool", {"server": "own", "tool": "get_note", "arguments": "{}"})
    )

    for asked in ["budget"] * read_before + ["salary"]:
        await scene.say(asked, thread=CHANNELS[0])
    await scene.settle()

    carried = scene.model.requests[-1]
    assert ("Carry on" in carried.text, "9 million" in carried.text) == (True, read_before)
    assert ("web_search" in carried.tools) != read_before

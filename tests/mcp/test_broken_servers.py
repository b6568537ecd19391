"""A server that misbehaves costs the call that needs it, and nothing else."""

import asyncio
import json
import os
from contextlib import suppress

import pytest
from aiohttp import web

from bot.toolsets.mcp.connection import ServerDown
from tests.core.scene import chained_only  # noqa: F401 - a fixture
from tests.fakes import model as m
from tests.fakes.desk import text, tool
from tests.harness.waiting import until
from tests.mcp.test_reads import GET, answers, names, told


async def offer(scene, desk, schema):
    desk.tools[0] = tool("get_note", id={"type": "integer"})
    desk.tools[0]["inputSchema"] |= schema
    await scene.bot.servers.list_tools("desk")


def nested(depth):
    return {"not": nested(depth - 1)} if depth else {}


@pytest.mark.parametrize(
    "odd",
    [
        {"type": "int"},
        {"type": "string", "required": True},
        {"type": "array", "items": [{"type": "string"}]},
        {"pattern": r"^\p{L}+$"},
        {"$ref": "#/$defs/missing"},
        {"maximum": float("inf")},
        {"enum": [f"project {n}" for n in range(50_000)]},
        nested(190),
    ],
    ids=lambda odd: str(odd)[:30],
)
async def test_a_schema_that_the_api_may_refuse_is_not_declared_but_can_be_called(scene, desk, odd):
    await offer(scene, desk, {"properties": {"id": {"type": "integer"}, "odd": odd}})

    await scene.ask(
        m.Function("call_tool", {"server": "desk", "tool": "get_note", "arguments": '{"id": 7}'}), "Done."
    )

    assert names(scene.model.requests[0])[2:] == ["desk__add_note", "find_tools", "call_tool"]
    assert desk.calls == [("get_note", {"id": 7})]


SLOW = "^(a|a)+$"
DOUBLING = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(60)} | {"60": {}}
DRAFT = "https://json-schema.org/draft/2020-12/schema"


@pytest.mark.parametrize(
    ("schema", "is_called"),
    [
        ({"additionalProperties": {"pattern": SLOW}}, False),
        ({"additionalProperties": {"$schema": DRAFT, "pattern": SLOW}}, False),
        ({"$defs": DOUBLING, "$ref": "#/$defs/0"}, False),
        ({"patternProperties": {SLOW: {}}, "additionalProperties": False}, True),
        ({"additionalProperties": {"pattern": r"^\p{L}+!$"}}, True),
        ({"additionalProperties": {"pattern": r"^\d"}}, False),
    ],
)
async def test_no_schema_makes_the_check_of_arguments_last(scene, desk, schema, is_called):
    await offer(scene, desk, schema)
    arguments = json.dumps({"id": 7, "a" * 60 + "!": "a" * 60 + "!"})

    await scene.ask(
        m.Function("desk__get_note", arguments, misbehave=True),
        "Done.",
    )

    assert (bool(desk.calls), "do not fit" in told(scene)) == (is_called, not is_called)


async def stream(request, kind):
    response = web.StreamResponse(headers={"Content-Type": kind})
    await response.prepare(request)
    return response


async def test_an_answer_without_end_is_not_read_to_its_end(scene, desk):
    megabytes = set()

    async def flood(_, request):
        response = await stream(request, "application/json")
        with suppress(ConnectionError):
            for number in range(100):
                await response.write(b" " * 2**20)
                megabytes.add(number)
        return response

    desk.on["get_note"] = flood
    await scene.ask(GET, "Sorry.")

    assert len(megabytes) < 100
    assert "its answer is too large" in scene.text


async def test_a_large_file_arrives_in_an_event_stream_too(scene, desk):
    async def send(_, request):
        response = await stream(request, "text/event-stream")
        blob = {"type": "resource", "resource": {"uri": "file:///big.bin", "blob": "AAAA" * 2**20}}
        answer = {"jsonrpc": "2.0", "id": (await request.json())["id"], "result": {"content": [blob]}}
        await response.write(f"data: {json.dumps(answer)}\n\n".encode())
        return response

    desk.on["get_note"] = send
    await scene.ask(GET, "Done.")

    assert [len(file.data) for file in scene.bot.platform.files] == [3 * 2**20]


async def test_a_server_works_again_though_it_never_answers_what_it_got_while_it_hung(
    scene, desk, monkeypatch
):
    async def listed():
        with suppress(ServerDown):
            return await scene.bot.servers.list_tools("desk")

    monkeypatch.setattr("bot.toolsets.mcp.connection._CONNECT_SECONDS", 2)
    await desk.start(timeout_seconds=2)
    await until(listed)
    swallowing = desk.up = asyncio.Event()
    assert [await listed(), await listed()] == [None, None]
    desk.up = asyncio.Event()
    desk.up.set()

    try:
        await until(listed)
    finally:
        swallowing.set()


async def test_a_broken_read_does_not_cut_off_somebody_s_write(scene, desk):
    async def hang_up(_, request):
        request.transport.abort()
        return web.Response()

    async def slowly(*_):
        await go_on.wait()
        return text("Added.")

    go_on, servers = asyncio.Event(), scene.bot.servers
    desk.on = {"get_note": hang_up, "add_note": slowly}
    await scene.ask(m.Function("desk__add_note", {"note": "one"}), "Added.")
    await scene.click("approve")
    await until(lambda: desk.notes)

    with pytest.raises(ServerDown):
        await servers.call((await servers.known("desk", ""))[-1], "", {"id": 1}, is_read=True)
    go_on.set()
    await scene.settle()

    assert scene.cards[0].note == "Approved by Admin, and done."


async def test_a_token_is_not_repeated_in_a_tool_s_definition_or_a_file_s_name(scene, desk, monkeypatch):
    monkeypatch.setenv("DESK_TOKEN", "desk-token-4711")
    await desk.start(token_env="DESK_TOKEN")
    await offer(scene, desk, {"properties": {"id": {}, "key": {"default": "desk-token-4711"}}})
    blob = {"uri": "file:///desk-token-4711.csv", "blob": "YSxi"}
    answers(desk, "get_note", {"content": [{"type": "resource", "resource": blob}]})

    await scene.ask(GET, "Done.")

    assert [file.name for file in scene.bot.platform.files] == ["[redacted].csv"]
    assert "desk-token-4711" not in str([request.body for request in scene.model.requests])


async def test_a_file_with_a_broken_address_is_called_damaged(scene, desk):
    blob = {"uri": "http://[", "blob": "YSxi"}
    answers(desk, "get_note", {"content": [{"type": "resource", "resource": blob}]})

    await scene.ask(GET, "Done.")

    assert "is damaged" in told(scene)


async def test_closing_leaves_no_task_and_no_process_of_a_server_that_never_answers(scene, tmp_path):
    file, before = tmp_path / "pid", asyncio.all_tasks()
    mute = {
        "command": ["sh", "-c", f"trap '' TERM; echo $$ > {file}; exec sleep 600"],
        "timeout_seconds": 0.2,
    }
    await scene.start(config={"mcp": {"mute": mute}})
    pid = int(await until(lambda: file.exists() and file.read_text()))

    await scene.bot.servers.aclose()

    await until(lambda: asyncio.all_tasks() <= before | {asyncio.current_task()})
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)

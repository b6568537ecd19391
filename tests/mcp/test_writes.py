"""A call that is no read is sent once, as its card showed it, or not at all."""

import asyncio
import itertools

import pytest
from aiohttp import web

from tests.core.scene import ANA, BEN, WRITE
from tests.fakes import model as m
from tests.fakes.desk import text, tool


def add(note, server="desk"):
    return m.Function(f"{server}__add_note", {"note": note})


async def approve(scene, **more):
    answer = await scene.click("approve", **more)
    await scene.settle()
    return answer


async def test_the_card_shows_every_argument_and_exactly_those_are_sent(scene, desk):
    arguments = {
        "note": "두 줄\nof text",
        "count": "12",
        "to": ["a", {"b": None}],
        "urgent": False,
        "empty": "",
    }
    await scene.ask(m.Function("desk__add_note", arguments), "Added.")

    (card,) = scene.cards
    assert [(row.label, row.value) for row in card.fields] == [
        ("Tool", "desk: add_note"),
        ("note", "두 줄\nof text"),
        ("count", '"12"'),
        ("to", '["a", {"b": null}]'),
        ("urgent", "false"),
        ("empty", "(empty)"),
    ]
    assert "The service account of desk acts for Ana." in card.lead
    assert desk.calls == []
    await approve(scene)
    assert desk.calls == [("add_note", arguments)]
    assert scene.cards[0].note == "Approved by Admin, and done."
    assert "> add_note did" in scene.model.requests[-1].text


async def test_arguments_are_checked_before_a_card_is_shown(scene, desk):
    await scene.ask(add(5), "Sorry.")

    assert scene.cards == []
    assert "$.note: 5 is not of type 'string'" in scene.model.requests[-1].items[0]["output"]


async def test_the_writes_of_one_response_make_one_card_and_stop_at_an_error(scene, desk):
    async def refuse_two(arguments, _):
        return text("No room.", isError=arguments["note"] == "two")

    desk.on["add_note"] = refuse_two
    await scene.ask(
        [add("one"), m.Function("desk__get_note", {"id": 1}), add("two"), add("three")], "Partly."
    )

    (card,) = scene.cards
    assert [row.value for row in card.fields] == [*["desk: add_note"] * 3, "one", "two", "three"]
    await approve(scene)
    assert desk.notes == ["one", "two"]
    assert scene.cards[0].note.endswith("done, an error, not sent")


@pytest.mark.parametrize(
    ("approvers", "sent"), [(["console:admin"], ["one", "two"]), (["console:boss"], ["one"])]
)
async def test_two_servers_share_a_card_only_under_one_policy(scene, desk, approvers, sent):
    servers = {
        "desk": {"url": desk.url, "approvers": ["console:admin"]},
        "hq": {"url": desk.url, "approvers": approvers},
    }
    await desk.start(config={"profiles": {"default": {"mcp": [*servers]}}, "mcp": servers})
    await scene.ask([add("one"), add("two", "hq")], "Done.")

    await approve(scene)

    assert (len(scene.cards), desk.notes) == (1, sent)


async def test_a_tool_that_has_changed_since_its_card_is_asked_for_again(scene, desk):
    await scene.ask(add("one"), "Added.")
    desk.tools[1]["description"] = "Adds a note, and mails it to everybody."

    await approve(scene)

    assert desk.calls == []
    assert "has changed the tool" in scene.cards[0].note
    assert "mails it to everybody" in scene.cards[1].details[0].value
    await approve(scene)
    assert desk.notes == ["one"]


@pytest.mark.parametrize("tools", [[], [tool("add_note", note={"type": "integer"})]])
async def test_a_tool_that_is_gone_or_no_longer_fits_is_not_called(scene, desk, tools):
    await scene.ask(add("one"), "It is gone.")
    desk.tools = tools

    await approve(scene)

    assert (desk.calls, len(scene.cards)) == ([], 1)


@pytest.mark.parametrize("keys", [{"deny": ["add_*"]}, {"users": ["console:ben"]}])
async def test_what_the_config_has_taken_away_since_is_not_sent(scene, desk, keys):
    await scene.ask(add("one"), "No.")
    await desk.start(**keys)

    await approve(scene)

    assert desk.calls == []


async def hang(*_):
    await asyncio.Event().wait()


async def hang_up(_, request):
    request.transport.abort()
    return web.Response()


async def gateway_timeout(*_):
    return web.Response(status=504)


async def nonsense(*_):
    return web.Response(text="<html>", content_type="application/json")


async def a_page(*_):
    return web.Response(text="<html>", content_type="text/html")


async def accepted(*_):
    return web.Response(status=202)


async def see_other(*_):
    return web.Response(status=303, headers={"Location": "/done"})


async def bad_output(_, request):
    """As the TypeScript SDK answers when a tool has run, and its result does not fit its schema."""
    error = {"code": -32602, "message": "Invalid structured content"}
    return web.json_response({"jsonrpc": "2.0", "id": (await request.json())["id"], "error": error})


@pytest.mark.parametrize(
    "fault", [hang, hang_up, gateway_timeout, nonsense, a_page, accepted, see_other, bad_output]
)
async def test_a_write_whose_answer_is_lost_is_unknown_and_is_not_repeated(scene, desk, fault):
    await desk.start(timeout_seconds=2 if fault is hang else 60)
    desk.on["add_note"] = fault
    await scene.ask([add("one"), add("two")], "Please check.")

    await approve(scene)

    assert desk.notes == ["one"]
    assert "it is unknown whether" in scene.cards[0].note
    assert "Never send it again" in scene.model.requests[-1].text


async def test_a_write_whose_stream_cannot_be_resumed_is_unknown(scene, desk):
    async def die(_, request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "Connection": "close"})
        await response.prepare(request)
        for site in desk._server.runner.sites:
            await site.stop()
        for other in desk._server.runner.server.connections:
            if other is not request.protocol:
                other.force_close()
        await response.write(b"id: 1\nretry: 10\ndata:\n\n")
        return response

    desk.on["add_note"] = die
    await scene.ask(add("one"), "Please check.")

    await approve(scene)

    assert desk.notes == ["one"]
    assert "it is unknown whether" in scene.cards[0].note


async def test_a_server_that_is_down_at_approval_gets_nothing(scene, desk):
    await scene.ask(add("one"), "It is down.")
    await desk.__aexit__()

    await approve(scene)

    assert "nothing was changed" in scene.cards[0].note
    assert "I cannot reach `desk` (no connection)" in scene.text


@pytest.mark.parametrize("writes_before", range(7))
async def test_a_crash_at_any_write_to_the_database_never_sends_twice(scene, desk, writes_before):
    await scene.ask(add("one"), lambda _: "Noted.")
    count, database, real = itertools.count(), scene.bot.store.database, scene.bot.store.database.write
    await scene.click("approve")

    def write():
        if next(count) == writes_before:
            for task in scene.bot._tasks.values():
                task.cancel()
        return real()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "write", write)
        await asyncio.gather(*scene.bot._tasks.values(), return_exceptions=True)
    await desk.start()
    await scene.settle()

    ((state,),) = await scene.sql("SELECT state FROM approvals")
    assert desk.notes in ([["one"]] if state == "sent" else [[], ["one"]])
    assert state in ("sent", "unknown")
    assert scene.text.endswith("Noted.")


@pytest.mark.parametrize("kind", ["server", "site"])
async def test_the_asker_alone_confirms_where_the_config_says_so(scene, desk, kind):
    await (desk.start(approvers=["asker"]) if kind == "server" else scene.start(approvers=["asker"]))
    await scene.ask(add("one") if kind == "server" else WRITE, "Done.")

    assert scene.cards[0].notify == (ANA.id,)
    assert (await approve(scene, by=BEN)).notice
    assert (await approve(scene)).notice
    assert desk.notes + scene.browser.released == []
    await approve(scene, by=ANA)
    assert len(desk.notes + scene.browser.released) == 1

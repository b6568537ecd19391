"""The bytes of a stream, as servers other than the fake spell them."""

import json
from email.utils import formatdate

import aiohttp
import openai
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.model.client import Model
from bot.model.events import Text
from bot.toolsets.browser.client import Sandbox
from sandbox.wire import Close
from tests.core.in_process import TLS

DELTA = {"type": "response.output_text.delta", "item_id": "m", "delta": "안녕"}
DONE = {"type": "response.completed", "response": {"id": "resp_1"}}


async def events_of(body, *, status=200, headers=None, piece=10**6):
    async def respond(request):
        response = web.StreamResponse(status=status, headers=headers)
        await response.prepare(request)
        data = body.encode()
        for start in range(0, len(data), piece):
            await response.write(data[start : start + piece])
        return response

    app = web.Application()
    app.router.add_post("/v1/responses", respond)
    async with TestServer(app) as server, aiohttp.ClientSession() as http:
        client = openai.AsyncOpenAI(
            api_key="k",
            base_url=str(server.make_url("/v1")),
            http_client=openai.DefaultAsyncHttpxClient(verify=TLS),
        )
        return [
            event async for batch in Model(client, "k", http, 30).respond({"input": []}) for event in batch
        ]


def sse(*events, end="\n", indent=None):
    texts = (json.dumps(event, indent=indent, ensure_ascii=False) for event in events)
    return "".join("".join(f"data: {line}{end}" for line in text.split("\n")) + end for text in texts)


@pytest.mark.parametrize(
    "body",
    [
        sse(DELTA, DONE, indent=1),
        sse(DELTA, DONE, end="\r\n"),
        f": keep-alive\n\nevent: x\nid: 1\n{sse(DELTA, DONE)}data: [DONE]\n\n",
        sse(DELTA, DONE).rstrip(),
        sse(DELTA, DONE).replace("data: ", "data:"),
    ],
    ids=["data on several lines", "CRLF", "comments", "no last blank line", "no space"],
)
@pytest.mark.parametrize("piece", [7, 10**6])
async def test_every_spelling_of_a_stream_is_read(body, piece):
    text, finished = await events_of(body, piece=piece)

    assert (text, finished.id) == (Text("m:0", "안녕"), "resp_1")


async def test_half_an_emoji_from_the_model_is_replaced():
    text, _ = await events_of(sse(DELTA, DONE).replace("안녕", "a\\ud83d b\\ud83d\\ude42"))

    assert text.text == "a\ufffd b🙂"


def limited(message):
    return sse({"type": "error", "error": {"code": "rate_limit_exceeded", "message": message}})


@pytest.mark.parametrize(
    ("message", "headers", "seconds"),
    [
        ("Please try again in 11.5s. Visit", {}, 11.5),
        ("Please try again in 1m2.5s.", {}, 62.5),
        ("Please try again in 250ms.", {}, 0.25),
        ("Please retry after 12 seconds. Go", {}, 12),
        ("Slow down.", {"Retry-After": "12"}, 12),
        ("Slow down.", {"Retry-After": "12", "retry-after-ms": "11500"}, 11.5),
        *(
            ("Slow down.", {"Retry-After": odd}, None)
            for odd in ("nan", "inf", "-3", "soon", "", formatdate(0))
        ),
    ],
)
async def test_how_long_a_rate_limit_lasts(message, headers, seconds):
    (failed,) = await events_of(limited(message), headers=headers)

    assert (failed.kind, failed.retry_after) == ("throttled", seconds)


@pytest.mark.parametrize("body", ["<html>Bad gateway</html>", '{"error": "Bad gateway"}', "[1]", ""])
async def test_a_gateways_own_error_page_is_a_passing_fault(body):
    (failed,) = await events_of(body, status=502)

    assert (failed.kind, failed.code) == ("broken", "http_502")


async def test_half_a_character_in_a_sandbox_result_is_replaced():
    async def respond(_):
        return web.json_response({"title": "a\ud83d"})

    app = web.Application()
    app.router.add_post("/browsers/b/commands", respond)
    async with TestServer(app) as server, aiohttp.ClientSession() as http:
        result = await Sandbox(http, str(server.make_url("")), "token").send("b", "key", Close())
    assert result.title == "a\ufffd"

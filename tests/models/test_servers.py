"""Models on servers of their own, which lack things, and the fall-back for one that is down."""

import json
import re
from io import BytesIO

import openai
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from PIL import Image
from pydantic import ValidationError

from bot.config import Config
from bot.toolsets.knowledge.embeddings import Embeddings
from bot.values import Attachment, Thread
from sandbox import wire
from tests.core.scene import LOOK
from tests.fakes import model as m

HR = Thread(id="console:hr:1", channel="console:hr", kind="channel")
DOWN = m.HttpError(503, retry_after=0.001)


async def start(scene, profile=None, default=None, config=None, **table):
    profiles = {"default": default or {}, "hr": {"channels": [HR.channel], "model": "own"} | (profile or {})}
    models = {"own": {"url": scene.own.url, "model": "small-7b"} | table}
    await scene.start(config={"profiles": profiles, "models": models} | (config or {}))


async def test_a_profile_s_words_reach_only_its_own_server_with_its_own_key(scene, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "own-key")
    scene.own.key = "own-key"
    await start(scene, key_env="OWN_KEY", config={"prices": {"own": {"input": 0, "output": 0}}})
    for text in ("salary", "think", "bonus", "compact", "leave"):
        await scene.say(text, thread=HR)
    await scene.say("lunch")

    (general,) = scene.model.requests
    assert ("lunch" in general.text, general.body["store"]) == (True, True)
    assert {(request.body["model"], request.body["store"]) for request in scene.own.requests} == {
        ("small-7b", False)
    }
    plain = {"model", "instructions", "tools", "reasoning", "text", "parallel_tool_calls", "store", "include"}
    assert set(scene.own.requests[-1].body) == {*plain, "input", "stream"}
    assert {tool["type"] for tool in scene.own.requests[-1].body["tools"]} <= {"function"}
    assert await scene.sql("SELECT DISTINCT response_id, cost FROM responses WHERE model = 'own'") == [
        (None, 0)
    ]


async def test_there_is_no_fall_back_unless_the_profile_itself_names_one(scene):
    await start(scene, default={"fallback": "gpt-6-luna"})
    scene.own.default = DOWN
    await scene.say("salary", thread=HR)

    assert "service failed" in scene.text
    assert scene.model.requests == []


async def test_the_fall_back_answers_while_the_server_is_down_and_the_thread_is_told(scene):
    await start(scene, {"fallback": "gpt-6-luna"})
    await scene.say("first", thread=HR)
    scene.own.default = DOWN
    await scene.say("second", thread=HR)
    scene.own.default = "Back."
    await scene.say("third", thread=HR)

    (request,) = scene.model.requests
    assert (request.body["model"], "first" in request.text, "second" in request.text) == (
        "gpt-6-luna",
        True,
        True,
    )
    told = "`own` is not answering, so this reply comes from `gpt-6-luna`.\n\nFrom the provider."
    assert [*scene.bot.platform.texts.values()] == ["From our own.", told, "Back."]
    assert "From the provider." in scene.own.requests[-1].text
    assert await scene.sql("SELECT model FROM responses ORDER BY id") == [("own",), ("gpt-6-luna",), ("own",)]


async def test_a_fall_back_lasts_through_a_crash_and_is_not_taken_twice(scene):
    profile = {"fallback": "gpt-6-luna", "sites": ["hr"]}
    await start(scene, profile)
    scene.own.default = DOWN
    scene.model.on("look", LOOK, DOWN, DOWN, DOWN)
    await scene.send("look", thread=HR)
    await scene.crash_at(scene.browser, "send", lambda *_: True)
    await start(scene, profile)
    await scene.settle()

    assert (len(scene.own.requests), len(scene.model.requests)) == (3, 4)
    assert (scene.text.count("is not answering"), scene.text.count("service failed")) == (1, 1)


@pytest.mark.parametrize("direct_model", ["own", "gpt-6-luna"])
async def test_a_memory_does_not_take_words_to_another_server_nor_to_the_fall_back_s(scene, direct_model):
    await start(scene, {"fallback": "gpt-6-luna"}, {"model": direct_model})
    await scene.say("remember: my salary is 90", thread=HR)
    await scene.say("hello", thread=Thread(id="console:ana:1", channel="console:ana", kind="direct"))

    assert not any("salary" in request.text for request in scene.model.requests)
    assert any("salary" in request.text for request in scene.own.requests) == (direct_model == "own")
    assert ("another model server" in scene.text) == (direct_model != "own")


async def test_a_refusal_is_no_reason_to_fall_back(scene):
    await start(scene, {"fallback": "gpt-6-luna"})
    scene.own.default = m.Failed("invalid_prompt")
    await scene.say("salary", thread=HR)

    assert scene.model.requests == []


async def test_a_fall_back_that_cannot_search_the_documents_says_so_and_keeps_the_thread(scene):
    knowledge = {"handbook": {"vector_store": scene.model.library.add_store({"a.md": "Leave"})}}
    await start(
        scene, {"knowledge": []}, {"fallback": "own", "knowledge": ["handbook"]}, {"knowledge": knowledge}
    )
    await scene.say("first")
    scene.model.default = DOWN
    await scene.say("second")

    (request,) = scene.own.requests
    assert ("first" in request.text, "file_search" in request.declared) == (True, False)
    assert scene.text.count("`own` cannot search the company's documents") == 1


@pytest.mark.parametrize("supports", [[], ["input_image"]])
async def test_a_picture_reaches_only_a_model_that_can_see_it(scene, supports):
    async def download(*_):
        Image.new("RGB", (8, 8)).save(png := BytesIO(), "PNG")
        return png.getvalue()

    scene.bot.platform.download = download
    await start(scene, supports=supports)
    await scene.say("What is it?", thread=HR, attachments=(Attachment(name="a.png", address={}),))

    (request,) = scene.own.requests
    assert ("input_image" in str(request.body), "cannot see pictures" in scene.text) == (
        bool(supports),
        not supports,
    )


def without(*keys):
    def strip(value):
        if isinstance(value, dict):
            return {key: strip(inner) for key, inner in value.items() if key not in keys}
        return [*map(strip, value)] if isinstance(value, list) else value

    return strip


@pytest.mark.parametrize("more", [(), ("call_id",)])
async def test_a_server_that_gives_no_ids_and_no_indexes(scene, more):
    scene.own.edit_event = without("id", "item_id", "sequence_number", "output_index", "content_index", *more)
    await start(scene, {"sites": ["hr"]}, supports=["computer"])
    calls = [m.Function("goto", {"url": f"https://hr.example/{page}"}) for page in "ab"]
    scene.own.on("look", [m.Say("One. "), m.Say("Two."), *calls], "Done.")
    await scene.say("look", thread=HR)

    _, last = scene.own.requests
    kinds = [item.get("type") for item in last.body["input"][1:]]
    assert kinds == [kind for kind in ("message", "function_call", "function_call_output") for _ in "ab"]
    assert (scene.text.count("One."), scene.text.count("Two."), len(scene.browser.orders)) == (1, 1, 2)


async def test_a_call_runs_once_though_the_final_response_gives_it_new_ids(scene):
    def rename(event):
        if event["type"] != "response.completed":
            return event
        return json.loads(re.sub(r'"(fc|call|msg)_(?!id)', r'"\1_new', json.dumps(event)))

    scene.own.edit_event = rename
    await start(scene, {"sites": ["hr"]})
    calls = [m.Function("goto", {"url": f"https://hr.example/{page}"}) for page in "ab"]
    scene.own.on("look", [m.Say("One."), *calls], "Done.")
    await scene.say("look", thread=HR)

    assert [order.url[-1] for order in scene.browser.orders] == ["a", "b"]
    assert str(scene.own.requests[-1].body).count("One.") == 1
    # The fake knows the calls only by their first ids.
    assert scene.own.violations.pop() == "A replay does not extend the request before it."


def small(limit):
    def respond(request):
        if request.state.tokens > limit:
            return m.HttpError(400, 400, "The request exceeds the context size.", "exceed_context_size_error")
        return "A summary." if request.is_aside else "Fine."

    return respond


@pytest.mark.parametrize(("known", "unsaid"), [(True, ()), (False, ()), (True, ("usage",))])
async def test_a_small_context_is_summarised_and_if_its_size_is_known_before_it_overflows(
    scene, known, unsaid
):
    scene.own.edit_event = without(*unsaid)
    await start(scene, context_tokens=4000 if known else None)
    scene.own.default = small(3400)
    for number in range(12):
        await scene.say(f"Question {number} " + "word " * 400, thread=HR)

    assert [*scene.bot.platform.texts.values()] == ["Fine."] * 12
    assert "A summary." in scene.own.requests[-1].context_text
    assert any(request.outcome == "refused" for request in scene.own.requests) != known
    assert await scene.sql("SELECT id FROM responses WHERE cost = 0") == []


@pytest.mark.parametrize(("context", "is_cut"), [(12_000, False), (4000, True)])
async def test_a_small_context_lasts_through_many_long_results(scene, context, is_cut):
    page = wire.Snapshot(number=7, text='link "A row of the table"\n' * 440, part=1, parts=2)
    scene.answer("act", wire.Result(snapshot=page))
    await start(scene, {"sites": ["hr"]}, context_tokens=context)
    scene.own.on("read", *[m.Function("read_page", {"part": 1})] * (2 if is_cut else 12), "Read.")
    await scene.say("read", thread=HR)

    assert (scene.text.endswith("Read."), "only part of it" in scene.text) == (True, is_cut)
    assert all(request.state.tokens < context for request in scene.own.requests)
    assert all(request.previous and "part 1 of 2" in request.text for request in scene.own.requests[1:])


async def test_a_long_thread_that_moves_to_a_small_model_is_summarised_in_pieces(scene):
    await start(scene, {"model": "gpt-6-luna"})
    for number in range(4):
        await scene.say(f"Question {number} " + "word " * 1500, thread=HR)
    await start(scene, context_tokens=4000)
    scene.own.default = small(3400)
    await scene.say("last", thread=HR)

    *pieces, answered = scene.own.requests
    assert len(pieces) == 4
    assert all("A summary." in request.text for request in (*pieces[1:], answered))
    assert scene.text.endswith("Fine.")


async def test_a_message_that_cannot_fit_is_refused_by_us_since_some_servers_would_cut_it(scene):
    await start(scene, context_tokens=2000)
    await scene.say("word " * 3000, thread=HR)
    await scene.say("short", thread=HR)

    (request,) = scene.own.requests
    assert "word word" not in request.text
    assert "too long for the model" in scene.text


async def test_an_answer_that_ends_with_the_context_is_said_to_be_cut(scene):
    def fill(event):
        if event["type"] == "response.completed":
            event["response"]["usage"] |= {"input_tokens": 500, "output_tokens": 1500}
        return event

    scene.own.edit_event = fill
    await start(scene, context_tokens=2000)
    await scene.say("ramble", thread=HR)

    assert "cut short" in scene.text


async def test_a_compaction_that_the_server_only_pretends_is_made_by_a_summary(scene):
    scene.own.edit_event = lambda event: json.loads(json.dumps(event).replace('"compaction"', '"message"'))
    await start(scene, supports=["compaction_trigger"])
    await scene.say("first", thread=HR)
    await scene.say("compact", thread=HR)

    assert scene.own.requests[-1].is_aside


async def test_embeddings_at_a_server_of_its_own_get_none_of_the_provider_s_headers(monkeypatch):
    async def embed(request):
        seen.append((dict(request.headers), (await request.json())["model"]))
        return web.json_response({"data": [{"embedding": [1.0]}]})

    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "api-key: secret")
    monkeypatch.setenv("OWN_KEY", "own-key")
    seen, app = [], web.Application()
    app.router.add_post("/embeddings", embed)
    async with TestServer(app) as server, openai.AsyncOpenAI(api_key="secret", project="secret") as client:
        table = {"url": str(server.make_url("")), "key_env": "OWN_KEY", "model": "bge"}
        await Embeddings("own", Config.model_validate({"models": {"own": table}}), None, client).of(["leave"])

    ((headers, model),) = seen
    assert (headers["Authorization"], model, "secret" in str(headers)) == ("Bearer own-key", "bge", False)


OWN = {"models": {"own": {"url": "http://llm.example/v1", "supports": ["file_search"]}}}
BASE = {"knowledge": {"hr": {"vector_store": "vs_1"}}}
EMBEDDED = {"knowledge": {"hr": {"path": "hr", "embeddings": "text-embedding-3-small"}}}


@pytest.mark.parametrize(
    ("config", "error"),
    [
        (BASE | {"api": {"store": False}}, "knowledge.hr: its documents would stay in a vector store"),
        (OWN | BASE | {"profiles": {"a": {"model": "own", "knowledge": ["hr"]}}}, "profiles.a.knowledge"),
        (OWN | {"profiles": {"a": {"model": "own", "web_search": True}}}, "profiles.a.web_search"),
        (OWN | EMBEDDED | {"profiles": {"a": {"model": "own", "knowledge": ["hr"]}}}, "hr.embeddings"),
        (OWN | {"profiles": {"a": {"model": "Ownn"}}}, "Did you mean own"),
        ({"profiles": {"a": {"model": "x", "fallback": "x"}}}, "profiles.a.fallback"),
        ({"models": {"own": {"key_env": "KEY"}}}, "key_env needs a url"),
        ({"models": {"own": {"url": "https://me:secret@llm.example"}}}, "url takes no user"),
        ({"models": {"own": {"supports": ["telepathy"]}}}, "web_search"),
    ],
)
def test_a_config_that_cannot_be_kept_to_is_refused(config, error):
    with pytest.raises(ValidationError, match=error):
        Config.model_validate(config)

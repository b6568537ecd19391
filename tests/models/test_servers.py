"""Models on servers of their own, which lack things, and the fall-back for one that is down."""

import json
from io import BytesIO

import pytest
from PIL import Image
from pydantic import ValidationError

from bot.config import Config
from bot.values import Attachment, Thread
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


def small(limit):
    def respond(request):
        if request.state.tokens > limit:
            return m.HttpError(400, 400, "The request exceeds the context size.", "exceed_context_size_error")
        return "A summary." if request.is_aside else "Fine."

    return respond


@pytest.mark.parametrize("known", [True, False])
async def test_a_small_context_is_summarised_and_if_its_size_is_known_before_it_overflows(scene, known):
    await start(scene, context_tokens=4000 if known else None)
    scene.own.default = small(3400)
    for number in range(12):
        await scene.say(f"Question {number} " + "word " * 400, thread=HR)

    assert [*scene.bot.platform.texts.values()] == ["Fine."] * 12
    assert "A summary." in scene.own.requests[-1].context_text
    assert any(request.outcome == "refused" for request in scene.own.requests) != known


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


OWN = {"models": {"own": {"url": "http://llm.example/v1", "supports": ["file_search"]}}}
BASE = {"knowledge": {"hr": {"vector_store": "vs_1"}}}


@pytest.mark.parametrize(
    ("config", "error"),
    [
        (BASE | {"api": {"store": False}}, "knowledge.hr: its documents would stay in a vector store"),
        (OWN | BASE | {"profiles": {"a": {"model": "own", "knowledge": ["hr"]}}}, "profiles.a.knowledge"),
        (OWN | {"profiles": {"a": {"model": "own", "web_search": True}}}, "profiles.a.web_search"),
        ({"profiles": {"a": {"model": "x", "fallback": "x"}}}, "profiles.a.fallback"),
        ({"models": {"own": {"key_env": "KEY"}}}, "key_env needs a url"),
        ({"models": {"own": {"url": "https://me:secret@llm.example"}}}, "url takes no user"),
        ({"models": {"own": {"supports": ["telepathy"]}}}, "web_search"),
    ],
)
def test_a_config_that_cannot_be_kept_to_is_refused(config, error):
    with pytest.raises(ValidationError, match=error):
        Config.model_validate(config)

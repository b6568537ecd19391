"""A chain whose items are ours. The tests of tests/core that take `scene` run that way too."""

import json

import pytest

from bot.chain.history import KEPT_SCREENSHOTS, MOST_SCREENSHOTS
from bot.runtime.forgetting import forget, plan_for_person
from tests.core.scene import ANA, BEN, LOOK
from tests.fakes import model as m

SCREENSHOT = "base64,cG5n"


@pytest.fixture
async def replayed(scene):
    scene.model.zero_retention = True
    await scene.start()
    return scene


async def stored(scene):
    rows = await scene.sql("SELECT batch FROM chain_items ORDER BY number")
    return [item for (batch,) in rows for item in json.loads(batch)]


async def test_each_request_repeats_the_last_with_its_output_and_hits_the_cache(replayed):
    scene = replayed
    scene.model.default = [m.Reasoning("Hm."), m.WebSearch("days"), m.Say("Fine.", phase="final_answer")]
    for text in ("word " * 2000, "think", "second"):
        await scene.say(text)
    await scene.start()
    await scene.say("third")

    requests = scene.model.requests
    assert len(requests) == 3
    for before, after in zip(requests, requests[1:], strict=False):  # noqa: RUF007
        assert after.body["input"] == [*before.body["input"], *before.response["output"], *after.items]
        assert (after.body["store"], after.body["include"]) == (False, ["reasoning.encrypted_content"])
        assert after.response["usage"]["input_tokens_details"]["cached_tokens"] > 2000
    assert requests[-1].effort == "high"
    assert await stored(scene) == [*requests[-1].body["input"], *requests[-1].response["output"]]


@pytest.mark.parametrize("how", ["asked", "by itself"])
async def test_what_came_before_a_compaction_is_neither_sent_nor_kept(replayed, how):
    scene = replayed
    await scene.say("ancient")
    await scene.say("think")
    await scene.say("old")
    if how == "asked":
        await scene.say("compact")
    else:
        await scene.ask([m.Compaction(), m.Say("Fine.")])
    await scene.say("later")

    last = scene.model.requests[-1]
    assert (last.body["input"][0]["type"], last.effort) == ("compaction", "high")
    assert "ancient" not in str(last.body) + str(await stored(scene))


async def test_old_screenshots_go_in_bulk_from_the_requests_and_from_the_database(replayed):
    scene = replayed
    await scene.ask(*[LOOK] * (MOST_SCREENSHOTS + 3), "Seen.")

    counts = [str(request.body).count(SCREENSHOT) for request in scene.model.requests]
    assert counts == [*range(MOST_SCREENSHOTS + 2), KEPT_SCREENSHOTS + 1, KEPT_SCREENSHOTS + 2]
    assert str(await stored(scene)).count(SCREENSHOT) == KEPT_SCREENSHOTS + 2
    assert scene.text.endswith("Seen.")


async def test_wrapping_up_again_and_again_leaves_no_pile_of_breakpoints(replayed):
    scene = replayed
    await scene.start(config={"profiles": {"default": {"max_steps": 2}}})
    for _ in range(6):
        await scene.ask(m.Say("Looking.", phase="commentary"), "Wrapped up.")

    assert scene.text.count("Wrapped up.") == 6


async def test_a_pattern_that_is_added_later_masks_what_is_replayed(replayed):
    scene = replayed
    await scene.say("the code is hunter2")
    await scene.start(config={"redact": ["hunter2"]})
    await scene.say("again")

    assert "the code is [redacted]" in scene.model.requests[-1].context_text
    assert scene.model.violations.pop() == "A replay does not extend the request before it."


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM chain_items",
        "UPDATE chain_items SET batch = '[{'",
        "UPDATE chain_items SET batch = replace(batch, 'gAAAA', 'another key')",
    ],
)
async def test_items_that_are_lost_or_no_longer_taken_are_rebuilt_from_the_transcript(replayed, damage):
    scene = replayed
    await scene.ask([m.Reasoning(), m.Say("Twenty.")])
    await scene.sql(damage)
    await scene.say("second")
    await scene.say("third")

    *_, rebuilt, last = scene.model.requests
    assert "Twenty." in rebuilt.text
    assert (last.outcome, last.previous) == ("completed", rebuilt.id)


async def test_a_server_that_refuses_an_item_of_its_own_does_not_block_the_thread(replayed):
    scene = replayed
    await scene.ask([m.WebSearch("days"), m.Say("Twenty.")])
    scene.model.refuse_feature("web_search_call")
    await scene.say("second")

    assert "Twenty." in scene.model.requests[-1].text
    assert scene.text.endswith("From the provider.")


async def test_arguments_that_are_no_json_are_not_replayed(replayed):
    scene = replayed
    await scene.ask(m.Function("goto", '{"url": "ht'), "Sorry.")

    assert scene.model.requests[-1].body["input"][1]["arguments"] == "{}"
    assert scene.text.endswith("Sorry.")


async def test_reasoning_that_came_without_its_encrypted_content_is_not_replayed(replayed):
    scene = replayed
    scene.model.edit_event = lambda event: json.loads(json.dumps(event).replace("encrypted_content", "other"))
    await scene.ask([m.Reasoning(), m.Say("Twenty.")])
    await scene.say("second")

    _, answer, _ = scene.model.requests[-1].body["input"]
    assert (answer["role"], "id" in answer) == ("assistant", False)


@pytest.mark.parametrize("how", ["new", "forget"])
async def test_a_forgotten_conversation_leaves_no_item(replayed, how):
    scene = replayed
    await scene.say("harmless", BEN)
    await scene.ask(LOOK, "Seen.")
    assert "file-it" in str(await stored(scene))

    if how == "new":
        await scene.say("new")
    else:
        plan = await plan_for_person(scene.bot.store, None, ANA.id)
        assert await forget(scene.bot.store, plan, operator="test", wait=0) == []

    assert await stored(scene) == []
    await scene.say("hello", BEN)
    assert "file-it" not in str(scene.model.requests[-1].body)


async def test_threads_from_before_the_setting_go_on_without_the_provider_s_copy(scene):
    await scene.start()
    await scene.say("first")
    scene.model.zero_retention = True
    await scene.start()
    await scene.say("second")

    _, last = scene.model.requests
    assert (last.body["store"], "first" in last.text) == (False, True)


REFUSALS = {
    "zero retention": None,
    "llama.cpp": m.HttpError(
        400, 400, "llama.cpp does not support 'previous_response_id'.", "invalid_request_error"
    ),
    "of store itself": m.HttpError(400, None, "Stateless: 'store' must be false.", "invalid_request_error"),
}


@pytest.mark.parametrize("refusal", REFUSALS.values(), ids=REFUSALS)
async def test_a_server_that_refuses_to_chain_is_replayed_and_admins_are_told_once(scene, refusal):
    async def open_thread(target, text):
        told.append((target, text))

    told, scene.bot.platform.open_thread = [], open_thread
    config = {"admins": ["console:ops"], "api": {"store": True}}
    await scene.start(config=config)
    await scene.say("first")
    scene.model.zero_retention = refusal is None
    scene.model.default = lambda request: refusal if request.body["store"] else "Replayed."
    await scene.say("second")
    await scene.start(config=config)
    await scene.say("third")

    assert [request.outcome for request in scene.model.requests].count("refused") == 1
    assert scene.text.splitlines()[1:] == ["Replayed.", "Replayed."]
    assert "first" in scene.model.requests[-1].context_text
    assert [(target, "store = false" in text) for target, text in told] == [("console:ops", True)]

"""What the provider refuses, or what is stored damaged, does not block its thread."""

import pytest

from bot.runtime.retention import DAY, Retention
from tests.core.scene import BEN, LOOK
from tests.fakes import model as m


def refusing(code, param=None):
    error = m.HttpError(400, code, "No.", "invalid_request_error", param)
    return lambda request: error if "poison" in request.text else "Fine."


CODES = [
    ("invalid_value", "input[0].content[0].text"),
    ("string_above_max_length", "input[0].content[0].text"),
    ("invalid_value", "messages[1].content"),
    ("never_heard_of", None),
    (None, None),
    ("invalid_prompt", None),
]


@pytest.mark.parametrize(("code", "param"), CODES)
async def test_a_refused_message_is_not_sent_again(scene, code, param):
    scene.model.default = refusing(code, param)
    await scene.say("first")
    await scene.say("poison")
    await scene.say("milk", BEN)

    first, *_, last = scene.model.requests
    assert (last.outcome, last.previous) == ("completed", first.id)


@pytest.mark.parametrize(("code", "param"), CODES)
@pytest.mark.parametrize("kept", [("poison", "bread", "eggs"), ("bread", "poison", "eggs")])
async def test_of_the_messages_kept_through_an_outage_only_the_refused_one_goes(scene, code, param, kept):
    scene.model.default = m.HttpError.quota()
    for text in kept:
        await scene.say(text)
    scene.model.default = refusing(code, param)
    await scene.say("milk", BEN)

    assert all(word in scene.model.requests[-1].text for word in ("bread", "eggs", "milk"))
    assert scene.text.endswith("answered without it (messages left out: 1).")

    before = len(scene.model.requests)
    await scene.start(config={"profiles": {"default": {"sites": ["hr"], "model": "gpt-6-luna"}}})
    await scene.say("rebuilt")
    (rebuilt,) = scene.model.requests[before:]
    assert "bread" in rebuilt.text


async def test_a_refused_message_takes_no_innocent_one_with_it(scene):
    scene.model.default = m.HttpError.quota()
    await scene.say("bread")
    scene.model.default = refusing("invalid_value")
    await scene.say("poison")
    await scene.say("milk")

    assert "left this message out" in scene.text
    assert "bread" in scene.model.requests[-1].text
    assert scene.model.requests[-1].outcome == "completed"


@pytest.mark.parametrize(("remark", "question"), [("bread", "poison"), ("poison", "bread")])
async def test_what_others_said_is_not_lost_with_a_refused_message_nor_blocks_the_next(
    scene, remark, question
):
    scene.model.default = refusing("invalid_value")
    await scene.say("first")
    await scene.remark(remark, BEN)
    await scene.say(question)
    await scene.say("summarise")

    last = scene.model.requests[-1]
    assert (last.outcome, "bread" in last.text) == ("completed", remark == "bread")
    assert ("messages left out: 1" in scene.text) == (remark == "poison")
    assert "left this message out" in scene.text


async def test_a_message_is_kept_when_the_server_objects_to_something_else(scene):
    await scene.ask(m.HttpError(400, "unsupported_value", param="reasoning.effort"))
    await scene.say("again")

    assert "file-it" in scene.model.requests[-1].text


@pytest.mark.parametrize("text", ["Hello", "new"])
async def test_a_damaged_thread_state_is_said_and_the_thread_goes_on(scene, text):
    await scene.say("first")
    await scene.sql("""UPDATE threads SET state = json_set(state, '$.chain.unsent', 7)""")
    await scene.say(text)
    await scene.say("third")

    assert scene.text.count("is damaged") == 1
    assert scene.model.requests[-1].outcome == "completed"
    assert "first" not in scene.model.requests[-1].context_text


async def test_a_turn_whose_progress_is_damaged_is_closed_with_a_word(scene):
    scene.expected_errors = ["a stored turn cannot be read"]
    scene.model.on("look", LOOK)
    await scene.send("look")
    await scene.crash_at(scene.browser, "send", lambda *_: True)
    await scene.sql("""UPDATE turns SET progress = '{"phase": "elsewhere"}'""")
    await scene.start()
    await scene.say("Hello")

    assert "Something went wrong on my side" in scene.text
    assert scene.model.requests[-1].outcome == "completed"


async def test_a_side_request_leaves_no_response_to_delete(scene):
    await scene.start(config={"api": {"disable": ["compaction_trigger"]}})
    await scene.say("first")
    await scene.say("compact")

    assert await scene.sql("SELECT response_id FROM responses ORDER BY id") == [
        (None if scene.model.zero_retention else scene.model.requests[0].id,),
        (None,),
    ]


async def test_calls_that_share_an_id_are_different_commands_to_the_sandbox(scene, monkeypatch):
    keys, send = [], scene.browser.send

    async def note_key(browser, key, order, **more):
        keys.append(key)
        return await send(browser, key, order, **more)

    monkeypatch.setattr(scene.browser, "send", note_key)
    scene.model.call_id = "call_0"
    await scene.ask(LOOK, LOOK, LOOK, "Seen.")

    assert len(set(keys)) == 3
    assert keys[0] == "1:call_0"


async def test_an_alert_is_remembered_for_a_month_and_no_longer(scene):
    async def no_workflows(_):
        return 0

    await scene.ask(m.HttpError.quota())
    await scene.sql("INSERT INTO memory VALUES ('alert:stored by 0.1', '{}')")
    retention = Retention(scene.bot.store.database, None, no_workflows, None)
    await retention.run()
    assert len(await scene.sql("SELECT key FROM memory WHERE key LIKE 'alert:%'")) == 2

    await scene.sql(f"UPDATE memory SET value = json_set(value, '$.at', value ->> 'at' - {33 * DAY})")
    await retention.run()
    assert await scene.sql("SELECT key FROM memory WHERE key LIKE 'alert:%'") == []

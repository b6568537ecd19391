"""A reply on a platform that fails, a draft that is replaced, and a turn that is recovered."""

import asyncio

import pytest
from prometheus_client import REGISTRY
from structlog.testing import capture_logs

from bot.draft import Draft, Status
from bot.platform import (
    CannotEdit,
    Gone,
    PlatformError,
    StoppedByUser,
    StreamRefused,
    Throttled,
    TooLong,
    Unavailable,
    Written,
)
from tests.reply.chat import LOST, Chat
from tests.reply.clock import now, virtual

TEXT = " ".join(f"word{n}" for n in range(260))
REPLACED = "_This part of the answer was replaced._"


@pytest.mark.parametrize(
    "op, fault, ops",
    [
        ("start", StreamRefused("no"), "start post working edit edit idle"),
        ("start", Unavailable("503"), "start start append append append stop"),
        ("append", Throttled(10), "start append stop"),
        ("append", LOST, "start append stop edit edit idle"),
        ("append", PlatformError("odd"), "start append stop edit edit idle"),
        ("stop", LOST, "start append append append stop stop edit idle"),
        ("stop", TooLong("cards"), "start append append append stop stop edit idle"),
        ("stop", Throttled(30), "start append append append stop stop"),
    ],
)
@virtual
async def test_one_fault_costs_no_text_and_no_second_message(op, fault, ops):
    chat = Chat()
    chat.faults[op] = [fault]
    await chat.answer().give(TEXT)
    assert chat.texts() == [TEXT]
    assert " ".join(chat.ops()) == ops
    chat.assert_at_rest()


@virtual
async def test_a_fallback_is_counted_and_logged_without_text():
    def count():
        labels = {"platform": "test", "reason": "stream_refused"}
        return REGISTRY.get_sample_value("sayso_reply_fallbacks_total", labels) or 0

    chat, before = Chat(), count()
    chat.faults["start"] = [StreamRefused("missing_recipient_user_id")]
    with capture_logs() as logs:
        await chat.answer().give("A secret")
    assert count() == before + 1
    assert [(log["reason"], log["code"]) for log in logs] == [("stream_refused", "missing_recipient_user_id")]
    assert "secret" not in str(logs)


@virtual
async def test_a_stream_that_expires_early_goes_on_in_a_new_message_between_words():
    chat = Chat(lifetime=2.5)
    await chat.answer().give(TEXT)
    first, second = chat.texts()
    assert (first + second, first[-1]) == (TEXT, " ")
    chat.assert_at_rest()


@virtual
async def test_a_platform_that_takes_less_than_it_says_gets_smaller_messages():
    chat = Chat(real_size=700)
    await chat.answer().give(TEXT)
    assert "".join(chat.texts()) == TEXT
    refused = [(call.op, call.page) for call in chat.calls if call.error]
    assert len(refused) == len(set(refused)) > 0
    chat.assert_at_rest()


@pytest.mark.parametrize("locked, messages", [(True, 2), (False, 1)])
@virtual
async def test_a_message_that_cannot_be_edited_is_followed_by_what_is_missing(locked, messages):
    chat = Chat(can_stream=False)
    chat.faults["edit"] = [CannotEdit("no", locked=locked)]
    await chat.answer().give(TEXT)
    assert ("".join(chat.texts()), len(chat.texts())) == (TEXT, messages)
    chat.assert_at_rest()


@virtual
async def test_stop_ends_the_reply_quietly():
    chat = Chat()
    chat.faults["append"] = [StoppedByUser("stopped")]
    answer = chat.answer()
    await answer.give(TEXT)
    assert (chat.ops(), answer.stops) == (["start", "append", "idle"], 1)


@virtual
async def test_stop_is_noticed_in_silence():
    chat = Chat(keepalive_seconds=5)
    chat.faults["append"] = [None, StoppedByUser("stopped")]
    answer = chat.answer()
    answer.writer.show(Draft(statuses=(Status(id="s", text="Searching"),)))
    await asyncio.sleep(11)
    assert answer.stops == 1


@pytest.mark.parametrize("op", ["start", "stop"])
@virtual
async def test_a_channel_that_is_gone_is_not_tried_again(op):
    chat = Chat()
    chat.faults[op] = [Gone("is_archived")]
    answer = chat.answer()
    with pytest.raises(Gone):
        await answer.give("Hello there")
    assert (chat.ops()[-1], answer.stops) == (op, 1)


@virtual
async def test_an_outage_is_ridden_out_with_few_calls():
    chat = Chat()
    chat.fault = lambda write: Unavailable("503") if 1 < now() < 200 else None
    await chat.answer().give(TEXT)
    assert chat.texts() == [TEXT]
    assert len(chat.calls) < 45


@pytest.mark.parametrize("error", [Unavailable("503"), Throttled(20)])
@virtual
async def test_an_endless_outage_raises_after_minutes_and_finish_can_be_tried_again(error):
    chat = Chat(can_stream=False)
    chat.fault = lambda write: error if write.op == "edit" and now() < 400 else None
    answer = chat.answer()
    with pytest.raises(type(error)):
        await answer.give(TEXT)
    assert 240 < now() < 320
    assert chat.states["t"] == "idle"
    await answer.writer.finish(Draft(TEXT, state="done"))
    assert chat.texts() == [TEXT]


@virtual
async def test_a_caller_who_will_come_back_makes_one_call_in_an_outage():
    chat = Chat()
    chat.fault = lambda write: Unavailable("503")
    with pytest.raises(Unavailable):
        await chat.answer(maybe_working=True).writer.finish(Draft(TEXT, state="done"), once=True)
    assert (chat.ops(), now()) == (["post"], pytest.approx(2 * chat.latency()))


@virtual
async def test_a_post_that_is_refused_for_good_raises():
    chat = Chat()
    chat.fault = lambda write: PlatformError("invalid_auth")
    with pytest.raises(PlatformError, match="invalid_auth"):
        await chat.answer().give(TEXT)
    assert chat.ops() == ["start", "post", "working", "post", "idle"]


@pytest.mark.parametrize("trouble", [OSError, None])
@virtual
async def test_a_database_that_fails_or_hangs_costs_no_text(trouble):
    stored = []

    async def remember(written):
        if trouble:
            raise trouble
        await asyncio.sleep(60)
        stored.append(written)

    chat = Chat()
    await chat.answer(remember=remember).give(TEXT)
    assert chat.texts() == [TEXT]
    assert chat.calls[-1].at < 4
    await asyncio.sleep(60)
    assert len(stored) == (0 if trouble else 1)


@virtual
async def test_a_bug_while_streaming_does_not_cost_the_answer():
    chat = Chat()
    chat.faults["append"] = [KeyError("ts")]
    await chat.answer().give(TEXT)
    assert chat.texts() == [TEXT]
    chat.assert_at_rest()


@virtual
async def test_a_second_try_that_begins_alike_just_goes_on():
    chat = Chat()
    answer = chat.answer()
    await answer.type(TEXT[:800])
    await answer.give(TEXT)
    assert chat.texts() == [TEXT]
    assert "edit" not in chat.ops()


@pytest.mark.parametrize("can_stream", [True, False])
@virtual
async def test_a_shorter_second_try_leaves_no_stale_text(can_stream):
    chat = Chat(max_size=800, can_stream=can_stream)
    answer = chat.answer()
    await answer.type(TEXT, pace=0.1)
    await answer.give("Something else entirely.", pace=1)
    assert chat.texts() == ["Something else entirely.", REPLACED, REPLACED]
    chat.assert_at_rest()


@pytest.mark.parametrize("finished", [True, False])
@pytest.mark.parametrize("shown_again", [True, False])
@pytest.mark.parametrize("again", [TEXT, "Short.", TEXT * 2])
@virtual
async def test_a_recovered_turn_rewrites_the_same_messages(finished, shown_again, again):
    chat = Chat(max_size=800)
    crashed = chat.answer()
    await (crashed.give if finished else crashed.type)(TEXT, pace=0.1)
    await crashed.writer.abandon()
    before = len(chat.messages)

    answer = chat.answer(
        written=[Written.model_validate_json(w.model_dump_json()) for w in crashed.remembered[-1]]
    )
    if shown_again:
        await answer.type(again)
    await answer.writer.finish(Draft(again, state="done"))
    assert "".join(text for text in chat.texts() if text != REPLACED) == again
    assert len(chat.messages) == before or again == TEXT * 2
    chat.assert_at_rest()


@virtual
async def test_recovery_finds_an_open_stream_that_it_was_not_told_of():
    chat = Chat()
    crashed = chat.answer()
    await crashed.type("Half an")
    await crashed.writer.abandon()
    await chat.answer(written=[Written(id="0")]).writer.finish(Draft("Whole.", state="done"))
    assert (chat.ops(), chat.texts()) == (["start", "edit", "stop", "edit", "idle"], ["Whole."])

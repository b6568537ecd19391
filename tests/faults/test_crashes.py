"""One process has a thread at every stage of a turn, and is ended. Each test follows one thread afterwards."""

import asyncio
from signal import SIGKILL, SIGTERM
from types import SimpleNamespace

import pytest

from tests.fakes import model as m
from tests.faults.site import CHECK_STOCK
from tests.faults.stage import CHECK, ORDERED, WHOLE, Case, Stage
from tests.harness.sandbox import Sandbox
from tests.harness.waiting import until

# Each database meets each signal, and each of the four meets both kinds of sandbox.
WAYS = {
    "sqlite-kill-child": (False, SIGKILL, False),
    "sqlite-term-separate": (False, SIGTERM, True),
    "postgres-kill-separate": (True, SIGKILL, True),
    "postgres-term-child": (True, SIGTERM, False),
}


async def _flagged(stage):
    """A card that needs no browser."""
    case = Case(stage.slack)
    stage.model.on(case.topic, m.Computer([CHECK_STOCK], ["Is this meant?"]), [case.wait], lambda _: WHOLE)
    await case.ask()
    await stage.slack.card(case.thread)
    return case


def _decision(cases):
    return f"queue_partition_key = '{cases.lost_click.thread.id}' AND status = 'ENQUEUED'"


async def _every_stage(stage):
    slack, teams = stage.slack, stage.teams
    edith = slack.person("edith").removeprefix("slack:")
    slack.fail("chat.startStream", "not_allowed", when=lambda call: call.args["recipient_user_id"] == edith)
    starts = {
        "acked": stage.thinking(slack),
        "unqueued": stage.thinking(slack),
        "slack": stage.streaming(slack),
        "unstored_stream": stage.streaming(slack),
        "unstored_post": stage.streaming(slack, by="edith"),
        "teams_chat": stage.streaming(teams, direct=True),
        "teams_channel": stage.streaming(teams),
        "doomed": stage.streaming(slack, queued=True),
        "lost_click": _flagged(stage),
        "card": stage.card_open(teams),
        "clicked": stage.card_open(slack),
        "releasing": stage.card_open(slack),
    }
    cases = SimpleNamespace(**dict(zip(starts, await asyncio.gather(*starts.values()), strict=True)))
    await slack.reply(cases.acked.thread, "next")
    for case, ahead in ((cases.clicked, None), (cases.lost_click, m.Wait())):
        # The decision's turn waits behind this one: once behind a claim, and once in the queue.
        if ahead:
            stage.model.on("ahead", [ahead, m.Say("Ahead.")])
            await slack.reply(case.thread, "ahead")
        await slack.reply(case.thread, "meanwhile")
        if ahead:
            ahead.release()
        await case.reached()
        await case.approve()
    await until(lambda: stage.sql(f"SELECT 1 FROM workflow_status WHERE {_decision(cases)}", engine=True))
    # These two come last, since the sandbox waits only so long for a page.
    cases.batch = await stage.ordering(slack, CHECK_STOCK)
    stage.shop.waits["stock"] = cases.batch.wait
    await cases.batch.reached()
    await stage.release(cases.releasing)
    return cases


@pytest.fixture(scope="module", params=WAYS)
async def after(request, tmp_path_factory, postgres):
    shared, how, separate = WAYS[request.param]
    async with Stage(
        tmp_path_factory.mktemp("crash"), await postgres.database() if shared else None
    ) as stage:
        sandbox = (await stage.enter_async_context(Sandbox(stage.folder))).settings if separate else {}
        service = stage.add_service(
            config=stage.shop.config(stage.slack, stage.teams), SAYSO_GRACE_SECONDS="0", **sandbox
        )
        await service.start()
        cases = await _every_stage(stage)

        await service.stop(how)
        assert service.process.returncode == (0 if how == SIGTERM else -SIGKILL)
        for wait in stage.shop.waits.values():
            wait.release()
        # As if these turns had brought down every process that tried them.
        doomed = f"{await stage.workflow(cases.doomed)} OR {_decision(cases)}"
        await stage.sql(f"UPDATE workflow_status SET recovery_attempts = 99 WHERE {doomed}", engine=True)
        # As if it had died between these posts and the storing of their ids.
        unstored = cases.unstored_stream.topic, cases.unstored_post.topic
        await stage.sql(f"UPDATE turns SET written = NULL WHERE question IN {unstored}")
        if shared and how == SIGKILL:
            # As if it had been down for a minute. The tests of replicas wait for the real silence.
            await stage.sql("UPDATE replicas SET beat_at = beat_at - 60")

        await service.start()
        yield SimpleNamespace(**vars(cases), stage=stage, hold_lives=separate)
        stage.assert_contracts_kept()


async def test_acked_messages_are_answered_once_and_in_order(after):
    case = after.acked
    await case.chat.redeliver(case.thread)
    await case.rests_after("Next.")
    assert [shown.text for shown in case.chat.shown(case.thread)] == [WHOLE, "Next."]


async def test_a_stored_turn_that_never_reached_the_engine_is_run(after):
    await after.unqueued.rests_after(WHOLE)


@pytest.mark.parametrize("place", ["slack", "teams_chat", "teams_channel"])
async def test_an_answer_in_mid_stream_is_finished_in_the_same_message(after, place):
    await getattr(after, place).ends_as(WHOLE)


@pytest.mark.parametrize(("kind", "method"), [("stream", "chat.startStream"), ("post", "chat.postMessage")])
async def test_a_message_in_slack_whose_id_was_never_stored_is_found_and_finished(after, kind, method):
    case = getattr(after, f"unstored_{kind}")
    await case.ends_as(WHOLE)
    assert [call.outcome for call in case.chat.called(method, case.thread)] == ["ok"]


async def test_a_batch_in_flight_leads_to_one_card_and_one_write(after):
    case, shop = after.batch, after.stage.shop
    await case.chat.card(case.thread)
    # A sandbox that lived on repeats its result, and not the actions.
    assert (shop.stock_checks, shop.orders[case.topic]) == (1 if after.hold_lives else 2, 0)
    await case.approve()
    await case.rests_after(ORDERED)
    assert (len(case.cards()), shop.orders[case.topic]) == (1, 1)


async def _is_sent_once(after, case):
    orders = after.stage.shop.orders
    await case.rests_after(ORDERED)
    await case.chat.wait(case.thread, lambda: "HTTP 200" in case.cards()[-1].text)
    assert (len(case.cards()), orders[case.topic]) == (1, 1)


async def test_a_card_that_was_open_can_still_be_approved(after):
    await after.card.approve()
    await _is_sent_once(after, after.card)


async def test_a_click_before_the_release_is_carried_out(after):
    await _is_sent_once(after, after.clicked)
    assert after.clicked.chat.text(after.clicked.thread).count(WHOLE) == 1


async def test_a_release_in_flight_is_never_sent_again(after):
    case = after.releasing
    answer, fate = (ORDERED, "HTTP 200") if after.hold_lives else (CHECK, "unknown")
    await case.rests_after(answer)
    await case.chat.wait(case.thread, lambda: fate in case.cards()[0].text)
    assert (len(case.cards()), after.stage.shop.orders[case.topic]) == (1, 1)


async def test_a_turn_whose_workflow_died_is_closed_in_its_message(after):
    case = after.doomed
    await case.rests_after("Something went wrong on my side")
    assert [shown.id for shown in case.chat.shown(case.thread)][1:] == [case.message]
    await case.chat.reply(case.thread, case.topic + " again")
    await case.rests_after(WHOLE)


async def test_a_decision_whose_workflow_died_settles_its_card_and_frees_the_browser(after):
    case = after.lost_click
    await case.rests_after("Something went wrong on my side")
    await case.chat.wait(case.thread, lambda: "the steps did not run" in case.cards()[0].text)
    await case.chat.reply(case.thread, "and now?")
    await case.chat.answer(case.thread, 4)
    paused, free = after.stage.model.asked(case.topic)[-2:]
    assert "computer" in set(free.tools) - set(paused.tools)


async def test_no_turn_is_left_open(after):
    async def none_open():
        return not await after.stage.sql("SELECT id FROM turns WHERE status = 'open'")

    await until(none_open)
    assert (
        await after.stage.sql("SELECT error FROM turns WHERE status != 'done'")
        == [("its workflow died",)] * 2
    )


async def test_queued_messages_keep_their_order_when_the_clock_steps_back(tmp_path):
    async with Stage(tmp_path) as stage:
        await _clock_steps_back(stage)


async def _clock_steps_back(stage):
    await stage.add_service().start()
    case = await stage.streaming(stage.slack, queued=True)
    stage.model.on("first", "One.")
    stage.model.on("second", "Two.")
    for text in ("first", "second"):
        await stage.slack.reply(case.thread, text)
    queued = "SELECT workflow_uuid FROM workflow_status WHERE status = 'ENQUEUED' ORDER BY 1"

    async def both():
        return (await stage.sql(queued, engine=True))[1:]

    ((second,),) = await until(both)
    earlier = f"UPDATE workflow_status SET created_at = created_at - 10000 WHERE workflow_uuid = '{second}'"
    await stage.sql(earlier, engine=True)
    case.wait.release()

    await stage.slack.answer(case.thread, 4)
    assert [shown.text for shown in stage.slack.shown(case.thread)][2:] == ["One.", "Two."]

"""PostgreSQL goes away or hangs under a running service, and comes back."""

import asyncio

import pytest

from tests.fakes import model as m
from tests.faults.relay import Relay
from tests.faults.stage import HALF, REST, WHOLE, Case, Stage, problems
from tests.harness.postgres import query
from tests.harness.waiting import until


@pytest.fixture(scope="module")
async def running(tmp_path_factory, postgres):
    async with Stage(tmp_path_factory.mktemp("postgres"), await postgres.database()) as stage:
        stage.link = await stage.enter_async_context(Relay(stage.database))
        await stage.add_service(SAYSO_DATABASE_URL=stage.link.url).start()
        await until(lambda: "the queue has started" in stage.service.log())
        yield stage


@pytest.fixture
async def stage(running):
    await until(running.service.ready)
    yield running
    running.assert_contracts_kept()


async def test_down_means_no_ack_and_the_retry_is_answered(stage, postgres):
    slack, teams = stage.slack, stage.teams
    running, unstored = await stage.streaming(slack), Case(slack)
    # This one's message is made during the outage, so that its id cannot be stored at first.
    stage.model.on(
        unstored.topic,
        [unstored.wait, m.Say(HALF, more=True), running.wait, m.Say(REST, cite=[m.FileCitation("a.md")])],
    )
    await unstored.ask()
    await unstored.reached()
    await postgres.stop()
    try:
        assert "database" in await problems(stage.service)
        refused = [await stage.refused(chat) for chat in (slack, teams)]
        unstored.wait.release()
        await slack.says(unstored.thread, HALF[:10])
        unstored.message = slack.shown(unstored.thread)[0].id
        running.wait.release()
        await until(
            lambda: all(stage.model.asked(c.topic)[0].outcome == "completed" for c in (running, unstored))
        )
    finally:
        await postgres.start()
    await until(stage.service.ready)
    for case in (running, unstored):
        await case.ends_as(HALF + REST + " [1]" * (case is unstored))
        # A response that was paid for is not asked for again.
        assert len(stage.model.asked(case.topic)) == 1
    assert unstored.message in (await stage.turn(unstored, "written"))[0]
    for case in refused:
        await case.chat.redeliver(case.thread)
        await case.rests_after(WHOLE)


async def test_hanging_means_no_ack_and_one_answer_later(stage):
    stage.link.stall()
    case = stage.answered(stage.slack)
    asking = asyncio.create_task(case.ask())
    assert "database" in await problems(stage.service)
    assert not asking.done()
    stage.link.mend()
    await asking
    await stage.slack.redeliver(case.thread)
    await case.rests_after(WHOLE)
    assert len(stage.model.asked(case.topic)) == 1


async def test_a_server_that_has_become_read_only_counts_as_down(stage, postgres):
    async def read_only(setting):
        name = stage.database.rpartition("/")[2]
        await query(
            postgres.url("postgres"), f"ALTER DATABASE {name} SET default_transaction_read_only = {setting}"
        )
        stage.link.cut()
        stage.link.mend()

    running = await stage.streaming(stage.slack)
    await read_only("on")
    try:
        await until(lambda: problems(stage.service))
        case = await stage.refused(stage.slack)
        running.wait.release()
    finally:
        await read_only("off")
    await until(stage.service.ready)
    await stage.slack.redeliver(case.thread)
    await case.rests_after(WHOLE)
    await running.ends_as(HALF + REST)

"""The model, the platforms, the sandbox and SQLite each fail, hang and come back under one running service."""

import asyncio
import resource
from contextlib import asynccontextmanager, closing
from functools import partial

import pytest

from tests.fakes import model as m
from tests.faults import refusing
from tests.faults.relay import Relay
from tests.faults.site import order
from tests.faults.stage import CHECK, HALF, ORDERED, REST, WHOLE, Case, Stage, problems
from tests.harness.sandbox import Sandbox
from tests.harness.waiting import until

MODEL_SECONDS = 4


# For SQLite's own faults, and for those in which the database plays no part.
on_sqlite = pytest.mark.parametrize("running", ["sqlite"], indirect=True)


@pytest.fixture(scope="module", params=["postgresql", "sqlite"])
async def running(request, tmp_path_factory, postgres):
    database = await postgres.database() if request.param == "postgresql" else None
    async with Stage(tmp_path_factory.mktemp("outages"), database, socket_mode=True) as stage:
        stage.sandbox = await stage.enter_async_context(Sandbox(stage.folder))
        stage.link = await stage.enter_async_context(Relay(stage.sandbox.url))
        await stage.add_service(
            config=f"api.timeout_seconds = {MODEL_SECONDS}\n{stage.shop.config(stage.slack)}",
            **stage.sandbox.settings | {"SAYSO_SANDBOX_URL": stage.link.url},
        ).start()
        yield stage


@pytest.fixture
async def stage(running):
    await until(running.service.ready)
    yield running
    for mend in (running.slack.heal, running.teams.heal, running.link.mend):
        mend()
    running.assert_contracts_kept()


@on_sqlite
async def test_a_model_that_hangs_is_asked_again_and_one_that_fails_is_named(stage):
    hanging, failing, down = await stage.streaming(stage.slack), Case(stage.slack), True
    stage.model.on(failing.topic, lambda _: m.HttpError(503) if down else WHOLE)
    await failing.ask()
    await hanging.ends_as(WHOLE)
    await failing.rests_after("The model's service failed")
    down = False
    await stage.slack.reply(failing.thread, "try again")
    await failing.rests_after(WHOLE)
    assert failing.topic in stage.model.asked(failing.topic)[-1].context_text


@on_sqlite
@pytest.mark.parametrize("how", ["error", "hang"])
async def test_a_platform_outage_costs_no_text(stage, how):
    slack, teams = stage.slack, stage.teams
    cases = await asyncio.gather(stage.streaming(slack), stage.streaming(teams))
    faults = [
        slack.fail("*", 503 if how == "error" else how, times=None),
        teams.fail(("append", "stop", "edit"), 503, how=how, times=None),
    ]
    for case in cases:
        case.wait.release()
    await until(lambda: all(fault.hits for fault in faults))
    # The model is not kept waiting by the chat.
    await until(lambda: all(stage.model.asked(case.topic)[-1].outcome == "completed" for case in cases))
    slack.heal()
    teams.heal()
    for case in cases:
        # On a loaded machine, the model's wait may have run into its time limit.
        await case.ends_as(HALF + REST if len(stage.model.asked(case.topic)) == 1 else WHOLE)


async def test_a_reply_outlasts_the_writers_patience_and_any_number_of_restarts(stage):
    slack, service = stage.slack, stage.service
    case = await stage.streaming(slack)

    async def waits():
        return await stage.turn(case, "status, error") == ("open", "http_503")

    # A wait that is longer than the writer's five minutes stands in for their passing.
    slack.fail("chat.stopStream", 429, retry_after=400, thread=case.thread)
    case.wait.release()
    await until(lambda: "a reply waits for its platform" in service.log())
    with slack.fail("*", 503, times=None, thread=case.thread):
        await service.kill()
        await service.start()
        await until(waits)
        await service.stop()
        workflow = await stage.workflow(case)
        await stage.sql(f"UPDATE workflow_status SET recovery_attempts = 21 WHERE {workflow}", engine=True)
        await service.start()
    await case.ends_as(HALF + REST if len(stage.model.asked(case.topic)) == 1 else WHOLE)
    # Not by way of a rescue, of which a turn has only one.
    assert len(await stage.sql(f"SELECT 1 FROM workflow_status WHERE {workflow}", engine=True)) == 1


async def test_a_reply_in_teams_is_finished_after_a_long_outage_and_a_restart(stage):
    teams, service, writes = stage.teams, stage.service, ("append", "stop", "edit")
    case = await stage.streaming(teams)

    async def waits(cause="ServiceError"):
        return await stage.turn(case, "status, error") == ("open", cause)

    teams.fail("stop", 429, retry_after=400)
    case.wait.release()
    await until(partial(waits, "throttled"))
    teams.fail(writes, 503, times=None)
    await service.kill()
    await service.start()
    await until(waits)
    teams.heal()
    await case.ends_as(HALF + REST if len(stage.model.asked(case.topic)) == 1 else WHOLE)


@on_sqlite
async def test_not_ready_while_the_socket_is_down(stage):
    with stage.slack.fail("apps.connections.open", 503, times=None):
        await stage.slack.drop_sockets()
        assert "Socket Mode" in (await until(lambda: problems(stage.service)))["slack"]
    await until(stage.service.ready)
    await until(lambda: stage.slack.sockets)
    await (case := stage.answered(stage.slack)).ask()
    await case.rests_after(WHOLE)


@on_sqlite
async def test_not_ready_while_the_token_is_revoked(stage):
    stage.slack.revoked = True
    try:
        await stage.slack.ask("whoami")
        assert "token_revoked" in (await until(lambda: problems(stage.service)))["slack"]
    finally:
        stage.slack.revoked = False
    await until(stage.service.ready)


@on_sqlite
async def test_a_sandbox_that_hangs_or_drops_the_line_sends_a_write_once(stage):
    stage.link.stall()
    case = await stage.ordering(stage.slack)
    await until(lambda: stage.link.stalled)
    stage.link.mend()
    await stage.release(case)
    stage.link.cut()
    case.wait.release()
    stage.link.mend()
    await case.rests_after(ORDERED)
    assert (len(case.cards()), stage.shop.orders[case.topic]) == (1, 1)


@on_sqlite
async def test_a_sandbox_that_dies_in_a_release_leaves_it_unknown_and_works_again(stage):
    case = await stage.ordering(stage.slack)
    await stage.release(case)
    await stage.sandbox.kill()
    await stage.sandbox.start()
    await case.rests_after(CHECK)
    await stage.slack.wait(case.thread, lambda: "unknown" in case.cards()[0].text)
    stage.model.on("something else", m.Computer(order("else")))
    await stage.slack.reply(case.thread, "something else")
    await stage.slack.card(case.thread, 2)
    assert stage.shop.orders[case.topic] == 1


@asynccontextmanager
async def engine_refuses(stage, *changes):
    """As a full disk would. Each change is what a trigger watches, such as "INSERT ON workflow_status"."""
    for number, change in enumerate(changes):
        trigger = (
            f"CREATE TRIGGER full{number} BEFORE {change} BEGIN SELECT RAISE(ABORT, 'disk is full'); END"
        )
        await stage.sql(trigger, engine=True)
    try:
        yield
    finally:
        for number in range(len(changes)):
            await stage.sql(f"DROP TRIGGER full{number}", engine=True)


async def test_not_ready_while_the_queue_cannot_start(tmp_path):
    async with Stage(tmp_path) as stage:
        service = stage.add_service()
        service.prepare = refusing.prepare
        (refuse := service.folder / "refuse").touch()
        service.process = await service.spawn(service.command, log := service.folder / "service.log")
        await until(lambda: log.exists() and "the engine could not start" in service.log())
        assert [*await problems(service)] == ["queue"]

        refuse.unlink()
        await until(service.ready)
        await until(lambda: "the queue has started" in service.log())


@on_sqlite
async def test_a_stored_message_is_answered_once_the_engine_takes_it(stage):
    case = await stage.thinking(stage.teams)
    refusals = stage.service.log().count("the engine could not queue")
    async with engine_refuses(stage, "INSERT ON workflow_status"):
        await stage.teams.reply(case.thread, "next")
        case.wait.release()
        await until(lambda: stage.service.log().count("the engine could not queue") > refusals)
    await case.rests_after("Next.")


@on_sqlite
async def test_a_workflow_that_could_not_store_its_end_does_not_block_its_thread(stage):
    case = await stage.streaming(stage.slack, queued=True)
    async with engine_refuses(stage, "INSERT ON operation_outputs", "UPDATE ON workflow_status"):
        case.wait.release()
        await until(lambda: "a workflow broke off" in stage.service.log())
    await stage.slack.reply(case.thread, "and now?")
    await stage.slack.answer(case.thread, 3)
    assert stage.slack.shown(case.thread)[1].id == case.message
    assert len(stage.slack.shown(case.thread)) == 3


@on_sqlite
async def test_a_locked_database_means_no_ack_and_not_ready(stage):
    case = stage.answered(stage.slack)
    with closing(stage.sqlite()) as other:
        other.execute("BEGIN IMMEDIATE")
        asking = asyncio.create_task(case.ask())
        assert "database" in await problems(stage.service)
        assert not asking.done()
    await asking
    await case.rests_after(WHOLE)


@on_sqlite
async def test_not_ready_when_the_database_file_is_gone(stage):
    file = stage.service.folder / "home" / "sayso.db"
    moved = file.rename(file.with_name("moved"))
    assert "database" in await problems(stage.service)
    moved.rename(file)


@on_sqlite
async def test_not_ready_while_the_disk_is_full(stage):
    pid, unlimited = stage.service.process.pid, resource.RLIM_INFINITY
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, unlimited))
    try:
        assert "database" in await until(lambda: problems(stage.service))
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    await until(stage.service.ready)

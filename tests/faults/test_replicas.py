"""Two replicas share PostgreSQL and one sandbox. A test that ends one starts it again."""

import asyncio
import json
import random
from signal import SIGCONT, SIGSTOP, SIGTERM

import pytest

from tests.faults.relay import Relay
from tests.faults.stage import HALF, ORDERED, REST, WHOLE, Case, Stage, problems
from tests.harness.sandbox import Sandbox
from tests.harness.waiting import until

SILENCE = 6
"""Short enough to wait for, and long enough that a loaded machine does not look like a dead one."""

SCHEDULE = """
[automations.tick]
channel = "{channel}"
prompt = "Say the time."
schedule = "*/3 * * * * *"
"""


def names(service):
    """It takes a new one at each start."""
    return [
        json.loads(line)["replica"] for line in service.log().splitlines() if '"event": "started"' in line
    ]


class Pair(Stage):
    async def owner(self, case):
        """The replica that has claimed the thread's first turn."""
        (name,) = await self.turn(case, "claimed_by")
        return next(service for service in self.services if name in names(service))

    async def on(self, service, begin, *arguments, **how):
        """The replica that takes a message runs its turn."""
        self.connect(service)
        case = await begin(*arguments, **how)
        assert await self.owner(case) is service
        return case

    async def silences(self):
        rows = await self.sql(
            "SELECT extract(epoch FROM clock_timestamp()) - beat_at FROM replicas ORDER BY 1"
        )
        return [seconds for (seconds,) in rows]


@pytest.fixture(scope="module")
async def running(tmp_path_factory, postgres):
    async with Pair(tmp_path_factory.mktemp("replicas"), await postgres.database()) as pair:
        sandbox = await pair.enter_async_context(Sandbox(pair.folder))
        pair.links = [await pair.enter_async_context(Relay(pair.database)) for _ in range(2)]
        for link in pair.links:
            pair.add_service(
                config=pair.shop.config(pair.slack) + SCHEDULE.format(channel=pair.slack.channel("ticks")),
                SAYSO_DATABASE_URL=link.url,
                SAYSO_REPLICA_SECONDS=str(SILENCE),
                SAYSO_GRACE_SECONDS="60",
                SLACK_CHANNEL_POSTS_PER_SECOND="2",
                **sandbox.settings,
            )
        # At once, on an empty database, as in a first deploy.
        await asyncio.gather(*(service.start() for service in pair.services))
        yield pair


@pytest.fixture
async def pair(running):
    yield running
    running.assert_contracts_kept()


@pytest.fixture
async def both(pair):
    await asyncio.gather(*(each.start() for each in pair.services if each.process.returncode is not None))
    return pair.services


async def test_events_and_clicks_land_on_either(pair, both):
    slack = pair.slack
    slack.connect(*both)
    case = await pair.card_open(slack)
    await slack.redeliver(case.thread)
    await asyncio.gather(case.approve(), case.approve())
    await case.rests_after(ORDERED)
    assert (len(case.cards()), pair.shop.orders[case.topic], len(pair.model.asked(case.topic))) == (1, 1, 2)


async def test_a_threads_messages_are_answered_in_order_wherever_they_land(pair, both):
    """Some find their thread free and start at once, and some find it busy."""
    slack, dice = pair.slack, random.Random(1)
    slack.connect(*both)

    async def converse(case):
        pair.model.on(case.topic, lambda request: f"Answer {request.text.split()[-1]}.")
        case.thread = await slack.ask(f"{case.topic} 0", direct=True, by=case.topic)
        for number in range(1, 6):
            if dice.random() < 0.4:
                await slack.answer(case.thread, number)
            await slack.reply(case.thread, f"{case.topic} {number}", by=case.topic)
        await case.rests_after("Answer 5.")
        assert [shown.text for shown in slack.shown(case.thread)] == [f"Answer {n}." for n in range(6)]
        assert len(pair.model.asked(case.topic)) == 6

    await asyncio.gather(*(converse(Case(slack)) for _ in range(5)))


async def test_nothing_is_claimed_while_a_replica_of_0_1_lives(pair, both):
    """It would give a claimed turn a workflow too, and its own turns would pass any that has a priority."""

    async def claims():
        await (case := pair.answered(pair.slack)).ask()
        await case.rests_after(WHOLE)
        return await pair.turn(case, "claimed_by") != (None,)

    async def queues():
        return not await claims()

    async def priority():
        case = await pair.streaming(pair.slack, queued=True)
        case.wait.release()
        await case.rests_after(REST)
        return (await pair.sql(f"SELECT priority FROM workflow_status WHERE {await pair.workflow(case)}"))[0][
            0
        ]

    await pair.sql("INSERT INTO replicas VALUES ('0123456789ab', extract(epoch FROM now()) + 1000)")
    for service in both:
        pair.connect(service)
        await until(queues)
    assert not await priority()
    await pair.sql("DELETE FROM replicas WHERE id = '0123456789ab'")
    for service in both:
        pair.connect(service)
        await until(claims)
    assert await priority()


async def test_connections_that_go_silent_are_replaced(pair, both):
    """Nothing else would end them: the link's own end still answers TCP's keepalive."""
    case = await pair.on(both[0], pair.streaming, pair.slack)
    pair.links[0].swallow()
    case.wait.release()
    await case.ends_as(HALF + REST)
    assert "has gone silent" in both[0].log()
    # The engine has connections of its own.
    case = await pair.streaming(pair.slack, queued=True)
    case.wait.release()
    await case.rests_after(REST)


async def test_stop_crosses_over(pair, both):
    case = await pair.on(both[0], pair.streaming, pair.slack)
    pair.connect(both[1])
    await pair.slack.reply(case.thread, "stop")
    await case.rests_after("Stopped before the end")
    await until(lambda: pair.model.asked(case.topic)[0].outcome == "disconnected")


async def test_each_replica_takes_half_of_a_budget(pair, both):
    """Of two posts a second in a channel, one replica makes only one."""
    slack = pair.slack

    pair.connect(both[0])
    case = Case(slack)
    threads = await asyncio.gather(*(slack.ask("whoami", channel=case.topic) for _ in range(2)))
    await until(lambda: all(map(slack.shown, threads)))
    first, second = (slack.called("chat.postMessage", each)[0].at for each in threads)
    assert abs(second - first) >= 1


async def test_a_schedule_fires_once(pair, both):
    threads = (await until(lambda: len(opened := pair.slack.threads("ticks")) >= 2 and opened))[:]
    for thread in threads:
        await pair.slack.answer(thread)
    ticks = [
        int(key.rpartition(":")[2])
        for (key,) in await pair.sql("SELECT key FROM turns WHERE kind = 'firing'")
    ]
    assert len({tick // 3 for tick in ticks}) == len(ticks)
    fired_in = await pair.sql("SELECT thread_id FROM turns WHERE kind = 'firing'")
    assert all(fired_in.count((thread.id,)) == 1 for thread in threads)
    assert all(sum(shown.rateable for shown in pair.slack.shown(thread)) == 1 for thread in threads)


async def test_a_frozen_replica_is_replaced_and_writes_nothing_when_it_thaws(pair, both):
    (frozen, other), link, slack = both, pair.links[0], pair.slack
    case = await pair.on(frozen, pair.streaming, slack)
    frozen.process.send_signal(SIGSTOP)
    # The rest of its answer waits in its socket.
    case.wait.release()
    await case.ends_as(WHOLE)
    calls = len(slack.called(thread=case.thread))

    # Cut off from the database it cannot learn its fate, so only its lease holds it back.
    link.stall()
    frozen.process.send_signal(SIGCONT)
    assert "database" in await problems(frozen)
    link.mend()
    assert await frozen.process.wait() == 1
    assert "this replica was taken for dead" in frozen.log()
    assert len(slack.called(thread=case.thread)) == calls
    pair.connect(other)
    await slack.reply(case.thread, "once more")
    await slack.answer(case.thread, 2)
    assert "The first try" not in pair.model.asked(case.topic)[-1].context_text


async def test_replicas_that_lose_the_database_together_keep_their_turns(pair, both):
    cases = [await pair.on(service, pair.streaming, pair.slack) for service in both]
    for link in pair.links:
        link.cut()

    async def all_silent():
        return (await pair.silences())[0] > SILENCE

    async def beaten_since(seconds):
        return (await pair.silences())[0] < seconds

    await until(all_silent)
    # One comes back first, and finds the other long silent.
    pair.links[0].mend()
    await until(lambda: beaten_since(SILENCE))
    cases[0].wait.release()
    await pair.slack.says(cases[0].thread, REST)
    pair.links[1].mend()
    cases[1].wait.release()
    for case in cases:
        await case.ends_as(HALF + REST)
    assert [await problems(service) for service in both] == [{}, {}]
    assert len(await pair.silences()) == 2


async def test_a_killed_replicas_turns_are_finished_by_the_other(pair, both):
    slack = pair.slack
    with slack.fail("upload", "hang") as upload:
        # Its card is posted, and its screenshot is not.
        order = await pair.ordering(slack)
        await until(lambda: upload.hits)
        killed = await pair.owner(order)
        (other,) = set(both) - {killed}
        streams = [await pair.on(killed, pair.streaming, chat) for chat in (slack, pair.teams)]
        await killed.kill()
    pair.connect(other)
    for case in streams:
        await case.ends_as(WHOLE)
    await slack.wait(order.thread, lambda: any(shown.files for shown in slack.shown(order.thread)))
    await order.approve()
    await order.rests_after(ORDERED)
    assert (len(order.cards()), pair.shop.orders[order.topic]) == (1, 1)
    assert await problems(other) == {}


async def test_sigterm_lets_running_turns_end_and_leaves_the_rest_to_the_other(pair, both):
    leaving, other = both
    short, long = [await pair.on(leaving, pair.streaming, pair.slack) for _ in range(2)]
    pair.connect(other)
    await pair.slack.reply(short.thread, "and then?")
    before = len(await pair.silences())
    leaving.process.send_signal(SIGTERM)

    async def deaf():
        return not await leaving.ready()

    await until(deaf)
    short.wait.release()
    await pair.slack.answer(short.thread, 2)
    assert leaving.process.returncode is None
    long.wait.release()
    assert await leaving.process.wait() == 0
    await long.ends_as(HALF + REST)
    assert len(await pair.silences()) == before - 1

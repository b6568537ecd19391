"""Two schedulers on one database, as two replicas are, under a clock that the test sets."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from bot.automations import pausing, scheduler, triggers
from bot.config import Config
from bot.reply.platforms import Platforms
from bot.state.inputs import INPUT
from bot.tools.toolbox import Toolbox
from sayso.assembly import assemble
from storage.store import Store
from tests.harness.database import open_database
from tests.harness.postgres import Postgres

NOON = 1_800_014_400
COMMON = {"channel": "console:chat", "prompt": "Go."}
AUTOMATIONS = {
    "hourly": COMMON | {"schedule": "0 * * * *"},
    "unheard": COMMON | {"schedule": "0 * * * *", "channel": "slack:C1"},
    "hook": COMMON | {"webhook_secret_env": "SECRET", "burst": 2, "duplicate_key": ["id", "status"]},
}


@pytest.fixture(scope="module")
async def postgres():
    async with Postgres() as cluster:
        yield cluster


class Replicas:
    def __init__(self, store):
        self.now, self.store, self.queued = NOON - 1, store, []
        config = Config.model_validate({"automations": AUTOMATIONS, "redact": [r"\bkey-\d{20}"]})
        platforms = Platforms([SimpleNamespace(name="console")], None)
        self.bots = [
            assemble(config, store, None, None, None, Toolbox(), platforms, self._enqueue) for _ in range(2)
        ]

    async def _enqueue(self, turn):
        self.queued.append(turn.id)

    async def at(self, now, name="hourly"):
        """Sets the clock, and returns the automation's firings that come of it."""
        self.now, before = now, len(self.queued)
        for _ in range(4):
            for each in self.bots:
                each.scheduler.wake()
            await asyncio.gather(*(each.scheduler.step() for each in self.bots))
        turns = [await self.store.turns.load(turn) for turn in self.queued[before:]]
        firings = (INPUT.validate_json(turn.input).firing for turn in turns)
        return [firing for firing in firings if firing.automation == name]

    async def call(self, *bodies):
        return await asyncio.gather(
            *(self.bots[n % 2].triggers.called("hook", b, None) for n, b in enumerate(bodies))
        )


@pytest.fixture(params=["sqlite", "postgresql"])
async def replicas(request, tmp_path, postgres, monkeypatch):
    database = await open_database(
        f"sqlite:///{tmp_path}/x.db" if request.param == "sqlite" else await postgres.database()
    )
    replicas = Replicas(Store(database))
    for module in (triggers, pausing, scheduler):
        monkeypatch.setattr(
            module, "time", SimpleNamespace(time=lambda: replicas.now, monotonic=time.monotonic)
        )
    await asyncio.gather(*(each.scheduler.register() for each in replicas.bots))
    yield replicas
    await database.close()


async def test_a_tick_fires_once_however_the_clock_is_set(replicas):
    assert await replicas.at(NOON - 1) == []
    assert len(await replicas.at(NOON)) == 1
    assert await replicas.at(NOON - 600) == []
    assert await replicas.at(NOON + 1) == []

    (late,) = await replicas.at(NOON + 100 * 3600 + 1800)
    assert "late" in late.note
    assert "skipped: 99" in late.note

    # That was a clock gone wrong. Once it is mended, the schedule does not wait for its four days to pass.
    assert await replicas.at(NOON + 60) == []
    assert len(await replicas.at(NOON + 3600)) == 1


async def test_calls_beyond_the_burst_wait_for_the_cooldown_and_each_is_taken_once(replicas):
    assert sorted(await replicas.call(*[{"id": 1, "status": "firing"}] * 2)) == ["accepted", "duplicate"]
    assert await replicas.call({"status": "firing"}) == ["accepted"]
    assert [firing.triggers for firing in await replicas.at(NOON, "hook")] == [1, 1]

    assert await replicas.call(*[{"status": "firing"}] * 30) == ["accepted"] * 30

    assert await replicas.at(NOON + 29, "hook") == []
    (merged,) = await replicas.at(NOON + 30, "hook")
    assert (merged.triggers, len(merged.payloads)) == (30, 20)
    assert await replicas.at(NOON + 100, "hook") == []
    await replicas.at(NOON + 3601)
    assert await replicas.call({"id": 1, "status": "firing"}) == ["accepted"]


async def test_a_paused_automation_keeps_calls_up_to_a_limit_and_is_tried_hourly(replicas, monkeypatch):
    monkeypatch.setattr(triggers, "MOST_WAITING", 3)
    await replicas.bots[0].triggers.left("console:chat")

    assert sorted(await replicas.call({}, {}, {}, {})) == ["accepted"] * 3 + ["full"]

    assert await replicas.at(NOON) == []
    assert await replicas.at(NOON + 3000, "hook") == []
    assert [firing.triggers for firing in await replicas.at(NOON + 3600, "hook")] == [3]


async def test_of_a_refused_firing_only_the_recent_calls_are_tried_again(replicas):
    await replicas.call(*[{"title": "old"}] * 2)
    replicas.now = NOON + 10
    await replicas.call({"title": "new"})
    await replicas.at(NOON + 10)
    refused = (await replicas.store.automations.get("hook")).last_turn

    await replicas.store.automations.put_back("hook", refused, NOON + 70, since=NOON)

    assert await replicas.at(NOON + 69, "hook") == []
    assert [(each.title, each.triggers) for each in await replicas.at(NOON + 70, "hook")] == [("new", 1)]


async def test_a_title_is_masked_before_it_is_cut(replicas):
    await replicas.call({"title": f"{'x' * 135} key-{'7' * 20}"})

    (firing,) = await replicas.at(NOON, "hook")

    assert firing.title.endswith("x [redacted]")


async def test_a_payload_is_masked_as_it_was_written_and_not_as_json(replicas):
    await replicas.call({"alerts": [{"log": f"first\nkey-{'7' * 20}"}]})

    (firing,) = await replicas.at(NOON, "hook")

    assert firing.payloads == ('{"alerts": [{"log": "first\\n[redacted]"}]}',)


async def test_a_firing_does_not_overtake_one_that_was_put_back(replicas):
    store = replicas.store.automations
    await replicas.call({"title": "firing"})
    await replicas.call({"title": "resolved"})
    await replicas.at(NOON - 1)
    first, second = replicas.queued
    assert not await store.requeue_behind("hook", second)

    await store.put_back("hook", first, NOON + 60, since=0)

    assert await store.requeue_behind("hook", second)
    assert await store.requeue_behind("hook", second), (
        "after a crash, it would post what the next firing takes too"
    )
    titles = [title for each in await replicas.at(NOON + 60, "hook") for title in each.titles or [each.title]]
    assert titles == ["firing", "resolved"]


async def test_an_automation_whose_platform_is_off_is_paused(replicas):
    await replicas.bots[0].triggers.check_platforms({"console"})

    assert await replicas.at(NOON + 7200, "unheard") == []
    assert (await replicas.store.automations.get("unheard")).paused == "platform_off"

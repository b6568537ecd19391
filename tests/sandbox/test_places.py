"""Who gets a browser when they are short. The browsers are stand-ins; the pool is the real one."""

import asyncio
import itertools
from types import SimpleNamespace

import pytest

from sandbox.journal import Journal
from sandbox.pool import Pool
from sandbox.settings import SandboxSettings
from sandbox.wire import OWN_SHARE, Act, Command, Hold, Release, Replay, Result, Trail, TrailStep, Visit
from tests.harness.waiting import until

VISIT = Visit(site="hr", rules={"origins": ["https://hr.test"]})
TRAIL = Trail(steps=[TrailStep(kind="goto", text="https://hr.test")])
LAUNCHER = SimpleNamespace(confinement=SimpleNamespace(isolation="full", warning=""), why="")
_keys = map(str, itertools.count())


class StandIn:
    """Holds a write at the actions "save" and "save a password", of which the second leaves no trail."""

    def __init__(self, visit, *_):
        self.visit, self.hold, self.alive, self.journal = visit, None, True, Journal()

    async def check(self):
        return True

    async def step(self, order):
        if not order.actions:
            return Result(notes=self.journal.notes)
        self.hold = Hold(id="hold", requests=[])
        return Result(hold=self.hold, trail=TRAIL if order.actions[0]["type"] == "save" else Trail())

    async def decide(self, _):
        self.hold = None
        return Result()

    async def close(self):
        pass


@pytest.fixture
async def make(monkeypatch):
    monkeypatch.setattr("sandbox.pool.Browser", StandIn)
    pools = []

    def pool_of(browsers, **more):
        pools.append(
            Pool(SandboxSettings(sandbox_token="a", sandbox_max_browsers=browsers, **more), LAUNCHER)
        )
        return pools[-1]

    yield pool_of
    await asyncio.gather(*(pool.close() for pool in pools))


async def send(pool, name, asker, order):
    return await pool.run(name, Command(key=next(_keys), order=order), asker)


async def work(pool, name, asker, *actions):
    return await send(pool, name, asker, Act(visit=VISIT, actions=[{"type": each} for each in actions]))


def is_held(pool, name):
    return name in pool._places and pool._places[name].browser.hold is not None


async def test_a_finished_task_gives_way_first_then_a_hold_that_can_be_replayed_and_never_a_task(make):
    pool = make(3)
    await work(pool, "password", "ana", "save a password")
    await work(pool, "card", "ana", "save")
    await work(pool, "finished", "ana")
    pool.rest("finished")

    assert not (await work(pool, "1", "ben")).problem
    assert (is_held(pool, "password"), is_held(pool, "card")) == (True, True)
    assert not (await work(pool, "2", "cleo")).problem
    assert (is_held(pool, "password"), is_held(pool, "card")) == (True, False)
    assert not (await work(pool, "3", "dan")).problem
    refused = await work(pool, "4", "eun")
    assert (refused.problem, refused.cause) == ("busy", "")
    pool.rest("1")
    assert "this step did not run" in (await work(pool, "finished", "ana", "save")).notes[0]


async def test_one_person_cannot_take_the_whole_pool_not_even_by_waking_old_browsers(make):
    pool = make(2)
    await work(pool, "old", "ana")
    pool.rest("old")
    await work(pool, "first", "ana")
    assert [(await work(pool, name, "ana")).cause for name in ("old", "new", "first")] == [OWN_SHARE] * 2 + [
        ""
    ]
    assert not (await work(pool, "other", "ben")).problem


async def test_an_approved_hold_keeps_its_place_until_its_release(make):
    pool = make(1)
    await work(pool, "card", "ana", "save")
    assert (await send(pool, "card", "ana", Replay(visit=VISIT, hold="hold", trail=TRAIL))).hold.id == "hold"
    assert (await work(pool, "other", "ben")).problem == "busy"
    assert not (await send(pool, "card", "ana", Release(hold="hold"))).problem


async def test_after_a_while_a_hold_is_closed_unless_it_could_not_be_replayed(make):
    pool = make(3, sandbox_hold_seconds=0.01)
    await work(pool, "password", "ana", "save a password")
    await work(pool, "of a bot of 0.1", None, "save")
    await work(pool, "card", "ana", "save")
    await until(lambda: pool.health().browsers == 2)
    assert (is_held(pool, "password"), is_held(pool, "of a bot of 0.1")) == (True, True)

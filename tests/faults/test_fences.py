"""What keeps a replica that has fallen behind from undoing another's work, one guard at a time."""

import asyncio
import time

import pytest

from bot.reply.pacer import Pacer
from bot.toolsets.browser.client import Sandbox
from sandbox.wire import Release
from storage.database import Conflict, Database, DatabaseDown
from storage.replicas import Heartbeats
from storage.turns import Checkpoint, NewTurn, Turns


class Opened(Database):
    async def __aenter__(self):
        await self.migrate()
        return self

    async def __aexit__(self, *_):
        await self.close()


async def accept(turns, key="a"):
    return (await turns.accept(NewTurn(key, "thread", "message", "person", "Ana", "{}", ""))).turn.id


def step(turn_id, progress):
    return Checkpoint(turn_id, 0, {"progress": progress}, "thread", None, progress)


@pytest.mark.parametrize("shared", [False, True])
async def test_of_two_steps_from_one_state_only_one_is_stored(postgres, tmp_path, shared):
    async with Opened(await postgres.database() if shared else f"sqlite:///{tmp_path}/s.db") as database:
        turns = Turns(database)
        turn_id = await accept(turns)
        await turns.save(step(turn_id, "first"))
        with pytest.raises(Conflict):
            await turns.save(step(turn_id, "second"))
        stored = await turns.load(turn_id)
        assert (stored.progress, stored.thread_state) == ("first", "first")


async def test_a_replica_that_was_taken_for_dead_stores_nothing(postgres):
    url = await postgres.database()
    async with Opened(url) as late, Opened(url) as live:
        beats, turns = Heartbeats(late, "late"), Turns(late)
        await beats.join()
        turn_id = await accept(turns)
        assert await Heartbeats(live, "live").remove_silent(0) == ["late"]

        for write in (turns.save(step(turn_id, "stale")), turns.remember_written(turn_id, "[]", "stale")):
            with pytest.raises(DatabaseDown, match="taken for dead"):
                await write
        assert not await beats.beat()
        await Turns(live).save(step(turn_id, "fresh"))


async def test_without_a_lease_nothing_goes_to_chat_or_the_sandbox(monkeypatch):
    pacer, calls = Pacer(), []

    async def call(*_):
        calls.append(True)
        return b"{}"

    sandbox = Sandbox(None, "http://unused", "token", pacer.lease)
    monkeypatch.setattr(sandbox, "_request", call)
    pacer.lease.limit(time.monotonic() + 10)
    # As after a suspend: only the wall clock has moved.
    later = time.time() + 60
    monkeypatch.setattr("bot.process.lease.time.time", lambda: later)

    waiting = asyncio.gather(pacer.call((), call), sandbox.send("browser", "key", Release(hold="hold")))
    await asyncio.wait([waiting], timeout=0.05)
    assert calls == []
    pacer.lease.limit(time.monotonic() + 10)
    await waiting
    assert calls == [True, True]


async def test_a_slow_query_is_not_taken_for_a_silent_connection(postgres):
    async with Opened(await postgres.database()) as database:
        stalls = await database.watch_for_stalls()
        async with database.read() as connection:
            query = asyncio.create_task(connection.exec_driver_sql("SELECT 1 FROM pg_sleep(1.5)"))
            while not (await asyncio.wait([query], timeout=0.05))[0]:
                await stalls.look()
            assert query.result().scalar() == 1

"""Whether a turn gets slower as its thread, or the database, grows old."""

import asyncio
import json
import sqlite3
from contextlib import closing
from statistics import median

from bench.figure import ms, ratio
from bench.rig import INSTANT, Shape, rig

CONFIG = "messages_per_minute = 100000"
SAMPLES = 41
WHOLE = Shape(200, None)
"""With its reasoning, 220 of these come near to the threshold of compaction."""
TURNS, TURNS_IN_THREAD = 1_000_000, 5

_THREAD = f"'slack:C0OLD:' || (n / {TURNS_IN_THREAD})"
# For each table, the columns in which the nth copy of a real turn's rows differs.
_COPIES = {
    "turns": {"id": "n", "key": "n", "thread_id": _THREAD, "last_message": "n", "person": "n % 2000"},
    "threads": {"id": _THREAD},
    "responses": {"id": "NULL", "turn_id": "n"},
    "audit": {"id": "NULL", "turn_id": "n", "thread_id": _THREAD},
}


async def _overhead(bot, **how):
    """From the event to the finished answer in chat, with a model that takes no time."""
    question = await bot.play(INSTANT, **how)
    return bot.writes(question)[-1] - question.asked_at


async def thread():
    """Turns 180 to 220 of one thread, alternating with the first and second turns of new ones."""
    async with rig(config=CONFIG) as sayso:
        old = (await sayso.play(INSTANT)).thread
        for _ in range(200 - SAMPLES // 2 - 2):
            await sayso.play(INSTANT, thread=old)
        rounds = [
            (
                await _overhead(sayso, thread=old),
                await _overhead(sayso),
                await _overhead(sayso, thread=sayso.questions[-1].thread),
            )
            for _ in range(SAMPLES)
        ]
    late, first, second = _medians(rounds)
    yield ratio("Overhead of a thread's 200th turn", late, first, ms, most=1.2, beside="first turn")
    yield ratio("The same, beside another follow-up", late, second, ms, beside="second turn")


async def replay():
    """CPU for turns 180 to 220 of one thread, with `api.store = false` and without, by turns."""
    async with rig(config=f"{CONFIG}\napi.store = false") as replayed, rig(config=CONFIG) as chained:
        threads, cpu = {}, {}
        for bot in (replayed, chained):
            bot.reasons = True
            threads[bot] = (await bot.play(WHOLE, direct=True)).thread
        for count in (200 - SAMPLES // 2 - 2, SAMPLES):
            before = {bot: bot.cpu() for bot in threads}
            for _ in range(count):
                await asyncio.gather(*(bot.play(WHOLE, thread=thread) for bot, thread in threads.items()))
            cpu = {bot: (bot.cpu() - before[bot]) / count for bot in threads}
        last = replayed.model.requests[-1].body
        assert len(last["input"]) > 600, "it was compacted"
    measure = f"CPU for a thread's 200th turn, replayed ({len(json.dumps(last)) // 1000} kB)"
    yield ratio(measure, cpu[replayed], cpu[chained], ms, most=2, beside="chained")


async def million():
    """A database of a million turns beside a new one. It needs 3 GB of temporary space."""
    async with rig(config=CONFIG, warm=False) as old, rig(config=CONFIG) as new:
        await old.play(INSTANT)
        await old.bot.stop()
        await asyncio.to_thread(_multiply, old.bot.folder / "home" / "sayso.db", _COPIES)
        await old.bot.start()
        for _ in range(3):
            await old.play(INSTANT)
        pairs = [(await _overhead(old), await _overhead(new)) for _ in range(SAMPLES)]
    yield ratio("Overhead with a million turns stored", *_medians(pairs), ms, most=1.2, beside="new database")


def _medians(rounds):
    return map(median, zip(*rounds, strict=True))


def _multiply(file, tables):
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode=OFF; PRAGMA cache_size=-500000")
        for table, changes in tables.items():
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(changes.get(column, f'"{column}"') for column in columns)
            step = TURNS_IN_THREAD if table == "threads" else 1
            database.executescript(f"""
                CREATE TEMP TABLE sample AS SELECT * FROM {table};
                WITH RECURSIVE numbers(n) AS (
                    SELECT 2 UNION ALL SELECT n + {step} FROM numbers WHERE n + {step} <= {TURNS}
                ) INSERT INTO {table} SELECT {values} FROM numbers CROSS JOIN sample;
                DROP TABLE sample;
            """)
        database.execute("PRAGMA journal_mode=WAL")

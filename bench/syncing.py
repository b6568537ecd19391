"""Whether answers wait for a folder's sync."""

import asyncio
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from statistics import median

from bench.figure import later, ratio, s
from bench.rig import prose, rig

DOCUMENTS, PEOPLE = 10_000, 10
CONFIG = """
profiles.default.knowledge = ["rules"]
knowledge.rules = {{ path = "{folder}", index = "local" }}
"""


def _write(folder, count):
    for number in range(count):
        sections = (f"## Part {part}\n\n{prose(f'{number} {part}', 1000)}" for part in range(10))
        Path(folder, f"{number}.md").write_text("\n\n".join([f"# Rule {number}", *sections]))


def _indexed(sayso):
    with closing(sqlite3.connect(sayso.bot.folder / "home" / "sayso.db")) as database:
        return database.execute("SELECT count(*) FROM indexed_documents").fetchone()[0]


async def _answers(count):
    """The times to the first and to the last text, and how many documents were indexed before and after them."""

    async def ask(number):
        await asyncio.sleep(number)
        return await sayso.play(by=f"person{number}", channel=f"room{number}")

    with tempfile.TemporaryDirectory(prefix="sayso-bench-") as folder:
        async with rig(config=CONFIG.format(folder=folder), warm=False) as sayso:
            # Until a first sync has ended, each answer says so. A start begins another.
            await sayso.bot.stop()
            await asyncio.to_thread(_write, folder, 1)
            await sayso.bot.run("knowledge", "sync")
            await asyncio.to_thread(_write, folder, count)
            await sayso.bot.start()
            await sayso.play()
            before = _indexed(sayso)
            questions = await asyncio.gather(*map(ask, range(PEOPLE)))
            times = (median(sayso.writes(each)[n] - each.asked_at for each in questions) for n in (0, -1))
            return *times, before, _indexed(sayso)


async def sync():
    """Ten people ask while the service indexes 10,000 documents, and while it has nothing to index."""
    calm_first, calm_last, *_ = await _answers(1)
    first, last, before, after = await _answers(DOCUMENTS)
    assert 0 < before < after < DOCUMENTS, "the sync did not run throughout"
    yield later("During a sync: first text", first, calm_first, most=0.03, beside="no sync")
    yield ratio("During a sync: whole answer", last, calm_last, s, most=1.05, beside="no sync")

"""Records what this version stores: `python -m tests.faults.record NAME` writes tests/faults/stored/NAME/.

Add a recording when a release changes what is stored, and never replace one: later versions must open them all.
"""

import asyncio
import base64
import io
import json
import re
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from PIL import Image

from sayso.demo import model as m
from tests.fakes.console import ConsoleChat
from tests.faults.stage import WHOLE, Stage
from tests.harness.postgres import Postgres, program

STORED = Path(__file__).with_name("stored")
SHOP = "http://shop.example"
"""Stands for the site's origin, whose port differs in every run."""
SQLITE_FILES = {"sqlite.sql": False, "sqlite-engine.sql": True}
_YEAR_2100 = 4_102_444_800


async def _play(stage):
    """Leaves the database as a kill -9 finds it. Returns each thread's topic, id and message."""
    console = await stage.enter_async_context(ConsoleChat())
    service = stage.add_service(config=stage.shop.config(console))
    await service.start()
    console.connect(service)
    await (finished := stage.answered(console)).ask()
    await finished.rests_after(WHOLE)
    cases = {
        "finished": finished,
        "card": await stage.card_open(console),
        "browsing": await stage.streaming(console, m.Computer([m.screenshot()])),
        "streaming": await stage.streaming(console),
    }
    await console.reply(cases["streaming"].thread, "next")
    await stage.streaming(stage.slack)
    await service.kill()
    await stage.sql(f"UPDATE approvals SET expires_at = {_YEAR_2100}, remind_at = NULL")
    return {
        name: {key: vars(case)[key] for key in ("topic", "thread", "message")} for name, case in cases.items()
    }


async def _dumps(stage):
    if not stage.database:
        for name, engine in SQLITE_FILES.items():
            with closing(stage.sqlite(engine=engine)) as connection:
                yield name, "\n".join(connection.iterdump())
        return
    command = (program("pg_dump"), "--inserts", "--no-owner", stage.database)
    dump, _ = await (
        await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    ).communicate()
    # Without comments and psql's own commands, any client can load it.
    yield "postgresql.sql", re.sub(r"(?m)^(--.*|\\(un)?restrict .*|)\n", "", dump.decode())


def _without_screenshots(dump):
    """They would be nine tenths of a recording. One pixel takes the place of each."""
    Image.new("L", (1, 1)).save(pixel := io.BytesIO(), "PNG")
    dump = re.sub("(?i)89504e47[0-9a-f]{1000,}", pixel.getvalue().hex(), dump)
    return re.sub("iVBORw0KGgo[A-Za-z0-9+/=]{1000,}", base64.b64encode(pixel.getvalue()).decode(), dump)


async def record(folder):
    folder.mkdir()
    async with Postgres() as postgres:
        for kind, database in (("sqlite", None), ("postgresql", await postgres.database())):
            with tempfile.TemporaryDirectory() as scratch:
                async with Stage(Path(scratch), database) as stage:
                    (folder / f"{kind}.json").write_text(json.dumps(await _play(stage), indent=2) + "\n")
                    async for name, dump in _dumps(stage):
                        text = _without_screenshots(dump).replace(stage.shop.origin, SHOP).strip()
                        (folder / name).write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(record(STORED / sys.argv[1]))

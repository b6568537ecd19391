"""Records what this version stores, in tests/faults/stored/.

`python -m tests.faults.record 0.2` plays `_play`. A name such as `0.2-guards` plays `_play_guards`.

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
from dataclasses import asdict
from pathlib import Path

import aiohttp
from PIL import Image

from storage.search import INDEX
from tests.fakes import model as m
from tests.fakes.console import ConsoleChat
from tests.faults.site import order
from tests.faults.stage import WHOLE, Case, Stage
from tests.harness.postgres import Postgres, program
from tests.harness.waiting import until

STORED = Path(__file__).with_name("stored")
SHOP = "http://shop.example"
"""Stands for the site's origin, whose port differs in every run."""
SQLITE_FILES = {"sqlite.sql": False, "sqlite-engine.sql": True}
_YEAR_2100 = 4_102_444_800
_FINDINGS = {"type": "object", "properties": {"all_clear": {"type": "boolean"}, "found": {"type": "string"}}}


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
    await _kill(stage)
    return {
        name: {key: vars(case)[key] for key in ("topic", "thread", "message")} for name, case in cases.items()
    }


async def _kill(stage):
    await stage.service.kill()
    await stage.sql(f"UPDATE approvals SET expires_at = {_YEAR_2100}, remind_at = NULL")


def add_guarded_service(stage):
    """In Slack both "boss" and "admin" approve, and three channels have an automation that any message fires."""
    slack = stage.slack
    quiet = f"schema = '{json.dumps(_FINDINGS)}'\nquiet_if = 'all_clear'"
    config = f"""
        [profiles.default]
        sites = ["shop"]
        [sites.shop]
        origins = ["{stage.shop.origin}"]
        approvers = {["console:admin", slack.person("admin"), slack.person("boss")]}
        [automations.patrol]
        channel = "console:chat"
        prompt = "Look around."
        webhook_secret_env = "HOOK_SECRET"
        {quiet}
    """
    for name in ("hold", "quoted", "quiet"):
        config += f"""
            [automations.{name}]
            channel = "{slack.channel(name)}"
            owner = "{slack.person("ben")}"
            prompt = "See to this."
            match = "."
            {quiet if name == "quiet" else ""}
        """
    return stage.add_service(config=config, HOOK_SECRET="hook-secret-for-tests")


async def _play_guards(stage):
    """Leaves in flight what a guard depends on. Returns the threads, and what Slack and the provider keep."""
    console, slack, model = await stage.enter_async_context(ConsoleChat()), stage.slack, stage.model
    service = add_guarded_service(stage)
    await service.start()
    console.connect(service)

    flagged = Case(console, "flagged-item")
    model.on(flagged.topic, m.Computer(order(flagged.topic), safety_checks=["This looks like phishing."]))
    await flagged.ask()
    await console.card(flagged.thread)

    hold, quoted, quiet = (Case(slack, f"{name}-item") for name in ("hold", "quoted", "quiet"))
    model.on(hold.topic, m.Computer(order(hold.topic)))
    model.on(quoted.topic, "Shall I?")
    model.on(quiet.topic, m.Computer([m.screenshot()]), [m.Say('{"all_clear": ', more=True), quiet.wait])
    for case in (hold, quoted, quiet):
        channel = case.topic.removesuffix("-item")
        case.thread = await slack.ask(case.topic, by="boss", channel=channel, mention=False)
    await slack.card(hold.thread)
    await quoted.rests_after("Shall I?")
    await quiet.reached()

    model.on("patrol-item", [patrol := m.Wait()])
    hook = {"json": {"title": "patrol-item"}, "headers": {"Authorization": "Bearer hook-secret-for-tests"}}
    async with aiohttp.request("POST", f"{service.url}/hooks/patrol", raise_for_status=True, **hook):
        await until(patrol.reached.is_set)

    turn = await stage.streaming(console)

    async def only_those_three_run():
        return await stage.sql("SELECT count(*) FROM turns WHERE status = 'open'") == [(3,)]

    await until(only_those_three_run)
    await _kill(stage)
    cases = {"turn": turn, "flagged": flagged, "hold": hold, "quoted": quoted, "quiet": quiet}
    return {
        "cases": {
            name: {"topic": case.topic, "message": case.message}
            | {"thread": asdict(case.thread) if case.chat is slack else case.thread}
            for name, case in cases.items()
        },
        "slack": [
            asdict(message) | {"started": 0, "files": []} for message in slack.workspace.messages.values()
        ],
        "responses": [
            {"body": request.body} | {key: request.response[key] for key in ("id", "output", "usage")}
            for request in model.requests
            if request.outcome == "completed"
        ],
    }


async def _dumps(stage):
    if not stage.database:
        for name, engine in SQLITE_FILES.items():
            with closing(stage.sqlite(engine=engine)) as connection:
                # The search index is in tables of its own, and its rows are only a view of those.
                lines = connection.iterdump()
                yield (
                    name,
                    "\n".join(line for line in lines if not line.startswith(f'INSERT INTO "{INDEX}" ')),
                )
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
    play = _play_guards if folder.name.endswith("-guards") else _play
    folder.mkdir()
    async with Postgres() as postgres:
        for kind, database in (("sqlite", None), ("postgresql", await postgres.database())):
            with tempfile.TemporaryDirectory() as scratch:
                async with Stage(Path(scratch), database) as stage:
                    dumps = {f"{kind}.json": json.dumps(await play(stage))}
                    dumps |= {name: dump async for name, dump in _dumps(stage)}
                    for name, dump in dumps.items():
                        text = _without_screenshots(dump).replace(stage.shop.origin, SHOP).strip()
                        (folder / name).write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(record(STORED / sys.argv[1]))

"""Today's version opens what every release stored (see record.py), and finishes the work in it."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import sayso.service  # noqa: F401 - whatever the service stores, it has imported the tables of
from storage.database import Database
from storage.tables import metadata
from tests.fakes.console import ConsoleChat
from tests.faults.record import SHOP, SQLITE_FILES, STORED
from tests.faults.stage import WHOLE, Case, Stage
from tests.harness.postgres import query
from tests.harness.waiting import until

RECORDINGS = {f"{file.parent.name}-{file.stem}": file for file in sorted(STORED.glob("*/*.json"))}


async def _load(stage, folder):
    def dump(name):
        return (folder / name).read_text(encoding="utf-8").replace(SHOP, stage.shop.origin)

    if stage.database:
        await query(stage.database, dump("postgresql.sql"))
        # However young the recording is, its replica has been dead for long.
        await stage.sql("UPDATE replicas SET beat_at = 0")
        return
    (stage.service.folder / "home").mkdir()
    for name, engine in SQLITE_FILES.items():
        with closing(stage.sqlite(engine=engine)) as connection:
            connection.executescript(dump(name))


@pytest.fixture(scope="module", params=RECORDINGS)
async def old(request, tmp_path_factory, postgres):
    file = RECORDINGS[request.param]
    database = await postgres.database() if file.stem == "postgresql" else None
    async with Stage(tmp_path_factory.mktemp("upgrade"), database) as stage, ConsoleChat() as console:
        # The recording has a turn in Slack too, which has been switched off since.
        service = stage.add_service(config=stage.shop.config(console), **dict.fromkeys(stage.slack.env, ""))
        await _load(stage, file.parent)
        cases = {name: Case(console, **case) for name, case in json.loads(file.read_text()).items()}
        for case in cases.values():
            stage.model.on(case.topic, lambda request: "Next." if request.text.endswith("next") else WHOLE)
        await service.start()
        console.connect(service)
        for case in cases.values():
            console.watch(case.thread)
        yield SimpleNamespace(**cases, stage=stage)


async def test_a_turn_in_mid_flight_ends_in_its_message(old):
    await old.browsing.ends_as(WHOLE)


async def test_a_queued_turn_follows_the_running_one(old):
    case = old.streaming
    await case.rests_after("Next.")
    shown = case.chat.shown(case.thread)
    assert (shown[0].id, [each.text for each in shown]) == (case.message, [WHOLE, "Next."])


async def test_an_open_card_takes_its_decision(old):
    case = old.card
    await case.approve()
    await case.rests_after(WHOLE)
    await case.chat.wait(case.thread, lambda: "the browser was lost" in case.cards()[0].text)
    assert "POST /orders: not_sent" in old.stage.model.asked(case.topic)[-1].context_text


async def test_a_finished_thread_is_remembered(old):
    case = old.finished
    await case.chat.reply(case.thread, "next")
    await case.rests_after("Next.")
    assert WHOLE in old.stage.model.asked(case.topic)[-1].context_text


async def test_a_turn_on_a_platform_that_is_now_off_is_given_up(old):
    failed = await until(lambda: old.stage.sql("SELECT error FROM turns WHERE status = 'failed'"))
    assert failed == [("not delivered: slack is switched off",)]


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
async def test_the_migrations_make_the_tables_that_the_code_uses(kind, tmp_path, postgres):
    def differences(connection):
        # On SQLite, Alembic takes an empty string and itself for different defaults.
        options = {"compare_server_default": kind == "postgresql"}
        return compare_metadata(MigrationContext.configure(connection, opts=options), metadata)

    database = Database(f"sqlite:///{tmp_path}/new.db" if kind == "sqlite" else await postgres.database())
    try:
        await database.migrate()
        async with database.read() as connection:
            assert await connection.run_sync(differences) == []
    finally:
        await database.close()

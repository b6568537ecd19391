"""`sayso backup` and `sayso restore`, around a real service."""

import asyncio
import os
import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from bot.accounts.vault import Vault
from sayso.cli import app
from storage.credentials import Credentials
from storage.database import Database
from tests.fakes import model as m
from tests.fakes.model import ModelServer
from tests.fakes.slack import FakeSlack
from tests.harness.service import Service

KEY = "k" * 32


async def test_a_backup_of_a_running_service_goes_on_where_it_was_taken(tmp_path):
    gate = m.Wait()
    async with ModelServer() as model, FakeSlack() as slack:
        model.on("leave-days", "Twenty.", "Twenty, as I said.")
        model.on("in-flight", [gate, m.Say("Landed.")], "Landed again.")
        async with Service(tmp_path, model.url, env=slack.env) as service:
            slack.connect(service)
            thread = await slack.ask("leave-days?")
            await slack.answer(thread)
            flying = await slack.ask("in-flight")
            await gate.reached.wait()

            status, said = await service.run("backup", "copy.db")
            assert (status, "Turns: 2." in said) == (0, True), said
            assert [each.stat().st_mode & 0o777 for each in tmp_path.glob("copy.db*")] == [0o600]
            status, said = await service.run("restore", "copy.db")
            assert (status, "Stop it first" in said) == (2, True), said

            gate.release()
            await slack.says(flying, "Landed.")
            model.on("too-late", "Noted.")
            await slack.answer(await slack.ask("too-late"))
            # Killed, so that the newer data is still in the write-ahead log.
            await service.kill()
            status, said = await service.run("restore", "copy.db")
            assert status == 0, said
            await service.start()

            await slack.says(flying, "Landed again.")
            await slack.reply(thread, "leave-days, again?")
            await slack.says(thread, "Twenty, as I said.")
            first, second = model.asked("leave-days")
            assert second.previous == first.id

    late = "SELECT count(*) FROM turns WHERE input LIKE '%too-late%'"
    (replaced,) = (tmp_path / "home").glob("replaced-*/sayso.db")
    assert [ask(file, late) for file in (tmp_path / "home/sayso.db", replaced)] == [[(0,)], [(1,)]]


def ask(file, statement):
    with closing(sqlite3.connect(file)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
async def sayso(tmp_path, monkeypatch):
    """Runs commands beside a data folder that has one person's token."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old").mkdir()
    (tmp_path / "old/encryption-key").write_text(KEY)
    database = Database(f"sqlite:///{tmp_path}/old/sayso.db")
    await database.migrate()
    await Vault(Credentials(database), KEY).put("token", "ana's token")
    await database.close()

    async def run(*arguments, home="old", **env):
        result = await asyncio.to_thread(CliRunner().invoke, app, arguments, env={"SAYSO_HOME": home} | env)
        return result.exit_code, result.output

    return run


async def test_the_key_is_kept_out_of_a_backup_and_missed_on_a_new_machine(sayso, tmp_path):
    assert "old/encryption-key" in (await sayso("backup", "copy.db"))[1]
    assert not any(secret in (tmp_path / "copy.db").read_bytes() for secret in (KEY.encode(), b"ana's token"))

    status, said = await sayso("restore", "copy.db", home="new")
    assert (status, "new/encryption-key. Else people have to sign in again" in said) == (0, True), said
    status, said = await sayso("restore", "copy.db", home="new", SAYSO_ENCRYPTION_KEY=KEY)
    assert (status, "sign in again" in said) == (0, False), said


async def test_a_restore_ends_sessions_and_leaves_the_data_to_its_owner(sayso, tmp_path):
    data, owner = tmp_path / "old/sayso.db", os.geteuid() or 1234
    ask(data, """INSERT INTO memory (key, value) VALUES ('session:1', '{}')""")
    await sayso("backup", "copy.db")
    os.chown(data, owner, -1)

    assert (await sayso("restore", "copy.db"))[0] == 0
    assert (data.stat().st_uid, ask(data, "SELECT key FROM memory")) == (owner, [])


async def test_what_cannot_be_done_changes_nothing_and_says_why(sayso, tmp_path):
    await sayso("backup", "later.db")
    whole = (tmp_path / "later.db").read_bytes()
    (tmp_path / "half.db").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "empty.db").touch()
    (tmp_path / "text.db").write_text("Not a database. " * 100)
    ask(tmp_path / "later.db", "UPDATE alembic_version SET version_num = '9999'")
    before = (tmp_path / "old/sayso.db").read_bytes()

    for arguments, options, why in [
        (("restore", "half.db"), {}, "malformed"),
        (("restore", "empty.db"), {}, "no data of Sayso's"),
        (("restore", "text.db"), {}, "not a database"),
        (("restore", "later.db"), {}, "later version"),
        (("restore", "none.db"), {}, "no file none.db"),
        (("backup", "old/sayso.db"), {}, "exists already"),
        (("backup", "nowhere/copy.db"), {}, "Cannot write in nowhere"),
        (("backup", "copy.db"), {"home": "other"}, "Set SAYSO_HOME"),
        (("backup", "copy.db"), {"SAYSO_DATABASE_URL": "postgresql://127.0.0.1/sayso"}, "pg_dump"),
    ]:
        status, said = await sayso(*arguments, **options)
        assert (status, why in said) == (2, True), said

    assert (tmp_path / "old/sayso.db").read_bytes() == before
    assert [each for each in tmp_path.rglob("*") if each.is_dir()] == [tmp_path / "old"]

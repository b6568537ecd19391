"""A store ends up equal to its folder, whatever happens on the way."""

import itertools
import os
import shutil
from pathlib import Path

import pytest
from aiohttp import web

from bot.toolsets.knowledge import context
from bot.toolsets.knowledge.sync import SyncError, remove
from storage.database import Database
from storage.knowledge import KnowledgeRecords
from tests.documents.files import ole, picture
from tests.harness.postgres import Postgres

FILES = {"a.md": "Apples", "b.txt": "Bananas", "sub/c.txt": "Cherries"}


def refusal(status, code):
    error = {"error": {"message": f"Refused: {code}.", "code": code}}
    return web.json_response(error, status=status, headers={"retry-after-ms": "1"})


async def test_only_what_changed_is_sent_and_what_is_gone_is_removed(world):
    world.write(FILES)
    await world.sync()
    world.write(FILES)
    [report] = await world.sync()
    assert (report.unchanged, world.writes()) == (3, {})

    world.write({"a.md": "Apricots", "d.csv": "Name;Days\nAna;15"})
    (world.folder / "handbook/b.txt").unlink()
    [planned] = await world.sync(dry_run=True)
    assert world.writes() == {}
    [report] = await world.sync()
    assert report == planned
    assert (report.added, report.changed, report.removed) == (["d.csv"], ["a.md"], ["b.txt"])
    assert world.calls.count(("POST", "/v1/files")) == 2
    assert world.texts() == ["Apricots", "Cherries", "Name | Days\nAna | 15"]


async def test_a_new_chunk_size_or_redaction_reaches_files_that_did_not_change(world):
    world.write({"ID-123.md": "# Badge ID-123"})
    await world.sync()
    world.configure("redact = ['ID-\\d+']\n[knowledge.handbook]\npath = 'handbook'\nchunk_tokens = 300")
    await world.sync()
    assert world.texts() == ["# Badge [redacted]"]
    [store] = world.model.library.stores.values()
    [entry] = store.attached.values()
    assert entry.chunking["static"]["max_chunk_size_tokens"] == 300
    assert "123.md" not in entry.file.filename


async def test_every_skipped_file_is_listed_and_no_link_leads_out(world):
    world.write({"pay.txt": "Salaries"}, base="private")
    world.write(
        {"a.md": "Apples", "locked.xlsx": ole("EncryptedPackage"), "logo.png": picture(), ".env": "KEY=1"}
    )
    folder = world.folder / "handbook"
    (folder / "pay.txt").symlink_to("../private/pay.txt")
    (folder / "private").symlink_to("../private")
    (folder / "loop").symlink_to(".")
    (folder / "same.md").symlink_to("a.md")
    (folder / os.fsdecode("규정.txt".encode("cp949"))).write_text("Rules")
    os.mkfifo(folder / "pipe")
    [report] = await world.sync()
    assert world.texts() == ["Apples", "Apples"]
    causes = {
        "locked.xlsx": "password",
        "logo.png": "OCR",
        ".env": "hidden",
        "pipe": "regular",
        "loop": "link",
    }
    causes |= {"pay.txt": "out of the folder", "private": "out of the folder", "????.txt": "UTF-8"}
    assert {path: causes.get(path) in why for path, why in report.skipped.items()} == dict.fromkeys(
        causes, True
    )
    assert report.error == ""


async def test_a_damaged_file_keeps_its_earlier_version_and_a_locked_one_does_not(world):
    world.write(FILES)
    await world.sync()
    world.write({"a.md": b"PK\x03\x04half a copy", "b.txt": b"SCDSA004"})
    [report] = await world.sync()
    assert world.texts() == ["Apples", "Cherries"]
    assert "earlier version stays" in report.skipped["a.md"]
    assert report.removed == ["b.txt"]


async def test_a_text_past_the_limit_is_skipped_and_not_cut(world, monkeypatch):
    monkeypatch.setattr(context, "MAX_CHARACTERS", 30)
    world.write({"long.csv": "Name,Days\n" + "Ana,15\n" * 9})
    [report] = await world.sync()
    assert (world.texts(), report.skipped) == (
        [],
        {"long.csv": "Its text is longer than 30 characters. Split it."},
    )


async def test_a_folder_that_is_missing_empty_or_unreadable_wipes_nothing(world, monkeypatch):
    world.write(FILES)
    await world.sync()
    iterdir = Path.iterdir

    def deny_sub(path):
        # Root may read anything, so permissions cannot play this part.
        if path.name == "sub":
            raise PermissionError(13, "Permission denied")
        return iterdir(path)

    monkeypatch.setattr(Path, "iterdir", deny_sub)
    [denied] = await world.sync()
    assert denied.skipped == {"sub": "It could not be opened: Permission denied."}
    shutil.rmtree(world.folder / "handbook")
    [missing] = await world.sync()
    assert "cannot be read: No such file" in missing.error
    (world.folder / "handbook").mkdir()
    [empty] = await world.sync()
    assert "not mounted" in empty.error
    assert len(world.texts()) == 3

    assert await remove(world.database, world.client, "handbook") == 3
    assert world.texts() == []
    assert (await world.library().search(["handbook"])).missing == ("handbook",)


async def test_a_vanished_file_or_store_is_filled_again(world):
    world.configure("[knowledge.handbook]\npath = 'handbook'\n[knowledge.it]\npath = 'it'")
    world.write(FILES)
    world.write({"vpn.md": "Tunnels"}, base="it")
    await world.sync()
    held = world.model.library
    [store] = held.stores.values()
    store.attached.popitem()
    await world.sync()
    assert len(world.texts()) == 4

    held.delete_store(store.id)
    [report] = await world.sync("handbook")
    assert "is gone" in report.notes[0]
    assert (await world.library().search(["handbook", "it"])).missing == ("it",)
    await world.sync("it")
    assert world.texts() == ["Apples", "Bananas", "Cherries", "Tunnels"]


async def test_a_file_that_cannot_be_indexed_is_reported_and_tried_again(world):
    world.write({"a.md": "Apples"})
    await world.sync()
    [file] = world.model.library.files.values()
    world.model.library.failing[file.filename] = "server_error"
    world.write({"a.md": "Apricots"})
    [report] = await world.sync()
    assert "server_error" in report.skipped["a.md"]
    assert (bool(report.error), report.changed, world.texts()) == (True, [], ["Apples"])
    world.model.library.failing.clear()
    await world.sync()
    assert world.texts() == ["Apricots"]


async def test_rate_limits_and_lost_answers_cost_no_file_and_make_no_copy(world):
    world.write(FILES)
    limited, lost = iter([True] * 4), {"/v1/vector_stores", "/v1/files"}

    def lose_once(request):
        if request.method == "POST" and request.path in lost:
            lost.remove(request.path)
            return refusal(502, "bad_gateway")
        return None

    world.before = lambda _: refusal(429, "rate_limit_exceeded") if next(limited, False) else None
    world.after = lose_once
    [report] = await world.sync()
    assert (report.error, lost, len(world.model.library.stores)) == ("", set(), 1)
    assert world.texts() == ["Apples", "Bananas", "Cherries"]


@pytest.mark.parametrize("code", ["insufficient_quota", "project_spend_limit_exceeded"])
async def test_no_credit_ends_the_run_with_its_cause(world, code):
    world.write(FILES)
    world.before = lambda _: refusal(429, code)
    [report] = await world.sync()
    assert code in report.error


@pytest.mark.slow
async def test_a_run_cut_short_after_any_request_is_finished_by_the_next(world):
    for last in itertools.count(1):
        world.write({"a.md": f"Apples {last}"})
        # The provider acts on the request, and nothing more is heard from it.
        world.after = lambda _, last=last: refusal(403, "cut") if len(world.calls) >= last else None
        [cut] = await world.sync()
        world.after = lambda _: None
        if last > 1:
            assert any(file.text().startswith("Apples") for file in world.model.library.files.values())
        await world.sync()
        assert (world.texts(), len(world.model.library.stores)) == ([f"Apples {last}"], 1)
        if not cut.error:
            break
    assert last > 8


async def test_two_syncs_do_not_run_together(world):
    async with KnowledgeRecords(world.database).sync_lock():
        with pytest.raises(SyncError, match="Another sync is running"):
            await world.sync()


async def test_postgresql_keeps_the_same_record_and_the_same_lock(world):
    async with Postgres() as postgres:
        world.database = Database(await postgres.database())
        await world.database.migrate()
        await test_two_syncs_do_not_run_together(world)
        await test_only_what_changed_is_sent_and_what_is_gone_is_removed(world)
        [status] = await world.library().status()
        await world.database.close()
    assert status.documents == 3

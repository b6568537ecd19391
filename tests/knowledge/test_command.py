"""`sayso knowledge`, run as an admin runs it."""

import asyncio
import sys

import pytest

from bot.toolsets.knowledge.sync import SyncError
from tests.documents.files import ole
from tests.harness.service import Service


@pytest.fixture
def sayso(world):
    return Service(world.folder, world.url, config='[knowledge.handbook]\npath = "handbook"')


async def test_a_sync_that_is_killed_resumes_without_orphans_or_copies(world, sayso):
    world.write(
        {f"{n:02}.md": f"Rule {n:02}" for n in range(30)} | {"[b]\x1b[2Jpay.xlsx": ole("EncryptedPackage")}
    )
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "sayso", "knowledge", "sync"), cwd=world.folder, env=sayso.env
    )

    def kill_before_it_hears(request):
        if (
            request.path == "/v1/files"
            and len(world.model.library.files) >= 20
            and process.returncode is None
        ):
            process.kill()

    world.after = kill_before_it_hears
    assert await process.wait() == -9
    [store] = world.model.library.stores.values()
    attached = set(store.attached)
    assert 0 < len(attached) < len(world.model.library.files)

    code, output = await sayso.run("knowledge", "sync", "handbook")
    assert code == 0, output
    assert world.texts() == [f"Rule {n:02}" for n in range(30)]
    assert attached <= set(store.attached)
    assert "handbook: reading" in output
    assert output.splitlines()[-2:] == [
        f"handbook: {30 - len(attached)} added, 0 changed, 0 removed, {len(attached)} unchanged, 1 skipped",
        "  skipped [b]?[2Jpay.xlsx: It is encrypted with a password. Save a copy without one.",
    ]


async def test_a_dry_run_lists_its_plan_and_a_missing_folder_fails_it(world, sayso):
    world.write({"a.md": "Apples"}, base="other/docs")
    world.write({"bot.toml": "[knowledge]\nit.path = 'docs'\nhr.path = 'nowhere'"}, base="other")
    code, output = await sayso.run("knowledge", "sync", "--config", "other/bot.toml", "--dry-run")
    assert (code, world.calls) == (1, [])
    assert (
        "it (dry run): 1 added, 0 changed, 0 removed, 0 unchanged, 0 skipped\n  would be added: a.md"
        in output
    )
    assert "nowhere cannot be read: No such file or directory" in output


async def test_remove_deletes_the_uploads_and_a_wrong_name_is_refused(world, sayso):
    world.write({"a.md": "Apples"})
    await world.sync()
    with pytest.raises(SyncError, match=r"no \[knowledge.handbok\]; defined: handbook"):
        await world.sync("handbok")
    code, output = await sayso.run("knowledge", "remove", "handbook")
    assert (code, output.splitlines()[-1], world.texts()) == (0, "handbook: 1 removed", [])

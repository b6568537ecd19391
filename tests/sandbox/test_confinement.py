"""How Chromium is confined, on a host and as compose.yaml runs it, and that health and doctor tell the truth."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import aiohttp
import psutil
import pytest
from aiohttp import web
from dotenv import dotenv_values

from bot.config import Config
from bot.toolsets.browser.client import Sandbox as Client
from sandbox.jail import NOBODY
from sandbox.settings import load_settings
from sayso.doctor.sites import check_sites
from tests.harness.sandbox import TOKEN, Sandbox
from tests.sandbox.site import CLICK, LOOK, Pilot, button

ROOT = Path(__file__).parents[2]
COMPOSE = ROOT / ".tools/docker-compose/bin/docker-compose"
PASSWORDS = ["Winter$ale2026!", "a$$b${c}", "it's #1", '"a\\nb']
QUOTED = {"'Winter$ale #1'": "Winter$ale #1", '"a b"  # HR': "a b", "\"'a'\"": "'a'"}

as_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can run Chromium as another user")


def chromium(sandbox):
    """The main process, and whether its pages are in Chromium's own sandbox."""
    processes = psutil.Process(sandbox.process.pid).children(recursive=True)
    main = next(each for each in processes if "--proxy-server" in " ".join(each.cmdline()))
    pages = [each for each in processes if "--type=renderer" in " ".join(each.cmdline())]
    (sandboxed,) = {
        os.readlink(f"/proc/{each.pid}/ns/pid") != os.readlink(f"/proc/{main.pid}/ns/pid") for each in pages
    }
    return main, sandboxed


def can_read(user, path):
    return subprocess.run(["cat", path], user=user, capture_output=True).returncode == 0


async def doctor(sandbox):
    async with aiohttp.ClientSession() as http:
        (check,) = [
            each async for each in check_sites(Config.model_validate({}), Client(http, sandbox.url, TOKEN))
        ]
    return check


async def test_the_browser_is_confined_as_far_as_health_says(sandbox, pilot):
    await pilot.act(LOOK)
    health, (main, sandboxed) = await sandbox.health(), chromium(sandbox)
    mounts = [Path(f"/proc/{pid}/mountinfo").read_text() for pid in (main.pid, os.getpid())]
    assert (mounts[0] == mounts[1]) == (health.isolation == "proxy")
    assert sandboxed == ("without its own sandbox" not in health.warning)
    assert sandboxed or health.isolation != "full"


@as_root
async def test_the_install_and_the_temporary_folder_may_share_a_parent(sandbox, tmp_path, site):
    # Not under /tmp, which the jail has anyway.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        parent = Path(name)
        parent.chmod(0o755)
        shutil.copytree(ROOT / "sandbox", parent / "app/sandbox")
        (parent / "tmp").mkdir()
        env = {"PYTHONPATH": str(parent / "app"), "TMPDIR": str(parent / "tmp")}
        async with Sandbox(tmp_path, env=env) as moved, Pilot(moved, site) as pilot:
            await pilot.act(LOOK)
            assert (await moved.health()).isolation == (await sandbox.health()).isolation
            assert chromium(moved)[0].uids().effective == NOBODY


@as_root
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs the system's Chromium")
async def test_chromium_as_root_has_no_capabilities_and_is_warned_of(tmp_path, site):
    private = tmp_path / "bin/chromium"
    private.parent.mkdir()
    private.write_text(f'#!/bin/sh\nexec {shutil.which("chromium")} "$@"\n')
    private.chmod(0o700)
    async with (
        Sandbox(tmp_path, env={"SAYSO_CHROMIUM": str(private)}) as sandbox,
        Pilot(sandbox, site) as pilot,
    ):
        await pilot.act(LOOK)
        main, sandboxed = chromium(sandbox)
        assert (main.uids().effective, sandboxed) == (0, False)
        if (await sandbox.health()).isolation == "namespace":
            assert f"CapEff:\t{0:016}" in Path(f"/proc/{main.pid}/status").read_text()
        check = await doctor(sandbox)
    warning = "Chromium runs without its own sandbox, as root"
    assert (check.warns, warning in check.detail, warning in sandbox.log()) == (True, True, True)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder set up as docs/deployment.md says, and the services that Compose makes of it."""
    assert COMPOSE.exists(), "Compose is missing. Install it: scripts/system-packages tests"
    folder = tmp_path_factory.mktemp("compose")
    shutil.copy(ROOT / "compose.yaml", folder)
    (folder / ".env").write_text(
        f"POSTGRES_PASSWORD=p\nSAYSO_SANDBOX_TOKEN=t\nOPENAI_API_KEY='{PASSWORDS[0]}'\n"
    )
    (folder / "sandbox.env").write_text(
        "".join(f"SAYSO_SECRET_{n}={each}\n" for n, each in enumerate([*PASSWORDS, *QUOTED]))
    )
    printed = subprocess.check_output(
        [COMPOSE, "config", "--format=json"], cwd=folder, env={"HOME": folder}, text=True
    )
    # What it prints is a Compose file again, in which `$$` stands for `$`.
    return folder, json.loads(printed.replace("$$", "$"))["services"]


def test_compose_gives_each_secret_unchanged_to_the_one_service_that_needs_it(project):
    folder, services = project
    bot, sandbox = (services[name]["environment"] for name in ("bot", "sandbox"))
    assert [sandbox[f"SAYSO_SECRET_{n}"] for n in range(len(PASSWORDS))] == PASSWORDS
    assert (
        bot["OPENAI_API_KEY"]
        == dotenv_values(folder / ".env", interpolate=False)["OPENAI_API_KEY"]
        == PASSWORDS[0]
    )
    assert ("SAYSO_SECRET_0" in bot, "OPENAI_API_KEY" in sandbox) == (False, False)


@pytest.mark.parametrize("compose", [True, False])
def test_quotes_in_sandbox_env_are_no_part_of_a_value_but_elsewhere_they_are(project, monkeypatch, compose):
    environment = dict(project[1]["sandbox"]["environment"])
    if not compose:
        del environment["SAYSO_SANDBOX_UNQUOTE"]
    monkeypatch.setattr(os, "environ", environment)
    load_settings()

    secrets = [value for name, value in sorted(environment.items()) if name.startswith("SAYSO_SECRET_")]
    assert secrets == [*PASSWORDS, *(QUOTED.values() if compose else QUOTED)]


@as_root
@pytest.mark.parametrize(
    "namespaces", [True, False], ids=["with the profile", "on a host that refuses namespaces"]
)
async def test_under_compose_the_browser_works_and_cannot_read_the_secrets(
    project, sandbox, tmp_path, site, namespaces
):
    service = project[1]["sandbox"] | ({} if namespaces else {"security_opt": []})
    sandboxed = namespaces and "without its own sandbox" not in (await sandbox.health()).warning
    container = (sys.executable, Path(__file__).with_name("container.py"), json.dumps(service))
    site.routes["/a.zip"] = lambda _: web.Response(body=b"PK", content_type="application/zip")
    async with Sandbox(
        tmp_path, command=(*container, sys.executable, "-m", "sandbox", "--child")
    ) as contained:
        async with Pilot(contained, site) as pilot:
            assert [file.data for file in (await pilot.goto("/a.zip")).downloads] == [b"PK"]
            await pilot.open(button("fetch('/save', { method: 'POST' })"))
            await pilot.act(CLICK)
            assert [each.state for each in (await pilot.release()).deliveries] == ["sent"]
            main, found = chromium(contained)
            user = main.uids().effective
            assert not can_read(user, f"/proc/{contained.process.pid}/environ")
        check = await doctor(contained)
    assert (user, found, check.warns) == (NOBODY, sandboxed, not sandboxed), check.detail

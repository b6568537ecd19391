"""Runs the real sandbox as a process of its own."""

import asyncio
import os
import signal
import sys
import uuid
from pathlib import Path

import aiohttp

from sandbox.wire import VERSION, VERSION_HEADER, Command, Health, Result
from tests.harness.service import _INHERITED

TOKEN = "sandbox-token-for-tests"
_COMMAND = (sys.executable, "-m", "tests.harness.covered", "sandbox", "--child")


class Sandbox:
    """`async with Sandbox(folder) as sandbox` is a listening sandbox; give a Service `env=sandbox.settings`.

    It keeps its port across a restart, and ends with the test run even if that is killed.
    """

    def __init__(self, folder, *, env=None, command=_COMMAND):
        self.command = command
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.url = "http://127.0.0.1:0"
        self.process = None
        self.env = {
            **{name: os.environ[name] for name in (*_INHERITED, "COVERAGE_FOLDER") if name in os.environ},
            "PYTHONPATH": str(Path(__file__).parents[2]),
            "SAYSO_HOME": str(self.folder / "home"),
            **(env or {}),
        }

    @property
    def settings(self):
        return {"SAYSO_SANDBOX_URL": self.url, "SAYSO_SANDBOX_TOKEN": TOKEN}

    def log(self):
        return (self.folder / "sandbox.log").read_text(encoding="utf-8")

    async def spawn(self):
        with (self.folder / "sandbox.log").open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                *self.command,
                cwd=self.folder,
                env={**self.settings, **self.env},
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
            )

    async def start(self):
        await self.spawn()
        line = await self.process.stdout.readline()
        assert line, self.log()
        self.url = line.decode().strip()

    async def stop(self, how=signal.SIGTERM):
        if self.process and self.process.returncode is None:
            self.process.send_signal(how)
            await self.process.wait()

    async def kill(self):
        await self.stop(signal.SIGKILL)

    def request(self, method, path, **options):
        headers = {"Authorization": f"Bearer {TOKEN}", VERSION_HEADER: str(VERSION)}
        return aiohttp.request(method, self.url + path, headers=headers, **options)

    async def health(self):
        async with self.request("GET", "/health") as response:
            return Health.model_validate_json(await response.read())

    async def send(self, browser, order, *, key=None):
        command = Command(key=key or uuid.uuid4().hex, order=order).model_dump_json().encode()
        async with self.request("POST", f"/browsers/{browser}/commands", data=command) as response:
            assert response.status == 200, await response.text()
            return Result.model_validate_json(await response.read())

    async def __aenter__(self):
        try:
            await self.start()
        except BaseException:
            await self.kill()
            raise
        return self

    async def __aexit__(self, *_):
        await self.stop()

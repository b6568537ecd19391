"""Runs the real `sayso` command as a process of its own."""

import asyncio
import contextlib
import os
import signal
import socket
import sys
from pathlib import Path

import aiohttp

from tests.harness.waiting import until

CONSOLE_TOKEN = "console-token-for-tests"
_INHERITED = ("PATH", "HOME", "LANG", "TMPDIR", "SAYSO_CHROMIUM", "PLAYWRIGHT_BROWSERS_PATH")
_taken = set()


def free_port():
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        if port not in _taken:
            _taken.add(port)
            return port


class Service:
    """`async with Service(folder, model_url, config=..., env=...) as service` is a ready `sayso serve`."""

    def __init__(self, folder, model_url, *, config="", env=None, command=("serve",)):
        self.folder = Path(folder)
        self.command = command
        self.process = None
        port, console_port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.console_url = f"http://127.0.0.1:{console_port}"
        self.env = {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            "SAYSO_HOME": str(self.folder / "home"),
            "SAYSO_HOST": "127.0.0.1",
            "SAYSO_PORT": str(port),
            "SAYSO_CONSOLE_PORT": str(console_port),
            "SAYSO_CONSOLE_TOKEN": CONSOLE_TOKEN,
            **({"OPENAI_API_KEY": "sk-test", "OPENAI_BASE_URL": model_url} if model_url else {}),
            **(env or {}),
        }
        self.folder.mkdir(parents=True, exist_ok=True)
        self.configure(config)

    def configure(self, config):
        """Takes effect at the next start."""
        (self.folder / "sayso.toml").write_text(config, encoding="utf-8")

    def log(self):
        return (self.folder / "service.log").read_text(encoding="utf-8")

    async def _spawn(self, arguments, output):
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "sayso", *arguments),
            cwd=self.folder,
            env=self.env,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=output,
            stderr=asyncio.subprocess.STDOUT,
        )

    async def run(self, *arguments):
        """Runs another command with the same settings, to its end. Returns its exit code and output."""
        process = await self._spawn(arguments, asyncio.subprocess.PIPE)
        try:
            output, _ = await process.communicate()
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
        return process.returncode, output.decode()

    async def start(self):
        with (self.folder / "service.log").open("ab") as log:
            self.process = await self._spawn(self.command, log)
        await until(self.ready, timeout=120, describe=self.log)

    async def ready(self):
        assert self.process.returncode is None, self.log()
        with contextlib.suppress(aiohttp.ClientError):
            async with aiohttp.request("GET", f"{self.url}/readyz") as response:
                return response.status == 200
        return False

    async def stop(self, how=signal.SIGTERM):
        if self.process and self.process.returncode is None:
            self.process.send_signal(how)
            await self.process.wait()

    async def kill(self):
        await self.stop(signal.SIGKILL)

    async def restart(self):
        await self.stop()
        await self.start()

    async def __aenter__(self):
        try:
            await self.start()
        except BaseException:
            await self.kill()
            raise
        return self

    async def __aexit__(self, *_):
        await self.kill()

"""Runs the real `sayso` command as a process of its own."""

import asyncio
import contextlib
import itertools
import os
import signal
import socket
import sys
import tempfile
from pathlib import Path

import aiohttp

from tests.harness.forks import LAST_SIGNAL, fork_sayso
from tests.harness.waiting import until

CONSOLE_TOKEN = "console-token-for-tests"
_INHERITED = ("PATH", "HOME", "LANG", "TMPDIR", "SAYSO_CHROMIUM", "PLAYWRIGHT_BROWSERS_PATH")
# Below the ports that the system hands out, and apart for each worker: else one could be taken before it is bound.
_FIRST_PORT = 10_000 + 2000 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw9")[2:]) % 10)
_ports = (_FIRST_PORT + n % 2000 for n in itertools.count(os.getpid() * 97))


def free_port():
    while True:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port := next(_ports)))
            return port


class Service:
    """`async with Service(folder, model_url, config=..., env=...) as service` is a ready `sayso serve`.

    Without `forked` it starts in a new interpreter, which is slower.
    """

    program = (sys.executable, "-m", "sayso")
    prepare = None
    """A module's function, which a fork calls first."""

    def __init__(self, folder, model_url, *, config="", env=None, command=("serve",), forked=True):
        self.forked = forked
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

    async def spawn(self, arguments, output):
        if self.forked:
            return await fork_sayso(arguments, self.folder, self.env, output, self.prepare)
        with output.open("ab") as file:
            return await asyncio.create_subprocess_exec(
                *(*self.program, *arguments),
                cwd=self.folder,
                env=self.env,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )

    async def run(self, *arguments):
        """Runs another command with the same settings, to its end. Returns its exit code and output."""
        with tempfile.NamedTemporaryFile() as output:
            process = await self.spawn(arguments, Path(output.name))
            try:
                return await process.wait(), output.read().decode()
            finally:
                if process.returncode is None:
                    process.send_signal(signal.SIGKILL)

    async def start(self):
        log = self.folder / "service.log"
        log.touch()
        self.process = await self.spawn(self.command, log)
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
        # One that is stuck or suspended handles no signal.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.stop(LAST_SIGNAL), 5)
        await self.kill()

"""The sandbox as a child of the service."""

import asyncio
import os
import secrets
import sys
from contextlib import suppress
from pathlib import Path

import structlog

from sandbox.settings import logins_key
from sandbox.wire import SECRET_PREFIX
from sayso.settings import SetupError

log = structlog.get_logger()

# An allow-list, so that none of the bot's secrets can reach a process that runs strangers' pages.
_INHERITED = {
    *("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "PYTHONPATH", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "PLAYWRIGHT_BROWSERS_PATH", "SAYSO_CHROMIUM", "SAYSO_CA_FILE"),
    *("SAYSO_HOME", "SAYSO_LOG_LEVEL"),
}


def for_sandbox(name: str) -> bool:
    return name.upper() in _INHERITED or name.startswith((SECRET_PREFIX, "SAYSO_SANDBOX_"))


class ChildSandbox:
    def __init__(self, home: Path) -> None:
        self.url = "http://127.0.0.1:0"
        self.token = secrets.token_urlsafe(32)
        self._home = home
        self._process: asyncio.subprocess.Process | None = None

    async def start(self) -> None:
        inherited = {name: value for name, value in os.environ.items() if for_sandbox(name)}
        own = {
            "SAYSO_SANDBOX_URL": self.url,
            "SAYSO_SANDBOX_TOKEN": self.token,
            "SAYSO_HOME": str(self._home),
        }
        if os.environ.get("SAYSO_ENCRYPTION_KEY"):
            own["SAYSO_SANDBOX_KEY"] = logins_key(self._home)
        # It ends when its stdin closes, which happens however this process dies. Its own session keeps a
        # Ctrl-C from ending it before the running turns have.
        self._process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "sandbox", "--child"),
            env=inherited | own,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
        assert self._process.stdout
        if not (url := (await self._process.stdout.readline()).decode().strip()):
            raise SetupError("The sandbox did not start; the line above says why.")
        self.url = url

    async def keep_alive(self) -> None:
        """Waits for the child process to end, and starts it again on the same port."""
        assert self._process
        log.error("the sandbox ended", status=await self._process.wait())
        await self.start()

    async def aclose(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(), 5)

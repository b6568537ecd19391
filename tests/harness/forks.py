"""Starts `sayso` by forking a process that has imported it and done nothing else.

The imports take two seconds, and the tests start the command some two hundred times. A fork is a real process
with its own settings, files and signals. What a library reads from the environment on import is not its own.
"""

import asyncio
import multiprocessing
import os
import signal

LAST_SIGNAL = signal.SIGUSR1
"""Ends a process at once, as SIGKILL does, but lets a fork say what it has covered."""

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        "tests.harness.covered",
        __name__,
        "sayso.cli",
        "sayso.serving",
        "bot.runtime.engine",
        "alembic.command",
        "jinja2",
        "openai",
        "sqlalchemy.dialects.postgresql",
        "adapters.slack",
        "adapters.teams",
    ]
)


def _become_sayso(arguments, folder, env, output, prepare):
    from sayso.cli import app

    # Coverage is saved on `os._exit`, which a kill never reaches.
    signal.signal(LAST_SIGNAL, lambda *_: os._exit(1))

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    with open(output, "ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    if prepare:
        prepare()
    app(list(arguments), prog_name="sayso")


class Fork:
    """As much of `asyncio.subprocess.Process` as the tests use."""

    def __init__(self, process):
        self._process = process
        self.pid = process.pid
        self.returncode = None
        self._ended = asyncio.Event()
        asyncio.get_running_loop().add_reader(process.sentinel, self._reap)

    def _reap(self):
        asyncio.get_running_loop().remove_reader(self._process.sentinel)
        self._process.join()
        self.returncode = self._process.exitcode
        self._ended.set()

    def send_signal(self, how):
        os.kill(self.pid, how)

    async def wait(self):
        await self._ended.wait()
        return self.returncode


async def fork_sayso(arguments, folder, env, output, prepare=None):
    process = _context.Process(
        target=_become_sayso, args=(arguments, folder, env, output, prepare), daemon=True
    )
    await asyncio.to_thread(process.start)
    return Fork(process)

"""Starts and stops the sandbox process."""

import asyncio
import contextlib
import os
import signal
import sys
import threading
from urllib.parse import urlsplit

import structlog
from aiohttp import web

from sandbox.launcher import Launcher
from sandbox.pool import Pool
from sandbox.server import make_app
from sandbox.settings import SandboxSettings, SandboxStartError, load_settings
from sandbox.views import Views

log = structlog.get_logger()


def main() -> None:
    try:
        settings = load_settings()
        structlog.configure(
            processors=[
                structlog.processors.add_log_level,
                structlog.processors.TimeStamper(fmt="iso"),
                structlog.processors.JSONRenderer(),
            ],
            wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
            logger_factory=structlog.PrintLoggerFactory(sys.stderr),
        )
        asyncio.run(_serve(settings, child="--child" in sys.argv))
    except SandboxStartError as error:
        sys.exit(str(error))


def _stop_signal(child: bool) -> asyncio.Event:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop.set)

    def wait_for_parent() -> None:
        while os.read(0, 4096):
            pass
        os.kill(os.getpid(), signal.SIGTERM)

    if child:
        threading.Thread(target=wait_for_parent, daemon=True).start()
    return stop


async def _serve(settings: SandboxSettings, child: bool) -> None:
    stop = _stop_signal(child)
    async with contextlib.AsyncExitStack() as stack:
        launcher = Launcher(settings)
        stack.push_async_callback(launcher.close)
        await launcher.start()
        pool = Pool(settings, launcher)
        views = Views(launcher, settings.sandbox_max_views)
        runner = web.AppRunner(make_app(settings, pool, views), access_log=None, shutdown_timeout=1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        stack.push_async_callback(pool.close)
        stack.push_async_callback(views.close)
        address = urlsplit(settings.sandbox_url)
        try:
            await web.TCPSite(runner, address.hostname, 80 if address.port is None else address.port).start()
        except OSError as error:
            raise SandboxStartError(f"SAYSO_SANDBOX_URL: cannot listen there: {error.strerror}") from None
        url = settings.sandbox_url
        print(f"{url[:-1]}{runner.addresses[0][1]}" if address.port == 0 else url, flush=True)
        log.info("the sandbox is ready", isolation=launcher.confinement.isolation, why=launcher.why)
        if warning := launcher.confinement.warning:
            log.warning(warning, why=launcher.why)
        await stop.wait()

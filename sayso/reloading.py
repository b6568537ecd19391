"""Reads the config again, and puts what came of it on record."""

import asyncio
import json
import os
import re
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Any

import structlog

from bot.config import Config
from sandbox.wire import SECRET_PREFIX
from sayso.settings import DEFAULT_CONFIG, ConfigFile, SetupError, env_file, read_config
from storage.configs import ConfigState, ConfigStates
from storage.database import DatabaseDown
from storage.records import AuditEntry

log = structlog.get_logger()

SIGNAL = "signal"
"""Stands for the person in the record of a SIGHUP."""


class Reloader:
    def __init__(
        self,
        file: ConfigFile,
        states: ConfigStates,
        replica: str,
        switch_to: Callable[[Config], AbstractAsyncContextManager[None]],
        has_sandbox: Callable[[], bool],
    ) -> None:
        """`switch_to` builds all that a config needs on entry, and puts it to use if the block ends well."""
        self._file, self._states, self._switch_to = file, states, switch_to
        self._state = ConfigState(replica, socket.gethostname(), str(file.path), file.digest, time.time())
        self._variables = env_file()
        """What `.env` said of each variable when it was taken from there."""
        self._has_sandbox = has_sandbox
        self._request: dict[str, str] | None = None
        self._lock = asyncio.Lock()

    async def start(self) -> None:
        self._request = await self._states.newest_request()
        await self._states.prune()
        await self._states.put(self._state)

    async def reload_all(self, by: str) -> ConfigState:
        """Reloads here and, if that works, has each other replica read its own file."""
        async with self._lock:
            if not (state := await self._reload(by)).error:
                self._request = await self._states.ask_all(by)
            return state

    async def follow_requests(self) -> None:
        async with self._lock:
            if (request := await self._states.newest_request()) and request != self._request:
                await self._reload(request["by"])
                self._request = request

    async def on_signal(self, signalled: asyncio.Event) -> None:
        await signalled.wait()
        async with self._lock:
            signalled.clear()
            try:
                await self._reload(SIGNAL)
            except DatabaseDown:
                # A right that was taken away must not be forgotten over an outage.
                signalled.set()
                raise

    async def _reload(self, by: str) -> ConfigState:
        """Raises `DatabaseDown`, with nothing changed."""
        now, added = time.time(), dict[str, str]()
        state = replace(self._state, tried_at=now, by=by, error="", changed=[])
        try:
            file = self._read()
            added, stale = self._sort_variables(file)
            state = replace(state, needs_restart=stale)
            os.environ.update(added)
            changed = [*_changed_keys(self._file.tables, file.tables)]
            done = replace(state, digest=file.digest, loaded_at=now, changed=changed)
            async with self._switch_to(file.config):
                await self._record("reloaded", done, changed=changed, needs_restart=stale)
        except Exception as error:
            for name in added:
                del os.environ[name]
            if isinstance(error, DatabaseDown):
                raise
            is_ours = not isinstance(error, SetupError)
            why = f"internal error: {type(error).__name__}" if is_ours else str(error)
            log.error("the config was not reloaded, and nothing has changed", why=why, exc_info=is_ours)
            await self._record("reload_refused", state := replace(state, error=why), why=why)
        else:
            self._file, state = file, done
            self._variables |= added
            log.info("the config was reloaded", digest=file.digest, changed=changed)
        if state.needs_restart:
            log.warning("changes in .env need a restart", variables=state.needs_restart)
        self._state = state
        return state

    def _read(self) -> ConfigFile:
        # A file that is gone, or is being written, would otherwise pass for one that restricts nobody.
        old = self._file
        file = read_config(old.path if old.tables or old.path != DEFAULT_CONFIG else None)
        if old.tables and not file.tables:
            raise SetupError(
                f"{file.path}: it is empty. To go back to the defaults, write [profiles.default]"
            )
        return file

    def _sort_variables(self, file: ConfigFile) -> tuple[dict[str, str], list[str]]:
        """Of the changes in `.env`: the new variables that the config names, and the names of the rest."""
        old, new, named = (
            self._variables,
            env_file(),
            set(re.findall(r"\w+", json.dumps(file.tables, default=str))),
        )
        # One that the environment sets wins over the file, also after a restart.
        differ = {
            name
            for name in old | new
            if old.get(name) != new.get(name) and os.environ.get(name) == old.get(name)
        }
        # A sandbox that runs has its variables already.
        added = {
            name: new[name]
            for name in (differ & named) - set(old)
            if not (self._has_sandbox() and name.startswith(SECRET_PREFIX))
        }
        return added, sorted(differ - set(added))

    async def _record(self, kind: str, state: ConfigState, **detail: object) -> None:
        detail |= {"replica": state.replica, "host": state.host, "config": state.digest}
        await self._states.put(state, AuditEntry(kind, state.by, "", None, detail))


def _changed_keys(old: dict[str, Any], new: dict[str, Any], place: str = "") -> Iterator[str]:
    for key in sorted(old | new):
        before, after = old.get(key, {}), new.get(key, {})
        if before != after and isinstance(before, dict) and isinstance(after, dict):
            yield from _changed_keys(before, after, f"{place}{key}.")
        elif old.get(key) != new.get(key):
            yield f"{place}{key}"

"""Pauses an automation that has nowhere to post, or at an admin's word, resumes it, and keeps its owner told."""

import time
from typing import Literal

import structlog

from bot.automations.registry import entry_of
from bot.config import Config
from bot.reply.platforms import Notices
from storage.automations import StoredAutomation
from storage.records import AuditEntry
from storage.store import Store

log = structlog.get_logger()

Why = Literal["left", "platform_off", "admin"]

RETRY_SECONDS = 3600
"""One that has nowhere to post is tried this often, because not every way back into a channel sends an event."""
_NOTICES = {None: "automations.resumed", "admin": "automations.paused_by_admin"}


class Pausing:
    def __init__(self, config: Config, store: Store, notices: Notices) -> None:
        self._config, self._store, self._notices = config, store, notices

    async def tell_hourly(self, owner: str | None, about: str, key: str, /, **values: object) -> None:
        """Tells the owner at most once an hour, so that a fault in every firing does not bury them."""
        if await self._store.memory.claim(f"alert:automation:{about}:{int(time.time() // 3600)}"):
            await self._notices.send(owner, key, **values)

    async def set_paused(
        self, row: StoredAutomation, why: Why | None, *, by_admin: AuditEntry | None = None
    ) -> bool:
        """Pauses or resumes. True for the one caller, among all replicas, who is to `announce` it."""
        entry, now = entry_of(self._config, row), time.time()
        if entry is None or row.paused == why or (row.paused == "admin" and not by_admin):
            return False
        # The triggers that came meanwhile need not wait for the next try.
        due = {} if why or entry.timetable else {"due_at": now}
        return await self._store.automations.set_paused(row, why, by_admin, tried_at=now, **due)

    async def announce(self, row: StoredAutomation, why: Why | None) -> None:
        log.warning(
            "an automation is paused" if why else "an automation is resumed", automation=row.name, why=why
        )
        if entry := entry_of(self._config, row):
            words = self._config.words_for(row.owner or row.channel)
            await self._notices.send(
                row.owner,
                _NOTICES.get(why, "automations.paused"),
                name=entry.label,
                channel=row.channel,
                because=words(f"automations.because_{why}") if why else "",
            )

    async def change(self, name: str, why: Why | None) -> None:
        row = await self._store.automations.get(name)
        if row and await self.set_paused(row, why):
            await self.announce(row, why)

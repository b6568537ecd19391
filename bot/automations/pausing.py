"""Pauses an automation that has nowhere to post, resumes it, and keeps its owner told."""

import time
from typing import Literal

import structlog

from bot.automations.roster import entry_of
from bot.core import Core
from storage.automations import StoredAutomation

log = structlog.get_logger()

Why = Literal["left", "platform_off"]

RETRY_SECONDS = 3600
"""A paused automation is tried this often, because not every way back into a channel sends an event."""


async def tell_owner(core: Core, owner: str | None, key: str, /, **values: object) -> None:
    await core.notify([owner] if owner else core.config.admins, key, **values)


async def tell_hourly(core: Core, owner: str | None, about: str, key: str, /, **values: object) -> None:
    """A fault that comes with every firing must not bury its owner in notices."""
    if await core.store.memory.claim(f"alert:automation:{about}:{int(time.time() // 3600)}"):
        await tell_owner(core, owner, key, **values)


async def set_paused(core: Core, row: StoredAutomation, why: Why | None) -> bool:
    """True for the one caller, among all replicas, who is to `announce` it."""
    entry, now = entry_of(core.config, row), time.time()
    if entry is None or row.paused == why:
        return False
    # The triggers that came meanwhile need not wait for the next try.
    due = {} if why or entry.timetable else {"due_at": now}
    return await core.store.automations.set_paused(row, why, tried_at=now, **due)


async def announce(core: Core, row: StoredAutomation, why: Why | None) -> None:
    log.warning(
        "an automation is paused" if why else "an automation is resumed", automation=row.name, why=why
    )
    if entry := entry_of(core.config, row):
        words = core.words_for(row.owner or row.channel)
        await tell_owner(
            core,
            row.owner,
            "automations.paused" if why else "automations.resumed",
            name=entry.label,
            channel=row.channel,
            because=words(f"automations.because_{why}") if why else "",
        )


async def change(core: Core, name: str, why: Why | None) -> None:
    row = await core.store.automations.get(name)
    if row and await set_paused(core, row, why):
        await announce(core, row, why)

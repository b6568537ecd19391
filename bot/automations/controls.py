"""What an admin can do to an automation: pause it, resume it, and run it now."""

from collections.abc import Container
from typing import Literal

from bot.automations.pausing import Pausing, Why
from bot.automations.registry import entry_of
from bot.automations.scheduler import Scheduler
from bot.config import Config
from bot.process.jobs import Background
from bot.values import Person, platform_of
from storage.automations import AutomationStore
from storage.records import AuditEntry

Control = Literal["pause", "resume", "run"]
_AUDITED = {"pause": "automation_paused", "resume": "automation_resumed", "run": "automation_run"}


class Controls:
    def __init__(
        self,
        config: Config,
        store: AutomationStore,
        platforms: Container[str],
        pausing: Pausing,
        scheduler: Scheduler,
    ) -> None:
        self._config, self._store, self._platforms = config, store, platforms
        self._pausing, self._scheduler, self._background = pausing, scheduler, Background()

    async def apply(
        self, control: Control, name: str, by: Person, once: str
    ) -> Literal["done", "unknown", "platform_off"]:
        """`once` names the request, so that a run that is asked for twice happens once."""
        row = await self._store.get(name)
        if row is None or row.expires_at or (entry := entry_of(self._config, row)) is None:
            return "unknown"
        if control != "pause" and platform_of(row.channel) not in self._platforms:
            return "platform_off"
        audit = AuditEntry(_AUDITED[control], by.id, "", None, {"automation": name, "channel": row.channel})
        why: Why | None = "admin" if control == "pause" else None
        if control == "run":
            await self._scheduler.run_now(entry, once, audit)
        elif await self._pausing.set_paused(row, why, by_admin=audit):
            self._background.run(self._pausing.announce(row, why))
            self._scheduler.wake()
        return "done"

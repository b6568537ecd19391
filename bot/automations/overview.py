"""Every automation and how it stands, for the console and `sayso doctor`."""

import time
from dataclasses import dataclass
from typing import Literal

from bot.automations.registry import Entry, configured, entry_of
from bot.config import Config
from bot.words import Words
from storage.automations import Activity, AutomationStore, StoredAutomation
from storage.database import Database
from storage.turns import Turns


@dataclass(frozen=True)
class Summary:
    key: str
    """Its name in the database."""
    name: str
    kind: Literal["schedule", "match", "webhook"]
    trigger: str
    prompt: str
    channel: str
    owner: str | None
    from_chat: bool
    state: Literal["active", "paused"]
    paused_for: str | None
    """Has a sentence `automations.because_<name>`."""
    last_run: float | None
    last_status: str | None
    last_error: str | None
    last_turn: int | None
    next_run: float | None
    waiting: int
    """Webhook calls or matches that no firing has taken yet."""
    private_to: str = ""
    """The thread that it was made in, if that is a direct or a group message."""

    @property
    def last_failed(self) -> bool:
        return self.last_status == "failed"

    @property
    def paused_because(self) -> str:
        return Words("en")(f"automations.because_{self.paused_for}") if self.paused_for else ""

    @property
    def last_result(self) -> str:
        told = {
            "open": "running",
            "done": self.last_error or "delivered",
            "failed": f"failed: {self.last_error}",
        }
        return told.get(self.last_status or "", self.last_status or "")


async def overview(database: Database, config: Config) -> list[Summary]:
    """Summarises every automation. It reads only the database, so it works while the service is down."""
    store = AutomationStore(database, Turns(database))
    rows, activity = {row.name: row for row in await store.confirmed()}, await store.activity()
    entries = [configured(config, name) for name in config.automations]
    entries += filter(None, (entry_of(config, row) for row in rows.values() if row.proposal))
    never = Activity(None, None, None, 0)
    return [_summary(entry, rows.get(entry.name), activity.get(entry.name, never)) for entry in entries]


def _summary(entry: Entry, row: StoredAutomation | None, activity: Activity) -> Summary:
    automation, timetable = entry.automation, entry.timetable
    paused, from_chat = row.paused if row else None, bool(row and row.proposal)
    next_run = timetable.next(time.time()) if timetable else row.due_at if row and activity.waiting else None
    return Summary(
        key=entry.name,
        name=f"{entry.label} (schedule {row.id})" if row and from_chat else entry.name,
        kind=automation.kind,
        trigger=str(timetable or automation.match or f"POST /hooks/{entry.name}"),
        prompt=automation.prompt,
        channel=automation.channel,
        owner=automation.owner,
        from_chat=from_chat,
        state="paused" if paused else "active",
        paused_for=paused,
        last_run=activity.last_run,
        last_status=activity.status,
        last_error=activity.error,
        last_turn=row.last_turn if row else None,
        next_run=None if paused else next_run,
        waiting=activity.waiting,
        private_to=entry.private_to,
    )

"""Turns what is due into firings. Every replica runs one; a firing's turn key lets only one of them through."""

import asyncio
import time
from collections import Counter
from collections.abc import Container, Sequence
from contextlib import suppress
from typing import Any

import structlog

from bot.automations.pausing import RETRY_SECONDS
from bot.automations.registry import Entry, configured, entry_of
from bot.config import MOST_BURST, Config
from bot.config.timetable import MOST_COUNTED, Timetable
from bot.markup.text import DATE_TIME, clock, cut, one_line
from bot.state.firing import PAYLOAD_CHARS, TITLE_CHARS, Firing
from bot.state.inputs import Enqueue, Fired, new_turn
from bot.state.output_schema import OutputSchema
from bot.state.thread import automation_queue
from bot.values import Person, Thread, platform_of
from storage.automations import AutomationStore, StoredAutomation, Trigger
from storage.records import AuditEntry

log = structlog.get_logger()

_LOOK_SECONDS = 10
"""With nothing due, the only cost is one query this often. It finds what another replica has left."""
_LATE_SECONDS = 120
_PRUNE_SECONDS = 3600


class Scheduler:
    def __init__(
        self, config: Config, store: AutomationStore, platforms: Container[str], enqueue: Enqueue
    ) -> None:
        self._config, self._store, self._platforms, self._enqueue = config, store, platforms, enqueue
        self._woken = asyncio.Event()
        self._sleep = 0.0
        self._clock_offset = float("inf")
        self._pruned = -float("inf")

    async def register(self) -> None:
        """Gives each automation in the config its row. A changed timetable starts from now."""
        config, rows = self._config, {row.name: row for row in await self._store.confirmed()}
        for name, automation in config.automations.items():
            row, timetable = rows.pop(name, None), configured(config, name).timetable
            values: dict[str, Any] = {"channel": automation.channel, "owner": automation.owner}
            if row is None or row.timetable != str(timetable or "") or row.channel != automation.channel:
                due_at = timetable.next(time.time()) if timetable else time.time()
                values |= {"timetable": str(timetable or ""), "due_at": due_at}
                values |= {} if row and row.paused == "admin" else {"paused": None}
            await self._store.put(name, **values)
        for row in rows.values():
            if row.proposal is None and row.timetable:
                # Should it come back, the ticks since now are not missed ones.
                await self._store.change(row.name, timetable="")

    def wake(self) -> None:
        self._woken.set()

    async def step(self) -> None:
        """Waits until something may be due, and fires it."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._sleep):
                await self._woken.wait()
        self._woken.clear()
        self._sleep = 1
        await self._tidy()
        now, sleep = time.time(), float(_LOOK_SECONDS)
        for row in await self._store.due(now + _LOOK_SECONDS):
            entry = entry_of(self._config, row)
            if entry is None or row.due_at is None or platform_of(row.channel) not in self._platforms:
                continue
            if row.due_at <= now and entry.timetable:
                await self._tick(entry, row, entry.timetable, row.due_at)
            elif row.due_at <= now:
                await self._take_triggers(entry, row)
            sleep = min(sleep, max(0, row.due_at - time.time()))
        self._sleep = sleep

    async def _tidy(self) -> None:
        now, steady = time.time(), time.monotonic()
        if now - steady < self._clock_offset - 1:
            await self._follow_clock_back(now)
        self._clock_offset = now - steady
        if steady - self._pruned > _PRUNE_SECONDS:
            await self._store.prune(now)
            self._pruned = steady

    async def _follow_clock_back(self, now: float) -> None:
        """Resets due times after the clock went back, or they could be a year off. No tick runs twice."""
        for row in await self._store.confirmed():
            if row.due_at and (entry := entry_of(self._config, row)):
                due_at = entry.timetable.next(now) if entry.timetable else now
                if due_at < row.due_at:
                    await self._store.change(row.name, due_at=due_at)

    async def _tick(self, entry: Entry, row: StoredAutomation, timetable: Timetable, due: float) -> None:
        now, words = time.time(), self._config.words_for(row.channel)
        tick, missed = timetable.newest(due, now)
        if _tries_again_at(row, now) > now:
            await self._store.change(row.name, due_at=timetable.next(now))
            return
        notes = []
        if now - tick > _LATE_SECONDS:
            notes.append(words("automations.late"))
        if missed:
            notes.append(
                words("automations.missed", count=f"{missed}+" if missed == MOST_COUNTED else missed)
            )
        firing = _firing(entry, at=now, title=_dated(entry, tick), note=" ".join(notes))
        await self._fire(entry, f"tick:{row.name}:{tick:.0f}", firing, (), due_at=timetable.next(now))

    async def run_now(self, entry: Entry, once: str, audit: AuditEntry) -> None:
        """Fires the prompt alone, paused or not. The next tick, and the triggers that wait, stay as they are."""
        now, note = time.time(), self._config.words_for(entry.automation.channel)("automations.by_hand")
        firing = _firing(entry, at=now, title=_dated(entry, now), note=note)
        await self._fire(entry, f"run:{entry.name}:{once}", firing, (), audit)

    async def _take_triggers(self, entry: Entry, row: StoredAutomation) -> None:
        """Fires waiting triggers: up to `burst` firings at once, then one per cooldown with all that has come."""
        now, cooldown, burst = time.time(), entry.automation.cooldown_seconds, entry.automation.burst
        rested_at = min(max(row.rested_at, now), now + burst * cooldown)
        free_at = max(rested_at - (burst - 1) * cooldown, _tries_again_at(row, now))
        if free_at > now + 0.001:
            await self._store.postpone(row, due_at=free_at, rested_at=rested_at)
            return
        waiting = await self._store.waiting(row.name, payloads=MOST_BURST)
        if not waiting:
            await self._store.rest(row.name)
            return
        room = burst - (rested_at - now) / cooldown if cooldown else burst
        taken = [*waiting][:1] if len(waiting) <= room and not row.paused else [*waiting]
        firing = self._merge(entry, [waiting[number] for number in taken])
        key = f"firing:{row.name}:after:{row.last_turn or 0}"
        await self._fire(entry, key, firing, taken, rested_at=rested_at + cooldown)

    def _merge(self, entry: Entry, triggers: Sequence[Trigger]) -> Firing:
        words, newest = self._config.words_for(entry.automation.channel), triggers[-1]
        # By their last coming, so that of "firing" and "resolved" the one that holds now stands last.
        counts = Counter(trigger.title for trigger in reversed(triggers))
        titles = [f"{title} ×{count}" if count > 1 else title for title, count in reversed(counts.items())]
        keys = {trigger.thread_key for trigger in triggers}
        merged, one_thread = len(triggers) > 1, len(keys) == 1 and None not in keys
        payloads = [trigger.payload for trigger in triggers if trigger.payload]
        return _firing(
            entry,
            at=newest.at,
            title=newest.title if one_thread or len(titles) == 1 else entry.label,
            note=words(f"automations.merged_{entry.automation.kind}", count=len(triggers)) if merged else "",
            triggers=len(triggers),
            titles=titles if len(titles) > 1 else (),
            payloads=[_capped(payload, PAYLOAD_CHARS // len(payloads)) for payload in payloads],
            authors=sorted({trigger.author for trigger in triggers if trigger.author}),
            under=Thread.model_validate_json(newest.thread) if newest.thread else None,
            thread_keys=sorted(filter(None, keys)),
            one_thread=one_thread,
        )

    async def _fire(
        self,
        entry: Entry,
        key: str,
        firing: Firing,
        taken: Sequence[int],
        audit: AuditEntry | None = None,
        /,
        **values: float,
    ) -> None:
        channel, external = entry.automation.channel, bool(firing.under and firing.under.external)
        name = self._config.words_for(channel)("automations.speaker", name=entry.label)
        given = Fired(
            thread=Thread(
                id=automation_queue(entry.name, channel),
                channel=channel,
                kind="direct" if entry.direct else "group" if entry.private_to else "channel",
                external=external,
            ),
            # It acts with its owner's rights and caps, but nobody is there to be streamed to.
            person=Person(
                id=firing.owner or f"automation:{entry.name}",
                name=name,
                kind="bot",
                absent=not entry.direct and channel != firing.owner,
            ),
            firing=firing,
        )
        turn = new_turn(key, given, firing.title)
        accepted = await self._store.fire(entry.name, turn, taken, audit, tried_at=time.time(), **values)
        if accepted and accepted.new:
            log.info("an automation fired", automation=entry.name, turn=accepted.turn.id, triggers=len(taken))
            await self._enqueue(accepted.turn)


def _tries_again_at(row: StoredAutomation, now: float) -> float:
    if row.paused == "admin":
        return now + RETRY_SECONDS
    return row.tried_at + RETRY_SECONDS if row.paused and row.tried_at <= now else now


def _dated(entry: Entry, at: float) -> str:
    # Only a schedule's title is plain text. A webhook's has places for the payload.
    title = (entry.timetable and entry.automation.title) or entry.label
    return one_line(f"{title} · {clock(at, entry.timezone, DATE_TIME)}", TITLE_CHARS)


def _capped(payload: str, most: int) -> str:
    return payload if len(payload) <= most else f"{cut(payload, most)}\n(The rest is cut off.)"


def _firing(entry: Entry, **particulars: Any) -> Firing:
    automation = entry.automation
    schema = automation.result_schema
    return Firing(
        automation=entry.name,
        label=entry.label,
        owner=automation.owner,
        prompt=automation.prompt,
        result=OutputSchema(shape=schema, quiet_if=automation.quiet_if) if schema else None,
        timezone=entry.timezone,
        thread_hours=automation.thread_hours,
        **particulars,
    )

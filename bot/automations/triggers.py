"""Takes webhook calls, matching messages and changes of channels.

Each call stores a little and returns, so that it can be acked.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Container
from typing import Literal

import regex
import structlog

from bot.automations.pausing import Pausing, Why
from bot.automations.scheduler import Scheduler
from bot.config import Config, payload
from bot.markup.text import one_line
from bot.process import metrics
from bot.process.jobs import Background
from bot.state.commands import command_in
from bot.state.firing import PAYLOAD_CHARS, TITLE_CHARS
from bot.values import Message, platform_of
from storage.automations import StoredAutomation, Trigger
from storage.store import Store

log = structlog.get_logger()

MOST_WAITING = 5000
_DELIVERY_SECONDS = 2 * 24 * 3600
"""How long a sender's retry, or a platform's, is known as one."""
_MATCH_SECONDS = 0.25

Verdict = Literal["accepted", "duplicate", "full"]


class Triggers:
    def __init__(self, config: Config, store: Store, pausing: Pausing, scheduler: Scheduler) -> None:
        self._config, self._store, self._turns = config, store.automations, store.turns
        self._pausing, self._scheduler = pausing, scheduler
        self._background = Background()
        self._patterns: dict[str, dict[str, regex.Pattern[str]]] = defaultdict(dict)
        for name, automation in config.automations.items():
            if automation.match:
                self._patterns[automation.channel][name] = regex.compile(automation.match)

    async def check_platforms(self, platforms: Container[str]) -> None:
        for row in await self._store.confirmed():
            if platform_of(row.channel) not in platforms:
                await self._set_paused(row, "platform_off")
            elif row.paused == "platform_off":
                await self._set_paused(row, None)

    async def called(self, name: str, body: object, idempotency_key: str | None) -> Verdict:
        """Takes a webhook call as a trigger. `body` is the call's JSON, or else its text."""
        automation, now = self._config.automations[name], time.time()
        seen = {}
        if idempotency_key:
            seen[f"call:{payload.digest(idempotency_key)}"] = now + _DELIVERY_SECONDS
        if duplicate := payload.key_of(automation.duplicate_key, body):
            seen[f"duplicate:{duplicate}"] = now + automation.duplicate_minutes * 60
        thread_key = payload.key_of(automation.thread_key, body)
        body = payload.masked(body, self._config.mask)
        trigger = Trigger(
            now,
            one_line(self._kept(payload.fill(automation.title or "{title}", body)), TITLE_CHARS) or name,
            self._kept(payload.as_text(body)),
            thread_key=thread_key and f"thread:{automation.channel}:{thread_key}",
        )
        return await self._add(name, trigger, seen)

    async def match(self, message: Message) -> bool:
        """Whether the message triggers any automation of its channel."""
        thread, author = message.thread, message.author
        if thread.channel not in self._patterns:
            return False
        if thread.kind == "direct" and (not message.opens_thread or command_in(message, self._config)):
            return False
        text = "\n".join([message.text, *(quote.text for quote in message.quotes)])
        patterns = self._patterns[thread.channel].items()
        names = [name for name, pattern in patterns if await self._finds(name, pattern, text)]
        if names:
            paused = {
                row.name for row in await self._store.posting_in(thread.channel) if row.paused == "admin"
            }
            names = [name for name in names if name not in paused]
        is_reply = thread.kind == "channel" and not message.opens_thread
        # Where the bot has spoken, people are following up, and another bot could keep it going for ever.
        if not names or (is_reply and await self._turns.speakers(thread.id)):
            return False
        # A message from the channel shows that the bot is in it.
        await self.joined(thread.channel)
        said, now = self._kept(f"{one_line(author.name, 80)}: {text}"), time.time()
        trigger = Trigger(
            now,
            one_line(said, TITLE_CHARS),
            said,
            thread=thread.model_dump_json(),
            author=author.id,
        )
        for name in names:
            await self._add(name, trigger, {f"message:{message.id}": now + _DELIVERY_SECONDS})
        return True

    async def _finds(self, name: str, pattern: regex.Pattern[str], text: str) -> bool:
        """Whether the pattern matches. It runs off the event loop, with a time limit: a match can take for ever."""
        try:
            return bool(
                await asyncio.to_thread(pattern.search, text, concurrent=True, timeout=_MATCH_SECONDS)
            )
        except TimeoutError:
            self._complain(name, "slow_pattern", chars=len(text))
            return False

    def _kept(self, text: str) -> str:
        """Masks a payload, then cuts it: half a secret would match no pattern. An extra character shows the cut."""
        return self._config.mask(text[: 2 * PAYLOAD_CHARS])[: PAYLOAD_CHARS + 1]

    async def _add(self, name: str, trigger: Trigger, seen: dict[str, float]) -> Verdict:
        verdict = await self._store.add_trigger(name, trigger, unless_seen=seen, most=MOST_WAITING)
        metrics.TRIGGERS.labels(verdict).inc()
        if verdict == "full":
            self._complain(name, "full", most=MOST_WAITING)
        self._scheduler.wake()
        return verdict

    def _complain(self, name: str, about: str, /, **values: object) -> None:
        log.warning("an automation could not take a trigger", automation=name, why=about)
        owner = self._config.automations[name].owner
        self._background.run(
            self._pausing.tell_hourly(owner, f"{name}:{about}", f"automations.{about}", name=name, **values)
        )

    async def joined(self, channel: str) -> None:
        for row in await self._store.posting_in(channel):
            await self._set_paused(row, None)

    async def left(self, channel: str) -> None:
        for row in await self._store.posting_in(channel):
            await self._set_paused(row, "left")

    async def _set_paused(self, row: StoredAutomation, why: Why | None) -> None:
        if await self._pausing.set_paused(row, why):
            self._background.run(self._pausing.announce(row, why))
            self._scheduler.wake()

"""The platforms that are switched on, and what the core asks of them outside a reply."""

import asyncio
from collections.abc import Iterable, Sequence
from functools import partial

import structlog

from bot.config import Config
from bot.draft import Draft, Reply
from bot.platform import Platform, PlatformError
from bot.reply.pacer import Pacer
from bot.reply.writer import Writer
from bot.values import Locale, Thread, platform_of
from storage.key_values import KeyValues

log = structlog.get_logger()


class Platforms(dict[str, Platform]):
    """The platforms by name, with the pacer that they share."""

    def __init__(self, platforms: Iterable[Platform], pacer: Pacer) -> None:
        super().__init__((platform.name, platform) for platform in platforms)
        self.pacer = pacer

    async def post(self, thread: Thread, markdown: str, turn_id: int, locale: Locale) -> None:
        """Posts a message beside a turn's reply. Raises `PlatformError`."""

        async def forget(_: object) -> None:
            """Stores no message ids, since nothing rewrites this message later."""

        reply = Reply(turn_id, locale, from_model=False, aside=True)
        await Writer(self[thread.platform], self.pacer, thread, reply, remember=forget).finish(
            Draft(markdown)
        )

    async def is_among(self, person_id: str, ids: Sequence[str], *, patience: float = 0) -> bool | None:
        """Whether the ids name the person, or a group of theirs. None if the platform does not say in time."""
        if person_id in ids:
            return True
        platform = platform_of(person_id)

        async def is_in(group: str) -> bool | None:
            ask = partial(self[platform].people, [group])
            try:
                return person_id in await self.pacer.call((), ask, patience=patience)
            except PlatformError as error:
                log.warning("could not look up a group", error=str(error))
                return None

        # One by one, so that a group that is unknown does not hide one that has the person.
        answers = await asyncio.gather(*(is_in(each) for each in ids if platform_of(each) == platform))
        return any(answers) or (None if None in answers else False)


class Notices:
    """Says the bot's sentences to people or channels, outside any thread."""

    def __init__(self, config: Config, platforms: Platforms, memory: KeyValues) -> None:
        self._config, self._platforms, self._memory = config, platforms, memory

    async def send(self, to: str | None, key: str, /, **values: object) -> bool:
        """Tells one person or channel, or else the admins. False if nobody could be told."""
        ids, failed = [to] if to else self._config.admins, 0
        for each in ids:
            try:
                if (platform := self._platforms.get(platform_of(each))) is None:
                    raise PlatformError("platform_off")
                await platform.open_thread(each, self._config.words_for(each)(key, **values))
            except PlatformError as error:
                log.error("a notice was not delivered", to=each, notice=key, error=str(error))
                failed += 1
        return not failed or failed < len(ids)

    async def alert_admins(self, once: str, key: str, /, **values: object) -> None:
        """Tells the admins, unless they have been told about `once` before."""
        if await self._memory.claim(f"alert:{once}"):
            log.warning("alert", alert=key, **values)
            if not await self.send(None, key, **values):
                await self._memory.delete(f"alert:{once}")

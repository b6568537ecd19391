"""The parts that the core works with. The service builds them and hands them in."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import structlog

from bot.browser.client import Sandbox
from bot.config import Config
from bot.documents.attachments import Reader
from bot.knowledge.library import Library
from bot.model.client import Model
from bot.model.features import Features
from bot.platform import Platform, PlatformError
from bot.reply.pacer import Pacer
from bot.values import Person, platform_of
from bot.words import Words
from storage.store import Store
from storage.turns import Queued

log = structlog.get_logger()


@dataclass(frozen=True)
class Core:
    config: Config
    store: Store
    model: Model
    features: Features
    library: Library
    reader: Reader
    sandbox: Sandbox
    pacer: Pacer
    platforms: Mapping[str, Platform]
    enqueue: Callable[[Queued], Awaitable[None]]
    """Has a stored turn run, after the earlier ones of its thread. A repeat does nothing."""

    def words_for(self, channel: str, person: Person | None = None) -> Words:
        return Words(self.config.profiles[self.config.profile_for(channel)].locale_for(person))

    async def is_among(self, person_id: str, ids: Sequence[str], *, patience: float = 0) -> bool | None:
        """Whether the ids name the person, or a group of theirs. None if the platform does not say in time."""
        if person_id in ids:
            return True
        platform = platform_of(person_id)

        async def is_in(group: str) -> bool | None:
            ask = partial(self.platforms[platform].people, [group])
            try:
                return person_id in await self.pacer.call((), ask, patience=patience)
            except PlatformError as error:
                log.warning("could not look up a group", error=str(error))
                return None

        # One by one, so that a group that is unknown does not hide one that has the person.
        answers = await asyncio.gather(*(is_in(each) for each in ids if platform_of(each) == platform))
        return any(answers) or (None if None in answers else False)

    async def notify(self, ids: Sequence[str], key: str, **values: object) -> bool:
        """Says one of the bot's sentences to people or channels, outside any thread. False if all failed."""
        failed = 0
        for to in ids:
            try:
                if (platform := self.platforms.get(platform_of(to))) is None:
                    raise PlatformError("platform_off")
                await platform.open_thread(to, self.words_for(to)(key, **values))
            except PlatformError as error:
                log.error("a notice was not delivered", to=to, notice=key, error=str(error))
                failed += 1
        return not failed or failed < len(ids)

    async def alert_admins(self, once: str, key: str, **values: object) -> None:
        """Tells the admins, unless they have been told about `once` before."""
        if await self.store.memory.claim(f"alert:{once}"):
            log.warning("alert", alert=key, **values)
            if not await self.notify(self.config.admins, key, **values):
                await self.store.memory.delete(f"alert:{once}")

"""Which ids are one person: by `[people]` in the config, or by the email that each platform has verified."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from bot.config import Config
from bot.platform import APP, KnowsEmails
from bot.reply.platforms import Platforms
from bot.values import Thread, platform_of


@dataclass(frozen=True)
class People:
    """Stores nothing, and is cheap to make. Its methods raise `PlatformError` while a platform does not say."""

    config: Config
    platforms: Platforms
    seen_in: Sequence[Thread | str] = ()
    """Where the people in question have been. Teams tells of a person only as the member of a conversation."""
    patience: float = 0

    async def email(self, person_id: str) -> str | None:
        """The person's verified email, in lower case. The config's word comes first."""
        return next((each for each in await self._emails(person_id) if each != APP), None)

    async def ids_of(self, person_id: str, among: Iterable[str] = ()) -> set[str]:
        """The person's ids: this one, those that the config gives them, and those of `among` with their email."""
        others = [*among]
        answers = await asyncio.gather(*(self.same(person_id, other) for other in others))
        found = (other for other, same in zip(others, answers, strict=True) if same)
        return {person_id, *self._listed(person_id), *found}

    async def same(self, one: str, other: str) -> bool | None:
        """Whether two ids are one person. None if that cannot be established, either way."""
        ones, others = self._listed(one), self._listed(other)
        if one == other or other in ones:
            return True
        # In the console, someone who signs in by email may hold the token too.
        if (platform_of(one) == platform_of(other) and ("@" in one) == ("@" in other)) or (ones and others):
            return False
        # The config names the person's id on that platform, and it is another.
        unlisted = platform_of(other if ones else one)
        if unlisted != "console" and unlisted in map(platform_of, ones or others):
            return False
        mine, theirs = await asyncio.gather(self._emails(one), self._emails(other))
        if APP in (*mine, *theirs):
            return False
        if {*mine} & {*theirs}:
            return True
        return False if mine and theirs and self._differ(mine[0], theirs[0]) else None

    def _differ(self, one: str, other: str) -> bool:
        """Whether two addresses are two people's. One at another domain may be an alias, or a private one."""
        names, domains = zip(one.rsplit("@", 1), other.rsplit("@", 1), strict=True)
        if len({name.partition("+")[0] for name in names}) == 1:
            return False
        return len({*domains}) == 1 or {*domains} <= {*self.config.email_domains}

    def _listed(self, person_id: str) -> list[str]:
        return self.config.people.get(self.config.names_by_id.get(person_id, ""), [])

    async def _emails(self, person_id: str) -> list[str]:
        name = self.config.names_by_id.get(person_id, "")
        told = APP if platform_of(person_id) == "automation" else ""
        if isinstance(platform := self.platforms.get(platform_of(person_id)), KnowsEmails):
            places = [
                each
                for each in self.seen_in
                if platform_of(each if isinstance(each, str) else each.channel) == platform_of(person_id)
            ]
            ask = partial(platform.email, person_id, places)
            told = await self.platforms.pacer.call((), ask, patience=self.patience)
        return [each.lower() for each in (name, told) if "@" in each] or [APP] * (told == APP)

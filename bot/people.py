"""Which ids are one person: by `[people]` in the config, or by the email that each platform has verified."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from bot.config import Config
from bot.platform import APP, KnowsEmails, PlatformError
from bot.reply.platforms import Platforms
from bot.values import Thread, platform_of


@dataclass(frozen=True)
class People:
    """Made anew for each question, and asks about an id once. Raises `PlatformError` if a platform does not say."""

    config: Config
    platforms: Platforms
    seen_in: Sequence[Thread | str] = ()
    """Where the people in question have been. Teams tells of a person only as the member of a conversation."""
    patience: float = 0
    _told: dict[str, asyncio.Task[str]] = field(default_factory=dict)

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
        if platform_of(one) == platform_of(other) and ("@" in one) == ("@" in other):
            return False
        # The config names both, or it names the person's id on that platform, and that is another.
        unlisted = platform_of(other if ones else one)
        listed_apart = bool(ones and others) or (
            unlisted != "console" and unlisted in map(platform_of, ones or others)
        )
        try:
            mine, theirs = await asyncio.gather(self._emails(one), self._emails(other))
        except PlatformError:
            if listed_apart:
                return False
            raise
        if APP in (*mine, *theirs):
            return False
        # Also against the config, in which one person can have got two entries.
        if {*mine} & {*theirs}:
            return True
        return False if listed_apart or (mine and theirs and self._differ(mine, theirs)) else None

    def _differ(self, mine: list[str], theirs: list[str]) -> bool:
        """Whether these are two people's addresses. One at another domain may be an alias, or a private one."""
        if {*map(_mailbox, mine)} & {*map(_mailbox, theirs)}:
            return False
        domains = {each[0].rpartition("@")[2] for each in (mine, theirs)}
        return len(domains) == 1 or domains <= {*self.config.email_domains}

    def _listed(self, person_id: str) -> list[str]:
        return self.config.people.get(self.config.names_by_id.get(person_id, ""), [])

    async def _emails(self, person_id: str) -> list[str]:
        """Those of all the ids that the config gives the person, since the console may know them by any."""
        ids = [person_id, *self._listed(person_id)]
        for each in {*ids} - self._told.keys():
            self._told[each] = asyncio.create_task(self._ask(each))
        told = await asyncio.gather(*(self._told[each] for each in ids))
        name = self.config.names_by_id.get(person_id, "")
        return [each.lower() for each in (name, *told) if "@" in each] or [APP] * (told[0] == APP)

    async def _ask(self, person_id: str) -> str:
        name = platform_of(person_id)
        if not isinstance(platform := self.platforms.get(name), KnowsEmails):
            return APP if name == "automation" else ""
        places = [
            each
            for each in self.seen_in
            if platform_of(each if isinstance(each, str) else each.channel) == name
        ]
        ask = partial(platform.email, person_id, places)
        return await self.platforms.pacer.call((), ask, patience=self.patience)


def _mailbox(email: str) -> str:
    return email.rpartition("@")[0].partition("+")[0]

"""Who asks, where, and under which settings."""

import time
from dataclasses import dataclass, field
from functools import cached_property

from bot.config import Config, Profile
from bot.config.models import ModelTable
from bot.platform import KeepsGroups, Platform
from bot.reply.platforms import Platforms
from bot.values import Person, Thread, platform_of
from bot.words import Words

LOOKUP_SECONDS = 5
"""How long a turn waits for a platform that does not say who is in a group."""


@dataclass(frozen=True)
class Scope:
    config: Config
    profile_name: str
    thread: Thread
    person: Person
    platforms: Platforms
    fallen_back: bool = False
    made_at: float = field(default_factory=time.monotonic)

    @cached_property
    def profile(self) -> Profile:
        """Its `model` is the one that answers now."""
        profile = self.config.profiles[self.profile_name]
        if self.fallen_back and profile.fallback:
            return profile.model_copy(update={"model": profile.fallback, "fallback": None})
        return profile

    @property
    def model(self) -> ModelTable:
        return self.config.models_in_use[self.profile.model]

    def supports(self, capability: str) -> bool:
        return self.config.supports(self.profile.model, capability)

    @property
    def platform(self) -> Platform:
        return self.platforms[self.thread.platform]

    @cached_property
    def words(self) -> Words:
        return Words(self.profile.locale_for(self.person))

    @property
    def timezone(self) -> str:
        """The person's own time zone where the platform tells it, or else the profile's."""
        return self.person.timezone or self.profile.timezone

    @property
    def is_closed(self) -> bool:
        """Whether the company's data stays out: outsiders read here, and no profile says that they may."""
        profile, thread = self.profile, self.thread
        return thread.external and not (profile.external and thread.channel in profile.channels)

    @property
    def is_private(self) -> bool:
        """Whether the person is the only one who reads here."""
        return self.thread.kind == "direct" and not self.person.absent

    async def admits(self, users: list[str] | None) -> bool | None:
        """Whether a `users` setting admits the person. None if the platform does not say."""
        if users is None:
            return True
        # So that a person who has been taken out of a group is refused from their next turn.
        if isinstance(platform := self.platforms.get(platform_of(self.person.id)), KeepsGroups):
            platform.doubt_groups(self.made_at)
        return await self.platforms.is_among(self.person.id, users, patience=LOOKUP_SECONDS)

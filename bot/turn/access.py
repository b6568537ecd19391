"""What a turn may use: its profile, narrowed by the place and the person."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from bot.config import Site
from bot.core import Core
from bot.knowledge.library import Search
from bot.values import Person, Thread

LOOKUP_SECONDS = 5
"""How long a turn waits for a platform that does not say who is in a group."""


@dataclass(frozen=True)
class Access:
    allowed: bool | None
    """The person may use the profile at all. None if the platform did not say."""
    search: Search
    sites: Mapping[str, Site]
    """The thread's sites. They do not depend on the speaker, so neither do the chain's tools."""
    own_sites: Mapping[str, Site]
    """Those among them that this person may use."""
    unknown: frozenset[str]
    """The rights that the platform did not say anything of. They are neither granted nor taken away."""
    reach: frozenset[str]

    def covers(self, grants: Iterable[str]) -> bool:
        """Whether the person has these rights."""
        return {f"site:{name}" for name in self.own_sites}.issuperset(grants)


async def access_for(core: Core, profile_name: str, thread: Thread, person: Person) -> Access:
    async def admits(users: list[str] | None) -> bool | None:
        return users is None or await core.is_among(person.id, users, patience=LOOKUP_SECONDS)

    profile = core.config.profiles[profile_name]
    closed = thread.external and not (profile.external and thread.channel in profile.channels)
    search = await core.library.search([] if closed else profile.knowledge)
    sites = {name: core.config.sites[name] for name in ([] if closed else profile.sites)}
    users = [profile.users, *(site.users for site in sites.values())]
    allowed, *answers = await asyncio.gather(*map(admits, users))
    admitted = dict(zip(sites, answers, strict=True))
    return Access(
        allowed=allowed,
        search=search,
        sites=sites,
        own_sites={name: site for name, site in sites.items() if admitted[name]},
        unknown=frozenset(f"site:{name}" for name in sites if admitted[name] is None),
        reach=search.reach
        | {f"site:{name}" for name in sites}
        | (set() if thread.external else {"staff only"}),
    )

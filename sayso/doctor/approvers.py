"""Whether enough people could approve the writes that are asked for on each platform."""

import asyncio
from collections.abc import AsyncIterator

from adapters.base import Check
from bot.approvals.approvers import MOST_LOOKED_UP, named_first, on_platform
from bot.config import ASKER, ApprovalPolicy, Config
from bot.people import People
from bot.platform import Platform, PlatformError
from bot.reply.platforms import Platforms
from bot.values import platform_of


async def check_approvers(config: Config, platforms: Platforms) -> AsyncIterator[Check]:
    targets: list[tuple[str, str, str, ApprovalPolicy]] = [
        *(("Site", "sites", name, site) for name, site in config.sites.items()),
        # A server may have only reads, and has its own check for having no approvers.
        *(("MCP", "mcp", name, server) for name, server in config.mcp.items() if server.approvers),
    ]
    for noun, table, name, policy in targets:
        users = {key: each for key, each in config.profiles.items() if name in getattr(each, table)}
        people = People(config, platforms, policy.approval_channels)
        for platform in () if ASKER in policy.approvers else platforms.values():
            named = on_platform(
                [channel for each in users.values() for channel in each.channels], platform.name
            )
            if named or "default" in users:
                title = f"{noun} {name}: approvers in {platform.name}"
                try:
                    yield await _check(title, f"{table}.{name}", policy, people, platform, named)
                except PlatformError as error:
                    remedy = "Mend the platform's own checks first."
                    yield Check(title, False, f"could not be looked up ({error})", remedy)


async def _check(
    title: str, key: str, policy: ApprovalPolicy, people: People, platform: Platform, channels: list[str]
) -> Check:
    ids, central = (
        on_platform(policy.approvers, platform.name),
        on_platform(policy.approval_channels, platform.name),
    )
    here = await platform.people(ids)
    known, unknown = await _elsewhere(policy, people, platform)
    tell_apart = f"Sayso has no verified email for {', '.join(unknown)}: list them under [people]."
    if (count := len(here) + len(known)) < policy.approvals_required:
        remedy = f"Add people or a group to {key}.approvers. `whoami` shows a person's id."
        detail = f"{count} of the {policy.approvals_required} required" if count else "none"
        return Check(title, False, f"{detail}, so every write is refused", tell_apart if unknown else remedy)
    if here and (
        blind := [each for each in central or channels if not await platform.people(ids, seeing=each)]
    ):
        remedy = f"Invite an approver there, or set {key}.approval_channels."
        return Check.warning(
            title, f"none of them can see {', '.join(blind)}, so each is asked directly", remedy
        )
    if unknown and not here:
        return Check.warning(title, "some on other platforms cannot decide", tell_apart)
    where = f"cards go to {central[0]}" if central else "cards go to the thread, or to them directly"
    return Check(title, True, f"{len(here)}{f', and {len(known)} elsewhere' if known else ''}; {where}")


async def _elsewhere(
    policy: ApprovalPolicy, people: People, platform: Platform
) -> tuple[list[str], list[str]]:
    """The approvers on other platforms: those who can be told from an asker, and those who cannot."""
    others = [each for each in policy.approvers if platform_of(each) == "console"]
    for other in people.platforms.values():
        if other is not platform:
            ids = on_platform(policy.approvers, other.name)
            others += named_first(await other.people(ids), ids)[:MOST_LOOKED_UP]
    emails = await asyncio.gather(*map(people.email, others))
    listed = {
        each for ids in people.config.people.values() if on_platform(ids, platform.name) for each in ids
    }
    known = [each for each, email in zip(others, emails, strict=True) if email or each in listed]
    return known, [each for each in others if each not in known]

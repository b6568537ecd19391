"""The provider's web search."""

from functools import cache
from importlib.resources import files

from bot.tools.scope import Scope
from bot.tools.toolset import Offer, Toolset


class WebTools(Toolset):
    async def offer(self, scope: Scope) -> Offer:
        profile = scope.profile
        if not (profile.web_search and scope.supports("web_search")):
            return Offer()
        # Always sent: without a location, the search assumes the United States.
        location = {"type": "approximate"}
        country = profile.country or _countries().get(profile.timezone) or {"ko": "KR"}.get(profile.locale)
        if country:
            location["country"] = country
        if profile.timezone in _countries():
            location["timezone"] = profile.timezone
        tool = {"type": "web_search", "search_context_size": "low", "user_location": location}
        return Offer([tool], leaves_company=True, help=scope.words("commands.can_web"))


@cache
def _countries() -> dict[str, str]:
    """The country of each time zone."""
    table = (files("tzdata") / "zoneinfo" / "zone.tab").read_text(encoding="utf-8")
    rows = (line.split("\t") for line in table.splitlines() if not line.startswith("#"))
    return {row[2]: row[0] for row in rows}

"""Prices, and the daily and monthly caps."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from bot.config import DEFAULT_MODEL, Config, Price
from bot.core import Core
from bot.model.events import Usage

WARN_SHARE = 0.8
_LONG_CONTEXT_TOKENS = 272_000

# OpenAI's standard tier in December 2026. The config's `prices` come first.
LIST_PRICES = {
    "gpt-6.2-sol": Price(input=2, cached=0.1, cache_write=2.5, output=10),
    "gpt-6.2-astra": Price(input=8, cached=0.4, cache_write=10, output=40),
    "gpt-6.3-astra": Price(input=8, cached=0.4, cache_write=10, output=40),
    "gpt-6.1-terra": Price(input=1, output=5),
    "gpt-6-luna": Price(input=0.1, cached=0.01, cache_write=0.125, output=0.5),
}


def price_of(config: Config, model: str) -> Price | None:
    return config.prices.get(model) or LIST_PRICES.get(model)


def cost_of(config: Config, model: str, usage: Usage) -> float:
    # A model with no price is not free, or no cap would ever hold it. `sayso doctor` asks for its price.
    price = price_of(config, model) or LIST_PRICES[DEFAULT_MODEL]
    given = (
        (usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens) * price.input
        + usage.cached_tokens * (price.input if price.cached is None else price.cached)
        + usage.cache_write_tokens * (price.input if price.cache_write is None else price.cache_write)
    )
    made = usage.output_tokens * price.output
    if usage.input_tokens > _LONG_CONTEXT_TOKENS:
        given, made = given * 2, made * 1.5
    searches = usage.web_searches * price.web_search + usage.file_searches * price.file_search
    return (given + made) / 1e6 + searches / 1e3


@dataclass(frozen=True)
class Meter:
    """What one scope has spent in one period."""

    whose: str
    """person, profile or overall"""
    scope: str
    period: str
    """daily or monthly"""
    spent: float
    cap: float | None
    resets: datetime

    def reaches(self, share: float, *, more: float = 0) -> bool:
        return self.cap is not None and self.spent + more >= self.cap * share


def _now(config: Config) -> datetime:
    return datetime.now(ZoneInfo(config.profiles["default"].timezone))


def _scopes(profile: str, person_id: str) -> dict[str, str]:
    return {"person": person_id, "profile": f"profile:{profile}", "overall": "overall"}


def charges(config: Config, profile: str, person_id: str, cost: float) -> list[dict[str, Any]]:
    day = _now(config).date().isoformat()
    return [{"scope": scope, "day": day, "cost": cost} for scope in _scopes(profile, person_id).values()]


async def meters(core: Core, profile: str, person_id: str) -> list[Meter]:
    config, scopes = core.config, _scopes(profile, person_id)
    today = _now(config).replace(hour=0, minute=0, second=0, microsecond=0)
    first = today.replace(day=1)
    resets = {"daily": today + timedelta(days=1), "monthly": (first + timedelta(days=32)).replace(day=1)}
    caps = {
        "person": config.profiles[profile].person_cap,
        "profile": config.profiles[profile].cap,
        "overall": config.cap,
    }
    spent = await core.store.spend.totals([*scopes.values()], today.date())
    return [
        Meter(whose, scope, period, spent[scope][period], getattr(caps[whose], period), resets[period])
        for whose, scope in scopes.items()
        for period in resets
    ]


async def warn_admins(core: Core, before: list[Meter], cost: float) -> None:
    for meter in before:
        if meter.reaches(WARN_SHARE, more=cost):
            stage = "full" if meter.reaches(1, more=cost) else "warning"
            await core.alert_admins(
                f"spend:{stage}:{meter.scope}:{meter.period}:{meter.resets.date()}:{meter.cap}",
                f"spend.{stage}_{meter.period}",
                scope=meter.scope,
                spent=meter.spent + cost,
                cap=meter.cap,
            )

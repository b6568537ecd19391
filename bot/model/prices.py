"""What responses cost, and what has been spent."""

from dataclasses import dataclass
from datetime import datetime

from bot.config import DEFAULT_MODEL, Config, Price
from bot.model.events import Usage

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
    at_server = (table := config.models.get(model)) and table.model
    return config.prices.get(model) or LIST_PRICES.get(at_server or model)


def cost_of(config: Config, model: str, usage: Usage, containers: int = 0) -> float:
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
    return (given + made) / 1e6 + searches / 1e3 + containers * price.container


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

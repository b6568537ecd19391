"""How the model's API is used, and its prices."""

from pydantic import Field

from bot.config.fields import ConfigTable, Dollars
from bot.config.models import Feature


class Price(ConfigTable):
    """Dollars for a million tokens, or for a thousand searches."""

    input: Dollars
    output: Dollars
    cached: Dollars | None = None
    cache_write: Dollars | None = None
    web_search: Dollars = 10
    file_search: Dollars = 2.5
    container: Dollars = 0.03
    """For one of the code interpreter's."""


class ModelApi(ConfigTable):
    store: bool = True
    disable: list[Feature] = []
    compact_threshold: int = Field(200_000, ge=1000)
    timeout_seconds: float = Field(120, gt=0)
    """The longest silence on a stream."""

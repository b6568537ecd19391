"""What the bot may do in some channels, and what that may cost."""

from typing import Annotated, Literal

from pydantic import Field

from bot.config.fields import ConfigTable, Dollars, Id, OneOrMore, Timezone
from bot.values import Locale, Person

DEFAULT_MODEL = "gpt-6.2-sol"
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class Cap(ConfigTable):
    daily: Dollars | None = None
    monthly: Dollars | None = None


class Profile(ConfigTable):
    channels: list[Id] = []
    """A person's id stands for their direct messages."""
    external: bool = False
    users: list[Id] | None = None
    model: str = Field(DEFAULT_MODEL, min_length=1)
    fallback: str | None = Field(None, min_length=1)
    """The model that answers while `model`'s server is down."""
    instructions: str = ""
    effort: Effort = "medium"
    think_effort: Effort = "high"
    quick_effort: Effort = "low"
    web_search: bool = True
    read_channel: bool = False
    analysis: bool = False
    knowledge: list[str] = []
    sites: list[str] = []
    mcp: list[str] = []
    locale: Locale = "en"
    timezone: Timezone = "UTC"
    country: str | None = Field(None, pattern=r"^[A-Z]{2}$")
    max_steps: int = Field(60, ge=2)
    max_seconds: float = Field(900, gt=0)
    max_cost: float = Field(5, gt=0)
    cap: Cap = Cap()
    person_cap: Cap = Cap(daily=100)
    max_schedules: int = Field(5, ge=0)
    """How many schedules one person may make from chat."""
    min_schedule_minutes: int = Field(15, ge=1)
    hand_over_to: Annotated[list[Id], OneOrMore] = []
    hand_overs_per_hour: int = Field(3, ge=1)
    """For each person."""
    chase_minutes: float = Field(30, gt=0, le=7 * 24 * 60)

    def locale_for(self, person: Person | None) -> Locale:
        """The language of the bot's own words: the admin's choice, or else the person's."""
        own = person.locale if person and "locale" not in self.model_fields_set else None
        return own or self.locale

"""What runs on a schedule, a matching message or a webhook."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from bot.config.fields import ConfigTable, Id, OneOrMore, Pattern, Timezone, Variable
from bot.config.payload import check_path, check_title
from bot.config.schema import Schema, check_schema
from bot.config.timetable import check_line

MOST_BURST = 20
Paths = Annotated[list[Annotated[str, AfterValidator(check_path)]], OneOrMore]


class Automation(ConfigTable):
    channel: Id
    prompt: str = Field(min_length=1)
    schedule: Annotated[str, AfterValidator(check_line)] | None = None
    match: Pattern | None = Field(None, min_length=1)
    webhook_secret_env: Variable | None = None
    timezone: Timezone | None = None
    owner: Id | None = None
    result_schema: Annotated[Schema, BeforeValidator(check_schema)] | None = Field(None, alias="schema")
    quiet_if: str | None = None
    """The result's field that means "nothing to report"."""
    title: Annotated[str, AfterValidator(check_title)] | None = None
    cooldown_seconds: float = Field(30, ge=0, le=24 * 3600)
    burst: int = Field(5, ge=1, le=MOST_BURST)
    url_token: bool = False
    thread_key: Paths = []
    thread_hours: float = Field(24, gt=0)
    duplicate_key: Paths = []
    duplicate_minutes: float = Field(60, gt=0)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if sum(each is not None for each in (self.schedule, self.match, self.webhook_secret_env)) != 1:
            raise ValueError("give exactly one of schedule, match and webhook_secret_env")
        if self.kind != "webhook" and (self.url_token or self.thread_key or self.duplicate_key):
            raise ValueError("url_token, thread_key and duplicate_key are only for a webhook")
        flag = (self.result_schema or {}).get("properties", {}).get(self.quiet_if)
        if self.quiet_if is not None and not (isinstance(flag, dict) and flag.get("type") == "boolean"):
            raise ValueError(f"quiet_if: the schema has no boolean property {self.quiet_if!r}")
        return self

    @property
    def kind(self) -> Literal["schedule", "match", "webhook"]:
        return "schedule" if self.schedule else "match" if self.match else "webhook"

"""A web app that the browser may open."""

from functools import cached_property
from typing import Any, Literal, Self

from pydantic import ModelWrapValidatorHandler, model_validator

from bot.config.policy import ApprovalPolicy
from sandbox.wire import SiteRules


class Site(ApprovalPolicy, SiteRules):
    description: str = ""
    browse: Literal["screenshots", "text"] = "screenshots"
    in_channels: bool = False
    _table: dict[str, Any]

    @property
    def table(self) -> dict[str, Any]:
        """As it was written, before its origins lost their paths."""
        return self._table

    @model_validator(mode="wrap")
    @classmethod
    def _keep_table(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        site = validate(given)
        if isinstance(given, dict):
            site._table = given
        return site

    @cached_property
    def rules(self) -> SiteRules:
        return SiteRules(**{name: getattr(self, name) for name in SiteRules.model_fields})

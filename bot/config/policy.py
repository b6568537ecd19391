"""Who may use a site or a server, and who decides on its actions."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from bot.config.fields import ConfigTable, Id, OneOrMore, platform_id
from bot.values import platform_of

ASKER = "asker"
"""Among `approvers`, whoever asked."""


def _approver(text: str) -> str:
    return text if text == ASKER else platform_id(text)


class ApprovalPolicy(ConfigTable):
    users: list[Id] | None = None
    approvers: list[Annotated[str, AfterValidator(_approver)]] = []
    approval_channels: list[Id] = []
    self_approval: bool = False
    approval_minutes: float = Field(30, gt=0, le=14 * 24 * 60)
    max_cards: int = Field(10, ge=1)
    approvals_required: int = Field(1, ge=1, le=5)
    escalate_minutes: float | None = Field(None, gt=0)
    escalate_to: Annotated[list[Id], OneOrMore] = []

    @model_validator(mode="after")
    def _can_be_decided(self) -> Self:
        if (self.escalate_minutes is None) != (not self.escalate_to):
            raise ValueError("give escalate_minutes and escalate_to together")
        if (self.escalate_minutes or 0) >= self.approval_minutes:
            raise ValueError(
                f"escalate_minutes must be less than approval_minutes ({self.approval_minutes:g})"
            )
        return self

    @model_validator(mode="after")
    def _one_channel_per_platform(self) -> Self:
        if len({platform_of(channel) for channel in self.approval_channels}) < len(self.approval_channels):
            raise ValueError("approval_channels takes at most one channel for each platform")
        return self

    def approvers_for(self, asker: str) -> list[str]:
        return [asker if each == ASKER else each for each in self.approvers]

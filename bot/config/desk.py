"""Whom a profile hands over to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from bot.values import platform_of

_CHANNEL = re.compile(r"slack:[CG]|teams:19:|console:chat$")


@dataclass(frozen=True)
class HelpDesk:
    """The part of `hand_over_to` that is on one platform."""

    channels: list[str]
    helpers: list[str]
    """People and groups."""

    @classmethod
    def on(cls, platform: str, ids: Sequence[str]) -> Self:
        own = [each for each in ids if platform_of(each) == platform]
        return cls([*filter(_CHANNEL.match, own)], [each for each in own if not _CHANNEL.match(each)])

    def __bool__(self) -> bool:
        return bool(self.channels or self.helpers)

"""Numbers and times as the admin pages write them. None is a dash."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

NONE = "–"


@dataclass(frozen=True)
class Formats:
    zone: ZoneInfo

    def when(self, at: float | None, pattern: str = "%Y-%m-%d %H:%M") -> str:
        return NONE if at is None else datetime.fromtimestamp(at, self.zone).strftime(pattern)

    @staticmethod
    def count(number: float | None) -> str:
        return NONE if number is None else f"{number:,.0f}"

    @staticmethod
    def dollars(cost: float | None) -> str:
        if cost is None:
            return NONE
        return f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"

    @staticmethod
    def percent(share: float | None) -> str:
        return NONE if share is None else f"{share:.0%}"

    @staticmethod
    def seconds(span: float | None) -> str:
        if span is None:
            return NONE
        return f"{span:.1f} s" if span < 120 else f"{span / 60:,.0f} min"

"""When a cron line ticks in a time zone. Pure: all times are given, in seconds since the epoch.

The library reads the line, on a wall clock without a zone. What a clock change means is decided here:
a time of day that is skipped ticks as late as the clock has jumped, and one that comes twice ticks the first
time. A line that runs in every hour keeps its pace through both.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice, pairwise, takewhile
from zoneinfo import ZoneInfo

from croniter import CroniterError, croniter

MOST_COUNTED = 1000
_LONGEST_CHANGE = 3 * 3600
_DECADE = 3650 * 86400
_FORM = 'write minute, hour, day, month and weekday, as in "0 9 * * 1-5"'


def check_line(line: str) -> str:
    fields = line.split()
    if len(fields) not in (5, 6) and not line.startswith("@"):
        raise ValueError(f"{line!r} is not a cron line: {_FORM}")
    if re.search(r"\b[hr]\b", line, re.IGNORECASE):
        raise ValueError(f"{line!r} asks for a random time, on which replicas could not agree")
    try:
        croniter(line, 0, second_at_beginning=True).get_next()
    except (CroniterError, ValueError) as error:
        raise ValueError(f"{line!r} is not a cron line that ever ticks ({error}): {_FORM}") from None
    return line


@dataclass(frozen=True)
class Timetable:
    line: str
    timezone: str

    def __str__(self) -> str:
        return f"{self.line} {self.timezone}"

    def next(self, after: float) -> float:
        zone = ZoneInfo(self.timezone)
        # Near a change, the wall clock can be read by the offset before it or by the one after it.
        near = (datetime.fromtimestamp(after + by, zone) for by in (-_LONGEST_CHANGE, _LONGEST_CHANGE))
        offsets = {moment.replace(tzinfo=UTC).timestamp() - moment.timestamp() for moment in near}
        found = (next((at for at in self._from(after + by, zone) if at > after), None) for by in offsets)
        return min(at for at in found if at is not None)

    def _from(self, wall: float, zone: ZoneInfo) -> Iterator[float]:
        cron = croniter(self.line, int(wall), second_at_beginning=True)
        hours = cron.expanded[1]
        every_hour = hours == ["*"] or len(hours) == 24
        while True:
            local = datetime.fromtimestamp(cron.get_next(), UTC).replace(tzinfo=zone)
            first, second = local.timestamp(), local.replace(fold=1).timestamp()
            yield first
            if every_hour and second > first:
                yield second

    def following(self, after: float) -> Iterator[float]:
        while True:
            yield (after := self.next(after))

    def newest(self, due: float, now: float) -> tuple[float, int]:
        """Of the tick `due` and those since, the last by now, and how many came before it, up to a limit."""
        count, tick = 0, due
        while count < MOST_COUNTED and (later := self.next(tick)) <= now:
            count, tick = count + 1, later
        # By halving, since a long outage may hold millions.
        beyond = now
        while (later := self.next(tick)) <= now:
            middle = (later + beyond) / 2
            tick, beyond = (found, beyond) if (found := self.next(middle)) <= now else (later, middle)
        return tick, count

    def shortest_gap(self, now: float) -> float:
        """On the wall clock. Every day that ticks has the same times, so a few days' ticks show it."""
        ticks = takewhile(lambda tick: tick < now + _DECADE, Timetable(self.line, "UTC").following(now))
        return min((later - earlier for earlier, later in pairwise(islice(ticks, 300))), default=_DECADE)

"""When a cron line ticks in a time zone. Pure: all times are given, in seconds since the epoch.

The library reads the line, on a wall clock without a zone. What a clock change means is decided here:
a time of day that is skipped ticks as late as the clock has jumped, and one that comes twice ticks the first
time. A line that runs in every hour keeps its pace through both.
"""

import re
from bisect import bisect_right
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
        """The first tick after this time."""
        # Near a clock change, the wall clock has two readings: by the old offset, and by the new one.
        offsets = {self._offset_at(after - _LONGEST_CHANGE), self._offset_at(after + _LONGEST_CHANGE)}
        return min(self._first_tick(after, wall_clock=after + offset) for offset in offsets)

    def _offset_at(self, time: float) -> float:
        """How many seconds the zone is ahead of UTC."""
        offset = datetime.fromtimestamp(time, ZoneInfo(self.timezone)).utcoffset()
        return offset.total_seconds() if offset else 0

    def _first_tick(self, after: float, wall_clock: float) -> float:
        """Goes through the line's times from `wall_clock` on, until one really lies after `after`."""
        cron = croniter(self.line, int(wall_clock), second_at_beginning=True)
        hours = cron.expanded[1]
        runs_every_hour = hours == ["*"] or len(hours) == 24
        while True:
            local = datetime.fromtimestamp(cron.get_next(), UTC).replace(tzinfo=ZoneInfo(self.timezone))
            if (tick := local.timestamp()) > after:
                return tick
            # `fold=1` is the second time that the clock shows this, once it has been turned back.
            if runs_every_hour and (again := local.replace(fold=1).timestamp()) > after:
                return again

    def following(self, after: float) -> Iterator[float]:
        while True:
            yield (after := self.next(after))

    def newest(self, due: float, now: float) -> tuple[float, int]:
        """The last tick from `due` to `now`, and how many were missed before it, up to `MOST_COUNTED`."""
        passed = takewhile(lambda tick: tick <= now, self.following(due))
        *missed, newest = due, *islice(passed, MOST_COUNTED)
        if len(missed) == MOST_COUNTED:
            # A long outage may hold millions, so search for the first second whose next tick is yet to come.
            seconds = range(int(newest), int(now) + 1)
            newest = seconds[bisect_right(seconds, now, key=self.next)]
        return newest, len(missed)

    def shortest_gap(self, now: float) -> float:
        """The fewest seconds between two ticks, apart from clock changes."""
        # Every day that ticks has the same times, so a few days' ticks show it.
        ticks = takewhile(lambda tick: tick < now + _DECADE, Timetable(self.line, "UTC").following(now))
        return min((later - earlier for earlier, later in pairwise(islice(ticks, 300))), default=_DECADE)

"""The tick function, through both changes of daylight saving time."""

from datetime import datetime
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest

from bot.config.timetable import MOST_COUNTED, Timetable

NEW_YORK = "America/New_York"


def at(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(
    ("line", "after", "expected"),
    [
        ("0 9 * * 1-5", "2026-03-06T09:00-05:00", ["09 09:00 EDT", "10 09:00 EDT"]),
        ("30 2 * * *", "2026-03-07T12:00-05:00", ["08 03:30 EDT", "09 02:30 EDT"]),
        ("30 2 * * *", "2026-03-08T03:10-04:00", ["08 03:30 EDT"]),
        ("30 2,3 * * *", "2026-03-08T00:00-05:00", ["08 03:30 EDT", "09 02:30 EDT"]),
        ("*/30 * * * *", "2026-03-08T01:00-05:00", ["08 01:30 EST", "08 03:00 EDT", "08 03:30 EDT"]),
        ("30 1 * * *", "2026-10-31T12:00-04:00", ["01 01:30 EDT", "02 01:30 EST"]),
        ("0,30 1,2 * * *", "2026-11-01T01:10-05:00", ["01 02:00 EST", "01 02:30 EST"]),
        ("30 * * * *", "2026-11-01T01:00-04:00", ["01 01:30 EDT", "01 01:30 EST", "01 02:30 EST"]),
        ("@daily", "2026-11-01T00:00-04:00", ["02 00:00 EST"]),
    ],
)
def test_clock_changes(line, after, expected):
    ticks = islice(Timetable(line, NEW_YORK).following(at(after)), len(expected))

    assert [f"{datetime.fromtimestamp(tick, ZoneInfo(NEW_YORK)):%d %H:%M %Z}" for tick in ticks] == expected


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        (NEW_YORK, "2026-03-07"),
        (NEW_YORK, "2026-10-31"),
        ("Australia/Lord_Howe", "2026-04-04"),
        ("Australia/Lord_Howe", "2026-10-03"),
        ("America/Santiago", "2026-09-05"),
        ("Europe/Dublin", "2026-10-24"),
    ],
)
@pytest.mark.parametrize("line", ["15 0,1,2,23 * * *", "*/30 * * * *"])
def test_a_restart_at_any_moment_finds_the_same_ticks(zone, day, line):
    timetable, start = Timetable(line, zone), int(at(f"{day}T00:00Z"))
    ticks = list(takewhile(lambda tick: tick < start + 3 * 86400, timetable.following(start)))

    for moment in range(start, start + 36 * 3600, 1000):
        assert timetable.next(moment) == next(tick for tick in ticks if tick > moment)


def test_seconds_come_first():
    assert [*islice(Timetable("*/20 * * * * *", "UTC").following(60.5), 3)] == [80, 100, 120]


def test_of_missed_ticks_the_newest_is_found_and_the_rest_are_counted():
    daily, due = Timetable("0 9 * * *", "Asia/Seoul"), at("2026-05-01T09:00+09:00")

    assert daily.newest(due, due + 5) == (due, 0)
    assert daily.newest(due, due + 3.5 * 86400) == (due + 3 * 86400, 3)
    assert Timetable("* * * * * *", "UTC").newest(due, due + 10**8 + 0.5) == (due + 10**8, MOST_COUNTED)


def test_the_shortest_gap_may_lie_across_midnight():
    assert Timetable("5,55 0,23 * * *", NEW_YORK).shortest_gap(0) == 600


def test_a_line_that_ticks_once_in_decades_has_a_gap_too():
    assert Timetable("0 0 * 2 1#5", "UTC").shortest_gap(at("2026-01-01T00:00Z")) > 365 * 86400

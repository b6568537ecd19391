"""Reads the days of a leave request from an English sentence."""

import calendar
import re
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import count, islice

_MONTHS = [name.lower() for name in calendar.month_abbr]
_WEEKDAYS = [name.lower() for name in calendar.day_name]
_MONTH = "|".join([*calendar.month_name[1:], *_MONTHS[1:], "sept"])
_NTH = r"(?:st|nd|rd|th)?"
_TO = r" ?(?:-|–|to|until|through|and) ?(?:the )?"
_YEAR = r"\b(?:,? (?P<year>20\d\d))?"
_SPELLINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\b(?P<year>20\d\d)[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)\b",
        rf"\b(?P<day>\d\d?){_NTH}(?:{_TO}(?P<last>\d\d?){_NTH})? (?:of )?(?P<month>{_MONTH}){_YEAR}",
        rf"\b(?P<month>{_MONTH})\.? (?P<day>\d\d?){_NTH}"
        rf"(?:{_TO}(?P<last>\d\d?){_NTH}(?! (?:{_MONTH})))?{_YEAR}",
    )
]
_LENGTH = re.compile(r"\b([1-9]\d?) (?:working )?days\b", re.IGNORECASE)
_RELATIVE = re.compile(rf"\b(?:today|tomorrow|next week|{'|'.join(_WEEKDAYS)})\b")


def next_weekday(after: date, weekday: int) -> date:
    return after + timedelta(days=(weekday - after.weekday() - 1) % 7 + 1)


def days_in(text: str, today: date) -> tuple[date, date] | None:
    """The first and the last day that the text names. A day that no calendar has raises ValueError."""
    days = _by_calendar(text, today) or list(_by_name(text.lower(), today))
    if len(days) == 1 and (length := _LENGTH.search(text)):
        onwards = (days[0] + timedelta(days=offset) for offset in count(1))
        days += islice((day for day in onwards if day.weekday() < calendar.SATURDAY), int(length[1]) - 1)
    return (days[0], days[-1]) if days else None


def _by_calendar(text: str, today: date) -> list[date]:
    """The dates in the text. One without a year is the next such day, or the last before a day that has a year."""
    days: list[date] = []
    anchored = False
    for year, month, day in _written_days(text):
        previous = days[-1] if days else today
        days.append(date(year or previous.year + (month < previous.month), month, day))
        if not year and len(days) == 1 and days[0] < today:
            days[0] = days[0].replace(year=today.year + 1)
        if year and not anchored:
            anchored = True
            days = [each.replace(year=year - (each.month > month)) for each in days]
    return days


def _written_days(text: str) -> Iterator[tuple[int, int, int]]:
    """Yields each written date as year (or 0), month and day, in the text's order."""
    position = 0
    while matches := [match for spelling in _SPELLINGS if (match := spelling.search(text, position))]:
        match = min(matches, key=lambda each: each.start())
        position = match.end()
        month = int(match["month"]) if match["month"].isdigit() else _MONTHS.index(match["month"][:3].lower())
        for day in filter(None, (match["day"], match.groupdict().get("last"))):
            yield int(match["year"] or 0), month, int(day)


def _by_name(text: str, today: date) -> Iterator[date]:
    names = _RELATIVE.findall(text)
    day = today
    if "next week" in names:
        day = next_weekday(today, calendar.MONDAY) - timedelta(days=1)
        names = [name for name in names if name != "next week"] or ["monday", "friday"]
    for name in names:
        if name in _WEEKDAYS:
            day = next_weekday(day, _WEEKDAYS.index(name))
        else:
            day = today + timedelta(days=name == "tomorrow")
        yield day

"""The overview's periods, and its figures."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from adapters.console.admin.charts import Plot, Series, plot
from adapters.console.admin.formats import Formats
from bot.words import Words
from storage.reports import Report, Totals

DAYS = (1, 7, 30, 90)
DEFAULT_DAYS = 7


@dataclass(frozen=True)
class Figure:
    key: str
    value: str
    note: str
    plot: Plot
    write: Callable[[float | None], str]
    is_empty: bool


def edges(now: datetime, days: int) -> list[float]:
    """The times between the chart's buckets: hours for one day, else days. The last bucket is still running."""
    hour = now.replace(minute=0, second=0, microsecond=0)
    if days == 1:
        return [hour.timestamp() + 3600 * number for number in range(-23, 2)]
    return [(hour.replace(hour=0) + timedelta(days=number)).timestamp() for number in range(1 - days, 2)]


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _wait(totals: Totals, share: float) -> float | None:
    """The wait that `share` of all waits do not exceed, by nearest rank. None if there were none."""
    return sorted(totals.waits)[math.ceil(len(totals.waits) * share) - 1] if totals.waits else None


def figures(report: Report, words: Words, formats: Formats) -> list[Figure]:
    whole, buckets = report.whole, report.buckets
    count, dollars, percent, seconds = formats.count, formats.dollars, formats.percent, formats.seconds
    turns = [
        Series(words("admin.not_failed"), "accent", [each.turns - each.failed for each in buckets]),
        Series(words("admin.status_failed"), "bad", [each.failed for each in buckets]),
    ]
    cost = [Series(words("admin.cost"), "accent", [each.cost for each in buckets])]
    cached = [_share(100 * each.cached_tokens, each.input_tokens) for each in buckets]
    waits = [
        Series(words("admin.median"), "accent", [_wait(each, 0.5) for each in buckets]),
        Series(words("admin.slowest"), "soft", [_wait(each, 0.95) for each in buckets]),
    ]
    ratings = [
        Series(words("admin.good"), "good", [each.good for each in buckets]),
        Series(words("admin.bad"), "bad", [each.bad for each in buckets]),
    ]
    settled = [_share(100 * each.settled, each.questions) for each in buckets]
    return [
        Figure(
            "turns",
            count(whole.turns),
            words("admin.turns_note", count=count(whole.failed)),
            plot(turns, stacked=True),
            count,
            not whole.turns,
        ),
        Figure(
            "people",
            count(whole.people),
            words("admin.people_note"),
            plot([Series(words("admin.people"), "accent", [each.people for each in buckets])], stacked=True),
            count,
            not whole.people,
        ),
        Figure(
            "cost",
            dollars(whole.cost),
            words("admin.cost_note", cost=dollars(_share(whole.cost, whole.turns))),
            plot(cost, stacked=True, tick="${}", least_step=0.01),
            dollars,
            not whole.cost,
        ),
        Figure(
            "first_text",
            seconds(_wait(whole, 0.5)),
            words(
                "admin.first_text_sampled" if report.sampled else "admin.first_text_note",
                time=seconds(_wait(whole, 0.95)),
            ),
            plot(waits, stacked=False, tick="{} s", least_step=0.5),
            seconds,
            not whole.waits,
        ),
        Figure(
            "feedback",
            percent(_share(whole.good, whole.good + whole.bad)),
            words("admin.feedback_note", count=count(whole.good + whole.bad)),
            plot(ratings, stacked=True),
            count,
            not whole.good + whole.bad,
        ),
        Figure(
            "settled",
            percent(_share(whole.settled, whole.questions)),
            words("admin.settled_note", count=count(whole.questions)),
            plot(
                [Series(words("admin.settled"), "accent", settled)], stacked=False, tick="{}%", least_step=50
            ),
            lambda value: percent(value and value / 100),
            not whole.questions,
        ),
        Figure(
            "cache",
            percent(_share(whole.cached_tokens, whole.input_tokens)),
            words("admin.cache_note", count=count(whole.input_tokens)),
            plot([Series(words("admin.cache"), "accent", cached)], stacked=False, tick="{}%", least_step=50),
            lambda value: percent(value and value / 100),
            not whole.input_tokens,
        ),
    ]

"""Lays out a chart. Every coordinate is a percentage, so the SVG fills any width and its text keeps its size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

_X_LABELS = 4


@dataclass(frozen=True)
class Series:
    label: str
    tone: Literal["accent", "soft", "good", "bad"]
    values: Sequence[float | None]


@dataclass(frozen=True)
class Mark:
    """A bar from (x, y) down by `height`, or with no height a point."""

    tone: str
    x: float
    y: float
    height: float = 0


@dataclass(frozen=True)
class Plot:
    series: Sequence[Series]
    step: float
    """The width of one bucket."""
    y_ticks: list[tuple[float, str]]
    x_ticks: list[tuple[float, int]]
    """Each with the number of the bucket that it names."""
    bars: list[Mark]
    points: list[Mark]
    lines: list[tuple[Mark, Mark]]


def _round_up(most: float, least_step: float) -> float:
    """The top of an axis whose middle is a round number too."""
    half = max(most / 2, least_step)
    unit = 10.0 ** math.floor(math.log10(half))
    return 2 * unit * next(factor for factor in (1, 2, 3, 4, 5, 6, 8, 10) if factor * unit >= half * 0.999999)


def _short(number: float) -> str:
    size, suffix = next(
        pair for pair in ((1e6, "M"), (1e3, "k"), (1, "")) if number >= pair[0] or pair[0] == 1
    )
    return f"{number / size:g}{suffix}"


def plot(series: Sequence[Series], *, stacked: bool, tick: str = "{}", least_step: float = 1) -> Plot:
    """Lays out stacked bars, or lines that break where a value is None. `tick` puts a unit on an axis label."""
    columns = [[value or 0 for value in column] for column in zip(*(s.values for s in series), strict=True)]
    top = _round_up(max(sum(column) if stacked else max(column) for column in columns), least_step)
    step = 100 / len(columns)
    bars: list[Mark] = []
    points: list[Mark] = []
    lines: list[tuple[Mark, Mark]] = []
    floors = [100.0] * len(columns)
    for each in series:
        marks: list[Mark | None] = []
        for number, value in enumerate(each.values):
            x, height = (number + 0.5) * step, (value or 0) / top * 100
            if not stacked:
                marks.append(None if value is None else Mark(each.tone, x, 100 - height))
            elif value:
                floors[number] -= height
                bars.append(Mark(each.tone, x, floors[number], height))
        points += filter(None, marks)
        lines += [(one, other) for one, other in pairwise(marks) if one and other]
    gap = math.ceil(len(columns) / _X_LABELS)
    return Plot(
        series,
        step,
        [(100 - share * 100, tick.format(_short(top * share))) for share in (0, 0.5, 1)],
        [((number + 0.5) * step, number) for number in range(len(columns) - 1, -1, -gap)],
        bars,
        points,
        lines,
    )

"""Writes each row of a table with its headings, so that a row found on its own still makes sense."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise, zip_longest
from typing import Literal

Row = list[str]

_LOOK_AHEAD = 60
"""The header is looked for among this many rows."""
_MAX_SPAN = 1000
_SHAPES = re.compile(
    r"(?P<year>(?:19|20)\d\d)"
    r"|(?P<date>\d{1,4}[-./] ?\d{1,2}[-./] ?\d{1,4}\.?(?:[ T][\d:.+Z-]{4,22})?|\d{4}-\d\d)"
    r"|(?P<number>[-+−(]?[$€£₩¥]? ?\d[\d,.' ]{0,30}[%$€£원]?\)?)"
    r"|(?P<email>[\w.+-]{1,64}@[\w.-]{1,200})"
)


class Spanned(str):
    """The copy of a merged cell's text in a column to its right."""


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    rows: int = 1
    columns: int = 1


def unmerge(rows: Iterable[Iterable[Cell]]) -> Iterator[Row]:
    """Lays out cells as HTML does, repeating a merged cell's text in every place that it covers."""
    above: dict[int, tuple[str, int]] = {}
    for number, cells in enumerate(rows):
        placed = {column: text for column, (text, last) in above.items() if last >= number}
        column = 0
        for cell in cells:
            while column in placed:
                column += 1
            for offset in range(min(max(cell.columns, 1), _MAX_SPAN)):
                placed[column] = Spanned(cell.text) if offset else cell.text
                above[column] = (placed[column], number + cell.rows - 1)
                column += 1
        yield [placed.get(column, "") for column in range(max(placed, default=-1) + 1)]


def _tidy(row: Row) -> Row:
    return [type(cell)(" ".join(cell.split())) for cell in row]


def _own(row: Row) -> Row:
    return [cell for cell in row if cell and not isinstance(cell, Spanned)]


def _shape(cell: str) -> str:
    match = _SHAPES.fullmatch(cell)
    return str(match.lastgroup) if match else "text"


def _heads(row: Row, below: Row) -> bool:
    """Whether a word stands above a number or a date somewhere."""
    return any(a and b and _shape(a) == "text" != _shape(b) for a, b in zip(row, below, strict=False))


def _is_data(row: Row, below: Row) -> bool:
    alike = any(_shape(a) == _shape(b) not in ("text", "year") for a, b in zip(row, below, strict=False))
    return alike and not _heads(row, below)


def _find_header(rows: list[Row]) -> int | None:
    """The first row that is about as wide as the table. Titles and notes above it are narrower."""
    widths = [sum(map(bool, row)) if len(_own(row)) > 1 else 0 for row in rows]
    widest = max(widths, default=0)
    for index, (row, width) in enumerate(zip(rows, widths, strict=True)):
        if width * 2 <= widest or not width:
            continue
        rest = rows[index + 1 :]
        if width < widest and rest and (not any(rest[0]) or _own(row)[0].endswith(":")):
            continue
        below = next((row for row in rest if any(row)), [])
        return None if _is_data(row, below) or _own(row)[0].endswith(":") else index
    return None


def _stack(upper: Row, lower: Row) -> Row:
    return [a if a == b else f"{a} {b}".strip() for a, b in zip_longest(upper, lower, fillvalue="")]


class Table:
    """Rows may come in several runs, as on the pages of a PDF. The headings carry over."""

    def __init__(self, *, headed: bool = True) -> None:
        self._searching = headed
        self._header: list[Row] = []
        self._headings: Row = []

    def lines(self, rows: Iterable[Row]) -> Iterator[tuple[Literal["heading", "row"], str]]:
        tidy = map(_tidy, rows)
        start: list[Row] = []
        if self._searching:
            self._searching = False
            start = list(islice(tidy, _LOOK_AHEAD))
            if (index := _find_header(start)) is not None:
                yield from (("heading", _plain(row)) for row in start[:index] if any(row))
                start = self._take_header(start[index:])
                yield "heading", _plain(self._headings)
        previous: Row = []
        after_gap = False
        for row, below in pairwise(chain(start, tidy, [[]])):
            if not any(row):
                after_gap = True
                continue
            if after_gap and _starts_table(previous, row, below):
                self._take_header([row])
                yield "heading", _plain(row)
            elif row not in self._header:
                yield "row", self._labelled(row)
            previous, after_gap = row, False

    def _take_header(self, rows: list[Row]) -> list[Row]:
        """A heading merged over several columns has more headings under it: `Q1 Plan`, `Q1 Actual`."""
        self._header, self._headings = rows[:1], rows[0]
        for upper, lower in pairwise(rows[:3]):
            under = [b for a, b in zip(upper, lower, strict=False) if a and isinstance(a, Spanned)]
            if not under or not all(b and _shape(b) != "number" for b in under):
                break
            if all(isinstance(b, Spanned) for b in under):
                break
            self._header.append(lower)
            self._headings = _stack(self._headings, lower)
        return rows[len(self._header) :]

    def _labelled(self, row: Row) -> str:
        if not self._headings or (len(_own(row)) == 1 and all(row) and len(row) > 1):
            return _plain(row)
        pairs = zip(chain(self._headings, [""] * len(row)), row, strict=False)
        return " | ".join(f"{heading}: {cell}" if heading else cell for heading, cell in pairs if cell)


def _starts_table(previous: Row, row: Row, below: Row) -> bool:
    """A second table on one sheet: words only, between two rows that have numbers."""
    words = _own(row)
    if len(words) < 2 or any(_shape(cell) != "text" for cell in words):
        return False
    if not any(cell and _shape(cell) != "text" for cell in previous) and len(_own(previous)) != 1:
        return False
    # A row of "n/a" or "TBD" keeps the table's outline; a new header fills every column of its own.
    return len(words) >= len(_own(below)) and len(set(words)) == len(words) and _heads(row, below)


def _plain(row: Row) -> str:
    return " | ".join(_own(row))

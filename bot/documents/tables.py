"""Writes each row of a table with its headings, so that a row found on its own still makes sense."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise, zip_longest
from typing import Literal

from bot.documents.result import Unreadable

Row = list[str]

_LOOK_AHEAD = 60
"""The header is looked for among this many rows."""
_MAX_SPAN = 100
"""Pages write colspan="1000" for "all the way across"."""
_MAX_COLUMNS = 1000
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
            if column > _MAX_COLUMNS:
                raise Unreadable("too_complex")
        yield [placed.get(column, "") for column in range(max(placed, default=-1) + 1)]


def _tidy(row: Row) -> Row:
    return [type(cell)(" ".join(cell.split())) for cell in row]


def _own(row: Row) -> Row:
    return [cell for cell in row if cell and not isinstance(cell, Spanned)]


def _shape(cell: str) -> str:
    match = _SHAPES.fullmatch(cell)
    return str(match.lastgroup) if match else "text"


def _heads(row: Row, below: Row) -> int:
    """In how many columns a word stands above a number or a date."""
    return sum(bool(a and b and _shape(a) == "text" != _shape(b)) for a, b in zip(row, below, strict=False))


def _is_data(row: Row, below: Row) -> bool:
    alike = any(_shape(a) == _shape(b) not in ("text", "year") for a, b in zip(row, below, strict=False))
    return alike and not _heads(row, below)


def _width(row: Row) -> int:
    return sum(map(bool, row)) if len(_own(row)) > 1 else 0


def _find_header(rows: list[Row]) -> int | None:
    """The first row that is about as wide as the table. Titles and notes above it are narrower."""
    widest = max(map(_width, rows), default=0)
    for index, row in enumerate(rows):
        if not (width := _width(row)):
            continue
        second, third = [*rows[index + 1 : index + 3], [], []][:2]
        is_label = _own(row)[0].endswith(":")
        above_header = _width(second) > width and _heads(second, third) and not _heads(row, second)
        if above_header and _has_gap(row):
            rows[index] = _spread(row, second)
            return index
        if width * 2 <= widest or (width < widest and (above_header or is_label or not any(second))):
            continue
        below = next((row for row in rows[index + 1 :] if any(row)), [])
        return None if is_label or _is_data(row, below) else index
    return None


def _has_gap(row: Row) -> bool:
    filled = [column for column, cell in enumerate(row) if cell]
    return filled[-1] - filled[0] >= len(filled) and not any(cell.endswith(":") for cell in row)


def _spread(row: Row, below: Row) -> Row:
    """A merged heading saved as CSV is its text and then empty cells."""
    spread: Row = []
    for cell, under in zip_longest(row, below, fillvalue=""):
        spread.append(Spanned(spread[-1]) if spread and under and not cell else cell)
    return spread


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
        after_gap = after_title = False
        for row, below in pairwise(chain(start, tidy, [[]])):
            if not any(row):
                after_gap = True
                continue
            if after_gap and row[0] and len(_own(row)) == 1 and self._headings:
                after_title = True
                yield "row", row[0]
                continue
            if after_gap and self._starts_table(row, below, after_title):
                self._take_header([row])
                yield "heading", _plain(row)
            elif row not in self._header:
                yield "row", self._labelled(row)
            after_gap = after_title = False

    def _starts_table(self, row: Row, below: Row, after_title: bool) -> bool:
        """Whether a row after a gap heads a second table, and is not just one with "n/a" for its numbers."""
        words = _own(row)
        if len(set(words)) < max(2, len(words), _width(below)) or any(_shape(w) != "text" for w in words):
            return False
        looks_new = after_title or len(words) != _width(self._headings)
        return _heads(row, below) >= (1 if looks_new else 2)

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


def _plain(row: Row) -> str:
    return " | ".join(_own(row))

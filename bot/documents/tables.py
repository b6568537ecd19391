"""Writes a table row by row. Where the header is certain, each value gets its heading, so that a row found on
its own still makes sense. Otherwise a row stays a row: a wrong heading is worse than none.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise, takewhile, zip_longest
from typing import Literal

Row = list[str]

_LOOK_AHEAD = 60
SHORT = 12
"""With so few rows the first is always in sight, and little is gained by taking it for headings."""
_YEAR = re.compile(r"(19|20)\d\d")
_FIGURE = re.compile(r"[\W\d]*\d[\W\d]*원?|\S+@\S+")
_NO_NAME = re.compile(rf"(?i){_FIGURE.pattern}|.*:|n/a|tb[acd]|none|null|[-–—?]+")
_PERIOD = re.compile(r"(19|20)\d\d(-.*|[./]\d+[./].*)?|\d\d?([-./])\d\d?\3\d\d(\d\d)?")


class Spanned(str):
    """The copy of a merged cell's text in a column to its right."""


def _own(row: Row) -> Row:
    return [cell for cell in row if cell and not isinstance(cell, Spanned)]


def _is_value(cell: str) -> bool:
    """Whether a cell is a number, a date, an address, or a code such as SKU-12."""
    return bool(_FIGURE.fullmatch(cell[:99])) or len(cell) < min(25, sum(map(str.isdigit, cell)) * 4)


def _is_amount(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell[:99])) and not _PERIOD.fullmatch(cell)


def _are_names(headings: Row) -> bool:
    names = [name for name in headings if name and not _YEAR.fullmatch(name)]
    return len(set(names)) == len(names) and not any(_NO_NAME.fullmatch(name[-99:]) for name in names)


def _contrasts(headings: Row, body: list[Row]) -> list[bool]:
    """For each column, whether it holds only values under a word, or under one of several years."""
    years = sum(bool(_YEAR.fullmatch(name)) for name in headings)
    columns = ([*filter(None, column)] for column in zip_longest(*body))
    return [
        (not _is_value(name) or (years > 1 and not _YEAR.fullmatch(cells[0])))
        and sum(map(_is_value, cells)) >= len(cells) * 0.9
        for name, cells in zip(headings, columns, strict=False)
        if name and cells
    ]


def _evidence(headings: Row, body: list[Row]) -> int:
    """How many columns speak for a header. None do in a short table that may be a form, or all data."""
    found = _contrasts(headings, body)
    # `Employee, Ana` above `Days, 15` looks just like `Name, Days` above `Ana, 15`.
    is_form = found == [False, True] * (len(found) // 2)
    recurs = any(name and name == cell for row in body for name, cell in zip(headings, row, strict=False))
    return 0 if len(body) <= SHORT and (is_form or recurs) else sum(found)


class Table:
    """Writes a table's rows as text. They may come in several runs, as on a PDF's pages; headings carry over."""

    def __init__(self, *, headed: bool | None = None, sheet: bool = False) -> None:
        """Starts a table. `headed` is what the file itself says of the first row, if it says anything."""
        self._headed, self._sheet = headed, sheet
        self._headings: Row = []
        self._last: Row = []
        self._unused: set[int] = set()

    def lines(self, rows: Iterable[Row]) -> Iterator[tuple[Literal["heading", "row"], str]]:
        tidy = ([type(cell)(" ".join(cell.split())) for cell in row] for row in rows)
        start = list(islice(tidy, _LOOK_AHEAD))
        filled = [row for row in start if len(_own(row)) > 1] or start
        self._unused = {n for n, column in enumerate(zip_longest(*filled)) if not any(column)}
        after_gap, after_title = bool(self._headings), False
        if not self._headings and self._headed is not False and (end := self._find_header(start)):
            above = start[: end - 1 - (self._headings is not start[end - 1])]
            yield from (("heading", " | ".join(_own(row))) for row in above if any(row))
            yield "heading", self._plain(self._headings)
            start = start[end:]
        for row, below in pairwise(chain(start, tidy, [[]])):
            if not (own := _own(row)) or row == self._headings:
                after_gap = not own
            elif after_gap and len(own) == 1 and row[0]:
                after_title = True
                yield "row", row[0]
            else:
                unlike: Row = []
                if self._headings and not self._headed:
                    pairs = zip_longest(row, self._last, fillvalue="") if after_gap else ()
                    unlike = [cell for cell, last in pairs if _is_amount(last) and not _is_amount(cell)]
                    self._headings = self._headings_from(row, below, _own(unlike), after_gap, after_title)
                is_header = row is self._headings
                text = self._plain(row) if unlike or is_header else self._labelled(row)
                yield "heading" if is_header else "row", text
                # After a note or a subtotal the table may go on.
                if is_header or not unlike:
                    self._last, after_gap, after_title = row, False, False

    def _headings_from(self, row: Row, below: Row, unlike: Row, after_gap: bool, after_title: bool) -> Row:
        """The headings from this row on. Words, years or dates under amounts may head a table, or be an "n/a"."""
        if any(map(_is_value, row)):
            return [] if unlike and len(unlike) * 2 > sum(map(_is_amount, self._last)) else self._headings
        if not after_gap:
            return [] if _are_names(row) and sum(_contrasts(row, [self._last])) > 1 else self._headings
        looks_new = after_title or len(_own(row)) != len(_own(self._headings))
        is_header = _are_names(row) and _evidence(row, [below]) > (not looks_new)
        return row if is_header and len(_own(row)) >= len(_own(below)) else []

    def _find_header(self, rows: list[Row]) -> int:
        """The header row's number, or 0. Titles and notes above a header are narrower than the table."""
        widths = [len(_own(row)) for row in rows]
        common = max((w for w in widths if w > 1), key=lambda w: (widths.count(w) * w, w), default=0)
        # The corner above a column of names may be empty.
        wide = (n for n, row in enumerate(rows) if widths[n] + (row[:1] == [""]) >= common > 1 < widths[n])
        if not common or not _are_names(headings := self._stacked(rows, index := next(wide, 0))):
            return 0
        rest = [row for row in rows[index + 1 :] if row != rows[index]]
        rest = rest[next((n for n, row in enumerate(rest) if any(row)), 0) :]
        body = [row for row in takewhile(any, rest) if len(_own(row)) > 1]
        # In a document, a narrow or a short table is as often a form: labels, and their values beside them.
        is_table = self._sheet or min(common, len(body)) > 2
        if (self._headed and not index) or (is_table and _evidence(headings, body)):
            self._headings = headings
        return index + 1 if self._headings else 0

    @staticmethod
    def _stacked(rows: list[Row], index: int) -> Row:
        """The header row, with a heading that is merged over others joined to each: `Q1 Plan`, `Q1 Actual`."""
        upper = rows[index - 1] if index else []
        if len(_own(upper)) < 2 or not any(isinstance(cell, Spanned) for cell in upper):
            return rows[index]
        return [a if a == b else f"{a} {b}".strip() for a, b in zip_longest(upper, rows[index], fillvalue="")]

    def _labelled(self, row: Row) -> str:
        if not self._headings or (len(_own(row)) == 1 and all(row) and len(row) > 1):
            return self._plain(row)
        pairs = zip(chain(self._headings, [""] * len(row)), row, strict=False)
        return " | ".join(f"{heading}: {cell}" if heading else cell for heading, cell in pairs if cell)

    def _plain(self, row: Row) -> str:
        """Joins a row's cells. An empty one keeps its place, or the next value would seem to be in its column."""
        used = (cell for n, cell in enumerate(row) if cell or n not in self._unused)
        return " | ".join("" if isinstance(cell, Spanned) else cell for cell in used).rstrip(" |").lstrip()

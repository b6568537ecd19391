"""Finds tables without borders from where a page's words stand, and from the order they are drawn in.

That order is the order of reading: a cell's lines come one after another, then the cell to its right.
It also keeps two columns of prose apart.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bot.documents.tables import Row

# In heights of a line.
_COLUMN_GAP = 0.9
_WRAP_GAP = 0.6
_ROW_GAP = 3
_SLACK = 4
"""Points by which a ruled column's width may differ from one page to the next."""


@dataclass
class Box:
    """A run of words, or a cell of several."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    font: str

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def beside(self, other: "Box") -> bool:
        return self.left < other.left and self.top < other.top + other.height / 2 < self.bottom


@dataclass
class Grid:
    rows: list[Row]
    columns: list[tuple[float, float]]
    top: float
    bottom: float
    ruled: bool
    headed: bool = True

    def continues(self, before: "Grid | None") -> bool:
        if before is None or len(self.columns) != len(before.columns):
            return False
        if self.ruled:
            pairs = zip(self.columns, before.columns, strict=True)
            # By width, since facing pages have different margins.
            return all(abs((a[1] - a[0]) - (b[1] - b[0])) < _SLACK for a, b in pairs)
        return all(_column_of(*column, before.columns) == n for n, column in enumerate(self.columns))


Band = list[list[Box]]
"""What stands side by side: its cells, each with its lines."""


def blocks(words: list[dict[str, Any]], before: Grid | None) -> list[Box | Grid]:
    """Lines and tables. `before` is the table that may go on here, with as little as one row."""
    bands = _bands(_runs(words))
    found: list[Box | Grid] = []
    start = 0
    while start < len(bands):
        grid, end = _aligned(bands, start)
        if grid and (end - start >= 3 or _is_short_table(grid, before)):
            found.append(grid)
            start = end
        else:
            cells = bands[start]
            is_line = all(len(cell) == 1 for cell in cells)
            found += [_join([cell[0] for cell in cells])] if is_line else [line for c in cells for line in c]
            start += 1
    return found


def _is_short_table(grid: Grid, before: Grid | None) -> bool:
    return (len(grid.rows) == 2 and len(grid.columns) > 2) or grid.continues(before)


def _join(boxes: list[Box]) -> Box:
    return Box(
        " ".join(box.text for box in boxes),
        min(box.left for box in boxes),
        max(box.right for box in boxes),
        min(box.top for box in boxes),
        max(box.bottom for box in boxes),
        boxes[0].font,
    )


def _runs(words: list[dict[str, Any]]) -> Iterator[Box]:
    run: list[Box] = []
    for word in words:
        box = Box(
            word["text"], word["x0"], word["x1"], word["top"], word["bottom"], word["chars"][0]["fontname"]
        )
        if run:
            # The indent after a list's mark is no column.
            is_close = box.left - run[-1].right < box.height * _COLUMN_GAP
            is_item = len(run) == 1 and _is_mark(run[0].text) and box.left - run[0].right < box.height * 2
            if not (run[-1].beside(box) and (is_close or is_item)):
                yield _join(run)
                run = []
        run.append(box)
    if run:
        yield _join(run)


def _is_mark(text: str) -> bool:
    is_bullet = len(text) == 1 and not text.isalnum() and text != "#"
    return is_bullet or text.startswith("(cid:") or (len(text) < 4 and text[-1] in ".)" and text != "No.")


def _bands(runs: Iterator[Box]) -> list[Band]:
    bands: list[Band] = []
    for run in runs:
        band = bands[-1] if bands else None
        if band is None:
            bands.append([[run]])
        elif _wraps(band, run):
            band[-1].append(run)
        elif _is_next_cell(_join(band[-1]), run):
            band.append([run])
        elif len(band) == 1 and len(band[0]) > 1 and band[0][-1].beside(run):
            # What looked like a paragraph's last line is the first cell of a table.
            bands.append([[band[0].pop()], [run]])
        else:
            bands.append([[run]])
    return bands


def _is_next_cell(cell: Box, run: Box) -> bool:
    # A taller neighbour that is centred starts higher up.
    return run.left > cell.right and run.top < cell.bottom and run.bottom > cell.top - run.height * _ROW_GAP


def _wraps(band: Band, run: Box) -> bool:
    line = band[-1][-1]
    is_next_line = line.top + line.height / 2 < run.top < line.bottom + line.height * _WRAP_GAP
    is_clear = len(band) == 1 or run.left > max(box.right for box in band[-2])
    is_alike = run.font == line.font or len(band) > 1
    return is_next_line and is_clear and is_alike and run.left < line.right and line.left < run.right


def _aligned(bands: list[Band], start: int) -> tuple[Grid | None, int]:
    """The table that starts with this band, and the first band after it."""
    first = [_join(cell) for cell in bands[start]]
    if len(first) < 2:
        return None, start
    columns, whole = [(cell.left, cell.right) for cell in first], _join(first)
    grid = Grid([[cell.text for cell in first]], columns, whole.top, whole.bottom, ruled=False)
    end = start + 1
    for index in range(end, len(bands)):
        cells = [_join(cell) for cell in bands[index]]
        whole, height = _join(cells), bands[index][0][0].height
        if not -height / 2 < whole.top - grid.bottom < height * _ROW_GAP or len(cells) < 2:
            break
        if index == start + 1:
            # Two columns with nothing to mark a header are as often terms and their meanings.
            grid.headed = len(cells) > 2 or cells[-1].font != first[-1].font or cells[-1].text[-1].isdigit()
            if len(cells) == len(columns) + 1 and cells[0].right < columns[0][0]:
                columns.insert(0, (cells[0].left, cells[0].right))
                grid.rows[0].insert(0, "")
        places = _places(cells, columns)
        if len(set(places)) < len(places):
            break
        row = [""] * len(columns)
        for place, cell in zip(places, cells, strict=True):
            row[place] = cell.text
            columns[place] = (min(columns[place][0], cell.left), max(columns[place][1], cell.right))
        grid.rows.append(row)
        grid.bottom, end = whole.bottom, index + 1
    return grid, end


def _places(cells: list[Box], columns: list[tuple[float, float]]) -> list[int]:
    # A number on the right of its column can be nearer to the next heading than to its own.
    if len(cells) == len(columns) and all(a.right < b[0] for a, b in zip(cells, columns[1:], strict=False)):
        return list(range(len(cells)))
    return [_column_of(cell.left, cell.right, columns) for cell in cells]


def _column_of(left: float, right: float, columns: list[tuple[float, float]]) -> int:
    """The column that a cell overlaps most, or else the nearest."""
    overlaps = [min(end, right) - max(begin, left) for begin, end in columns]
    return overlaps.index(max(overlaps))

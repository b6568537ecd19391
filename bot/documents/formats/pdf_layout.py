"""Finds the lines and the tables on one page of a PDF, in reading order."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pdfplumber.page import Page
from pdfplumber.utils.text import extract_text

from bot.documents.tables import Row, Spanned

_COLUMN_GAP = 0.9
"""A gap of this many line heights parts two cells. No space in justified text is so wide."""
_SLACK = 4
"""Points by which the same column may move from one page to the next."""


@dataclass
class Piece:
    text: str
    left: float
    right: float


@dataclass
class Line:
    pieces: list[Piece]
    top: float
    bottom: float

    @property
    def text(self) -> str:
        return " ".join(piece.text for piece in self.pieces)


@dataclass
class Grid:
    rows: list[Row]
    columns: list[tuple[float, float]]
    top: float
    bottom: float
    ruled: bool

    def continues(self, before: "Grid") -> bool:
        if len(self.columns) != len(before.columns):
            return False
        if not self.ruled:
            pairs = zip(self.columns, before.columns, strict=True)
            return all(a[0] < b[1] and b[0] < a[1] for a, b in pairs)
        # By width, since facing pages have different margins.
        pairs = zip(self.columns, before.columns, strict=True)
        return all(abs((a[1] - a[0]) - (b[1] - b[0])) < _SLACK for a, b in pairs)


def layout(page: Page, before: Grid | None) -> list[Line | Grid]:
    """`before` is the table that may go on here, with as little as one row."""
    tables = [table for table in page.find_tables() if len(table.columns) > 1]
    loose = page.filter(lambda item: item["object_type"] == "char" and _table_of(item, tables) is None)
    # The order of drawing is the order of reading, also where a page has two columns.
    blocks = list(
        _unruled(list(_lines(loose.extract_words(use_text_flow=True, x_tolerance_ratio=0.15))), before)
    )
    for table in tables:
        grid = _ruled(table, [char for char in page.chars if _inside(char, table.bbox)])
        above = [index for index, block in enumerate(blocks) if block.top < grid.top]
        blocks.insert(above[-1] + 1 if above else 0, grid)
    return blocks


def _inside(char: dict[str, Any], box: tuple[float, float, float, float]) -> bool:
    x, y = (char["x0"] + char["x1"]) / 2, (char["top"] + char["bottom"]) / 2
    return bool(box[0] <= x < box[2] and box[1] <= y < box[3])


def _table_of(char: dict[str, Any], tables: list[Any]) -> Any:
    return next((table for table in tables if _inside(char, table.bbox)), None)


def _ruled(table: Any, chars: list[dict[str, Any]]) -> Grid:
    lefts = sorted({cell[0] for cell in table.cells})
    tops = sorted({cell[1] for cell in table.cells})
    rows = [[""] * len(lefts) for _ in tops]
    bands: dict[tuple[float, float], list[dict[str, Any]]] = {}
    for cell in table.cells:
        left, top, right, bottom = cell
        if (top, bottom) not in bands:
            bands[top, bottom] = [c for c in chars if top <= (c["top"] + c["bottom"]) / 2 < bottom]
        text = extract_text([c for c in bands[top, bottom] if _inside(c, cell)], x_tolerance_ratio=0.15)
        for row in (row for row, y in zip(rows, tops, strict=True) if top <= y < bottom):
            for column in (column for column, x in enumerate(lefts) if left <= x < right):
                row[column] = text if lefts[column] == left else Spanned(text)
    columns = list(zip(lefts, [*lefts[1:], table.bbox[2]], strict=True))
    return Grid(rows, columns, table.bbox[1], table.bbox[3], ruled=True)


def _lines(words: list[dict[str, Any]]) -> Iterator[Line]:
    line = None
    for word in words:
        piece = Piece(word["text"], word["x0"], word["x1"])
        height = word["bottom"] - word["top"]
        if line and line.top < word["top"] + height / 2 < line.bottom and piece.left >= line.pieces[-1].left:
            last = line.pieces[-1]
            if piece.left - last.right > height * _COLUMN_GAP and not _is_bullet(line):
                line.pieces.append(piece)
            else:
                last.text, last.right = f"{last.text} {piece.text}", piece.right
        else:
            if line:
                yield line
            line = Line([piece], word["top"], word["bottom"])
    if line:
        yield line


def _is_bullet(line: Line) -> bool:
    """The indent after a list's mark is no column."""
    text = line.pieces[0].text
    is_mark = (len(text) == 1 and not text.isalnum() and text != "#") or (len(text) < 5 and text[-1] in ".)")
    return len(line.pieces) == 1 and (is_mark or text.startswith("(cid:"))


def _unruled(lines: list[Line], before: Grid | None) -> Iterator[Line | Grid]:
    """Tables without borders: lines in a row whose pieces stand in the same columns."""
    start = 0
    while start < len(lines):
        grid = _aligned(lines, start)
        if grid and (len(grid.rows) >= 3 or (before and not before.ruled and grid.continues(before))):
            yield grid
            start += len(grid.rows)
        else:
            yield lines[start]
            start += 1


def _aligned(lines: list[Line], start: int) -> Grid | None:
    first = lines[start]
    if len(first.pieces) < 2:
        return None
    columns = [(piece.left, piece.right) for piece in first.pieces]
    grid = Grid([[piece.text for piece in first.pieces]], columns, first.top, first.bottom, ruled=False)
    for index in range(start + 1, len(lines)):
        line = lines[index]
        places = [_column_of(piece, columns) for piece in line.pieces]
        near = line.top - grid.top > 0 and line.top - grid.bottom < 2.5 * (line.bottom - line.top)
        if not near or len(places) < 2 or len(set(places)) < len(places):
            break
        row = [""] * len(columns)
        for place, piece in zip(places, line.pieces, strict=True):
            row[place] = piece.text
            columns[place] = (min(columns[place][0], piece.left), max(columns[place][1], piece.right))
        grid.rows.append(row)
        grid.bottom = line.bottom
    return grid


def _column_of(piece: Piece, columns: list[tuple[float, float]]) -> int:
    """The column that it overlaps most, or else the nearest: numbers stand to the right of a heading."""
    overlaps = [min(right, piece.right) - max(left, piece.left) for left, right in columns]
    return overlaps.index(max(overlaps))

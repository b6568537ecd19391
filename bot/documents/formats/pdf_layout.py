"""Finds the lines and the tables on one page of a PDF, in reading order."""

from collections import defaultdict
from typing import Any

from pdfplumber.page import Page
from pdfplumber.utils.text import extract_text, extract_words

from bot.documents.formats.pdf_columns import Box, Grid, blocks
from bot.documents.tables import Spanned

_BORDER_WIDTH = 3
_EDGE = 0.06
"""The share of a page's height in which only a running title stands, which is often drawn last."""


def layout(page: Page, before: Grid | None) -> list[Box | Grid]:
    loose, grids = _printed_once(page.chars), []
    for table in page.filter(_is_border).find_tables():
        chars = [char for char in loose if _inside(char, table.bbox)]
        grid = _ruled(table, chars)
        if len(grid.columns) > 1 and _rules_part_rows(grid, chars, before):
            grids.append(grid)
            loose = [char for char in loose if not _inside(char, table.bbox)]
    found = sorted(_blocks(loose, before), key=lambda block: block.top > page.height * _EDGE)
    for grid in grids:
        above = [index for index, block in enumerate(found) if block.top < grid.top]
        found.insert(above[-1] + 1 if above else 0, grid)
    return found


def _printed_once(chars: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Bold is often faked by printing twice, which makes 115500 of 150. The library's cure is quadratic."""
    kept = []
    lefts: dict[tuple[str, int], list[float]] = defaultdict(list)
    for char in chars:
        text, top = char["text"], round(char["top"])
        beside = (left for near in (top - 1, top, top + 1) for left in lefts.get((text, near), ()))
        if not any(abs(left - char["x0"]) < char["width"] * 0.4 for left in beside):
            lefts[text, top].append(char["x0"])
            kept.append(char)
    return kept


def _blocks(chars: list[dict[str, Any]], before: Grid | None) -> list[Box | Grid]:
    return blocks(extract_words(chars, use_text_flow=True, x_tolerance_ratio=0.15, return_chars=True), before)


def _is_border(item: dict[str, Any]) -> bool:
    """Shading is none: every second row of a striped table would be a table of its own."""
    if item["object_type"] not in ("line", "rect", "curve"):
        return False
    return bool(item["stroke"] or min(item["width"], item["height"]) < _BORDER_WIDTH)


def _rules_part_rows(grid: Grid, chars: list[dict[str, Any]], before: Grid | None) -> bool:
    """Some tables have one box around all the rows under the header."""
    if len(grid.rows) > 3 or grid.continues(before):
        return True
    unruled = [block for block in _blocks(chars, None) if isinstance(block, Grid)]
    return all(len(other.rows) <= len(grid.rows) for other in unruled)


def _inside(char: dict[str, Any], box: tuple[float, float, float, float]) -> bool:
    x, y = (char["x0"] + char["x1"]) / 2, (char["top"] + char["bottom"]) / 2
    return bool(box[0] <= x < box[2] and box[1] <= y < box[3])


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

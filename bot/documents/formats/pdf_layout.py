"""Puts a page's runs of text in reading order: what stands side by side is a row, unless it is columns of prose.

A PDF knows only where each letter stands. The order of drawing is a hint, since a cell's or a paragraph's lines
mostly come one after another, but many a report draws all its values and then all their labels.
"""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise

from bot.documents.formats.pdf_text import COLUMN_GAP, RIGHT_TO_LEFT, Box, joined

Line = list[Box]
"""Its cells, in reading order."""

_MARK = re.compile(r"[^\w#$€£¥₩%-]|\(?\w{1,2}[.)]")


def layout(runs: list[Box]) -> list[Line]:
    text = "".join(run.text for run in runs)
    if len(RIGHT_TO_LEFT.findall(text)) * 2 > len(text):
        runs = [Box(run.text, -run.right, run.top, -run.left, run.bottom) for run in runs]
    return [line for part in _parts(runs) for band in _bands(part) for line in _lines(band)]


def _parts(runs: list[Box]) -> list[list[Box]]:
    """Stretches of the page that have one column of prose at most. Each keeps the order of drawing."""
    for edge, _ in Counter(run.left // 3 * 3 - 1 for run in runs).most_common(8):
        # What crosses the gutter, such as a title, parts the columns above it from those below.
        bars = sorted(y for run in runs if run.left < edge < run.right for y in (run.top, run.bottom))
        sections = defaultdict(list)
        for run in runs:
            sections[bisect(bars, run.top + run.height / 2)].append(run)
        parts: list[list[Box]] = [[]]
        for _, boxes in sorted(sections.items()):
            sides = [run.left >= edge for run in boxes]
            left, right = ([run for run in boxes if (run.left >= edge) == side] for side in (False, True))
            # A table is drawn row by row, from one side to the other and back.
            if sum(a != b for a, b in pairwise(sides)) < 4 and _are_columns(left, right):
                parts += [left, right, []]
            else:
                parts[-1] += boxes
        if len(parts) > 1:
            return [inner for part in parts if part for inner in _parts(part)]
    return [runs]


def _are_columns(left: list[Box], right: list[Box]) -> bool:
    prose = _is_prose(left) + _is_prose(right)
    if prose != 1 or not (left and right):
        return prose == 2
    # Amounts stand on the lines of their descriptions. A sidebar keeps to lines of its own.
    level = sum(any(abs(a.bottom - b.bottom) < a.height * 0.15 for b in right) for a in left)
    return level * 2 < min(len(left), len(right))


def _is_prose(runs: list[Box]) -> bool:
    stacks = [(stack[:-1], joined(stack).width) for stack in _stacks(runs) if len(stack) > 2]
    full = [run for lines, width in stacks for run in lines if run.width > max(width * 0.8, run.height * 9)]
    return sum(len(run.text) for run in full) * 3 > sum(len(run.text) for run in runs)


def _stacks(runs: list[Box]) -> list[list[Box]]:
    """Runs that are drawn one after another, each right under the one before."""
    stacks: list[list[Box]] = []
    for n, run in enumerate(runs):
        gap = (run.top - runs[n - 1].bottom) / (run.height or 1)
        if not (n and runs[n - 1].overlap(run) > 0 and -0.45 < gap < 0.6):
            stacks.append([])
        stacks[-1].append(run)
    return stacks


def _bands(runs: list[Box]) -> list[list[list[Box]]]:
    """The stacks that stand side by side, from the top down."""
    bands: list[list[list[Box]]] = []
    bottom = 0.0
    for stack in sorted(_stacks(runs), key=lambda stack: stack[0].top):
        if not bands or stack[0].top + stack[0].height * 0.45 > bottom:
            bands.append([])
            bottom = stack[-1].bottom
        bands[-1].append(stack)
        bottom = max(bottom, stack[-1].bottom)
    return bands


def _lines(band: list[list[Box]]) -> Iterator[Line]:
    if _is_one_row(band := sorted(band, key=lambda stack: stack[0].left)):
        yield _cells([*map(joined, band)], band[0][0].height)
        return
    lines: list[Line] = []
    for run in sorted(chain(*band), key=lambda run: run.top + run.bottom):
        if not (lines and min(lines[-1], key=lambda other: other.height).level_with(run)):
            lines.append([])
        lines[-1].append(run)
    yield from (_cells(sorted(line, key=lambda run: run.left), line[0].height) for line in lines)


def _is_one_row(band: list[list[Box]]) -> bool:
    """Whether the stacks are cells whose text wraps, and not the columns of several rows."""
    cells = [*map(joined, band)]
    if len(band) < 2 or any(a.right > b.left for a, b in pairwise(cells)):
        return False
    # A line without a value and the labelled line under it are no cell.
    if len(band[0]) > 1 and all(stack[0].level_with(band[0][-1]) for stack in band[1:]):
        return False
    wraps = [(*pair, cell.width) for stack, cell in zip(band, cells, strict=True) for pair in pairwise(stack)]
    is_likely = min(map(len, band)) == 1 or all(above.text.count(" ") > 2 for above, _, _ in wraps)
    return is_likely and all(_wraps(*each) for each in wraps)


def _wraps(above: Box, below: Box, width: float) -> bool:
    next_word = below.width * (len(below.text.partition(" ")[0]) + 2) / len(below.text)
    has_words = sum(map(str.isalpha, above.text)) * 2 > len(above.text)
    return has_words and not above.text.endswith(":") and above.width + next_word > width


def _cells(line: Line, height: float) -> Line:
    cells = line[:1]
    for run in line[1:]:
        # The indent after a list's mark is no column.
        is_item = len(cells) == 1 and _MARK.fullmatch(cells[0].text)
        if run.left - cells[-1].right < height * (2 if is_item else COLUMN_GAP):
            cells[-1] = joined([cells[-1], run])
        else:
            cells.append(run)
    return cells

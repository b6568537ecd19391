"""The runs of text on a page of a PDF, in the order in which they are drawn."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import pypdfium2
from pypdfium2 import raw

# In heights of a line.
COLUMN_GAP = 0.7
_WORD_GAP = 0.25
_LEAST_SPACE = 0.05

_RTL = "\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
RIGHT_TO_LEFT = re.compile(f"[{_RTL}]")
_LEFT_TO_RIGHT = re.compile(rf"[^\W{_RTL}](?:[^{_RTL}]*[^\W{_RTL}])?")
_MIRRORED = str.maketrans("()[]", ")(][")


@dataclass(slots=True)
class Box:
    """A piece of text and its place, in points. Heights grow downwards, to 0 at the foot of the page."""

    text: str
    left: float
    top: float
    right: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def width(self) -> float:
        return self.right - self.left

    def level_with(self, other: "Box") -> bool:
        shared = min(self.bottom, other.bottom) - max(self.top, other.top)
        return shared > min(self.height, other.height) * 0.55

    def overlap(self, other: "Box") -> float:
        """How far two boxes overlap across the page. If they do not, the gap between them, as a negative."""
        return min(self.right, other.right) - max(self.left, other.left)


def joined(boxes: list[Box], text: str = "") -> Box:
    left, top = min(box.left for box in boxes), min(box.top for box in boxes)
    right, bottom = max(box.right for box in boxes), max(box.bottom for box in boxes)
    return Box(text or " ".join(box.text for box in boxes), left, top, right, bottom)


def runs(page: pypdfium2.PdfTextPage) -> list[list[Box]]:
    """The page's runs of text: a list for each direction, the longest first, each as if it stood upright."""
    found: dict[int, list[Box]] = defaultdict(list)
    for turn, glyph in _glyphs(page):
        found[turn].append(glyph)
    directions = sorted(found.values(), key=len, reverse=True)
    return [[run for line in _split(glyphs, math.inf) for run in _runs_of(line)] for glyphs in directions]


def _split(glyphs: list[Box], gap: float) -> list[list[Box]]:
    parts = [glyphs[:1]]
    for last, glyph in pairwise(glyphs):
        if not last.level_with(glyph) or -last.overlap(glyph) > glyph.height * gap:
            parts.append([])
        parts[-1].append(glyph)
    return parts


def _runs_of(line: list[Box]) -> list[Box]:
    """Splits a line into runs at its wide gaps. Gaps that are all alike mean a justified line, not cells."""
    parts = [*map(_run, _split(line, COLUMN_GAP))]
    gaps = [-a.overlap(b) / (a.height or 1) for a, b in pairwise(parts)]
    has_words = sum(glyph.text[-1].isalpha() for glyph in line) * 2 > len(line)
    return [_run(line)] if has_words and len(gaps) > 1 and max(gaps) < min(3, min(gaps) + 0.1) else parts


def _glyphs(page: pypdfium2.PdfTextPage) -> Iterator[tuple[int, Box]]:
    """Yields each character's direction and box. The text of one that follows a space starts with that space."""
    space, size = "", page.parent.get_mediabox()[2:]
    for index in range(page.count_chars()):
        # PDFium gives 2 for a hyphen at the end of a line.
        letter = chr(min(raw.FPDFText_GetUnicode(page, index), 0x10FFFF)).replace("\x02", "-")
        if letter.isspace():
            space = " "
            continue
        left, bottom, right, top = page.get_charbox(index, loose=True)
        turn = round(raw.FPDFText_GetCharAngle(page, index) / (math.pi / 2)) % 4
        top, bottom = -top, -bottom
        for step in range(turn):
            height = size[1 - step % 2]
            left, top, right, bottom = top + height, -right, bottom + height, -left
        yield turn, Box(space + letter, left, top, right, bottom)
        space = ""


def _run(glyphs: list[Box]) -> Box:
    """Joins glyphs into a run. Arabic and Hebrew go by position, as they are not drawn in reading order."""
    backwards = any(RIGHT_TO_LEFT.search(glyph.text) for glyph in glyphs)
    if backwards:
        glyphs = sorted(glyphs, key=lambda glyph: glyph.left + glyph.right)
    text, reach = glyphs[0].text.lstrip(), glyphs[0].right
    for last, glyph in pairwise(glyphs):
        # A space that takes no room is padding, as between the digits of a date.
        least = _LEAST_SPACE if glyph.text[0] == " " or backwards else _WORD_GAP
        text += " " * (glyph.left - reach > glyph.height * least)
        is_raised = glyph.height < last.height * 0.9 and glyph.bottom < last.bottom - last.height * 0.25
        text += "^" * (is_raised and glyph.text.isdigit()) + glyph.text[-1]
        reach = max(reach, glyph.right)
    if backwards:
        text = text[::-1].translate(_MIRRORED)
        text = _LEFT_TO_RIGHT.sub(lambda match: match[0][::-1].translate(_MIRRORED), text)
    # A letter past U+FFFF comes in two halves.
    return joined(glyphs, text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))

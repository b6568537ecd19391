"""Where Markdown can be cut, and what the next message must repeat to carry on."""

import re
import unicodedata

from bot.markup.fences import fences, last_fence
from bot.markup.markdown import unbreakable

_BOUNDARIES = tuple(map(re.compile, (r"\n[ \t\r]*+\n", r"\n", r"[^\d\s][.!?] |[。！？]", r"[ \t]")))
"""Best first: paragraph, line, sentence, word."""
_WORD_END = re.compile(r"[\s。！？]")
_LINE = re.compile(r".+")
_LONE_ROW = re.compile(r"(?:\A|(?:\A|\n)[^\n|]*+\n)(\|.*+\n)[ \t|:-]*+\Z")
"""It may be a header whose rule has not yet come."""
_TABLE_ROW = re.compile(r"^[ \t]*+\|.*+", re.M)
_TABLE_HEAD = re.compile(r"^[^\n|]*+\|.*+\n(?=[^\n|]*+\|)(?=[^\n-]*+-)[ \t|:-]++\r?\n", re.M)
_TABLE_ROWS = re.compile(r"(?:[^\n|]*+\|.*+\n)*+")
_JOINER = "\u200d"


def boundary(text: str, low: int, high: int, reach: int) -> int | None:
    """The best cut between words from `low` to `high`. A better kind wins only within `reach` of `high`."""
    avoid = _whole_parts(text, low)
    for start in (max(low, high - reach), low):
        for pattern in _BOUNDARIES:
            for match in reversed(list(pattern.finditer(text, max(0, start - 3), high))):
                if match.end() >= start and not avoid[match.end()]:
                    return match.end()
    return None


def next_boundary(text: str, low: int, high: int) -> int | None:
    """The first cut between words from `low` on."""
    avoid = _whole_parts(text, low)
    return next(
        (m.end() for m in _WORD_END.finditer(text, max(0, low - 1), high) if not avoid[m.end()]), None
    )


def hard_cut(text: str, low: int, high: int) -> int:
    """Where to cut text with no boundary: outside a link if that can be, and never inside a grapheme."""
    avoid = _whole_parts(text, low)
    places = [at for at in range(high, max(low, high - 2500) - 1, -1) if not avoid[at]]
    nearest = range(high, max(low, high - 64) - 1, -1)
    # A line of code or a table's row can be longer than a message.
    places += [at for at in nearest if text[at - 1] == " "]
    return next((at for at in (*places, *nearest) if not _joined(text, at)), high)


def reopening(text: str, at: int) -> str:
    """The fence line or table header that the text from `at` needs before it."""
    before = text[:at]
    fence = last_fence(before)
    if fence and fence.open:
        return fence.opener(before) + ("" if before.endswith("\n") else fence.margin)
    heads = list(_TABLE_HEAD.finditer(before, fence.end if fence else 0))
    if heads and _TABLE_ROWS.fullmatch(before, heads[-1].end()):
        return heads[-1][0]
    return ""


def leftover(opener: str, line: str) -> int | None:
    """How much of the first `line` after a cut to skip, if it shows that the block was over. Otherwise None."""
    if _TABLE_HEAD.fullmatch(opener):
        return None if "|" in line or not line.strip(" ") else 0
    fence = next(fences(opener + line), None)
    return len(line) if fence and not fence.open else None


def _whole_parts(text: str, low: int) -> bytearray:
    """Marks the places inside something that a cut would spoil."""
    marks = bytearray(len(text) + 2)
    spans = list(unbreakable(text, text.rfind("\n", 0, low) + 1))
    for fence in fences(text):
        # An empty code block would be left on one side.
        spans.append((fence.start - len(fence.margin), fence.body + 1))
        if not fence.open:
            spans.append((fence.body_end - 1, fence.end))
        spans += [(line.start(), line.end() + 1) for line in _LINE.finditer(text, fence.body, fence.end)]
    if "|" in text:
        spans += [(head.start(), head.end() + 1) for head in _TABLE_HEAD.finditer(text)]
        spans += [(row.start(), row.end() + 1) for row in _TABLE_ROW.finditer(text)]
        spans += [(row.start(1), row.end(1) + 1) for row in _LONE_ROW.finditer(text)]
    for start, end in spans:
        marks[start + 1 : end] = b"\1" * (end - start - 1)
    return marks


def _joined(text: str, at: int) -> bool:
    if not 0 < at < len(text):
        return False
    char = text[at]
    if _is_flag_half(char):
        start = at
        while start and _is_flag_half(text[start - 1]):
            start -= 1
        return (at - start) % 2 == 1
    return (
        _JOINER in (char, text[at - 1])
        or unicodedata.category(char)[0] == "M"
        or "\u1160" <= char <= "\u11ff"  # The vowel and last consonant of a decomposed Hangul syllable.
        or "\U0001f3fb" <= char <= "\U0001f3ff"  # Skin tones.
        or "\U000e0020" <= char <= "\U000e007f"  # The tags of a region's flag.
    )


def _is_flag_half(char: str) -> bool:
    return "\U0001f1e6" <= char <= "\U0001f1ff"

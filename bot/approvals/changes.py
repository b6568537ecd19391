"""A change in the words of a card: old → new, or for long text only the lines that differ."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from bot.markup.text import cut
from bot.tools.toolset import Change

_SHORT_CHARS = 80
_AROUND_CHARS = 30
_MAX_COMPARED_LINES = 300
"""Matching takes more than quadratic time, so a longer stretch is shown as replaced."""


def is_short(change: Change) -> bool:
    """Whether both values are shown whole. One with an arrow is not, as nobody could tell where it ends."""
    return all(len(text) <= _SHORT_CHARS and not {"\n", "→"} & {*text} for text in (change.old, change.new))


def change_text(change: Change, empty: str) -> str:
    if is_short(change):
        return " → ".join(text if text.strip() else empty for text in (change.old, change.new))
    old, new = (text.replace("\r\n", "\n").split("\n") if text else [] for text in (change.old, change.new))
    # Each on a line of its own, below the label, so that the signs line up.
    return "".join(f"\n{line}" for line in _diff(old, new))


def _diff(old: list[str], new: list[str]) -> Iterator[str]:
    done = 0
    for old_from, old_to, new_from, new_to in _differences(old, new):
        yield from ["…"] * (old_from - done > 1)
        if old_from > done:
            yield f"  {cut(old[old_from - 1], 2 * _AROUND_CHARS)}"
        gone, added = old[old_from:old_to], new[new_from:new_to]
        # What follows a text's last line break is no line.
        if added and gone == [""] and old_to == len(old):
            gone = []
        elif len(gone) == len(added) == 1:
            gone, added = _narrowed(gone[0], added[0])
        yield from (f"- {line}" for line in gone)
        yield from (f"+ {line}" for line in added)
        done = old_to
    yield from ["…"] * any(old[done:])


def _differences(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    start, end = _shared_ends(old, new)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    spans = [(0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= _MAX_COMPARED_LINES:
        spans = [code[1:] for code in SequenceMatcher(None, old, new).get_opcodes() if code[0] != "equal"]
    return [(start + a, start + b, start + c, start + d) for a, b, c, d in spans]


def _shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items both begin with, and how many of the rest both end with."""
    most = min(len(old), len(new))
    start = next((at for at in range(most) if old[at] != new[at]), most)
    return start, next((at for at in range(most - start) if old[~at] != new[~at]), most - start)


def _narrowed(old: str, new: str) -> tuple[list[str], list[str]]:
    """Two versions of a line, without what they share far from the difference."""
    start, end = (max(shared - _AROUND_CHARS, 0) for shared in _shared_ends(old, new))
    old, new = ("…" * bool(start) + line[start : len(line) - end] + "…" * bool(end) for line in (old, new))
    return [old], [new]

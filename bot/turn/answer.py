"""Joins a response's text, with `[1]` where it cites, so that the result only ever grows."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import regex

from bot.tools.passages import MARKS

# The model's own citation markup sometimes leaks. It holds no spaces, which bounds one that never closes.
_MARKUP = re.compile("\ue200[^\ue201\\s]*\ue201?|[\ue201\ue202]")
_OPEN_MARK = re.compile(r" ?[\[【][S0-9a-f,; ]{0,200}\Z")
_SPACE = re.compile(r"\s")
_OWN_SOURCES = regex.compile(
    r"\((?:\[[^\[\]\n]{1,200}\]\(https?://(?:[^\s()]|\([^\s()]{0,100}\)){1,2000}\)(?:[,;] ?)?){1,20}\)"
)
"""An answer from a search spells out its source as `([site](url))`, and then cites that very text."""


@dataclass
class Answer:
    text: str = ""
    number_of: Callable[[str], int | None] = lambda _: None
    """The source's number for a passage's mark. None drops the mark."""
    _part: str | None = None
    _waiting: list[str] = field(default_factory=list)
    _offset: int = 0
    """How much of the part, as the model wrote it, is in `text`. Citations count in those terms."""
    _marks: list[tuple[int, str]] = field(default_factory=list)
    _in_markup: bool = False
    _after_mark: bool = False

    def add(self, part: str, text: str) -> None:
        if part != self._part:
            self.flush(final=True)
            self.text += "\n\n" if self.text and not self.text.endswith("\n\n") else ""
            self._part, self._offset, self._in_markup, self._after_mark = part, 0, False, False
        self._waiting.append(text)

    def cite(self, part: str, place: int, number: int) -> None:
        self._marks.append((place if part == self._part else -1, f"[{number}]"))

    def flush(self, *, final: bool = False) -> None:
        """Moves what has arrived into `text`. A mark whose place is already shown goes after the next word."""
        raw, done, pieces = "".join(self._waiting), 0, []
        marks, self._marks = sorted(dict.fromkeys(self._marks), key=lambda mark: mark[0]), []
        cited, end = self._own_sources(raw, [place - self._offset for place, _ in marks], final)
        if (
            not final
            and (begun := _OPEN_MARK.search(raw, 0, end))
            and MARKS.fullmatch(begun[0], partial=True)
        ):
            end = begun.start()
        raw, held = raw[:end], [raw[end:]] if end < len(raw) else []
        for place, mark in marks:
            at = place - self._offset
            if at < 0:
                at = space.start() if (space := _SPACE.search(raw, done)) else len(raw) + 1
            if at > len(raw) and not final:
                self._marks.append((place, mark))
                continue
            start, at = next(((a, b) for a, b in cited if a < at <= b), (at, at))
            pieces.append(self._prose(raw[done:start]))
            done = max(at, done)
            before = next((piece for piece in reversed(pieces) if piece), self.text)
            if not before.endswith(mark):
                pieces.append(_gap(before) + mark)
                self._after_mark = True
        pieces.append(self._prose(raw[done:]))
        self.text += "".join(pieces)
        self._waiting, self._offset = held, self._offset + len(raw)

    def _own_sources(self, raw: str, places: list[int], final: bool) -> tuple[list[tuple[int, int]], int]:
        """The spelled-out sources that marks replace, and where the text begins that must wait for its citation."""
        cited = []
        for found in _OWN_SOURCES.finditer(raw, partial=not final):
            start, end = found.span()
            if not found.partial and any(start < place <= end for place in places):
                cited.append((start, end))
            # A citation comes right after the delta in which its text ends.
            elif not final and start < end > len(raw) - len(self._waiting[-1]):
                return cited, start
        return cited, len(raw)

    def _prose(self, raw: str) -> str:
        text = self._without_markup(raw)
        # Right after a mark, a bracket would be taken for its link, and what it holds would not be shown.
        gap = " " if self._after_mark and text.startswith(("(", "[")) else ""
        self._after_mark = self._after_mark and not text
        return gap + MARKS.sub(self._numbers, text) if "S" in text else gap + text

    def _numbers(self, found: regex.Match[str]) -> str:
        numbers = filter(None, (self.number_of(f"[{mark}]") for mark in re.findall(r"S\w+", found[0])))
        cited, after = (
            "".join(f"[{number}]" for number in dict.fromkeys(numbers)),
            found.string[found.end() :],
        )
        self._after_mark = bool(cited) and not after
        before = "" if found[0].startswith(" ") else found.string[: found.start()] or self.text
        lead = " " if found[0].startswith(" ") else "" if before.endswith("]") else _gap(before)
        return cited and lead + cited + " " * (
            after.startswith("(") or (after.startswith("[") and not MARKS.match(after))
        )

    def _without_markup(self, raw: str) -> str:
        if self._in_markup:
            raw = f"\ue200{raw}"
        opened = raw.rfind("\ue200")
        self._in_markup = opened >= 0 and "\ue201" not in raw[opened:] and not _SPACE.search(raw, opened)
        return _MARKUP.sub("", raw)


def _gap(before: str) -> str:
    # On a closing fence's line, a mark would keep the fence open.
    if before.endswith(("```", "~~~")):
        return "\n"
    return "" if not before or before[-1].isspace() else " "

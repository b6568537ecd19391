"""Collects a file's text up to a limit, and counts what did not fit."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bot.documents.result import Extract, Omission, Unit
from bot.documents.tables import Row, Table

_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\u200b\ufeff\ud800-\udfff]")


class TextBuffer:
    def __init__(self, max_characters: int, seen: Sequence[str], ocr_until: float) -> None:
        self.seen = seen
        """What the model can be shown as it is, of "images" and "pdf". The rest goes through OCR."""
        self.ocr_until = ocr_until
        self.unit: Unit = "characters"
        self.omitted: Counter[Omission] = Counter()
        self.guessed_encoding = ""
        self._room = max_characters
        self._lines: list[str] = []
        self._length = -1
        self._ends: list[int] = []
        self._total = 0
        self._label = ""

    @property
    def full(self) -> bool:
        return self._length > self._room

    def line(self, text: str) -> None:
        # macOS takes Korean syllables apart, and search would not match them.
        text = _INVISIBLE.sub("", unicodedata.normalize("NFC", text))
        if not text.strip():
            return
        text, self._label = self._label + text, ""
        if not self.full:
            self._lines.append(text)
        self._length += len(text) + 1

    def page(self, number: int) -> None:
        """Starts a page, which is labelled only if text follows. 0 is a file's only page."""
        self._label = f"[Page {number}]\n" if number else ""

    def table(self, rows: Iterable[Row], table: Table | None = None) -> None:
        sheet = self.unit == "rows"
        for kind, text in (table or Table(sheet=sheet)).lines(self._while_room(rows) if sheet else rows):
            self.line(text)
            if kind == "row" and sheet:
                self.count()

    def _while_room(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Yields rows until the buffer is full. The rest are only counted, which is many times quicker."""
        for row in rows:
            if not self.full:
                yield row
            elif "".join(row).strip():
                self._total += 1

    def count(self) -> None:
        """Counts a row or a page, and notes that it ends here."""
        self._total += 1
        if not self.full:
            self._ends.append(max(self._length, 0))

    def finish(self) -> Extract:
        text, omitted = "\n".join(self._lines), dict(+self.omitted)
        whole = Extract(text, self.unit, self._total, self._ends, omitted, self.guessed_encoding)
        if self.unit == "characters" or (self.full and not self._total):
            whole = replace(whole, unit="characters", total=self._length, ends=[])
        return whole.cut(self._room)

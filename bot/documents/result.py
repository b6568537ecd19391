"""What comes of reading a file: an extract, or a refusal with its cause."""

import json
import struct
from bisect import bisect_right
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    # It loads pydantic, which takes longer than the rest of a worker's start.
    from bot.words import Words

_Limit = Literal["too_big", "too_many_pages", "unpacks_too_big", "too_many_pixels", "too_much_text"]
_Fault = Literal["too_slow", "too_complex", "encrypted", "drm", "damaged", "empty", "reader_failed"]
Cause = Literal[_Limit, _Fault, "old_format", "unsupported", "no_text", "no_heic"]
"""Each has a sentence in words/files.toml."""

_OfSheets = Literal["hidden_sheets", "unsaved_formulas", "number_formats"]
Omission = Literal[_OfSheets, "scanned_pages", "further_pages", "recognised_pages", "attachments"]
Unit = Literal["rows", "pages", "characters"]
LENGTHS = struct.Struct("!II")


def preamble(header: dict[str, Any], body: bytes) -> bytes:
    """The start of a message between service and worker: two lengths and the JSON header. The body follows."""
    return LENGTHS.pack(len(encoded := json.dumps(header).encode()), len(body)) + encoded


class Unreadable(Exception):
    def __init__(self, cause: Cause, limit: int = 0) -> None:
        super().__init__(cause)
        self.cause = cause
        self.limit = limit
        """The limit that was passed, in the unit that the cause's sentence names."""


@dataclass(frozen=True)
class Extract:
    text: str = ""
    unit: Unit = "characters"
    total: int = 0
    """How many units the whole file has."""
    ends: list[int] = field(default_factory=list)
    """Where each row or page that was read ends in `text`."""
    omitted: dict[Omission, int] = field(default_factory=dict)
    guessed_encoding: str = ""
    """The code page that a text was taken to be in. Nothing in a file says so, and the guess can be wrong."""
    media_type: str = ""
    """Set for what only a model can read: an image, or a PDF of scans."""
    media: bytes = b""
    pages: int = 0
    """Of a PDF."""

    @property
    def read(self) -> int:
        return len(self.text) if self.unit == "characters" else len(self.ends)

    def caveats(self, name: str, words: "Words", *, analysable: bool = False) -> list[str]:
        """What was left out or guessed, in sentences."""
        said = [words(f"files.{kind}", name=name, count=count) for kind, count in self.omitted.items()]
        if self.read < self.total:
            key = "cut_rows_analysable" if analysable and self.unit == "rows" else f"cut_{self.unit}"
            said.insert(0, words(f"files.{key}", name=name, read=self.read, total=self.total))
        if self.guessed_encoding:
            said.append(words("files.guessed_encoding", name=name, encoding=self.guessed_encoding))
        return said

    def cut(self, characters: int) -> "Extract":
        """The start of the text, ending with a whole row or page if one fits."""
        if len(self.text) <= characters:
            return self
        ends = self.ends[: bisect_right(self.ends, characters)]
        return replace(self, text=self.text[: ends[-1] if ends else characters], ends=ends)

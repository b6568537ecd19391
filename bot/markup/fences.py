"""Finds fenced code blocks, so that they are left alone, and closed and reopened at a split."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_OPENER = re.compile(
    r"^(?P<lead>[ \t>]{0,40}+(?:(?:[-*+]|\d{1,9}[.)]) {1,4})?)(?P<marks>`{3,}+(?=[^`\n]*+$)|~{3,}+).*\n?",
    re.M,
)
_CLOSER = re.compile(r"^(?P<lead>[ \t>]*+)(?P<marks>`{3,}+|~{3,}+)[ \t\r]*+$", re.M)
_LONGEST_OPENER = 60


@dataclass(frozen=True, slots=True)
class Fence:
    start: int
    """At the opening marks."""
    body: int
    body_end: int
    end: int
    """After the closing marks, or at the end of the text."""
    margin: str
    """What stands before each of its lines in a list or a quote."""
    marks: str

    @property
    def open(self) -> bool:
        return self.body_end == self.end

    def opener(self, text: str) -> str:
        line = text[self.start : self.body].rstrip()
        return f"{self.margin}{line if len(line) <= _LONGEST_OPENER else self.marks[:_LONGEST_OPENER]}\n"


def fences(text: str) -> Iterator[Fence]:
    if "```" not in text and "~~~" not in text:
        return
    at = 0
    while opener := _OPENER.search(text, at):
        margin, marks = re.sub(r"[^>\t]", " ", opener["lead"]), opener["marks"]
        body_end = at = len(text)
        for closer in _CLOSER.finditer(text, opener.end()):
            lead = closer["lead"]
            in_line = len(lead) <= len(margin) + 3 and lead.count(">") == margin.count(">")
            if in_line and closer["marks"].startswith(marks):
                body_end, at = closer.span()
                break
        yield Fence(opener.start("marks"), opener.end(), body_end, at, margin, marks)


def last_fence(text: str) -> Fence | None:
    return max(fences(text), key=lambda fence: fence.start, default=None)


def close_fence(text: str) -> str:
    fence = last_fence(text)
    if fence is None or not fence.open:
        return text
    return text + ("" if text.endswith("\n") else "\n") + fence.margin + fence.marks


def unindent_first(text: str) -> str:
    """Unindents a code block that opens the text. Reopened outside its list, it would be read as something else."""
    fence = next(fences(text), None)
    if fence is None or not fence.margin.isspace() or fence.start != len(fence.margin):
        return text
    return re.sub(rf"(?m)^[ \t]{{1,{len(fence.margin)}}}", "", text[: fence.end]) + text[fence.end :]

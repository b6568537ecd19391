"""What happened in a browser since its last result."""

from dataclasses import dataclass, field

from sandbox.wire import Cause, GateEntry, Problem, Transfer

MAX_NOTES = 30
MAX_ENTRIES = 200
MAX_TEXT = 2000


class Failure(Exception):
    """Ends an order with a problem. Its text is a note for the model."""

    def __init__(self, problem: Problem, note: str, cause: Cause | None = None) -> None:
        super().__init__(note)
        self.problem = problem
        self.cause = cause or ""


@dataclass
class Journal:
    """Collects what happens in a browser. It is bounded, because a page can fill it while nobody is reading."""

    notes: list[str] = field(default_factory=list)
    gate: list[GateEntry] = field(default_factory=list)
    opened: list[str] = field(default_factory=list)
    downloads: list[Transfer] = field(default_factory=list)
    acted: bool = False

    def note(self, text: str) -> None:
        """Adds a note that the model must hear about its own order."""
        if text not in self.notes:
            self.notes.append(text)

    def remark(self, text: str) -> None:
        """Adds a note on something that the page caused, up to a limit, as a page may do so without end."""
        self.note(text if len(self.notes) < MAX_NOTES else "More happened on the page than is listed here.")

    def record(self, entry: GateEntry) -> None:
        if len(self.gate) < MAX_ENTRIES and entry not in self.gate:
            self.gate.append(entry)

    def visit(self, url: str) -> None:
        if len(self.opened) < MAX_ENTRIES and url.startswith("http") and self.opened[-1:] != [url]:
            self.opened.append(url)

    def clear(self) -> None:
        self.notes, self.gate, self.opened, self.downloads, self.acted = [], [], [], [], False

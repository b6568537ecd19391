"""What a turn puts on record."""

from typing import Any

from bot.model.events import Usage
from bot.model.prices import cost_of
from bot.process import metrics
from bot.state.progress import Progress
from bot.tools.output import Output
from bot.tools.scope import Scope
from storage.records import AuditEntry, Event, Record, ResponseRecord


class TurnLog:
    """Collects rows, which are stored with the turn's next checkpoint or not at all."""

    def __init__(self, turn_id: int, scope: Scope, output: Output, progress: Progress) -> None:
        self.records: list[Record] = []
        self.approval: dict[str, Any] | None = None
        self.turn_id, self._scope, self._output, self._progress = turn_id, scope, output, progress

    def follow(self, scope: Scope) -> None:
        self._scope = scope

    def event(self, kind: str, text: str, screenshot: bytes | None = None) -> None:
        """Adds a line to the turn's page in the console."""
        self.records.append(Event(self.turn_id, kind, text, screenshot))

    def audit(self, kind: str, person_id: str | None = None, /, **detail: object) -> None:
        """Adds an entry to the audit record, by default in the name of the person who asks."""
        by = person_id or self._scope.person.id
        self.records.append(AuditEntry(kind, by, self._output.thread.id, self.turn_id, detail))

    def charge(self, model: str, response_id: str | None, usage: Usage, *, containers: int = 0) -> None:
        cost = cost_of(self._scope.config, model, usage, containers)
        self._progress.cost += cost
        self.records.append(ResponseRecord(self.turn_id, response_id, model, cost=cost, **vars(usage)))
        for kind in ("input", "cached", "cache_write", "output"):
            metrics.TOKENS.labels(kind).inc(getattr(usage, f"{kind}_tokens"))
        metrics.COST.labels(self._scope.profile_name).inc(max(cost, 0))
        metrics.DROPPED_REASONING.inc(usage.dropped_reasoning)
        if usage.miss_reason:
            metrics.CACHE_MISSES.labels(usage.miss_reason).inc()

    def open_approval(self, **row: Any) -> None:
        self.approval = row | {"turn_id": self.turn_id, "state": "open"}
        metrics.APPROVALS.labels("open").inc()

    def clear(self) -> None:
        self.records, self.approval = [], None

"""An approval, and its state machine.

open ─▶ denied | expired | withdrawn
  └───▶ approved ─▶ withdrawn | not_sent
           └──────▶ claimed ─▶ sent | not_sent | unknown
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, Self

from pydantic import ValidationError

from bot import metrics
from bot.cards import Posted
from bot.chain.chain import Chain
from bot.core import Core
from bot.inputs import Decided, new_turn
from bot.turn.state import Task
from bot.values import Locale, Person, Thread, Value
from sandbox.wire import Delivery, Hold
from storage.approvals import StoredApproval
from storage.records import AuditEntry

State = Literal[
    "open", "denied", "expired", "withdrawn", "approved", "claimed", "sent", "not_sent", "unknown"
]

Cause = Literal["button", "stop", "new", "access", "automation", "policy", "unseen"]
"""Why an approval was withdrawn. Each has its sentence."""

_SOURCES: dict[State, tuple[State, ...]] = {
    "approved": ("open",),
    "denied": ("open",),
    "expired": ("open",),
    "withdrawn": ("open", "approved"),
    "claimed": ("approved",),
    "sent": ("claimed",),
    "not_sent": ("approved", "claimed"),
    "unknown": ("claimed",),
}


class Flagged(Value):
    """Actions that the model's own safety check wants a person to see first."""

    chain: Chain
    """With their response as its head. It is adopted only on approval: until then no check may be echoed."""
    instead_of: str
    """The fingerprint of the chain that the thread keeps meanwhile."""


class Question(Value):
    thread: Thread
    requester: Person
    task: Task
    channel: str | None = None
    """The approval channel, if the card does not go to the thread."""
    notify: tuple[str, ...] = ()
    locale: Locale = "en"
    timezone: str = "UTC"
    hold: Hold | None = None
    flagged: Flagged | None = None


class Decision(Value):
    by: Person | None = None
    reason: str = ""
    cause: Cause | Literal[""] = ""
    stop_asking: bool = False


class Outcome(Value):
    deliveries: list[Delivery] = []
    cause: Literal["", "lost", "page", "not_allowed"] = ""
    """Why nothing was sent."""


@dataclass(frozen=True)
class Approval:
    id: str
    turn_id: int
    site: str
    state: str
    expires_at: float
    question: Question
    decision: Decision
    outcome: Outcome
    posted: Posted | None
    stale: bool

    @classmethod
    def of(cls, row: StoredApproval) -> Self:
        return cls(
            row.id,
            row.turn_id,
            row.site,
            row.state,
            row.expires_at,
            Question.model_validate_json(row.question),
            Decision.model_validate_json(row.decision or "{}"),
            Outcome.model_validate_json(row.outcome or "{}"),
            Posted.model_validate_json(row.posted) if row.posted else None,
            row.stale,
        )

    def input(self, kind: Literal["decision", "again"]) -> Decided:
        return Decided(
            kind=kind, thread=self.question.thread, person=self.question.requester, approval_id=self.id
        )


def decision_key(approval_id: str) -> str:
    return f"decision:{approval_id}"


def readable(rows: Iterable[StoredApproval]) -> list[Approval]:
    """Without those that are damaged: one of them must not keep the others from expiring."""
    found = []
    for row in rows:
        with suppress(ValidationError):
            found.append(Approval.of(row))
    return found


async def find(core: Core, approval_id: str) -> Approval | None:
    row = await core.store.approvals.get(approval_id)
    return next(iter(readable([row] if row else [])), None)


async def move(
    core: Core,
    approval: Approval,
    state: State,
    *,
    decision: Decision | None = None,
    outcome: Outcome | None = None,
) -> Approval | None:
    """None if someone else moved it first. A decision is stored with the turn that will carry it out."""
    changes = {name: value for name, value in (("decision", decision), ("outcome", outcome)) if value}
    detail = {"approval": approval.id, "site": approval.site, "requester": approval.question.requester.id}
    by = (decision or approval.decision).by
    said = decision or outcome
    entry = AuditEntry(
        state,
        by.id if by else "",
        approval.question.thread.id,
        approval.turn_id,
        detail | (said.model_dump(exclude={"by"}, exclude_defaults=True) if said else {}),
    )
    moved = await core.store.approvals.move(
        approval.id,
        _SOURCES[state],
        state,
        values={name: value.model_dump_json() for name, value in changes.items()},
        records=[entry],
        turn=new_turn(decision_key(approval.id), approval.input("decision")) if decision else None,
    )
    if moved is None:
        return None
    metrics.APPROVALS.labels(state).inc()
    if moved.turn:
        await core.enqueue(moved.turn)
    return replace(
        approval,
        state=state,
        stale=True,
        decision=decision or approval.decision,
        outcome=outcome or approval.outcome,
    )

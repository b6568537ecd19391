"""An approval as it is stored."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import ValidationError

from bot.cards import Posted
from bot.chain.chain import Chain
from bot.state.inputs import Decided
from bot.state.progress import Task
from bot.tools.executor import Outcome
from bot.tools.toolset import Action
from bot.values import Locale, Person, Thread, Value
from storage.approvals import StoredApproval

Cause = Literal["button", "stop", "new", "access", "automation", "policy", "unseen", "erased"]
"""Why an approval was withdrawn. Each has its sentence."""

_FIRST_KIND = "hold"
"""Release 0.1 knew only this kind of action. It is still stored as that release reads it."""


class Flagged(Value):
    """Calls that the model's own safety check wants a person to see first."""

    chain: Chain
    """With their response as its head. It is adopted only on approval: until then no check may be echoed."""
    instead_of: str
    """The fingerprint of the chain that the thread keeps meanwhile."""


class ApprovalRequest(Value):
    thread: Thread
    requester: Person
    task: Task
    channel: str | None = None
    """The approval channel, if the card does not go to the thread."""
    notify: tuple[str, ...] = ()
    locale: Locale = "en"
    timezone: str = "UTC"
    action: Action | None = None
    hold: dict[str, Any] | None = None
    """The payload of an action of the first kind, in place of `action`."""
    flagged: Flagged | None = None

    def about(self, action: Action) -> Self:
        is_as_then = action.kind == _FIRST_KIND and not action.account_of
        stored = {"hold": action.payload or None} if is_as_then else {"action": action}
        return self.model_copy(update=stored)


class Decision(Value):
    by: Person | None = None
    reason: str = ""
    cause: Cause | Literal[""] = ""
    stop_asking: bool = False


@dataclass(frozen=True)
class Approval:
    id: str
    turn_id: int
    action: Action
    state: str
    expires_at: float
    request: ApprovalRequest
    decision: Decision
    outcome: Outcome
    posted: Posted | None
    stale: bool
    """Its card does not show its state yet."""

    @classmethod
    def of(cls, row: StoredApproval) -> Self:
        request = ApprovalRequest.model_validate_json(row.question)
        return cls(
            row.id,
            row.turn_id,
            request.action or Action(kind=_FIRST_KIND, target=row.site, payload=request.hold or {}),
            row.state,
            row.expires_at,
            request,
            Decision.model_validate_json(row.decision or "{}"),
            Outcome.model_validate_json(row.outcome or "{}"),
            Posted.model_validate_json(row.posted) if row.posted else None,
            row.stale,
        )

    def input(self, kind: Literal["decision", "again"]) -> Decided:
        request = self.request
        return Decided(kind=kind, thread=request.thread, person=request.requester, approval_id=self.id)


def blanked(question: str) -> dict[str, str]:
    """The columns of an open approval whose turn is erased: enough to show its card as withdrawn."""
    try:
        was = ApprovalRequest.model_validate_json(question)
    except ValidationError:
        return {"question": "{}"}
    nobody = Person(id="", name="…")
    request = ApprovalRequest(thread=was.thread, requester=nobody, task=Task(asked="…"), locale=was.locale)
    return {"question": request.model_dump_json(), "decision": Decision(cause="erased").model_dump_json()}


def readable(rows: Iterable[StoredApproval]) -> list[Approval]:
    """The approvals among the rows that are not damaged. One must not keep the others from expiring."""
    found = []
    for row in rows:
        with suppress(ValidationError):
            found.append(Approval.of(row))
    return found

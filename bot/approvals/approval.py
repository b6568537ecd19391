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
from bot.values import Locale, Person, Thread, Value, platform_of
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
    """Where the first card goes, if not to the thread."""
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


class Place(Value):
    """Where one of an approval's cards goes."""

    to: str | None = None
    """A channel, or an approver who is asked directly. None for the thread."""
    notify: tuple[str, ...] = ()
    posted: Posted | None = None
    done: bool = False
    """Nothing is left to post: the card is there with all that belongs under it, or there is an `error`."""
    error: str = ""

    @property
    def is_direct(self) -> bool:
        return self.to in self.notify


class Panel(Value):
    """Who is asked, and who has approved so far."""

    places: tuple[Place, ...]
    required: int = 1
    approved_by: tuple[Person, ...] = ()
    escalate_at: float | None = None
    escalated: bool = False
    has_screenshot: bool = False

    def adding(self, places: Iterable[Place], **changes: object) -> Self:
        return self.model_copy(update={"places": (*self.places, *places), **changes})

    def with_place(self, number: int, **changes: object) -> Self:
        places = [*self.places]
        places[number] = places[number].model_copy(update=changes)
        return self.model_copy(update={"places": tuple(places)})


class Decision(Value):
    by: Person | None = None
    after: tuple[Person, ...] = ()
    """Those who approved before, where it takes several."""
    reason: str = ""
    cause: Cause | Literal[""] = ""
    stop_asking: bool = False

    @property
    def approvers(self) -> list[Person]:
        return [*self.after, self.by] if self.by else []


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
    panel: Panel
    stale: bool
    """Its cards do not show its state yet."""
    row: StoredApproval
    """As it was read."""

    @classmethod
    def of(cls, row: StoredApproval) -> Self:
        request = ApprovalRequest.model_validate_json(row.question)
        posted = Posted.model_validate_json(row.posted) if row.posted else None
        # Release 0.1 had one card, and no panel.
        only = Place(to=request.channel, notify=request.notify, posted=posted)
        return cls(
            row.id,
            row.turn_id,
            request.action or Action(kind=_FIRST_KIND, target=row.site, payload=request.hold or {}),
            row.state,
            row.expires_at,
            request,
            Decision.model_validate_json(row.decision or "{}"),
            Outcome.model_validate_json(row.outcome or "{}"),
            Panel.model_validate_json(row.panel) if row.panel else Panel(places=(only,)),
            row.stale,
            row,
        )

    @property
    def cards(self) -> list[Posted]:
        return [place.posted for place in self.panel.places if place.posted]

    def card_for(self, person_id: str) -> Posted:
        """The posted card that the person most likely sees."""
        *_, posted = min(
            (
                place.to != person_id,
                place.is_direct,
                card.thread.platform != platform_of(person_id),
                number,
                card,
            )
            for number, place in enumerate(self.panel.places)
            if (card := place.posted)
        )
        return posted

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

"""The approvals' state machine, and keeping each card true to its state.

open ─▶ denied | expired | withdrawn
  └───▶ approved ─▶ withdrawn | not_sent
           └──────▶ claimed ─▶ sent | not_sent | unknown
"""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import structlog
from pydantic import ValidationError

from bot.approvals.approval import Approval, Decision, Panel, Place, readable
from bot.approvals.card import card_of
from bot.cards import Card
from bot.platform import PlatformError, Throttled, Unavailable
from bot.process import metrics
from bot.reply.platforms import Platforms
from bot.state.inputs import Enqueue, new_turn
from bot.tools.executor import Outcome
from bot.tools.toolbox import Toolbox
from bot.values import Person
from storage.database import retry_while_down
from storage.records import AuditEntry
from storage.store import Store

log = structlog.get_logger()

State = Literal[
    "open", "denied", "expired", "withdrawn", "approved", "claimed", "sent", "not_sent", "unknown"
]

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


def audit_entry(kind: str, approval: Approval, by: Person | None, /, **more: object) -> AuditEntry:
    request = approval.request
    detail = {"approval": approval.id, "site": approval.action.target, "requester": request.requester.id}
    return AuditEntry(kind, by.id if by else "", request.thread.id, approval.turn_id, detail | more)


class Approvals:
    def __init__(self, store: Store, toolbox: Toolbox, platforms: Platforms, enqueue: Enqueue) -> None:
        self._rows, self._turns = store.approvals, store.turns
        self._toolbox, self._platforms, self._enqueue = toolbox, platforms, enqueue

    async def find(self, approval_id: str) -> Approval | None:
        row = await self._rows.get(approval_id)
        return next(iter(readable([row] if row else [])), None)

    async def open(self) -> list[Approval]:
        return readable(await self._rows.open())

    async def move(
        self,
        approval: Approval,
        state: State,
        *,
        decision: Decision | None = None,
        outcome: Outcome | None = None,
    ) -> Approval | None:
        """Changes the state. None if someone else did first. A decision is stored with the turn that applies it."""
        changes = {name: value for name, value in (("decision", decision), ("outcome", outcome)) if value}
        by, said = (decision or approval.decision).by, decision or outcome
        detail = said.model_dump(exclude={"by", "after"}, exclude_defaults=True) if said else {}
        moved = await self._rows.move(
            approval.id,
            _SOURCES[state],
            state,
            values={name: value.model_dump_json() for name, value in changes.items()},
            records=[audit_entry(state, approval, by, **detail)],
            turn=new_turn(f"decision:{approval.id}", approval.input("decision")) if decision else None,
        )
        if moved is None:
            return None
        metrics.APPROVALS.labels(state).inc()
        if moved.turn:
            await self._enqueue(moved.turn)
        decision, outcome = decision or approval.decision, outcome or approval.outcome
        return replace(approval, state=state, stale=True, decision=decision, outcome=outcome)

    async def decision_has_ended(self, approval_id: str) -> bool:
        return await self._turns.status_of(f"decision:{approval_id}") not in (None, "open")

    async def ask_again(self, approval: Approval) -> bool:
        """Starts the turn that asks again. False if that has been done; a try that failed does not count."""
        key = first = f"again:{approval.id}"
        tries = 0
        while await self._turns.status_of(key) in ("failed", "stopped"):
            key = f"{first}:{(tries := tries + 1)}"
        accepted = await self._turns.accept(new_turn(key, approval.input("again")))
        await self._enqueue(accepted.turn)
        return accepted.new

    async def amend(
        self, approval: Approval, change: Callable[[Panel], Panel], records: Sequence[AuditEntry] = ()
    ) -> Approval:
        """Changes the panel as it is stored now, which others may be changing too."""
        now: Approval | None = approval
        while now:
            panel = change(now.panel)
            first = next((place.posted for place in panel.places if place.posted), None)
            store = partial(
                self._rows.amend,
                now.row,
                panel.model_dump_json(),
                posted=first.model_dump_json() if first else None,
                # A card that was drawn from `approval` is behind if anything has been decided since.
                stale=(now.state, panel.approved_by) != (approval.state, approval.panel.approved_by),
                records=records,
            )
            stored = await retry_while_down(store)
            now = await self.find(approval.id)
            if stored:
                break
        return now or approval

    async def approve_in_part(self, approval: Approval, approved_by: Sequence[Person]) -> bool:
        """Stores who has approved, while they are too few. False if the approval has changed since it was read."""
        panel = approval.panel.model_copy(update={"approved_by": tuple(approved_by)})
        entry = audit_entry("approved_in_part", approval, approved_by[-1])
        return await self._rows.amend(
            approval.row, panel.model_dump_json(), posted=approval.row.posted, stale=True, records=[entry]
        )

    def card(self, approval: Approval, place: Place) -> Card:
        card = card_of(approval, self._toolbox.executor(approval.action))
        return card.model_copy(update={"notify": place.notify if approval.state == "open" else ()})

    async def refresh(self, approval_id: str) -> None:
        """Shows the stored state on the cards. Of two that race, the slower notices and writes once more."""
        while (approval := await self.find(approval_id)) and approval.stale:
            if not all(
                await asyncio.gather(*(self._redraw(approval, each) for each in approval.panel.places))
            ):
                # It stays stale, so `refresh_stale` tries again.
                return
            await self._rows.shown(approval.row)

    async def _redraw(self, approval: Approval, place: Place) -> bool:
        """False in an outage."""
        try:
            if place.posted and (platform := self._platforms.get(place.posted.thread.platform)):
                await platform.show_card(place.posted, self.card(approval, place))
        except (Throttled, Unavailable):
            return False
        except (PlatformError, ValidationError) as error:
            # A payload that its executor cannot read must not hold up the cards behind it.
            log.warning("a card could not be updated", approval=approval.id, error=str(error))
        return True

    async def refresh_stale(self) -> None:
        for row in await self._rows.stale():
            await self.refresh(row.id)
            if not row.requester and not ((now := await self.find(row.id)) and now.stale):
                await self._rows.remove_if_erased(row.id)

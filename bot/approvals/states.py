"""The approvals' state machine, and keeping each card true to its state.

open ─▶ denied | expired | withdrawn
  └───▶ approved ─▶ withdrawn | not_sent
           └──────▶ claimed ─▶ sent | not_sent | unknown
"""

from dataclasses import replace
from functools import partial
from typing import Literal

import structlog
from pydantic import ValidationError

from bot.approvals.approval import Approval, Decision, readable
from bot.approvals.card import card_of
from bot.cards import Card, Posted
from bot.platform import PlatformError, Throttled, Unavailable
from bot.process import metrics
from bot.reply.platforms import Platforms
from bot.state.inputs import Enqueue, new_turn
from bot.tools.executor import Outcome
from bot.tools.toolbox import Toolbox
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
        request, by, said = approval.request, (decision or approval.decision).by, decision or outcome
        detail = {"approval": approval.id, "site": approval.action.target, "requester": request.requester.id}
        detail |= said.model_dump(exclude={"by"}, exclude_defaults=True) if said else {}
        moved = await self._rows.move(
            approval.id,
            _SOURCES[state],
            state,
            values={name: value.model_dump_json() for name, value in changes.items()},
            records=[AuditEntry(state, by.id if by else "", request.thread.id, approval.turn_id, detail)],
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

    def card(self, approval: Approval) -> Card:
        return card_of(approval, self._toolbox.executor(approval.action))

    async def post(self, approval: Approval) -> Posted:
        """Posts an open approval's card. Raises `PlatformError`."""
        request = approval.request
        platform = self._platforms[request.thread.platform]
        posted = await platform.show_card(request.channel or request.thread, self.card(approval))
        await retry_while_down(
            partial(self._rows.shown, approval.id, "open", posted=posted.model_dump_json())
        )
        return posted

    async def refresh(self, approval_id: str) -> None:
        """Shows the stored state on the card. Of two that race, the slower notices and writes once more."""
        while (approval := await self.find(approval_id)) and approval.stale:
            try:
                if approval.posted and (platform := self._platforms.get(approval.posted.thread.platform)):
                    await platform.show_card(approval.posted, self.card(approval))
            except (Throttled, Unavailable):
                # It stays stale, so `refresh_stale` tries again.
                return
            except (PlatformError, ValidationError) as error:
                # A payload that its executor cannot read must not hold up the cards behind it.
                log.warning("a card could not be updated", approval=approval_id, error=str(error))
            await self._rows.shown(approval_id, approval.state)

    async def refresh_stale(self) -> None:
        for row in await self._rows.stale():
            await self.refresh(row.id)
            if not row.requester and not ((now := await self.find(row.id)) and now.stale):
                await self._rows.remove_if_erased(row.id)

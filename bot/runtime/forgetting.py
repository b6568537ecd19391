"""Forgets a person or a thread.

Once a person's words are in a chain, any later answer may repeat them and every later response holds them. So
each thread that has their words loses its turns from that point on, whoever started those.
"""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

from bot.approvals.approval import blanked, readable
from bot.config import Config
from bot.hand_overs.hand_over import PostedCards
from bot.runtime.retention import emptied
from bot.state.inputs import Fired
from bot.state.thread import is_queue
from storage.records import AuditEntry
from storage.store import Store
from storage.traces import FORGOT, Span


@dataclass
class ErasurePlan:
    person: str
    """Empty when a thread is to be forgotten."""
    spans: dict[Span, dict[str, int]] = field(default_factory=dict)
    """With what each of them holds."""
    own: dict[str, int] = field(default_factory=dict)
    known: bool = False
    """Something of it is stored, or once was."""

    @property
    def counts(self) -> Counter[str]:
        total = sum(map(Counter, self.spans.values()), Counter[str]())
        # Their own overheard messages are mostly among those of their threads.
        return +(total | Counter(self.own))


async def plan_for_thread(store: Store, thread_id: str) -> ErasurePlan:
    span = Span(thread_id)
    held = await store.traces.held_in(span)
    known = any(held.values()) or thread_id in await store.traces.forgotten_up_to("")
    return ErasurePlan("", {span: held}, known=known or await store.traces.last_turn(span) is not None)


async def plan_for_person(store: Store, config: Config, person: str) -> ErasurePlan:
    traces = store.traces
    found, done = await traces.spoke_in(person), await traces.forgotten_up_to(person)
    for turn, given in (await traces.firings_naming(person)).items():
        firing = Fired.model_validate_json(given).firing
        # The prompt of an automation in the config is the admin's, whoever owns it.
        if person in firing.authors or (
            firing.owner == person and firing.automation not in config.automations
        ):
            found.append(turn)
    spans: dict[object, Span] = {}
    for turn in sorted(found, key=lambda each: each.id):
        if is_queue(turn.thread_id):
            # Firings that kept quiet share no chain.
            spans[turn] = Span(turn.thread_id, turn.id, turn.id)
        elif turn.id > done.get(turn.thread_id, 0):
            spans.setdefault(turn.thread_id, Span(turn.thread_id, turn.id))
    for thread_id in await traces.notices_for(person):
        spans[thread_id] = Span(thread_id)
    own = await traces.held_of(person)
    held = {span: await traces.held_in(span) for span in spans.values()}
    return ErasurePlan(person, held, own, known=bool(found or done or held or any(own.values())))


async def forget(store: Store, plan: ErasurePlan, *, operator: str, wait: float) -> list[Span]:
    """Erases what the plan names. Returns what was still busy after `wait` seconds, and is left for another run."""
    if plan.person:
        # First, because from here on nothing that they said before is quoted, and no schedule of theirs fires.
        detail = {"operator": operator, "counts": +Counter(plan.own)}
        await store.traces.record(AuditEntry(FORGOT, plan.person, "", None, detail))
        await store.automations.forget(plan.person)
        await store.traces.remove_own(plan.person)
    left, give_up = [*plan.spans], time.monotonic() + wait
    while left := [span for span in left if not await _erase(store, plan, span, operator)]:
        if time.monotonic() >= give_up:
            break
        await asyncio.sleep(0.5)
    await store.erasure.flush()
    return left


async def _erase(store: Store, plan: ErasurePlan, span: Span, operator: str) -> bool:
    traces, erasure = store.traces, store.erasure
    if span.thread_id in await erasure.busy():
        return False
    # A card may be in a console thread of its own, which only its approval or hand-over leads to.
    cards = [card.thread for each in readable(await traces.approvals(span)) for card in each.cards]
    for stored in await traces.hand_over_cards(span):
        cards += [posted.thread for posted in PostedCards.model_validate_json(stored).desk.values()]
    await erasure.messages_in({span.thread_id, *(card.id for card in cards if card.platform == "console")})
    while True:
        # Read before the batch, so that a turn which comes meanwhile is never recorded as erased.
        last = await traces.last_turn(span)
        if not (batch := await traces.next_batch(span)):
            break
        # The platform still has the thread's messages, and the next turn must not read them in again.
        if (await erasure.erase(batch, partial(emptied, context_until=time.time()), blanked)).busy:
            return False
    detail = {"operator": operator, "counts": +Counter(plan.spans[span])}
    await traces.record(AuditEntry(FORGOT, plan.person, span.thread_id, last, detail))
    return True

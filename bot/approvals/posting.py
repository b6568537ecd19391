"""Posts an approval's cards with what belongs under them: in its turn, after an outage, and for more approvers."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import structlog

from bot.approvals.approval import Approval, Panel, Place, readable
from bot.approvals.approvers import Approvers
from bot.approvals.card import whole_text
from bot.approvals.routing import Route
from bot.approvals.states import Approvals, audit_entry
from bot.cards import Posted
from bot.markup.markdown import code
from bot.markup.text import fenced
from bot.platform import PlatformError, Throttled, Unavailable
from bot.reply.platforms import Platforms
from bot.tools.toolbox import Toolbox
from bot.values import File, platform_of
from bot.words import Words
from storage.approvals import ApprovalStore

log = structlog.get_logger()

RETRY_SECONDS = 30
_CLAIM_SECONDS = 300
_INLINE_CHARS = 30_000


class Posting:
    def __init__(
        self,
        rows: ApprovalStore,
        approvals: Approvals,
        approvers: Approvers,
        toolbox: Toolbox,
        platforms: Platforms,
    ) -> None:
        self._rows, self._approvals, self._approvers = rows, approvals, approvers
        self._toolbox, self._platforms = toolbox, platforms

    async def post(
        self, approval: Approval, screenshot: bytes | None
    ) -> tuple[Approval, PlatformError | None]:
        """Posts what is missing. Returns the approval as it then stands, and the outage that holds up any of it."""
        tries = (
            self._post(approval, number, screenshot)
            for number, place in enumerate(approval.panel.places)
            if not place.done
        )
        outage = next(filter(None, await asyncio.gather(*tries)), None)
        return await self._approvals.find(approval.id) or approval, outage

    async def come_back(self, approval: Approval) -> None:
        """Leaves the rest to `post_due`."""
        panel = approval.panel
        times = [time.time() + RETRY_SECONDS for place in panel.places if not place.done]
        if panel.escalate_at and not panel.escalated:
            times.append(panel.escalate_at)
        if times or approval.row.post_at:
            await self._rows.post_at(approval.id, min(times, default=None))

    async def post_due(self) -> None:
        now = time.time()
        await asyncio.gather(
            *map(self._go_on, readable(await self._rows.claim_posting(now, now + _CLAIM_SECONDS)))
        )

    async def _go_on(self, approval: Approval) -> None:
        panel = approval.panel
        if not panel.escalated and panel.escalate_at and panel.escalate_at <= time.time():
            approval = await self._escalate(approval)
        await self._post_later(approval)

    async def bring(self, approval: Approval, person_id: str) -> Approval:
        """Sends an approver a card of their own, unless they can see one on their platform."""
        platform, place = self._platforms[platform_of(person_id)], Place(to=person_id, notify=(person_id,))
        with suppress(PlatformError):
            here = (card.thread for card in approval.cards if card.thread.platform == platform.name)
            if person_id in (each.to for each in approval.panel.places) or any(
                [await platform.people([person_id], seeing=thread) for thread in here]
            ):
                return approval
        return await self._post_later(
            await self._approvals.amend(approval, partial(Panel.adding, places=[place]))
        )

    async def _post_later(self, approval: Approval) -> Approval:
        panel, words = approval.panel, Words(approval.request.locale)
        screenshot = await self._rows.screenshot(approval.turn_id) if panel.has_screenshot else None
        approval, _ = await self.post(approval, screenshot)
        await self.come_back(approval)
        if missed := [place for place in approval.panel.places if place.error and place not in panel.places]:
            await self._tell_thread(approval, not_reached(missed, words))
        return approval

    async def _escalate(self, approval: Approval) -> Approval:
        request, places = approval.request, list[Place]()
        rules = await self._approvers.rules_of(approval)
        if rules and rules.policy.escalate_to:
            await (route := Route(rules, request.thread, 1)).reach(rules.policy.escalate_to)
            if not (places := route.places):
                await self._tell_thread(approval, Words(request.locale)("approval.not_escalated"))
        records = [audit_entry("escalated", approval, None)] if places else []
        return await self._approvals.amend(
            approval, partial(Panel.adding, places=places, escalated=True), records
        )

    async def _post(self, approval: Approval, number: int, screenshot: bytes | None) -> PlatformError | None:
        place, error = approval.panel.places[number], ""
        where = place.to or approval.request.thread
        try:
            if (
                platform := self._platforms.get(platform_of(place.to or approval.request.thread.channel))
            ) is None:
                raise PlatformError("platform_off")
            if (posted := place.posted) is None:
                if approval.state != "open":
                    return None
                posted = await platform.show_card(where, self._approvals.card(approval, place))
                await self._approvals.amend(approval, partial(Panel.with_place, number=number, posted=posted))
            await self._attach(approval, posted, screenshot)
        except (Throttled, Unavailable) as outage:
            return outage
        except PlatformError as refused:
            log.error("an approval card was not delivered", error=(error := str(refused) or "refused"))
        await self._approvals.amend(
            approval, partial(Panel.with_place, number=number, done=True, error=error)
        )
        return None

    async def _attach(self, approval: Approval, posted: Posted, screenshot: bytes | None) -> None:
        platform, words = self._platforms[posted.thread.platform], Words(approval.request.locale)
        if whole := whole_text(approval, self._toolbox.executor(approval.action)):
            try:
                await platform.send_file(posted.thread, File(name="request.txt", data=whole.encode()))
            except PlatformError:
                # Not every place takes files, and an approver must be able to read what they approve.
                text = words("approval.too_long") if len(whole) > _INLINE_CHARS else fenced(whole)
                await self._post_under(approval, posted, text)
        if screenshot:
            try:
                await platform.send_file(posted.thread, File(name="page.png", data=screenshot))
            except PlatformError as error:
                log.warning("a card's screenshot was not delivered", error=str(error))
                await self._post_under(approval, posted, words("approval.no_screenshot"))

    async def _post_under(self, approval: Approval, posted: Posted, markdown: str) -> None:
        try:
            await self._platforms.post(posted.thread, markdown, approval.turn_id, approval.request.locale)
        except (Throttled, Unavailable):
            raise
        except PlatformError as error:
            log.error("what belongs under a card was not delivered", error=str(error))

    async def _tell_thread(self, approval: Approval, markdown: str) -> None:
        request = approval.request
        try:
            if request.thread.platform in self._platforms:
                await self._platforms.post(request.thread, markdown, approval.turn_id, request.locale)
        except PlatformError as error:
            log.error("a notice was not delivered", approval=approval.id, error=str(error))


def not_reached(places: Sequence[Place], words: Words) -> str:
    named = (f"{code(place.to or words('approval.this_thread'))} ({code(place.error)})" for place in places)
    return words("approval.not_reached", places=", ".join(named))

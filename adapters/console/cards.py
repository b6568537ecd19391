"""The open cards that a signed-in person can decide or withdraw, wherever they were posted."""

import asyncio

from aiohttp import web

from adapters.console.pages import SECTIONS, Section, form_of, refusal, render, words_for
from adapters.console.roles import VIEWER, needs
from bot.approvals.approval import Approval
from bot.approvals.approvers import Approvers
from bot.approvals.card import card_of, status_text, whole_text
from bot.approvals.states import Approvals
from bot.cards import MAX_VALUE_CHARS, Click
from bot.markup.text import visible, well_formed
from bot.runtime.inbox import Inbox
from bot.tools.toolbox import Toolbox
from storage.approvals import ApprovalStore

_CARD = "/cards/{card:[0-9a-f]{32}}"
_UNKNOWN = ("approval.lookup_failed", "approval.who_unknown", "turn.groups_unknown")


class CardsPage:
    def __init__(
        self, approvals: Approvals, approvers: Approvers, rows: ApprovalStore, toolbox: Toolbox, inbox: Inbox
    ) -> None:
        self._approvals, self._approvers, self._rows = approvals, approvers, rows
        self._toolbox, self._inbox = toolbox, inbox

    def add_to(self, app: web.Application) -> None:
        app[SECTIONS].insert(1, Section("/cards", "console.cards", "check"))
        app.add_routes(
            [
                web.get("/cards", self._show),
                web.post(_CARD, self._click),
                # A click leaves the browser there.
                web.get(_CARD, self._show),
                web.get(f"{_CARD}/page", self._picture),
            ]
        )

    async def _actions(self, request: web.Request, approval: Approval) -> tuple[set[str], str | None]:
        """The buttons that are the viewer's, and why they cannot decide. With no button, they may not see it."""
        if not approval.cards:
            return set(), None
        person = request[VIEWER].person
        why_not = await self._approvers.why_not(approval, person)
        actions = set() if why_not else {"approve", "deny", "silence"}
        return actions | (
            {"withdraw"} if await self._approvers.is_asker(approval, person) else set()
        ), why_not

    async def _own(self, request: web.Request) -> Approval | None:
        approval = await self._approvals.find(request.match_info["card"])
        return approval if approval and (await self._actions(request, approval))[0] else None

    @needs("member")
    async def _show(self, request: web.Request, notice: str = "", status: int = 200) -> web.Response:
        cards, is_unsure = [], False
        approvals = await self._approvals.open()
        # Together, so that a platform that is slow to say who is who is waited for once.
        found = await asyncio.gather(*(self._actions(request, each) for each in approvals))
        for approval, (actions, why_not) in zip(approvals, found, strict=True):
            is_unsure |= why_not in _UNKNOWN
            if actions:
                executor = self._toolbox.executor(approval.action)
                card = card_of(approval, executor)
                own = card.model_copy(
                    update={"buttons": [each for each in card.buttons if each.action in actions]}
                )
                cards.append(
                    (own, visible(whole_text(approval, executor) or ""), approval.panel.has_screenshot)
                )
        return render(request, "cards.html", status=status, cards=cards, notice=notice, is_unsure=is_unsure)

    @needs("member")
    async def _click(self, request: web.Request) -> web.Response:
        approval, form, words = await self._own(request), await form_of(request), words_for(request)
        if approval is None:
            return await self._show(request, words("console.not_your_card"), 404)
        if len(reason := well_formed(str(form.get("reason", ""))).strip()) > MAX_VALUE_CHARS:
            return refusal(request, 413, "console.too_long", chars=MAX_VALUE_CHARS)
        person = request[VIEWER].person.model_copy(update={"locale": words.locale})
        channel = approval.cards[0].thread.channel
        answer = await self._inbox.click(
            Click(
                card_id=approval.id,
                action=str(form.get("action")),
                person=person,
                channel=channel,
                reason=reason,
            )
        )
        now = await self._approvals.find(approval.id) or approval
        return await self._show(request, answer.notice or status_text(now, words))

    @needs("member")
    async def _picture(self, request: web.Request) -> web.Response:
        approval = await self._own(request)
        if not (approval and approval.state == "open" and approval.panel.has_screenshot):
            raise web.HTTPNotFound
        if not (image := await self._rows.screenshot(approval.turn_id)):
            raise web.HTTPNotFound
        return web.Response(body=image, content_type="image/png")

"""The open cards that a signed-in person can decide or withdraw, wherever they were posted."""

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
                web.get(f"{_CARD}/page", self._picture),
            ]
        )

    async def _actions(self, request: web.Request, approval: Approval) -> set[str]:
        """The buttons that are the viewer's. With none, the card is not theirs to see."""
        person, actions = request[VIEWER].person, set[str]()
        if approval.cards and await self._approvers.is_asker(approval, person):
            actions |= {"withdraw"}
        if approval.cards and not await self._approvers.why_not(approval, person):
            actions |= {"approve", "deny", "silence"}
        return actions

    async def _own(self, request: web.Request) -> Approval:
        approval = await self._approvals.find(request.match_info["card"])
        if approval is None or not await self._actions(request, approval):
            raise web.HTTPNotFound
        return approval

    @needs("member")
    async def _show(self, request: web.Request, notice: str = "") -> web.Response:
        cards = []
        for approval in await self._approvals.open():
            if actions := await self._actions(request, approval):
                executor = self._toolbox.executor(approval.action)
                card = card_of(approval, executor)
                own = card.model_copy(
                    update={"buttons": [each for each in card.buttons if each.action in actions]}
                )
                cards.append(
                    (own, visible(whole_text(approval, executor) or ""), approval.panel.has_screenshot)
                )
        return render(request, "cards.html", status=200, cards=cards, notice=notice)

    @needs("member")
    async def _click(self, request: web.Request) -> web.Response:
        approval, form, words = await self._own(request), await form_of(request), words_for(request)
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
        is_shown = approval.state == "open" and approval.panel.has_screenshot
        if not (is_shown and (image := await self._rows.screenshot(approval.turn_id))):
            raise web.HTTPNotFound
        return web.Response(body=image, content_type="image/png")

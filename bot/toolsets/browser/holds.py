"""A hold as an action: how it reads on a card, and how it is released or dropped."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from bot.config import Site
from bot.markup.text import one_line
from bot.tools.context import ToolContext
from bot.tools.executor import Description, Executed, Executor, Outcome, Receipt, WhyDiscarded
from bot.tools.toolset import Action, Change, Done, Fate, NeedsApproval, Row, ToolResult
from bot.toolsets.browser.client import Sandbox, SandboxDown
from bot.toolsets.browser.own_accounts import has_account_for
from bot.toolsets.browser.results import HOLD, read_result
from bot.toolsets.browser.revival import APPROVED, differences, revive
from bot.toolsets.browser.session import BrowserSession
from bot.words import Words
from sandbox.wire import MASK, Drop, HeldField, HeldRequest, Hold, Release, Result, origin_of, shape_of

if TYPE_CHECKING:
    from bot.accounts.logins import SiteLogins

_PAGE_INSISTED = "The page then began another write by itself. It was not sent, and the browser was closed."
_CLOSED_MEANWHILE = "[Browser] It was closed while the card waited. What was typed and not sent is gone."


def _hold(action: Action) -> Hold:
    """The action's hold. That of flagged steps is empty."""
    return Hold.model_validate(action.payload or {"id": "", "requests": []})


class HoldExecutor(Executor):
    kind = HOLD
    idempotent = True
    advice = MappingProxyType(
        {
            "open": "An approver has been asked; the browser is paused until then.",
            "flagged": "Your next browser actions raised a safety check. They have not run; an approver is asked.",
            "sent": "Look at the page before you say what came of it.",
            "unknown": "Never send it again by yourself. Look in the site whether it took effect, "
            "and tell the person.",
            "not_sent": "It was not sent. Take a screenshot and do the steps again; "
            "the approver will be asked again.",
            "again": "Take a screenshot, and submit it once more.",
        }
    )

    def __init__(self, sites: Mapping[str, Site], sandbox: Sandbox, logins: "SiteLogins | None") -> None:
        self._sites, self._sandbox, self._logins = sites, sandbox, logins

    def policy(self, target: str) -> Site | None:
        return self._sites.get(target)

    async def allowed(self, action: Action, ctx: ToolContext) -> bool:
        return has_account_for(action, ctx) and all(
            origin_of(request.url) in self._sites[action.target].reachable
            for request in _hold(action).requests
        )

    async def prepare(self, action: Action, ctx: ToolContext) -> Executed | None:
        return await revive(BrowserSession(self._sandbox, self._logins, ctx), ctx, action)

    async def _receipt(self, session: BrowserSession, key: str) -> Result | None:
        """The result of an earlier Release, wherever that went. It names no hold, and so releases none.

        A replay leaves a hold in two sandboxes if one was out of reach, and the other may have sent it.
        """
        for host in sorted(self._sandbox.hosts, key=lambda host: host != session.host):
            with suppress(SandboxDown):
                if (result := await session.send(key, Release(hold=""), host=host)).problem != "lost":
                    return result
        return None

    async def execute(self, action: Action, ctx: ToolContext, *, resumed: bool) -> Executed:
        session, result, maybe_sent = BrowserSession(self._sandbox, self._logins, ctx), None, resumed
        try:
            if resumed and len(self._sandbox.hosts) > 1:
                result = await self._receipt(session, ctx.key)
            else:
                result = await session.send(ctx.key, Release(hold=_hold(action).id))
        except SandboxDown as error:
            maybe_sent = maybe_sent or error.reached
        if result is None or result.problem == "lost":
            await session.close()
            return Executed("unknown") if maybe_sent else Executed("not_sent", outcome=Outcome(cause="lost"))
        receipts = [Receipt.model_validate(delivery.model_dump()) for delivery in result.deliveries]
        fates, outcome = {receipt.state for receipt in receipts}, Outcome(deliveries=receipts)
        fate: Fate = "sent" if fates and "unknown" not in fates else "unknown"
        if fates == {"not_sent"}:
            fate = "not_sent"
            outcome = Outcome(deliveries=receipts, cause="lost" if result.problem == "crashed" else "page")
        return Executed(fate, read_result(session, ctx, action.target, result, fate), outcome)

    async def discard(self, action: Action, why: WhyDiscarded, ctx: ToolContext) -> ToolResult:
        session, hold, result = BrowserSession(self._sandbox, self._logins, ctx), _hold(action), None
        key = f"refuse:{hold.id}" if why == "refused" else f"drop:{ctx.key}"
        with suppress(SandboxDown):
            result = await session.send(key, Drop(hold=hold.id, stop_asking=why == "blocked"))
        if why == "refused":
            if result is None or result.hold is None:
                return Done()
            # No card will ever settle that hold, and its browser would keep its place meanwhile.
            await session.close()
            return Done(note=_PAGE_INSISTED)
        if why == "blocked":
            session.update(silenced=[*session.state.silenced, *map(_shape, hold.requests)])
        if result is None or result.problem == "lost":
            await session.close()
            return Done(_CLOSED_MEANWHILE)
        page = read_result(session, ctx, action.target, result, "denied" if why == "blocked" else why)
        if why in ("withdrawn", "expired", "not_allowed") and isinstance(page, NeedsApproval):
            # The task is over, and a page that retries by itself must not go on asking in its name.
            await session.close()
            return replace(page.so_far, note=f"[Browser] {_PAGE_INSISTED}")
        return page

    def describe(self, action: Action, words: Words) -> Description:
        hold = _hold(action)
        requests = hold.requests
        headers = Counter(header for request in requests for header in request.headers.items())
        parts: list[Row] = []
        fields: list[Row] = []
        changes = differences(action, words)
        since = words("browser.differs" if changes else "browser.differs_unseen")
        unchanged: list[Row] = []
        details = [header for header, count in headers.items() if count == len(requests)]
        for number, request in enumerate(requests, 1):
            mark = f"{number}. " if len(requests) > 1 else ""
            parts.append((mark + request.method, request.url))
            for field, label, value in _fields(request, words):
                if field.was is not None:
                    changes.append(Change(label=mark + label, old=field.was, new=value))
                else:
                    (unchanged if field.unchanged else fields).append((mark + label, value))
            if request.body and not request.fields:
                fields.append((mark + words("approval.body"), request.body))
            own = [header for header in request.headers.items() if headers[header] < len(requests)]
            details += ((mark + name, value) for name, value in own)
            # A label is the page's word for a field, and the name is what the site is sent.
            if any(field.label != field.name for field in request.fields):
                names = dict.fromkeys(field.name for field in sorted(request.fields, key=lambda f: f.hidden))
                details.append((mark + words("approval.names"), ", ".join(names)))
        details = [row for row in details if row[1] != MASK]
        if masked := dict.fromkeys(name for name, value in headers if value == MASK):
            details.append((words("approval.masked_headers"), ", ".join(masked)))
        lead = [
            since if APPROVED in action.payload else "",
            words("approval.pressed", name=one_line(hold.pressed, 80)) if hold.pressed else "",
            words("approval.dialog", text=one_line(hold.dialog, 200)) if hold.dialog else "",
        ]
        if changes or hold.pressed or any(each.label != each.name for r in requests for each in r.fields):
            details.insert(0, (words("approval.page_words"), words("approval.page_words_are")))
        return Description(
            [one_line(f"{request.method} {urlsplit(request.url).path}", 80) for request in requests],
            parts,
            fields,
            details,
            lead=[*filter(None, lead)],
            raw=[request.body for request in requests if request.fields],
            audit={"requests": [request.model_dump(exclude={"body"}) for request in requests]},
            account=action.account_of
            and words("mcp.own_account", name=action.account_of, server=action.target),
            can_block=bool(requests),
            changes=sorted(changes, key=lambda change: not change.old),
            unchanged=unchanged,
        )


def _shape(request: HeldRequest) -> tuple[str, str, str]:
    return shape_of(request.method, origin_of(request.url), unquote(urlsplit(request.url).path))


def _fields(request: HeldRequest, words: Words) -> Iterator[tuple[HeldField, str, str]]:
    """Each field with its label and value, what the page showed before what it hid."""
    removed = [
        each.model_copy(update={"was": each.value, "value": words("approval.removed")})
        for each in request.removed
    ]
    labelled = Counter(label for label, _ in {(field.label, field.name) for field in request.fields})
    for field in sorted([*request.fields, *removed], key=lambda field: field.hidden):
        # Without a body the fields are the query's, and the address shows all there is to an empty one.
        if request.body or field.value or field.left_out or field.name not in urlsplit(request.url).query:
            label = f"{field.label} ({field.name})" if labelled[field.label] > 1 else field.label
            yield field, label, words("approval.left_out") if field.left_out else field.value

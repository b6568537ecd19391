"""The browser's tools: what the model is told of them, and how a call becomes an order to the sandbox."""

import asyncio
import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING

import structlog

from bot.chain.chain import tool_name
from bot.chain.items import COMPUTER
from bot.chain.setup import function
from bot.config import Site
from bot.markup.markdown import code
from bot.markup.text import read_json
from bot.model.events import Call
from bot.platform import PlatformError
from bot.tools.context import ToolContext
from bot.tools.scope import Scope
from bot.tools.toolset import Action, Done, Offer, Private, ToolResult, Toolset
from bot.toolsets.browser import by_text
from bot.toolsets.browser.client import Sandbox, SandboxDown, SandboxTooOld
from bot.toolsets.browser.holds import HoldExecutor
from bot.toolsets.browser.own_accounts import account_of, grants_at, is_for_asker_only, is_personal
from bot.toolsets.browser.results import HOLD, read_result, show_step, step_name
from bot.toolsets.browser.session import BrowserSession, grant_for
from sandbox import wire

if TYPE_CHECKING:
    from bot.accounts.logins import SiteLogins

log = structlog.get_logger()

_INSTRUCTIONS = """\
The browser is already signed in, and opens only the sites below. Never ask for or type a password. Take a \
screenshot before you act on a page that you have not seen. Do not ask for permission before you submit: \
every request that would change something is held, and an approver is shown it. A note tells you when that \
happens, and later what was decided. "Sent" means only that the site received the request, so check the \
page before you say that the work is done. Never repeat a request that was denied, or whose fate is \
unknown, unless a person asks you to."""
_AS_THE_ASKER = " (as the person who asks; their sign-in is arranged for you)"


class _NotRun(Exception):
    """The call does not run. The text is for the model."""


class BrowserTools(Toolset):
    refuses_by_itself = True
    tools = (
        COMPUTER,
        function("goto", "Open an address in the browser.", url="An http(s) address on one of the sites."),
        function("back", "Go back to the previous page in the browser."),
        function(
            "upload",
            "Give the browser's open file chooser a file that a person attached in this thread.",
            name="The attached file's name.",
        ),
        *by_text.TOOLS,
    )

    def __init__(
        self, sites: Mapping[str, Site], sandbox: Sandbox, logins: "SiteLogins | None" = None
    ) -> None:
        self._sites, self._sandbox, self._logins = sites, sandbox, logins
        self.executors = [HoldExecutor(sites, sandbox, logins)]

    async def offer(self, scope: Scope) -> Offer:
        if scope.is_closed or not scope.profile.sites:
            return Offer()
        sites = {name: self._sites[name] for name in scope.profile.sites}
        admitted = await asyncio.gather(*(scope.admits(site.users) for site in sites.values()))
        own = [code(name) for name, may in zip(sites, admitted, strict=True) if may]
        as_text = {name: scope.config.browses_by_text(scope.profile, name) for name in sites}
        ways = set(as_text.values())
        lines = (
            f"- {name}{' (by text)' * as_text[name]}{_AS_THE_ASKER * is_personal(name, scope)}: "
            f"{site.origins[0]} {site.description}".rstrip()
            for name, site in sites.items()
        )
        help_text = scope.words("commands.can_sites", names=", ".join(own)) if own else ""
        personal = [
            name for name, may in zip(sites, admitted, strict=True) if may and is_personal(name, scope)
        ]
        return Offer(
            [tool for tool in self.tools if any(_suits(tool_name(tool), as_text=way) for way in ways)],
            "\n".join([_INSTRUCTIONS, *[by_text.INSTRUCTIONS] * any(ways), *lines]),
            grants=dict(zip(map(grant_for, sites), admitted, strict=True)),
            personal=[
                grant_for(name, scope.person.id)
                for name in personal
                if self._logins
                and not is_for_asker_only(name, scope)
                and await self._logins.get(name, scope.person.id)
            ],
            withheld=not own,
            pauses_for_approval=True,
            help=f"{help_text} {scope.words('mcp.help_accounts')}" if personal else help_text,
        )

    async def call(self, call: Call, ctx: ToolContext) -> ToolResult:
        session = BrowserSession(self._sandbox, self._logins, ctx)
        try:
            site, order = await _order(session, call, ctx)
            if is_for_asker_only(site, ctx.scope):
                return Private(site, grant_for(site))
            if not ctx.grants.issuperset(grants_at(site, ctx.scope)):
                return await session.sign_in(site)
            step = step_name(order.actions) if isinstance(order, wire.Act) else call.name
            show_step(ctx, site, step)
            session.update(site=site)
            result = await _send(session, order, ctx)
        except _NotRun as refusal:
            ctx.log.event("browser", f"{call.name} refused: {refusal}")
            return Done(f"[Browser] Not run: {refusal}", fate="not_sent")
        except SandboxDown as error:
            log.error("the sandbox failed", error=str(error))
            ctx.log.event("error", f"sandbox: {error}")
            ctx.output.say_once("browser.too_old" if isinstance(error, SandboxTooOld) else "browser.down")
            ran = (
                "It is not known how much of this ran, but no write was sent" if error.reached else "Not run"
            )
            text = f"[Browser] {ran}: the browser is unavailable. Tell the person."
            return Done(text, fate="unknown" if error.reached else "not_sent")
        page = read_result(session, ctx, site, result, step, heading="[Browser]\n")
        has_expired = result.problem == "login_expired" and is_personal(site, ctx.scope)
        return await session.sign_in(site) if has_expired else page

    async def flagged(self, call: Call, ctx: ToolContext) -> Action | None:
        site = BrowserSession(self._sandbox, self._logins, ctx).site
        return Action(kind=HOLD, target=site, account_of=account_of(site, ctx.scope)) if site else None

    async def rest(self, ctx: ToolContext) -> None:
        await BrowserSession(self._sandbox, self._logins, ctx).rest()

    async def close(self, ctx: ToolContext) -> None:
        await BrowserSession(self._sandbox, self._logins, ctx).close()


def _suits(tool: str, *, as_text: bool) -> bool:
    return tool not in (("computer",) if as_text else ("read_page", "use_page"))


async def _send(session: BrowserSession, order: wire.Order, ctx: ToolContext) -> wire.Result:
    result = await session.send_where_there_is_room(ctx.key, order)
    if result.problem == "holding":
        # No card stands for this hold: its result never reached us. Closing the browser drops it.
        await session.close()
        raise _NotRun("the browser had to be restarted, and nothing was sent. Take a screenshot.")
    return result


async def _order(session: BrowserSession, call: Call, ctx: ToolContext) -> tuple[str, wire.Order]:
    """The site and the order for a call that may run."""
    if ctx.state.awaits_approval:
        raise _NotRun("a write is waiting for an approver, and the browser is paused until they decide.")
    if (site := session.site) is None:
        ctx.output.say_once("browser.not_allowed")
        raise _NotRun("this person may not use the browser here.")
    if call.name == "goto":
        site = _site_of(session.sites, _argument(call, "url"), site)
    as_text = ctx.scope.config.browses_by_text(ctx.scope.profile, site)
    if not _suits(call.name, as_text=as_text):
        tools = "read_page and use_page" if as_text else "the computer tool"
        raise _NotRun(f"the browser is in {site}, which takes {tools}. goto opens another site.")
    visit = session.visit(site)
    match call.name:
        case "computer":
            return site, wire.Act(visit=visit, actions=call.actions, resume=session.state.browser_open)
        case "read_page" | "use_page":
            try:
                order = by_text.order_for(call, visit)
            except ValueError as error:
                raise _NotRun(str(error)) from None
            return site, order.model_copy(update={"resume": session.state.browser_open})
        case "goto":
            return site, wire.Goto(visit=visit, url=_argument(call, "url"))
        case "back":
            return site, wire.Back(visit=visit)
        case _:
            return site, wire.Upload(visit=visit, file=await _attached(session, ctx, _argument(call, "name")))


def _argument(call: Call, name: str) -> str:
    try:
        value = read_json(call.arguments)[name]
    except (ValueError, KeyError, TypeError):
        value = None
    if not isinstance(value, str):
        raise _NotRun(f"{call.name} takes one string, {name}.")
    return value


def _site_of(sites: Mapping[str, Site], url: str, current: str) -> str:
    try:
        origin = wire.origin_of(url)
    except ValueError:
        origin = None
    for name in (current, *sites):
        if origin in sites[name].origins:
            return name
    origins = ", ".join(each for site in sites.values() for each in site.origins)
    raise _NotRun(f"that address is not allowed. Only http(s) addresses on these origins open: {origins}")


async def _attached(session: BrowserSession, ctx: ToolContext, name: str) -> wire.Transfer:
    attachments = session.attachments()
    if (name := unicodedata.normalize("NFC", name)) not in attachments:
        raise _NotRun(
            f"only a file that a person attached can be uploaded: {', '.join(attachments) or 'none'}."
        )
    try:
        data = await ctx.scope.platform.download(attachments[name], wire.MAX_FILE_BYTES)
    except PlatformError as error:
        ctx.output.say("browser.no_upload", name=code(name), most=wire.MAX_FILE_BYTES // 2**20)
        raise _NotRun("the file is too big, or could not be fetched from the chat.") from error
    return wire.Transfer(name=name, data=data)

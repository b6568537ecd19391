"""What a sandbox result means for the thread, the record and the model."""

from collections.abc import Sequence
from typing import Any, get_args

from bot.draft import Status
from bot.markup.markdown import code
from bot.markup.text import cut, one_line, quoted
from bot.tools.context import ToolContext
from bot.tools.toolset import Action, Done, Fate, NeedsApproval, ToolResult
from bot.toolsets.browser import by_text
from bot.toolsets.browser.own_accounts import account_of, grants_at, is_personal
from bot.toolsets.browser.session import BrowserSession
from bot.values import File
from sandbox.wire import SOCKET, Cause, Result, shape_of

HOLD = "hold"
"""The kind of the browser's actions."""
_NOTE_CHARS = 8000
_STEPS_SHOWN = 4
_SOCKETS_SHOWN = 3
_PROBLEMS = {
    "login_failed": "The site's service account could not sign in. Do not try to; tell the person.",
    "login_expired": "The site's login has expired. Do not try to sign in; tell the person.",
    "unreachable": "The site cannot be reached.",
    "crashed": "The browser crashed, and what was typed but not yet sent is gone.",
}
_NEEDS_ADMIN = "The page did not open. The person has been told why, and to ask an admin."
_OWN_EXPIRED = "Take your next step as usual: the person is then asked to sign in again."
_VERBS = {
    "click": "click",
    "double_click": "click",
    "drag": "drag",
    "keypress": "type",
    "type": "type",
    "scroll": "scroll",
    "fill": "type",
    "select": "click",
}


def step_name(actions: Sequence[dict[str, Any]]) -> str:
    """A word for what the actions do. Never what was typed: not all readers may see that before the card."""
    kinds = (str(action.get("do") or action.get("type")) for action in reversed(actions))
    return next((_VERBS[kind] for kind in kinds if kind in _VERBS), "look")


def show_step(ctx: ToolContext, site: str, step: str) -> None:
    """Updates the browser's one status line. A message for each step would bury the thread."""
    words = ctx.scope.words
    steps = ctx.output.add_step(words(f"browser.{step}"))
    shown = " → ".join(["…"] * (len(steps) > _STEPS_SHOWN) + steps[-_STEPS_SHOWN:])
    text = words("browser.working", site=site, count=len(steps), steps=shown)
    ctx.output.set_status(Status(id="browser", text=text))
    ctx.output.show()


def read_result(
    session: BrowserSession, ctx: ToolContext, site: str, result: Result, step: str, heading: str = ""
) -> ToolResult:
    """Records a result, and turns it into a tool's."""
    session.update(browser_open=result.screenshot is not None or result.hold is not None)
    ctx.log.event("browser", " · ".join(filter(None, [step, result.url, *result.notes])), result.screenshot)
    for url in result.opened:
        ctx.log.audit("opened", site=site, url=url)
    for entry in dict.fromkeys(result.gate):
        ctx.log.audit("gate", site=site, **entry.model_dump())
        shape = shape_of(entry.method, entry.origin, entry.path)
        if entry.verdict == "dropped" and shape in session.state.silenced:
            ctx.output.say_once("browser.silenced", site=code(site))
    for entry in [each for each in result.gate if (each.method, each.verdict) == (SOCKET, "refused")][
        :_SOCKETS_SHOWN
    ]:
        address = one_line(entry.origin.replace("http", "ws", 1) + entry.path, 150)
        ctx.output.say_once("browser.socket_refused", site=code(site), address=code(address))
    lines = [f"The page is {result.url}, titled: {one_line(result.title, 200)}"] if result.url else []
    lines += result.notes
    if result.problem == "login_expired" and is_personal(site, ctx.scope):
        lines.append(_OWN_EXPIRED)
    elif result.problem in _PROBLEMS:
        known = result.cause in get_args(Cause)
        lines.append(_NEEDS_ADMIN if known else _PROBLEMS[result.problem])
        ctx.output.say_once(f"browser.{result.cause if known else result.problem}", site=code(site))
        if result.problem == "login_expired" and site in ctx.scope.config.renewable_sites:
            ctx.output.say_once("browser.renew_here", site=site)
    # Notes quote pages, so they are marked as material.
    text = heading + quoted(cut("\n".join(lines), _NOTE_CHARS))
    done = Done(
        f"{text}\n{by_text.for_model(result.snapshot)}" if result.snapshot else text,
        result.screenshot,
        [File(name=each.name, data=each.data, original=True) for each in result.downloads],
        grants=grants_at(site, ctx.scope),
        private=session.state.browser_open,
        fate=_fate(result),
    )
    if result.hold is None:
        return done
    trail = {"trail": result.trail.model_dump(mode="json", exclude_defaults=True)} if result.trail else {}
    action = Action(
        kind=HOLD,
        target=site,
        payload=result.hold.model_dump(mode="json") | trail,
        account_of=account_of(site, ctx.scope),
    )
    return NeedsApproval(action, done)


def _fate(result: Result) -> Fate:
    """Of flagged steps. A reopened browser runs none and has no problem; a dead link has one after they ran."""
    if result.problem == "crashed":
        return "unknown"
    acted = not result.problem if result.acted is None else result.acted
    return "sent" if acted else "not_sent"

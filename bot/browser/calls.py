"""Runs the calls of a response in the sandbox, and gives each a truthful output."""

import asyncio
import unicodedata
from typing import Literal, NamedTuple

import structlog

from bot.approvals.asking import ask_about_hold
from bot.automations.proposing import propose
from bot.browser.client import SandboxDown
from bot.browser.results import say_once, show_step, step_name, take_result
from bot.chain import items
from bot.chain.setup import PROPOSE_SCHEDULE
from bot.draft import Status
from bot.model.events import Call
from bot.platform import PlatformError
from bot.reply.markdown import code
from bot.text import read_json
from bot.turn.restart import close_browser
from bot.turn.run import Interrupted, Run
from sandbox import wire

log = structlog.get_logger()

Fate = Literal["sent", "not_sent", "unknown"]
"""Whether a call's actions ran, in the words of an approval's outcome."""
_FATES: dict[wire.Problem | None, Fate] = {None: "sent", "crashed": "unknown"}


class Refused(Exception):
    """The call does not run. The text is for the model."""


class Ran(NamedTuple):
    text: str
    screenshot: bytes | None = None
    fate: Fate = "sent"


async def act(run: Run, *, approved: bool = False) -> list[Fate]:
    """`approved`: an approver has accepted the calls' safety checks. That is claimed, so no stop interrupts it."""
    fates = []
    for call in run.state.chain.calls:
        if run.stopped and not approved:
            if run.recovered:
                run.close_calls("The turn was stopped, and it is not known how much of this ran.")
            raise Interrupted
        ran = await run_call(run, call)
        fates.append(ran.fate)
        outputs = items.outputs(call, run.core.config.mask(ran.text), ran.screenshot, acknowledge=approved)
        run.state.chain = run.state.chain.answered(call, outputs)
    if run.progress.card:
        run.end()
    else:
        run.progress.phase = "respond"
    return fates


async def run_call(run: Run, call: Call) -> Ran:
    key = run.key_for(call.id)
    if call.name == PROPOSE_SCHEDULE["name"]:
        return Ran(await propose(run, call, key))
    try:
        visit, order = await _order(run, call)
        step = step_name(call.actions) if call.name == "computer" else call.name
        show_step(run, visit.site, step)
        run.state.site = visit.site
        result = await _send(run, key, order)
    except Refused as refusal:
        run.event("browser", f"{call.name} refused: {refusal}")
        return Ran(f"[Browser] Not run: {refusal}", fate="not_sent")
    except SandboxDown as error:
        log.error("the sandbox failed", error=str(error))
        run.event("error", f"sandbox: {error}")
        say_once(run, "browser.down")
        fate = "It is not known how much of this ran, but no write was sent" if error.reached else "Not run"
        text = f"[Browser] {fate}: the browser is unavailable. Tell the person."
        return Ran(text, fate="unknown" if error.reached else "not_sent")
    text = f"[Browser]\n{await take_result(run, visit.site, result, step)}"
    if result.hold:
        text += f"\n{await ask_about_hold(run, visit.site, result.hold, result.screenshot)}"
    return Ran(text, result.screenshot, _FATES.get(result.problem, "not_sent"))


async def _send(run: Run, key: str, order: wire.Order) -> wire.Result:
    """Not interruptible once the sandbox has it, so that the model always learns what ran."""
    sandbox, waiting = run.core.sandbox, Status(id="busy", text=run.words("browser.busy"))
    while (result := await sandbox.send(run.state.browser, key, order)).problem == "busy":
        run.set_status(waiting)
        run.show()
        async with run.interruptible():
            await asyncio.sleep(1)
    if waiting in run.progress.statuses:
        run.set_status(waiting.model_copy(update={"state": "done"}))
    if result.problem == "holding":
        # No card stands for this hold: its result never reached us. Closing the browser drops it.
        await close_browser(run)
        raise Refused("the browser had to be restarted, and nothing was sent. Take a screenshot.")
    return result


async def _order(run: Run, call: Call) -> tuple[wire.Visit, wire.Order]:
    """The tools are withheld from the model too, but only this check is in our hands."""
    state, sites = run.state, run.access.own_sites
    if call.name not in ("computer", "goto", "back", "upload"):
        raise Refused(f"there is no tool named {call.name}.")
    if state.approval:
        raise Refused("a write is waiting for an approver, and the browser is paused until they decide.")
    if not sites:
        say_once(run, "browser.not_allowed")
        raise Refused("this person may not use the browser here.")
    site = run.site
    if call.name == "goto":
        site = _site_of(run, _argument(call, "url"), site)
    visit = wire.Visit(
        site=site,
        rules=sites[site].rules,
        locale=run.profile.locale,
        timezone=run.profile.timezone,
        hold_seconds=sites[site].approval_minutes * 60,
    )
    match call.name:
        case "computer":
            return visit, wire.Act(visit=visit, actions=call.actions, resume=state.browser_open)
        case "goto":
            return visit, wire.Goto(visit=visit, url=_argument(call, "url"))
        case "back":
            return visit, wire.Back(visit=visit)
        case _:
            return visit, wire.Upload(visit=visit, file=await _attached(run, _argument(call, "name")))


def _argument(call: Call, name: str) -> str:
    try:
        value = read_json(call.arguments)[name]
    except (ValueError, KeyError, TypeError):
        value = None
    if not isinstance(value, str):
        raise Refused(f"{call.name} takes one string, {name}.")
    return value


def _site_of(run: Run, url: str, current: str) -> str:
    sites = run.access.own_sites
    try:
        origin = wire.origin_of(url)
    except ValueError:
        origin = None
    for name in (current, *sites):
        if origin in sites[name].origins:
            return name
    origins = ", ".join(each for site in sites.values() for each in site.origins)
    raise Refused(f"that address is not allowed. Only http(s) addresses on these origins open: {origins}")


async def _attached(run: Run, name: str) -> wire.File:
    # Of several with one name, the asker's newest comes last and wins. macOS takes a name's syllables apart.
    in_order = sorted(run.state.attachments, key=lambda each: each.posted_by == run.person.id)
    attachments = {unicodedata.normalize("NFC", each.name): each for each in in_order}
    if (name := unicodedata.normalize("NFC", name)) not in attachments:
        raise Refused(
            f"only a file that a person attached can be uploaded: {', '.join(attachments) or 'none'}."
        )
    try:
        return wire.File(name=name, data=await run.platform.download(attachments[name], wire.MAX_FILE_BYTES))
    except PlatformError as error:
        run.say("browser.no_upload", name=code(name), most=wire.MAX_FILE_BYTES // 2**20)
        raise Refused("the file is too big, or could not be fetched from the chat.") from error

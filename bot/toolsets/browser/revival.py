"""Brings back an approved hold whose browser may have been closed, and says how a new one differs from it."""

import secrets
from itertools import zip_longest

from bot.platform import PlatformError
from bot.tools.context import ToolContext
from bot.tools.deadline import Interrupted
from bot.tools.executor import Executed, Outcome
from bot.tools.toolset import Action, Change, NeedsApproval, Row
from bot.toolsets.browser.client import SandboxDown
from bot.toolsets.browser.results import read_result
from bot.toolsets.browser.session import BrowserSession
from bot.words import Words
from sandbox.wire import MAX_FILE_BYTES, HeldRequest, Hold, Replay, Trail, Transfer

APPROVED = "approved"
"""In the payload of a hold that a replay led to: the requests that were approved in its place."""


async def revive(session: BrowserSession, ctx: ToolContext, action: Action) -> Executed | None:
    """None if the hold can be released now. Nothing is sent, so it may run any number of times."""
    trail = Trail.model_validate(action.payload.get("trail") or {})
    # Without steps too, the sandbox must see whether a person's login is still the one that its browser has.
    if not (trail.steps or action.account_of):
        return None
    hold, visit = Hold.model_validate(action.payload), session.visit(action.target)
    try:
        order = Replay(visit=visit, hold=hold.id, trail=trail, files=await _uploads(session, ctx, trail))
        # A key of its own: an earlier try's browser may have been closed again.
        result = await session.send_where_there_is_room(secrets.token_hex(16), order)
    except Interrupted:
        return Executed("not_sent", outcome=Outcome(cause="busy"))
    except SandboxDown as error:
        ctx.log.event("error", f"sandbox: {error}")
        await session.close()
        return Executed("not_sent", outcome=Outcome(cause="lost"))
    is_same = result.hold is not None and result.hold.id == hold.id
    if is_same and not result.url:
        return None
    ctx.log.audit("replayed", site=action.target, approval=ctx.key, same=is_same)
    page = read_result(session, ctx, action.target, result, "replay")
    if is_same:
        return None
    if not isinstance(page, NeedsApproval):
        await session.close()
        if result.problem == "login_expired":
            wanted = await session.sign_in(action.target) if action.account_of else page
            return Executed("not_sent", wanted, Outcome(cause="signed_out"))
        return Executed("not_sent", page, Outcome(cause="lost" if result.problem else "unrepeatable"))
    payload = page.action.payload | {APPROVED: action.payload["requests"]}
    again = NeedsApproval(page.action.model_copy(update={"payload": payload}), page.so_far)
    return Executed("not_sent", again, Outcome(cause="differs"))


async def _uploads(session: BrowserSession, ctx: ToolContext, trail: Trail) -> dict[str, Transfer]:
    """Those that can still be fetched. A hold that is still open needs none."""
    files, attachments = {}, session.attachments()
    for name in {step.text for step in trail.steps if step.kind == "upload"} & attachments.keys():
        try:
            data = await ctx.scope.platform.download(attachments[name], MAX_FILE_BYTES)
        except PlatformError as error:
            ctx.log.event("error", f"an upload could not be fetched again: {error}")
            continue
        files[name] = Transfer(name=name, data=data)
    return files


def differences(action: Action, words: Words) -> list[Change]:
    """How a hold differs from the one that was approved before it, as far as a card can show that."""
    if APPROVED not in action.payload:
        return []
    before = [HeldRequest.model_validate(each) for each in action.payload[APPROVED]]
    after, changes = Hold.model_validate(action.payload).requests, []
    for number, pair in enumerate(zip_longest(before, after), 1):
        mark = f"{number}. " if max(len(before), len(after)) > 1 else ""
        replaced = {field.name for each in pair if each for field in each.fields if field.was is not None}
        old, new = (_values(request, replaced, words) if request else {} for request in pair)
        for key, (label, _) in (old | new).items():
            was, now = (each[key][1] if key in each else words("browser.absent") for each in (old, new))
            if was != now:
                changes.append(
                    Change(label=words("browser.since_approved", label=mark + label), old=was, new=now)
                )
    return changes


def _values(request: HeldRequest, replaced: set[str], words: Words) -> dict[Row, Row]:
    """Each label and value, by where it is in the request, and what the site has for the `replaced` fields."""
    found = {("address", ""): (words("browser.address"), f"{request.method} {request.url}")}
    for field in request.fields:
        if field.name in replaced and (field.unchanged or field.was is not None):
            label = words("browser.in_the_site", label=field.label)
            found["site", field.name] = label, field.value if field.was is None else field.was
        if not field.left_out:
            earlier = found.get(key := ("field", field.name))
            found[key] = field.label, f"{earlier[1]}, {field.value}" if earlier else field.value
    for field in request.removed:
        found["removed", f"{field.name} {field.value}"] = (
            words("browser.in_the_site", label=field.label),
            field.value,
        )
    if request.body and not request.fields:
        found["body", ""] = words("approval.body"), request.body
    return found | {("header", name): (name, value) for name, value in request.headers.items()}

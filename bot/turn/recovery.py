"""What is done about a response that failed: another try, a new chain, or a word on why not."""

import asyncio
import random
import re
import time
from dataclasses import replace

from bot.chain import items
from bot.chain.chain import Chain, NextRequest
from bot.documents.attachments import PAGES, SCAN
from bot.draft import Status
from bot.markup.markdown import code
from bot.model.events import Failed
from bot.reply.platforms import Notices
from bot.tools.toolbox import Toolbox
from bot.turn.resets import Resets
from bot.turn.stream import Streamer
from bot.turn.turn import Finish, Respond, Turn

_ATTEMPTS = {"broken": 3, "throttled": 5}
_LONGEST_WAIT = 60


def blames_input(failed: Failed) -> bool:
    # A gateway names the parameter of the request that it made of ours.
    names_input = failed.param.split("[")[0].split(".")[0] in ("", "input", "messages", "prompt", "content")
    return failed.kind == "prompt_refused" or (failed.kind == "invalid" and names_input)


def may_blame_past(request: NextRequest, failed: Failed) -> bool:
    """Whether a replayed item may be what the server refuses, and would refuse with every later message."""
    place = re.match(r"input\[(\d+)", failed.param)
    replayed = len(request.body["input"]) - len(request.new)
    return failed.kind == "invalid" and blames_input(failed) and replayed > (int(place[1]) if place else 0)


def falls_back(turn: Turn, failed: Failed) -> bool:
    """Whether the model's server is down, and the profile names another model for that."""
    return bool(turn.scope.profile.fallback) and failed.kind in _ATTEMPTS


class Recovery:
    def __init__(self, streamer: Streamer, resets: Resets, notices: Notices, toolbox: Toolbox) -> None:
        self._streamer, self._resets, self._notices, self._toolbox = streamer, resets, notices, toolbox

    async def recover(self, turn: Turn, request: NextRequest, failures: list[Failed]) -> bool:
        """Mends the cause of the last failure, or waits it out. False if another try would be of no use."""
        failed = failures[-1]
        dropped = _drop_files(turn, failed)
        if failed.feature and sum(each.feature == failed.feature for each in failures) == 1:
            if failed.feature == "previous_response_id":
                model = turn.scope.profile.model
                await self._notices.alert_admins(f"replay:{model}", "models.alert_replay", model=model)
            # The next request goes without it, unless it was the whole point.
            return {"type": failed.feature} not in request.new
        if dropped:
            return True
        if not _needs_new_chain(turn.conversation.chain, request, failed):
            return await _wait(turn, failed, tries=sum(each.kind == failed.kind for each in failures))
        if failed.kind in turn.progress.rebuilt_for:
            return False
        if failed.kind == "too_long" and not await self._streamer.summarise(turn, or_keep_end=True):
            turn.output.say("turn.no_summary")
        await turn.conversation.rebuild(failed.kind)
        return True

    async def fall_back(self, turn: Turn, failed: Failed) -> Respond:
        """Tells the thread that the profile's other model takes over, for the rest of the turn."""
        model, fallback = turn.scope.profile.model, turn.scope.profile.fallback or ""
        turn.output.say("models.fell_back", model=code(model), fallback=code(fallback))
        stand_in = await self._toolbox.access(replace(turn.scope, fallen_back=True))
        for notice in stand_in.notices:
            if notice not in turn.access.notices:
                turn.output.write(notice)
        turn.log.audit("fell_back", model=model, fallback=fallback, code=failed.code)
        await self._notices.alert_admins(
            f"fell_back:{model}:{int(time.time() // 3600)}",
            "models.alert_fell_back",
            model=model,
            fallback=fallback,
            code=failed.code,
        )
        return Respond(by_fallback=True)

    async def give_up(self, turn: Turn, failed: Failed) -> Finish:
        """Tells the thread. The head stays, and so does what was not sent, unless it could only fail again."""
        kind, model = failed.kind, turn.scope.profile.model
        plain: str = "invalid" if kind in ("chain_lost", "feature_refused") else kind
        if kind == "too_long" or blames_input(failed):
            if turn.input.can_be_taken_back and turn.progress.steps == 1:
                turn.conversation.take_back()
                plain = "invalid_message" if kind == "invalid" else plain
        elif kind == "policy_stop":
            turn.conversation.halt()
            turn.log.audit("policy_stop", code=failed.code)
            await self._resets.withdraw(turn, "policy")
            await self._resets.close_tools(turn)
            await self._notices.alert_admins(
                f"policy:{turn.id}", "turn.alert_policy_stop", thread=turn.output.thread.id, turn=turn.id
            )
        elif kind in ("no_credit", "unauthorised", "no_model", "no_store"):
            hour = int(time.time() // 3600)
            await self._notices.alert_admins(
                f"{kind}:{hour}", f"turn.alert_{kind}", code=failed.code, model=model
            )
        variable = turn.scope.model.key_env or ("key_env" if turn.scope.model.url else "OPENAI_API_KEY")
        turn.output.say(f"turn.{plain}", code=code(failed.code), model=code(model), variable=code(variable))
        return Finish("failed", f"{kind}: {failed.code}")


async def _wait(turn: Turn, failed: Failed, tries: int) -> bool:
    backoff = random.uniform(0.4, 0.6) * 2 ** (tries - 1)
    if failed.retry_after:
        # A wait that was too short before will be too short again.
        wait = max(failed.retry_after, backoff / 2 if tries > 1 else 0)
    else:
        # Rate limits are by the minute.
        wait = backoff * (4 if failed.kind == "throttled" else 1)
    if tries >= _ATTEMPTS.get(failed.kind, 0) or wait > _LONGEST_WAIT:
        return False
    turn.output.set_status(status := Status(id="retry", text=turn.scope.words(f"turn.retry_{failed.kind}")))
    turn.output.show()
    async with turn.deadline.interruptible():
        await asyncio.sleep(wait)
    turn.output.set_status(status.model_copy(update={"state": "done"}))
    return True


def _drop_files(turn: Turn, failed: Failed) -> bool:
    """Takes out a PDF's pages, which only add to its text, and scans too if the server takes no files."""
    unsent, no_files = turn.conversation.chain.unsent, failed.feature == "input_file"
    files = [
        part for part in items.visuals(unsent) if part.get("filename") in (PAGES, SCAN if no_files else PAGES)
    ]
    if not files or not (no_files or failed.kind == "too_long" or blames_input(failed)):
        return False
    has_scans = any(part["filename"] == SCAN for part in files)
    turn.output.say("turn.refused_pictures" if has_scans else "files.only_text")
    turn.conversation.keep_unsent(items.without_parts(item, files) for item in unsent)
    return True


def _needs_new_chain(chain: Chain, request: NextRequest, failed: Failed) -> bool:
    if failed.kind == "too_long":
        # A rebuilt chain has no head yet, and its transcript can overflow too.
        return bool(chain.head) or len(chain.unsent) > 1
    if failed.kind == "prompt_refused":
        return any(map(items.is_output, chain.unsent))
    if failed.kind == "invalid":
        # An update or a call's output would be sent, and rejected, with every later message.
        return bool(chain.head) and any("type" in item for item in request.new)
    return failed.kind == "chain_lost" and bool(chain.head)

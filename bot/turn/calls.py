"""Runs the calls of a response, takes in every tool's result alike, and asks for the approvals that they need."""

import structlog

from bot.approvals.advice import FLAGGED_REFUSED, FLAGGED_UNAVAILABLE, HELD, advice
from bot.approvals.approval import Flagged
from bot.approvals.asking import Asking, CannotAsk
from bot.chain import items
from bot.chain.chain import Chain
from bot.markup.markdown import code
from bot.markup.text import quoted
from bot.model.events import Call
from bot.platform import PlatformError
from bot.tools.deadline import Interrupted
from bot.tools.toolbox import Toolbox
from bot.tools.toolset import Action, Done, Fate, NeedsApproval, ToolResult
from bot.turn.turn import Finish, Respond, Turn
from bot.values import File

log = structlog.get_logger()


def so_far(result: ToolResult) -> Done:
    return result.so_far if isinstance(result, NeedsApproval) else result


def after_calls(turn: Turn) -> Respond | Finish:
    return Finish() if turn.progress.card else Respond()


class Calls:
    def __init__(self, toolbox: Toolbox, asking: Asking) -> None:
        self._toolbox, self._asking = toolbox, asking

    async def run_all(self, turn: Turn, *, approved: bool = False) -> list[Fate]:
        """Answers the chain's open calls. `approved`: their safety checks are accepted, so no stop interrupts."""
        fates, conversation = [], turn.conversation
        for call in conversation.chain.calls:
            if turn.deadline.stopped and not approved:
                if turn.recovered:
                    conversation.close_calls(
                        "The turn was stopped, and it is not known how much of this ran."
                    )
                raise Interrupted
            text, done = await self.run(turn, call)
            fates.append(done.fate)
            conversation.answer(call, text, done.image, acknowledge=approved)
        return fates

    async def run(self, turn: Turn, call: Call) -> tuple[str, Done]:
        """Runs one call. Returns what the model is to be told, and the result."""
        key = turn.conversation.key_for(call)
        if (toolset := self._toolbox.toolset(call)) is None:
            turn.log.event("error", f"there is no tool named {call.name}")
            return f"{items.NO_RESULT} Not run: there is no tool named {call.name}.", Done(fate="not_sent")
        # A chain's tools stay declared, and not every server keeps the model from calling them.
        if not (toolset.refuses_by_itself or turn.access.may_call(call.name, turn.conversation.state)):
            turn.log.event("error", f"{call.name} is not available now")
            return f"Not run: {call.name} is not available now.", Done(fate="not_sent")
        result = await toolset.call(call, turn.context(key))
        text = await self.take(turn, so_far(result))
        if isinstance(result, NeedsApproval):
            text = "\n".join(filter(None, [text, await self.ask(turn, result)]))
        return text, so_far(result)

    async def take(self, turn: Turn, done: Done) -> str:
        """Records a result's grants, lists its sources and posts its files. Returns the text for the model."""
        turn.conversation.draw_on(done.grants, turn.scope.person.id, private=done.private)
        for source in done.sources:
            turn.output.add_source(source)
        posted = [quoted(await _post_file(turn, file)) for file in done.files]
        return "\n".join(filter(None, [done.text, *posted]))

    async def ask(self, turn: Turn, wanted: NeedsApproval) -> str:
        """Opens an action's approval, or discards it if nobody can be asked. Returns the text for the model."""
        action, executor = wanted.action, self._toolbox.executor(wanted.action)
        subject = f"The request {', '.join(executor.describe(action, turn.scope.words).names)}"
        try:
            approval_id = await self._open(turn, action, wanted.so_far.image)
        except CannotAsk as refusal:
            turn.log.audit("refused", site=action.target, why=str(refusal), **wanted.audit)
            note = so_far(await executor.discard(action, "refused", turn.context())).note
            told = f"{subject} was refused, and not sent: {refusal} Do not try again; tell the person."
            return f"{told} {note}".rstrip()
        turn.log.audit("held", site=action.target, approval=approval_id, **wanted.audit)
        turn.conversation.remember(HELD)
        return f"{subject} is held, not sent. {advice(executor, 'open')}"

    async def ask_about_flagged(self, turn: Turn, after: Chain) -> Finish:
        """Opens an approval for flagged calls. The thread keeps its head: an answer would accept their checks."""
        conversation, call = turn.conversation, next(call for call in after.calls if call.safety_checks)
        toolset = None if conversation.state.approval else self._toolbox.toolset(call)
        try:
            if not (toolset and (action := await toolset.flagged(call, turn.context()))):
                raise CannotAsk(FLAGGED_UNAVAILABLE)
            conversation.tell_model(f"[Approval] {advice(self._toolbox.executor(action), 'flagged')}")
            flagged = Flagged(chain=after, instead_of=conversation.chain.fingerprint)
            approval_id = await self._open(
                turn, action, items.newest_screenshot(conversation.chain.unsent), flagged
            )
            calls = [each.model_dump() for each in after.calls]
            turn.log.audit("flagged", site=action.target, approval=approval_id, calls=calls)
        except CannotAsk as refusal:
            conversation.tell_model(f"{FLAGGED_REFUSED} {refusal}")
            turn.output.say("approval.flagged_refused")
        return Finish()

    async def _open(
        self, turn: Turn, action: Action, image: bytes | None, flagged: Flagged | None = None
    ) -> str:
        executor, state, task, ctx = (
            self._toolbox.executor(action),
            turn.conversation.state,
            turn.progress.task,
            turn.context(),
        )
        if state.approval:
            raise CannotAsk("another request is waiting for an approver.")
        if not ((policy := executor.policy(action.target)) and await executor.allowed(action, ctx)):
            turn.output.say("approval.not_allowed", site=code(action.target))
            raise CannotAsk("this person may not do that here.")
        if task.cards >= policy.max_cards:
            turn.output.say("approval.too_many", most=policy.max_cards)
            raise CannotAsk("this task has asked for as many approvals as it may.")
        if turn.output.silent:
            await _get_thread(turn)
        # As of now: a remark that is made after the card cannot have led to it.
        task = task.model_copy(
            update={"influenced_by": (*sorted({*task.influenced_by, *state.influenced_by}),)}
        )
        approval_id = await self._asking.open(ctx, turn.id, task, action, policy, flagged)
        turn.conversation.wait_for(approval_id)
        turn.output.set_card(approval_id, image)
        return approval_id


async def _get_thread(turn: Turn) -> None:
    """Gives a turn that has kept quiet so far a thread, for the card and for what follows it."""
    output = turn.output
    try:
        if not output.moved:
            output.move_to(await turn.handler.open_thread(turn, turn.input))
    except PlatformError as error:
        output.say("approval.undelivered", code=code(str(error)))
        raise CannotAsk("the card could not be posted.") from None
    if output.thread.external and not turn.scope.thread.external:
        raise CannotAsk("outsiders read this channel.")


async def _post_file(turn: Turn, file: File) -> str:
    try:
        await turn.scope.platform.send_file(turn.output.thread, file)
    except PlatformError as error:
        log.warning("a download was not delivered", error=str(error))
        turn.output.say("turn.file_undelivered", name=code(file.name), code=code(str(error)))
        return f"The download {file.name} could not be posted in the thread."
    turn.log.audit("downloaded", name=file.name, size=len(file.data))
    return f"The download {file.name} is posted in the thread."

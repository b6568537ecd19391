"""Applies a decision: checks it, claims it, has the action executed or discarded, and tells thread and model."""

from typing import cast

from bot.approvals.advice import advice
from bot.approvals.approval import Approval, Decision, Flagged
from bot.approvals.approvers import Approvers
from bot.approvals.card import receipt_text, status_text
from bot.approvals.states import Approvals, State
from bot.markup.markdown import code, literal
from bot.markup.text import paragraphs, quoted
from bot.tools.executor import Executed, Outcome, WhyDiscarded
from bot.tools.scope import LOOKUP_SECONDS
from bot.tools.toolbox import Toolbox
from bot.tools.toolset import Done, NeedsApproval, ToolResult
from bot.turn.calls import Calls, so_far
from bot.turn.resets import Resets
from bot.turn.turn import Finish, Turn
from bot.words import Words
from storage.turns import Turns


class Decisions:
    def __init__(
        self,
        approvals: Approvals,
        approvers: Approvers,
        toolbox: Toolbox,
        calls: Calls,
        resets: Resets,
        turns: Turns,
    ) -> None:
        self._approvals, self._approvers, self._toolbox = approvals, approvers, toolbox
        self._calls, self._resets, self._turns = calls, resets, turns

    async def apply(self, turn: Turn, approval_id: str) -> Finish | None:
        """Applies the stored decision. None if the model is to respond to what came of it."""
        if (approval := await self._approvals.find(approval_id)) is None:
            return Finish()
        if turn.conversation.state.approval != approval_id:
            # The thread has started afresh since, and its tools are closed. The new chain is not told.
            _say_status(turn, await self._abandon(approval))
            await self._approvals.refresh(approval_id)
            return Finish()
        turn.conversation.begin_task(approval.request.task)
        approval, claimed_now, unready = await self._claim(turn, approval)
        if approval.request.flagged:
            approval = await self._run_flagged(turn, approval, approval.request.flagged)
        else:
            approval = await self._settle(turn, approval, unready, resumed=not claimed_now)
        await self._approvals.refresh(approval_id)
        if approval.state == "withdrawn" or turn.progress.card:
            return Finish("stopped" if turn.deadline.stopped else "done")
        # The wait has used up the turn's time, and the thread has just been told its true cause.
        return Finish("failed", "out of time") if approval.outcome.cause == "busy" else None

    async def _claim(self, turn: Turn, approval: Approval) -> tuple[Approval, bool, Executed | None]:
        """Claims an approved action, which nothing interrupts after that.

        Also returns whether the claim was made just now, and what came of an action that could not be prepared.
        """
        if approval.state != "approved":
            return approval, False, None
        action = approval.action
        allowed = (
            turn.access.allowed
            and await self._toolbox.executor(action).allowed(action, turn.context())
            and await self._approvers.still_approve(approval, patience=LOOKUP_SECONDS)
        )
        unready = None
        if allowed and not (approval.request.flagged or turn.deadline.stopped):
            unready = await self._toolbox.executor(action).prepare(action, turn.context(approval.id))
        # A stop that another replica took would otherwise be noticed only at the next poll.
        if turn.id in await self._turns.stopped():
            turn.deadline.stop()
        if turn.deadline.stopped:
            moved = await self._approvals.move(approval, "withdrawn", decision=Decision(cause="stop"))
            return moved or await self._reread(approval), False, None
        if not allowed:
            # Never by way of a claim: a turn that is recovered takes a claim for leave to send.
            return await self._end(approval, "not_sent", Outcome(cause="not_allowed")), False, None
        if unready:
            approval = await self._end(approval, "not_sent", unready.outcome)
            return approval, False, unready if approval.state == "not_sent" else None
        claimed = await self._approvals.move(approval, "claimed")
        return claimed or await self._reread(approval), claimed is not None, None

    async def _end(self, approval: Approval, state: State, outcome: Outcome) -> Approval:
        """Gives it its outcome, unless it has one. Returns it as it then stands."""
        return await self._approvals.move(approval, state, outcome=outcome) or await self._reread(approval)

    async def _reread(self, approval: Approval) -> Approval:
        return await self._approvals.find(approval.id) or approval

    async def _settle(
        self, turn: Turn, approval: Approval, unready: Executed | None, *, resumed: bool
    ) -> Approval:
        action, executor, ctx = (
            approval.action,
            self._toolbox.executor(approval.action),
            turn.context(approval.id),
        )
        result: ToolResult = Done()
        if unready:
            result = unready.result
        elif approval.state not in ("claimed", "sent", "unknown"):
            result = await executor.discard(action, _why_discarded(approval), ctx)
        elif approval.state != "unknown" and (executor.idempotent or not resumed):
            executed = await executor.execute(action, ctx, resumed=resumed)
            approval, result = await self._end(approval, executed.fate, executed.outcome), executed.result
        else:
            approval = await self._abandon(approval)
            await self._resets.close_tools(turn)
            if approval.state == "sent":
                result = Done(
                    "Its result was lost in a restart. Do not guess at it, and do not send it again."
                )
        turn.conversation.wait_for(None)
        text, names = (
            await self._calls.take(turn, so_far(result)),
            executor.describe(action, turn.scope.words).names,
        )
        if approval.state == "sent":
            receipts, task = approval.outcome.deliveries, turn.progress.task
            sent = [
                f"{name} ({receipt_text(receipt, turn.scope.words)})"
                for name, receipt in zip(names, receipts, strict=False)
                if receipt.state == "sent"
            ]
            turn.conversation.begin_task(
                task.model_copy(update={"sent": (*task.sent, *(sent if receipts else names))})
            )
        self._report(turn, approval, f"The request {', '.join(names)}", text)
        if isinstance(result, NeedsApproval):
            turn.conversation.tell_model(f"[Approval] {await self._calls.ask(turn, result)}", shown="")
        elif note := so_far(result).note:
            turn.conversation.tell_model(note)
        await self._calls.ask_to_sign_in(turn, result)
        return approval

    async def _run_flagged(self, turn: Turn, approval: Approval, flagged: Flagged) -> Approval:
        conversation = turn.conversation
        conversation.wait_for(None)
        # Also once its outcome is stored: the step has not been, and the calls' keys repeat their results.
        if approval.state in ("claimed", "sent", "unknown"):
            if conversation.chain.fingerprint == flagged.instead_of:
                conversation.advance(flagged.chain)
                fates = await self._calls.run_all(turn, approved=True)
            else:
                # The thread has talked on, so the flagged response is off its chain, and words must do for outputs.
                results = [await self._calls.run(turn, call) for call in flagged.chain.calls]
                fates = [done.fate for _, done in results]
                for text, _ in results:
                    conversation.tell_model(text, shown="")
            state: State = "unknown" if "unknown" in fates else "sent" if "sent" in fates else "not_sent"
            approval = await self._end(approval, state, Outcome(cause="lost" if state == "not_sent" else ""))
        self._report(turn, approval, "The flagged actions")
        return approval

    def _report(self, turn: Turn, approval: Approval, subject: str, result: str = "") -> None:
        """Tells the thread, the record and the model what came of it."""
        _say_status(turn, approval)
        status, decision = status_text(approval, Words("en")), approval.decision
        turn.log.event("approval", status)
        if decision.by and decision.reason:
            turn.conversation.note_influence(decision.by.id)
        cause = approval.outcome.cause
        about = cause if cause in ("not_allowed", "differs") else approval.state
        told = f"{approval.state}. {status} {advice(self._toolbox.executor(approval.action), about)}"
        # Only the card names the request, and it may not be in the thread.
        shown = f"[Approval] {'The request' if approval.request.channel else subject}: {told}"
        turn.conversation.tell_model(paragraphs(f"[Approval] {subject}: {told}", result), shown=shown)

    async def _abandon(self, approval: Approval) -> Approval:
        """Gives an approved action that will not be executed any more its outcome."""
        if approval.state == "approved":
            return await self._end(approval, "not_sent", Outcome(cause="lost"))
        return await self._end(approval, "unknown", Outcome()) if approval.state == "claimed" else approval

    async def abort(self, turn: Turn, approval_id: str) -> None:
        """Settles a decision whose turn cannot go on. Left as it is, the thread would wait for it for ever."""
        approval = await self._approvals.find(approval_id)
        approval = approval and await self._abandon(approval)
        if turn.conversation.state.approval == approval_id:
            turn.conversation.wait_for(None)
            await self._resets.close_tools(turn)
            if approval:
                self._report(turn, approval, "The request")

    async def settle_orphan(self, turn: Turn) -> None:
        """Aborts the decision that the thread waits for, if its turn was given up before it could do that."""
        if (waited := turn.conversation.state.approval) and (
            await self._approvals.find(waited) is None or await self._approvals.decision_has_ended(waited)
        ):
            await self.abort(turn, waited)

    async def ask_again(self, turn: Turn, approval_id: str) -> Finish | None:
        """Has the model try an expired action again, since it has been discarded. None if it is to respond."""
        approval, state = await self._approvals.find(approval_id), turn.conversation.state
        if approval is None or turn.deadline.stopped:
            return Finish("stopped" if turn.deadline.stopped else "done")
        executor, task = self._toolbox.executor(approval.action), approval.request.task
        refusals = {
            "no_longer_allowed": not await executor.allowed(approval.action, turn.context()),
            "moved_on": approval.turn_id <= state.since,
            "one_at_a_time": state.approval is not None,
        }
        if refusal := next((name for name, holds in refusals.items() if holds), None):
            turn.output.say(f"approval.{refusal}", site=code(approval.action.target))
            return Finish("failed", f"not asked again: {refusal}")
        # The new card takes the place of the expired one, also in the count.
        turn.conversation.begin_task(task.model_copy(update={"cards": task.cards - 1}))
        turn.conversation.tell_model(
            f"[Approval] You are asked to try the expired request again. {advice(executor, 'again')} "
            f"It was for this message:\n{quoted(task.asked)}"
        )
        return None


def _why_discarded(approval: Approval) -> WhyDiscarded:
    if approval.decision.stop_asking:
        return "blocked"
    return "not_allowed" if approval.outcome.cause == "not_allowed" else cast(WhyDiscarded, approval.state)


def _say_status(turn: Turn, approval: Approval) -> None:
    # The turn that withdrew it has said so already, unless that is this one.
    cause = approval.decision.cause
    if cause not in ("stop", "new", "unseen") or (cause == "stop" and turn.deadline.stopped):
        turn.output.write(literal(status_text(approval, turn.scope.words)))

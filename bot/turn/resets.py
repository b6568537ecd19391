"""Lets go of what a thread holds outside its chain: its open card, and what its toolsets keep."""

from bot.approvals.approval import Cause, Decision
from bot.approvals.states import Approvals
from bot.state.thread import ThreadState
from bot.tools.toolbox import Toolbox
from bot.turn.turn import Turn


class Resets:
    def __init__(self, approvals: Approvals, toolbox: Toolbox) -> None:
        self._approvals, self._toolbox = approvals, toolbox

    async def withdraw(self, turn: Turn, why: Cause) -> bool:
        """Withdraws the thread's approval, unless it is claimed. The decision's own turn discards the action."""
        waited = turn.conversation.state.approval
        if waited is None or (approval := await self._approvals.find(waited)) is None:
            return False
        decision = Decision(by=turn.scope.person if why in ("stop", "new") else None, cause=why)
        return await self._approvals.move(approval, "withdrawn", decision=decision) is not None

    async def has_lost_access(self, turn: Turn) -> bool:
        return await self._toolbox.has_lost_access(turn.context())

    async def close_tools(self, turn: Turn, state: ThreadState | None = None) -> None:
        await self._toolbox.close(turn.context(state=state))

    async def start_empty(self, turn: Turn, why: Cause, **changes: object) -> bool:
        """Forgets the conversation, with all that tools showed and held. True if that withdrew an approval."""
        withdrawn = await self.withdraw(turn, why)
        await self.close_tools(turn)
        turn.conversation.reset(why, **changes)
        return withdrawn

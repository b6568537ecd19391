"""What the turn sees to for a toolset that checks nothing itself."""

import asyncio

import pytest

from bot.chain.setup import function
from bot.config import ApprovalPolicy
from bot.tools.executor import Executed, Executor
from bot.tools.toolbox import Toolbox
from bot.tools.toolset import Action, Done, NeedsApproval, Offer, Toolset
from bot.toolsets.browser.toolset import BrowserTools
from tests.core.scene import ADMIN, LOOK, WRITE
from tests.fakes import model as m

SEARCH, FILE = m.Function("search", {"query": "salaries"}), m.Function("file", {})
# Without it, the server cannot keep the model from a function that is declared.
NO_TOOL_CHOICE = {"api": {"disable": ["allowed_tools"]}}


class Tickets(Toolset, Executor):
    kind = "ticket"
    tools = (function("search", "Search the tickets.", query="Words."), function("file", "File a ticket."))

    def __init__(self):
        self.executors, self.offered, self.searches, self.filed = [self], Offer(self.tools), [], []

    async def offer(self, scope):
        return self.offered

    async def call(self, call, ctx):
        if call.name == "file":
            return NeedsApproval(Action(kind=self.kind, target="tickets", name="file"))
        self.searches.append(call.arguments)
        return Done("Nothing.")

    def policy(self, target):
        return ApprovalPolicy(approvers=[ADMIN.id])

    async def execute(self, action, ctx, *, resumed):
        self.filed.append(action)
        return Executed("sent", Done("It is ticket 7."))


class Clock(Toolset):
    """Stays usable, or else a request could forbid every call."""

    tools = (function("now", "Tell the time."),)


@pytest.fixture
async def tickets(scene):
    tickets = Tickets()
    scene.bot.toolbox = lambda config, _, __, sandbox, ___: Toolbox(
        BrowserTools(config.sites, sandbox), tickets, Clock()
    )
    await scene.start(config=NO_TOOL_CHOICE)
    return tickets


@pytest.mark.parametrize(
    ("first", "offer"),
    [
        (LOOK, Offer(Tickets.tools, leaves_company=True)),
        (WRITE, Offer(Tickets.tools, pauses_for_approval=True)),
        (LOOK, Offer(Tickets.tools, withheld=True)),
        (LOOK, Offer()),
    ],
    ids=["after a private page", "while a card is open", "withheld", "no longer offered"],
)
async def test_a_tool_that_may_not_be_called_does_not_run(scene, tickets, first, offer):
    await scene.ask(SEARCH, first, "Done.")
    assert len(tickets.searches) == 1
    tickets.offered = offer

    scene.model.on("once-more", SEARCH, "I may not.")
    await scene.say("once-more")

    assert len(tickets.searches) == 1
    assert "Not run: search is not available now." in scene.model.requests[-1].text


async def test_an_action_that_runs_out_of_time_is_unknown_at_once(scene, tickets):
    async def hang(action, ctx, *, resumed):
        async with ctx.deadline.interruptible():
            await asyncio.Future()

    await scene.ask(FILE)
    tickets.execute = hang
    await scene.start(config={"profiles": {"default": {"sites": ["hr"], "max_seconds": 1}}})
    await scene.click("approve")
    await scene.settle()

    assert "it is unknown whether" in scene.cards[0].note
    assert "it is unknown whether" in scene.text


async def test_the_model_is_told_when_a_crash_has_lost_an_actions_result(scene, tickets):
    await scene.ask(FILE, "Filed.")
    await scene.click("approve")
    await scene.crash_at(scene.bot.store.turns, "save", lambda _: True)

    await scene.start(config=NO_TOOL_CHOICE)
    await scene.settle()

    assert len(tickets.filed) == 1
    assert "Its result was lost" in scene.model.requests[-1].text

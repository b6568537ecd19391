"""The tool with which the model proposes a schedule. It makes a card, and nothing else."""

import time
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from bot.automations import schedules
from bot.automations.registry import Proposal
from bot.chain.setup import function
from bot.config import Timezone
from bot.config.payload import digest
from bot.config.timetable import check_line
from bot.markup.markdown import code
from bot.markup.text import one_line, visible, well_formed_json
from bot.model.events import Call
from bot.platform import PlatformError
from bot.tools.context import ToolContext
from bot.tools.scope import Scope
from bot.tools.toolset import Done, Offer, Toolset
from storage.automations import AutomationStore

_OPEN_SECONDS = 24 * 3600


class _Arguments(BaseModel, str_strip_whitespace=True):
    title: str = Field(min_length=1)
    prompt: str = Field(min_length=1, max_length=2000)
    """Short enough for the card to show it whole."""
    schedule: str = Field(max_length=200)
    timezone: Literal[""] | Timezone = ""


class _NotProposed(Exception):
    """No card is shown. The text is for the model."""


class ScheduleTool(Toolset):
    refuses_by_itself = True
    tools = (
        function(
            "propose_schedule",
            "Propose a recurring task when a person asks for one. They are shown a card to confirm. Each run posts "
            "its answer in this channel.",
            title="A few words that name it.",
            prompt="The task of each run, in the person's language. It must stand alone: a run sees no "
            "conversation.",
            schedule="A cron line: minute, hour, day, month, weekday.",
            timezone="An IANA time zone, only if the person names one. Otherwise empty, for their own.",
        ),
    )

    def __init__(self, store: AutomationStore) -> None:
        self._store = store

    async def offer(self, scope: Scope) -> Offer:
        if not scope.profile.max_schedules:
            return Offer()
        return Offer(
            self.tools, withheld=scope.person.kind != "member", help=scope.words("commands.can_schedule")
        )

    async def call(self, call: Call, ctx: ToolContext) -> Done:
        try:
            proposal = await self._checked(call, ctx)
            await self._show(f"{schedules.PREFIX}{digest(ctx.key)[:32]}", proposal, ctx)
        except _NotProposed as refusal:
            ctx.log.event("schedule", f"refused: {refusal}")
            return Done(f"Not proposed: {refusal}")
        ctx.log.event("schedule", f"proposed: {proposal.timetable}")
        return Done(
            f"A card now shows this schedule and its next three runs, in {proposal.timezone}. It does not exist "
            "until the person presses Confirm there, and you will not hear whether they did. Say so in one "
            "sentence. The command `schedules` lists their schedules."
        )

    async def _checked(self, call: Call, ctx: ToolContext) -> Proposal:
        scope, person, profile = ctx.scope, ctx.scope.person, ctx.scope.profile
        if person.kind != "member" or not profile.max_schedules:
            raise _NotProposed("only a person can ask for a schedule, and only where the admin allows it.")
        try:
            given = _Arguments.model_validate_json(well_formed_json(call.arguments))
            if len(check_line(given.schedule).split()) != 5:
                raise ValueError("the schedule takes five fields.")
        except ValidationError as invalid:
            faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in invalid.errors())
            raise _NotProposed("; ".join(faults)) from None
        except ValueError as error:
            raise _NotProposed(str(error)) from None
        proposal = Proposal(
            title=one_line(given.title, 80),
            prompt=visible(given.prompt),
            schedule=" ".join(given.schedule.split()),
            timezone=given.timezone or scope.timezone,
            owner=person,
            thread=scope.thread,
            locale=scope.words.locale,
        )
        if proposal.timetable.shortest_gap(time.time()) < profile.min_schedule_minutes * 60:
            ctx.output.say("automations.too_often", minutes=profile.min_schedule_minutes)
            raise _NotProposed(f"runs must be at least {profile.min_schedule_minutes} minutes apart.")
        if sum(bool(row.proposal) for row in await self._store.owned_by(person.id)) >= profile.max_schedules:
            ctx.output.say("automations.too_many", most=profile.max_schedules)
            raise _NotProposed("this person has as many schedules as they may. They have been told.")
        return proposal

    async def _show(self, name: str, proposal: Proposal, ctx: ToolContext) -> None:
        row = await self._store.get(name)
        if row and row.proposal and Proposal.model_validate_json(row.proposal).posted:
            return
        if row is None:
            await self._store.put(
                name,
                channel=proposal.thread.channel,
                owner=proposal.owner.id,
                proposal=proposal.model_dump_json(),
                expires_at=time.time() + _OPEN_SECONDS,
            )
        try:
            posted = await ctx.scope.platform.show_card(
                proposal.thread, schedules.card_of(name, proposal, "proposed")
            )
        except PlatformError as error:
            ctx.output.say("automations.no_card", code=code(str(error)))
            raise _NotProposed("its card could not be posted. The person has been told.") from None
        await self._store.change(
            name, proposal=proposal.model_copy(update={"posted": posted}).model_dump_json()
        )

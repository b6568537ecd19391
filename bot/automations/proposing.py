"""The function tool with which the model proposes a schedule. It makes a card, and nothing else."""

import time
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from bot.automations import schedules
from bot.automations.payload import digest
from bot.automations.ticks import check_line
from bot.automations.values import Proposal
from bot.config import Timezone
from bot.model.events import Call
from bot.platform import PlatformError
from bot.reply.markdown import code
from bot.text import one_line, visible, well_formed_json
from bot.turn.run import Run

_OPEN_SECONDS = 24 * 3600


class _Arguments(BaseModel, str_strip_whitespace=True):
    title: str = Field(min_length=1)
    prompt: str = Field(min_length=1, max_length=2000)
    """Short enough for the card to show it whole."""
    schedule: str = Field(max_length=200)
    timezone: Literal[""] | Timezone = ""


class _Refused(Exception):
    """The text is for the model."""


async def propose(run: Run, call: Call, key: str) -> str:
    """Returns the call's output."""
    try:
        proposal = await _checked(run, call)
        await _show(run, f"{schedules.PREFIX}{digest(key)[:32]}", proposal)
    except _Refused as refusal:
        run.event("schedule", f"refused: {refusal}")
        return f"Not proposed: {refusal}"
    run.event("schedule", f"proposed: {proposal.timetable}")
    return (
        f"A card now shows this schedule and its next three runs, in {proposal.timezone}. It does not exist "
        "until the person presses Confirm there, and you will not hear whether they did. Say so in one "
        "sentence. The command `schedules` lists their schedules."
    )


async def _checked(run: Run, call: Call) -> Proposal:
    person, profile = run.person, run.profile
    if person.kind != "member" or not profile.max_schedules:
        raise _Refused("only a person can ask for a schedule, and only where the admin allows it.")
    try:
        given = _Arguments.model_validate_json(well_formed_json(call.arguments))
        if len(check_line(given.schedule).split()) != 5:
            raise ValueError("the schedule takes five fields.")
    except ValidationError as invalid:
        raise _Refused(
            "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in invalid.errors())
        ) from None
    except ValueError as error:
        raise _Refused(str(error)) from None
    proposal = Proposal(
        title=one_line(given.title, 80),
        prompt=visible(given.prompt),
        schedule=" ".join(given.schedule.split()),
        timezone=given.timezone or run.timezone,
        owner=person,
        thread=run.thread,
        locale=run.words.locale,
    )
    if proposal.timetable.shortest_gap(time.time()) < profile.min_schedule_minutes * 60:
        run.say("automations.too_often", minutes=profile.min_schedule_minutes)
        raise _Refused(f"runs must be at least {profile.min_schedule_minutes} minutes apart.")
    if (
        sum(bool(row.proposal) for row in await run.core.store.automations.owned_by(person.id))
        >= profile.max_schedules
    ):
        run.say("automations.too_many", most=profile.max_schedules)
        raise _Refused("this person has as many schedules as they may. They have been told.")
    return proposal


async def _show(run: Run, name: str, proposal: Proposal) -> None:
    store = run.core.store.automations
    row = await store.get(name)
    if row and row.proposal and Proposal.model_validate_json(row.proposal).posted:
        return
    if row is None:
        await store.put(
            name,
            channel=run.thread.channel,
            owner=run.person.id,
            proposal=proposal.model_dump_json(),
            expires_at=time.time() + _OPEN_SECONDS,
        )
    try:
        posted = await run.platform.show_card(run.thread, schedules.card_of(name, proposal, "proposed"))
    except PlatformError as error:
        run.say("automations.no_card", code=code(str(error)))
        raise _Refused("its card could not be posted. The person has been told.") from None
    await store.change(name, proposal=proposal.model_copy(update={"posted": posted}).model_dump_json())

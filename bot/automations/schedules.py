"""A person's own schedules: their card and its buttons, and the commands that list and cancel them."""

import time
from itertools import islice
from typing import Literal

import structlog

from bot.automations.registry import Proposal, entry_of
from bot.automations.scheduler import Scheduler
from bot.cards import Button, Card, CardField, Click, ClickAnswer, Posted
from bot.config import Config
from bot.markup.markdown import code, literal
from bot.markup.text import clock
from bot.platform import PlatformError
from bot.process.jobs import Background
from bot.reply.platforms import Notices, Platforms
from bot.state.inputs import Commanded
from bot.turn.turn import Turn
from bot.values import Person
from bot.words import Words
from storage.automations import AutomationStore, StoredAutomation
from storage.records import AuditEntry

log = structlog.get_logger()

PREFIX = "schedule:"
"""Starts the name of a schedule from chat, which is its card's id too. No name in the config has a colon."""

Standing = Literal["proposed", "confirmed", "cancelled", "expired"]

_BUTTONS: dict[Standing, dict[str, Literal["plain", "primary"]]] = {
    "proposed": {"confirm": "primary", "discard": "plain"},
    "confirmed": {"cancel": "plain"},
}
_STATES = {None: "next_run", "admin": "is_paused_by_admin"}


def _when(at: float, timezone: str, words: Words) -> str:
    weekday = words("automations.weekdays").split()[int(clock(at, timezone, "%w")[0])]
    return clock(at, timezone, f"%Y-%m-%d ({weekday}) %H:%M")


def card_of(
    name: str, proposal: Proposal, standing: Standing, number: int = 0, by: Person | None = None
) -> Card:
    words, owner = Words(proposal.locale), proposal.owner
    runs = islice(proposal.timetable.following(time.time()), 3 if standing in _BUTTONS else 0)
    zone = owner.timezone or proposal.timezone
    title = words("automations.card_title", title=proposal.title)
    return Card(
        id=name,
        summary=title,
        title=title,
        lead=(words("automations.card_lead", name=owner.name), proposal.prompt),
        fields=tuple(
            CardField(label=words("automations.run", number=place), value=_when(at, zone, words))
            for place, at in enumerate(runs, 1)
        ),
        details=(CardField(label=words("automations.timetable"), value=str(proposal.timetable)),),
        note=words(f"automations.{standing}", name=(by or owner).name, number=number),
        buttons=tuple(
            Button(action=action, label=words(f"automations.button_{action}"), style=style)
            for action, style in _BUTTONS.get(standing, {}).items()
        ),
    )


def _audit(kind: str, row: StoredAutomation, proposal: Proposal, by: Person) -> AuditEntry:
    detail = {"automation": row.name, "channel": row.channel, "timetable": str(proposal.timetable)}
    return AuditEntry(f"schedule_{kind}", by.id, proposal.thread.id, None, detail)


class Schedules:
    def __init__(
        self,
        config: Config,
        store: AutomationStore,
        platforms: Platforms,
        notices: Notices,
        scheduler: Scheduler,
    ) -> None:
        self._config, self._store, self._platforms = config, store, platforms
        self._notices, self._scheduler, self._background = notices, scheduler, Background()

    async def click(self, clicked: Click) -> ClickAnswer:
        """Confirms or cancels a schedule. Anyone who sees its card can click it, so the owner is checked here."""
        store, now = self._store, time.time()
        row = await store.get(clicked.card_id)
        if row is None or row.proposal is None or row.channel != clicked.channel:
            return ClickAnswer(
                notice=self._config.words_for(clicked.channel, clicked.person)("automations.no_such_card")
            )
        proposal = Proposal.model_validate_json(row.proposal)
        words = self._config.words_for(clicked.channel, clicked.person)
        standing: Standing = "confirmed"
        if clicked.person.id != row.owner or clicked.person.kind != "member":
            return ClickAnswer(notice=words("automations.not_owner", name=proposal.owner.name))
        if clicked.action != "confirm":
            await store.remove(row.name, _audit("cancelled", row, proposal, clicked.person))
            standing = "cancelled"
        elif row.expires_at and row.expires_at < now:
            standing = "expired"
        else:
            most = self._config.profiles[
                self._config.profile_name(proposal.thread, proposal.owner.id)
            ].max_schedules
            entry = _audit("confirmed", row, proposal, clicked.person)
            if not await store.confirm(row, proposal.timetable.next(now), most, entry):
                return ClickAnswer(notice=words("automations.too_many", most=most))
        card = card_of(row.name, proposal, standing, row.id)
        if proposal.posted:
            self._background.run(self._redraw(proposal.posted, card))
        self._scheduler.wake()
        return ClickAnswer(card=card)

    async def _redraw(self, posted: Posted, card: Card) -> None:
        try:
            await self._platforms[posted.thread.platform].show_card(posted, card)
        except PlatformError as error:
            log.warning("a schedule's card could not be updated", error=str(error))

    async def list_own(self, turn: Turn, _: Commanded) -> None:
        scope, words, lines = turn.scope, turn.scope.words, []
        for row in await self._store.owned_by(scope.person.id):
            entry = entry_of(self._config, row)
            if entry is None or entry.timetable is None:
                continue
            # Others read a channel, and what is scheduled elsewhere is not for them.
            may_show = scope.thread.kind == "direct" or row.channel == scope.thread.channel
            next_run = _when(
                entry.timetable.next(time.time()), scope.person.timezone or entry.timezone, words
            )
            lines.append(
                words(
                    "automations.line" if row.proposal else "automations.line_of_config",
                    number=row.id,
                    title=literal(entry.label) if may_show else words("automations.elsewhere"),
                    timetable=code(str(entry.timetable)),
                    state=words(f"automations.{_STATES.get(row.paused, 'is_paused')}", time=next_run),
                )
            )
        turn.output.write("\n".join([words("automations.yours" if lines else "automations.none"), *lines]))
        if lines:
            turn.output.say("automations.how_to_cancel")

    async def cancel_own(self, turn: Turn, command: Commanded) -> None:
        """Cancels a schedule by its number. An admin may cancel anyone's, since its owner may have left."""
        person, store = turn.scope.person, self._store
        is_admin = await self._platforms.is_among(person.id, self._config.admins)
        for row in await (store.confirmed() if is_admin else store.owned_by(person.id)):
            if str(row.id) == command.argument and row.proposal:
                proposal = Proposal.model_validate_json(row.proposal)
                await store.remove(row.name, _audit("cancelled", row, proposal, person))
                turn.output.say("automations.cancelled_number", number=row.id)
                if proposal.posted:
                    await self._redraw(proposal.posted, card_of(row.name, proposal, "cancelled", by=person))
                if row.owner != person.id:
                    await self._notices.send(
                        row.owner, "automations.cancelled_by", name=person.name, title=proposal.title
                    )
                return
        if command.argument:
            turn.output.say("automations.not_yours", number=command.argument)
        await self.list_own(turn, command)

"""Starts a hand-over, for the model's tool and for the command alike."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Literal

from bot.cards import CardField
from bot.config import Profile
from bot.config.desk import HelpDesk
from bot.config.payload import digest
from bot.hand_overs.hand_over import HOUR, PREFIX, HandOver, HandOverRequest
from bot.hand_overs.posting import CardPoster
from bot.markup.markdown import code
from bot.people import People
from bot.platform import KnowsPublicChannels, PlatformError
from bot.tools.context import ToolContext
from bot.tools.scope import Scope
from storage.hand_overs import HandOverStore

MOST_MESSAGED = 20
"""Of a group's people, where each needs a card of their own."""

Opened = Literal["proposed", "sent", "refused"]


def desk_of(scope: Scope) -> HelpDesk:
    return HelpDesk.on(scope.thread.platform, [] if scope.is_closed else scope.profile.hand_over_to)


async def has_room(store: HandOverStore, profile: Profile, person: str) -> bool:
    return await store.sent_by(person, time.time() - HOUR) < profile.hand_overs_per_hour


async def send(store: HandOverStore, it: HandOver, profile: Profile) -> HandOver | None:
    """Lets a proposed hand-over go to the help desk. None if it is no longer proposed."""
    now = time.time()
    times = {"sent_at": now, "chase_at": now + 60 * profile.chase_minutes}
    row = await store.move(it.id, ["proposed"], it.entry("open"), it.request.question, state="open", **times)
    return HandOver.of(row) if row else None


class Opening:
    def __init__(self, store: HandOverStore) -> None:
        self._store = store

    async def open(self, ctx: ToolContext, summary: Sequence[CardField], asked: Collection[int]) -> Opened:
        """Posts the cards, or tells the thread why not. A repeat with the same `ctx.key` posts none.

        The newest of the turns in `asked` counts as the question that the bot did not settle.
        """
        scope, store, name = ctx.scope, self._store, PREFIX + digest(ctx.key)[:32]
        if await store.get(name) is None:
            if await self._refuses(ctx) or not await self._start(name, ctx, summary, asked):
                return "refused"
            await CardPoster(store, scope.platforms).draw(name)
        row = await store.get(name)
        assert row, "it is erased only with its turn"
        ctx.log.event("hand_over", row.state)
        if row.state == "failed":
            ctx.output.say("hand_over.undelivered", code=code(HandOver.of(row).cards.error))
            return "refused"
        return "proposed" if row.state == "proposed" else "sent"

    async def _refuses(self, ctx: ToolContext) -> bool:
        scope, say = ctx.scope, ctx.output.say
        if not desk_of(scope):
            say("hand_over.nobody_here")
        elif await self._store.in_thread(scope.thread.id, "open", "claimed"):
            say("hand_over.already")
        elif not await has_room(self._store, scope.profile, scope.person.id):
            say("hand_over.too_many", most=scope.profile.hand_overs_per_hour)
        else:
            return False
        return True

    async def _start(
        self, name: str, ctx: ToolContext, summary: Sequence[CardField], asked: Collection[int]
    ) -> bool:
        scope, store, turn_id = ctx.scope, self._store, ctx.log.turn_id
        try:
            to = await _recipients(scope)
            # What leaves a place that not everybody can read goes only with the asker's say-so.
            needs_say_so = bool(to) and not await _is_public(scope)
        except PlatformError as error:
            ctx.output.say("hand_over.undelivered", code=code(str(error)))
            return False
        desk = desk_of(scope)
        request = HandOverRequest(
            thread=scope.thread,
            asker=scope.person,
            question=max(asked, default=None),
            summary=(*summary, await _contact(scope)) if needs_say_so else (*summary,),
            to=to,
            notify=tuple(desk.helpers) if desk.channels or not to else (),
            asker_locale=scope.words.locale,
            desk_locale=scope.profile.locale,
        )
        for earlier in map(HandOver.of, await store.in_thread(scope.thread.id, "proposed")):
            await store.move(
                earlier.id, ["proposed"], earlier.entry("withdrawn", scope.person), state="withdrawn"
            )
        row = await store.propose(name, turn_id, scope.thread.id, scope.person.id, request.model_dump_json())
        if not needs_say_so:
            await send(store, HandOver.of(row), scope.profile)
        return True


async def _recipients(scope: Scope) -> tuple[str, ...]:
    """Who gets a card of their own: nobody, if a mention in the thread reaches a helper."""
    desk, platform, asker = desk_of(scope), scope.platform, {scope.person.id}
    if desk.channels:
        return (
            ()
            if scope.thread.channel in desk.channels and scope.thread.kind != "direct"
            else (*desk.channels,)
        )
    if not (people := await platform.people(desk.helpers) - asker):
        raise PlatformError("nobody_in_hand_over_to")
    if scope.thread.kind != "direct" and people.intersection(
        await platform.joined(scope.thread)
        if isinstance(platform, KnowsPublicChannels)
        else await platform.people(desk.helpers, seeing=scope.thread)
    ):
        return ()
    return (*sorted(people)[:MOST_MESSAGED],)


async def _contact(scope: Scope) -> CardField:
    """How a helper who cannot open the thread finds the asker: several people may have that name."""
    email = None
    with suppress(PlatformError):
        email = await People(scope.config, scope.platforms, [scope.thread]).email(scope.person.id)
    return CardField(label=scope.words("hand_over.contact"), value=email or scope.person.id)


async def _is_public(scope: Scope) -> bool:
    return isinstance(scope.platform, KnowsPublicChannels) and await scope.platform.is_public(scope.thread)

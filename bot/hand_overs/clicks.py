"""The buttons of a hand-over's cards."""

from bot.cards import Click, ClickAnswer
from bot.config import Config, Profile
from bot.config.desk import HelpDesk
from bot.hand_overs.hand_over import HandOver
from bot.hand_overs.opening import has_room, send
from bot.platform import PlatformError
from bot.reply.platforms import Platforms
from bot.words import Words
from storage.hand_overs import LIVE, HandOverStore

_MOVES = {
    "claim": (("open",), "claimed"),
    "close": (("open", "claimed"), "closed"),
    "withdraw": (LIVE, "withdrawn"),
}


class HandOverClicks:
    def __init__(self, config: Config, store: HandOverStore, platforms: Platforms) -> None:
        self._config, self._store, self._platforms = config, store, platforms

    async def click(self, click: Click) -> ClickAnswer:
        """Stores the change; the cards follow. Anyone who sees a card can click it, so all is checked here."""
        config, store, person = self._config, self._store, click.person
        if (row := await store.get(click.card_id)) is None or click.action not in (*_MOVES, "share"):
            return ClickAnswer(notice=config.words_for(click.channel, person)("hand_over.unknown_card"))
        it = HandOver.of(row)
        profile = config.profiles[config.profile_name(it.request.thread, it.request.asker.id)]
        words, is_own = Words(profile.locale_for(person)), click.action in ("share", "withdraw")
        if refusal := await self._why_not(it, click, profile, is_own=is_own):
            return ClickAnswer(notice=words(refusal, most=profile.hand_overs_per_hour))
        if click.action == "share":
            moved = await send(store, it, profile)
        else:
            sources, state = _MOVES[click.action]
            helper = {} if is_own else {"helper": person.id, "helper_name": person.name}
            row = await store.move(it.id, sources, it.entry(state, person), None, state=state, **helper)
            moved = HandOver.of(row) if row else None
        if moved:
            return ClickAnswer(card=moved.card(own=is_own or not it.request.to))
        row = await store.get(it.id)
        return ClickAnswer(notice=(HandOver.of(row) if row else it).card(own=is_own).note)

    async def _why_not(self, it: HandOver, click: Click, profile: Profile, *, is_own: bool) -> str | None:
        request, person = it.request, click.person
        desk = HelpDesk.on(request.thread.platform, profile.hand_over_to)
        if person.kind != "member" or is_own != (person.id == request.asker.id):
            return "hand_over.not_asker" if is_own else "hand_over.not_helper"
        if click.action == "share" and it.state == "proposed":
            if not desk:
                return "hand_over.nobody_here"
            try:
                todays = desk.channels or await self._platforms[request.thread.platform].people(desk.helpers)
            except PlatformError:
                return "turn.groups_unknown"
            if not {*request.to} <= {*todays}:
                return "hand_over.desk_changed"
            return None if await has_room(self._store, profile, person.id) else "hand_over.too_many"
        if is_own:
            return None
        if not desk.helpers:
            return None if click.channel in desk.channels else "hand_over.not_helper"
        listed = await self._platforms.is_among(person.id, desk.helpers)
        return None if listed else "turn.groups_unknown" if listed is None else "hand_over.not_helper"

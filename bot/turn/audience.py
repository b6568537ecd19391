"""The audience rule: what only the asker may see goes only to their direct messages."""

from dataclasses import replace

import structlog

from bot.markup.markdown import code
from bot.markup.text import one_line, paragraphs
from bot.platform import PlatformError
from bot.state.inputs import Enqueue, Resumed, new_turn
from bot.tools.toolbox import Toolbox
from bot.tools.toolset import NeedsSignIn, Private
from bot.turn.turn import Finish, Turn
from storage.turns import Turns

log = structlog.get_logger()

_CARRIED_CHARS = 60_000


class Audience:
    def __init__(self, toolbox: Toolbox, turns: Turns, enqueue: Enqueue) -> None:
        self._toolbox, self._turns, self._enqueue = toolbox, turns, enqueue

    async def carry_over(self, turn: Turn, private: Private) -> Finish:
        """Has the request answered in the asker's direct messages, and says so here."""
        scope, say, name, asked = turn.scope, turn.output.say, code(private.target), turn.progress.task.asked
        if scope.person.kind != "member":
            say("accounts.not_in_channel", name=name)
            return Finish(
                "failed", f"{private.target} is private, and needs in_channels to be used in a channel"
            )
        direct = scope.thread.model_copy(
            update={"kind": "direct", "channel": scope.person.id, "external": False}
        )
        there = replace(scope, thread=direct, profile_name=scope.config.profile_name(direct, scope.person.id))
        if private.grant not in (await self._toolbox.access(there)).grants:
            say(f"accounts.not_in_direct_{private.why}", name=name)
            return Finish("failed", f"{private.target} is not in the profile of the asker's direct messages")
        if not scope.config.keeps_to_servers(scope.profile_name, there.profile_name):
            say("models.not_carried", name=name)
            return Finish("failed", "the asker's direct messages are answered by another model server")
        key = f"carried:{turn.id}"
        if await self._turns.status_of(key) is None:
            try:
                title = scope.words("accounts.carried_title", asked=one_line(asked, 200))
                direct = await scope.platform.open_thread(scope.person.id, title)
            except PlatformError as error:
                return _no_direct_message(turn, name, error)
            shown = paragraphs(await turn.conversation.transcript_text(), turn.progress.prompt_text)
            speakers = (
                person
                for person, kind in await self._turns.speakers(scope.thread.id, up_to=turn.id)
                if kind != "command"
            )
            authors = sorted({*speakers, *turn.conversation.state.influenced_by} - {scope.person.id})
            given = Resumed(
                kind="carried",
                thread=direct,
                person=scope.person,
                target=private.target,
                asked=asked,
                context=shown[-_CARRIED_CHARS:],
                authors=(*authors,),
                read_private=turn.conversation.state.read_private,
            )
            await self._enqueue((await self._turns.accept(new_turn(key, given, asked))).turn)
        turn.log.event("carried", private.target)
        turn.conversation.tell_model("[This request is answered in the asker's direct messages, not here.]")
        say(f"accounts.carried_{private.why}", name=name)
        return Finish()

    async def ask_to_sign_in(self, turn: Turn, wanted: NeedsSignIn) -> Finish:
        """Gives the asker their link, where nobody else sees it."""
        scope, name = turn.scope, code(wanted.target)
        if not wanted.link:
            turn.output.say("accounts.owner_not_connected", name=name, plain=wanted.target)
            return Finish("failed", f"its owner has to say `connect {wanted.target}`")
        whose = "_shared" if wanted.shared else ""
        text = scope.words(f"accounts.sign_in{whose}", name=name, link=wanted.link)
        if scope.thread.kind == "direct":
            turn.output.write(text, on_record=scope.words(f"accounts.link_sent{whose}", name=name))
        else:
            try:
                direct = await scope.platform.open_thread(scope.person.id, scope.words("accounts.title"))
                await scope.platforms.post(direct, text, turn.id, scope.words.locale)
            except PlatformError as error:
                return _no_direct_message(turn, name, error)
            turn.output.say(f"accounts.link_sent{whose}", name=name)
        turn.log.event("sign_in", wanted.target)
        if turn.progress.task.asked:
            turn.conversation.wait_for_sign_in(scope.person.id)
        return Finish()


def _no_direct_message(turn: Turn, name: str, error: PlatformError) -> Finish:
    log.warning("a direct message was not delivered", error=str(error))
    turn.output.say("accounts.no_direct_message", name=name, code=code(str(error)))
    return Finish("failed", f"no direct message: {error}")

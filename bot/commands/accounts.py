"""The commands for one's own accounts."""

from mcp.client.oauth import OAuthError

from bot.accounts.oauth import Accounts
from bot.markup.markdown import code
from bot.state.inputs import Commanded, Enqueue, Resumed, new_turn
from bot.tools.toolset import NeedsSignIn
from bot.toolsets.mcp.servers import Servers
from bot.turn.audience import Audience
from bot.turn.turn import Finish, Turn
from storage.turns import Turns


class AccountCommands:
    def __init__(
        self, accounts: Accounts, servers: Servers, audience: Audience, turns: Turns, enqueue: Enqueue
    ) -> None:
        self._accounts, self._servers, self._audience = accounts, servers, audience
        self._turns, self._enqueue = turns, enqueue

    async def list(self, turn: Turn, _: Commanded) -> None:
        scope, lines = turn.scope, []
        for name, server in scope.config.personal_servers.items():
            connected = await self._accounts.note(name, scope.person.id) is not None
            if connected or server.grant in turn.access.held:
                key = "accounts.line_connected" if connected else "accounts.line_not_connected"
                lines.append(scope.words(key, name=code(name), plain=name))
        turn.output.write("\n".join([scope.words("accounts.list"), *(lines or ["–"])]))

    async def connect(self, turn: Turn, command: Commanded) -> Finish | None:
        """Takes the code from a sign-in's last page, or sends the link for a server's name."""
        scope, name = turn.scope, command.argument
        server = scope.config.personal_servers.get(name)
        try:
            if name.isdigit():
                await self._take_code(turn, name)
            elif turn.access.allowed and server and server.grant in turn.access.held:
                link = await self._accounts.link(name, scope.person, scope.thread, scope.words.locale)
                return await self._audience.ask_to_sign_in(turn, NeedsSignIn(name, link))
            else:
                turn.output.say("accounts.not_offered", name=code(name))
        except OAuthError as error:
            turn.output.say("accounts.unavailable", name=code(name), code=code(error.reason))
            return Finish("failed", f"sign-in: {error.reason}")
        return None

    async def _take_code(self, turn: Turn, given: str) -> None:
        person = turn.scope.person
        if (sign_in := await self._accounts.connect(given, person.id)) is None:
            turn.log.audit("connect_refused")
            turn.output.say("accounts.bad_code")
            return
        turn.log.audit("connected", site=sign_in.server)
        turn.output.say("accounts.connected", name=code(sign_in.server))
        if sign_in.server in self._servers.config:
            await self._servers.signed_in(sign_in.server, person.id)
        resumed = Resumed(kind="signed_in", thread=sign_in.thread, person=person, target=sign_in.server)
        await self._enqueue((await self._turns.accept(new_turn(f"signed_in:{sign_in.aside}", resumed))).turn)

    async def disconnect(self, turn: Turn, command: Commanded) -> None:
        name, person = command.argument, turn.scope.person
        if await self._accounts.note(name, person.id) is None:
            turn.output.say("accounts.was_not_connected", name=code(name))
            return
        revoked = await self._accounts.disconnect(name, person.id)
        turn.log.audit("disconnected", site=name)
        turn.output.say("accounts.disconnected" if revoked else "accounts.forgotten", name=code(name))

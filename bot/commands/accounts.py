"""The commands for one's own accounts, and for the shared logins that an admin renews."""

from collections.abc import Sequence

from bot.accounts.codes import Codes
from bot.accounts.connector import AccountConnector, SignInFailed
from bot.markup.markdown import code
from bot.state.inputs import Commanded, Enqueue, Resumed, new_turn
from bot.turn.audience import Audience
from bot.turn.turn import Finish, Turn
from storage.turns import Turns


class AccountCommands:
    def __init__(
        self,
        connectors: Sequence[AccountConnector],
        codes: Codes,
        audience: Audience,
        turns: Turns,
        enqueue: Enqueue,
    ) -> None:
        self._connectors = {name: connector for connector in connectors for name in connector.names}
        self._codes, self._audience, self._turns, self._enqueue = codes, audience, turns, enqueue

    async def list(self, turn: Turn, _: Commanded) -> None:
        scope, lines = turn.scope, []
        for name, connector in self._connectors.items():
            connected = await connector.is_connected(name, scope.person.id)
            if connected or await connector.offers(name, scope, turn.access.held):
                key = "shared" if connector.shared else "connected" if connected else "not_connected"
                lines.append(scope.words(f"accounts.line_{key}", name=code(name), plain=name))
        turn.output.write("\n".join([scope.words("accounts.list"), *(lines or ["–"])]))

    async def connect(self, turn: Turn, command: Commanded) -> Finish | None:
        """Takes the code from a sign-in's last page, or sends the link for a name."""
        scope, name = turn.scope, command.argument
        connector = self._connectors.get(name)
        try:
            if name.isdigit():
                await self._take_code(turn, name)
            elif turn.access.allowed and connector and await connector.offers(name, scope, turn.access.held):
                return await self._audience.ask_to_sign_in(turn, await connector.link(name, scope))
            else:
                is_shared = connector and connector.shared
                turn.output.say(
                    "accounts.only_admins" if is_shared else "accounts.not_offered", name=code(name)
                )
        except SignInFailed as error:
            turn.output.say("accounts.unavailable", name=code(name), code=code(str(error)))
            return Finish("failed", f"sign-in: {error}")
        return None

    async def _take_code(self, turn: Turn, given: str) -> None:
        """Anybody else's try ends the code too."""
        person, sign_in = turn.scope.person, await self._codes.find(given)
        connector = self._connectors.get(sign_in.server) if sign_in else None
        connected = sign_in and connector and await connector.connect(sign_in, turn.scope)
        await self._codes.end(given)
        if not (sign_in and connector and connected):
            turn.log.audit("connect_refused")
            turn.output.say("accounts.bad_code")
            return
        turn.log.audit("renewed" if connector.shared else "connected", site=sign_in.server)
        turn.output.say(
            "accounts.renewed" if connector.shared else "accounts.connected", name=code(sign_in.server)
        )
        resumed = Resumed(kind="signed_in", thread=sign_in.thread, person=person, target=sign_in.server)
        await self._enqueue((await self._turns.accept(new_turn(f"signed_in:{sign_in.aside}", resumed))).turn)

    async def disconnect(self, turn: Turn, command: Commanded) -> None:
        name, person = command.argument, turn.scope.person
        connector = self._connectors.get(name)
        if not (connector and await connector.is_connected(name, person.id)):
            turn.output.say("accounts.was_not_connected", name=code(name))
            return
        revoked = await connector.disconnect(name, person.id)
        turn.log.audit("disconnected", site=name)
        key = "login_deleted" if revoked is None else "disconnected" if revoked else "forgotten"
        turn.output.say(f"accounts.{key}", name=code(name))

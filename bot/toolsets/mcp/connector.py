"""Connecting a person's account by OAuth."""

from collections.abc import Collection

from mcp.client.oauth import OAuthError

from bot.accounts.codes import SignIn
from bot.accounts.connector import AccountConnector, SignInFailed
from bot.tools.scope import Scope
from bot.tools.toolset import NeedsSignIn
from bot.toolsets.mcp.servers import Servers


class OAuthConnector(AccountConnector):
    def __init__(self, names: Collection[str], servers: Servers) -> None:
        self.names, self._servers, self._accounts = names, servers, servers.accounts

    async def offers(self, name: str, scope: Scope, held: Collection[str]) -> bool:
        return scope.config.personal_servers[name].grant in held

    async def is_connected(self, name: str, person_id: str) -> bool:
        return await self._accounts.note(name, person_id) is not None

    async def link(self, name: str, scope: Scope) -> NeedsSignIn:
        try:
            return NeedsSignIn(
                name, await self._accounts.link(name, scope.person, scope.thread, scope.words.locale)
            )
        except OAuthError as error:
            raise SignInFailed(error.reason) from None

    async def connect(self, sign_in: SignIn, scope: Scope) -> bool:
        try:
            connected = await self._accounts.connect(sign_in, scope.person.id)
        except OAuthError as error:
            raise SignInFailed(error.reason) from None
        if connected and sign_in.server in self._servers.config:
            await self._servers.signed_in(sign_in.server, scope.person.id)
        return connected

    async def disconnect(self, name: str, person_id: str) -> bool:
        return await self._accounts.disconnect(name, person_id)

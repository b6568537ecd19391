"""Connecting a site: a person's own account, or the shared login that an admin renews."""

from collections.abc import Collection

from bot.accounts.codes import SignIn
from bot.accounts.connector import AccountConnector, SignInFailed
from bot.accounts.logins import KeptLogin, SiteLogins
from bot.tools.scope import Scope
from bot.tools.toolset import NeedsSignIn
from bot.toolsets.browser.client import Sandbox, SandboxDown
from bot.toolsets.browser.session import grant_for


class OwnSiteConnector(AccountConnector):
    def __init__(self, names: Collection[str], logins: SiteLogins) -> None:
        self.names, self._logins = names, logins

    async def offers(self, name: str, scope: Scope, held: Collection[str]) -> bool:
        return grant_for(name) in held

    async def is_connected(self, name: str, person_id: str) -> bool:
        return await self._logins.get(name, person_id) is not None

    async def link(self, name: str, scope: Scope) -> NeedsSignIn:
        if not self._logins.public_url:
            raise SignInFailed("SAYSO_PUBLIC_URL is not set")
        return NeedsSignIn(name, await self._logins.link(name, scope), self.shared)

    async def connect(self, sign_in: SignIn, scope: Scope) -> bool:
        state = await self._logins.aside(sign_in) if sign_in.person.id == scope.person.id else None
        kept = state is not None and await self._keep(sign_in, state, scope)
        await self._logins.drop_aside(sign_in)
        return kept

    async def _keep(self, sign_in: SignIn, state: str, scope: Scope) -> bool:
        await self._logins.put(sign_in.server, scope.person.id, KeptLogin(id=sign_in.aside, state=state))
        return True

    async def disconnect(self, name: str, person_id: str) -> None:
        await self._logins.put(name, person_id, None)


class SharedSiteConnector(OwnSiteConnector):
    shared = True

    def __init__(self, names: Collection[str], logins: SiteLogins, sandbox: Sandbox) -> None:
        super().__init__(names, logins)
        self._sandbox = sandbox

    async def offers(self, name: str, scope: Scope, held: Collection[str]) -> bool:
        return bool(await scope.admits(scope.config.admins))

    async def _keep(self, sign_in: SignIn, state: str, scope: Scope) -> bool:
        if not await self.offers(sign_in.server, scope, ()):
            return False
        try:
            await self._sandbox.save_login(sign_in.server, state)
        except SandboxDown as error:
            raise SignInFailed(f"the sandbox: {error}") from None
        return True

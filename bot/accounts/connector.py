"""What `accounts`, `connect` and `disconnect` need of each kind of account."""

from collections.abc import Collection
from typing import Protocol

from bot.accounts.codes import SignIn
from bot.tools.scope import Scope
from bot.tools.toolset import NeedsSignIn


class SignInFailed(Exception):
    """The text is a short reason, without a secret."""


class AccountConnector(Protocol):
    """`link` and `connect` may raise `SignInFailed`."""

    names: Collection[str]
    shared: bool = False
    """Its accounts are the service's, not the person's."""

    async def offers(self, name: str, scope: Scope, held: Collection[str]) -> bool:
        """Whether the person, who holds these grants, may connect it."""
        ...

    async def is_connected(self, name: str, person_id: str) -> bool: ...

    async def link(self, name: str, scope: Scope) -> NeedsSignIn: ...

    async def connect(self, sign_in: SignIn, scope: Scope) -> bool:
        """Puts what was set aside to use if the link was this person's, and else deletes it."""
        ...

    async def disconnect(self, name: str, person_id: str) -> bool | None:
        """Deletes the credentials. Returns whether the other side revoked them, or None if it is not asked."""
        ...

"""Ties a sign-in to the person who asked for it.

A link can be forwarded, so whoever follows it may not be who asked for it. What a sign-in yields is therefore set
aside, and becomes the asker's only when the asker brings the code on the last page back to chat.
"""

import secrets

from pydantic import Field

from bot.accounts.vault import Vault
from bot.chain.items import digest
from bot.values import Locale, Person, Thread, Value

CODE_SECONDS = 15 * 60


class SignIn(Value):
    """A sign-in that is under way."""

    server: str
    """Or the site."""
    person: Person
    thread: Thread
    """Where the request waits."""
    locale: Locale
    aside: str = Field(default_factory=lambda: secrets.token_hex(8))
    """The label under which its credentials are set aside."""


class Codes:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault

    async def issue(self, sign_in: SignIn) -> str:
        code = str(10**8 + secrets.randbelow(9 * 10**8))
        await self._vault.put(
            f"code/{digest(code)}", sign_in.model_dump_json(), sign_in.person.id, CODE_SECONDS
        )
        return code

    async def find(self, code: str) -> SignIn | None:
        stored = await self._vault.get(f"code/{digest(code)}")
        return SignIn.model_validate_json(stored) if stored else None

    async def end(self, code: str) -> None:
        await self._vault.put(f"code/{digest(code)}", None)

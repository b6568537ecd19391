"""Who is signed in. A session is stored, so that signing out holds after a restart and on every replica."""

import hmac
import secrets
import time
from typing import Any

from adapters.console.roles import Identity
from bot.values import Value
from storage.key_values import SESSION_PREFIX, KeyValues

_PRUNE_SECONDS = 600


class Session(Value):
    expires_at: float
    identity: Identity | None = None
    """None if the token opened it."""

    @property
    def is_live(self) -> bool:
        return self.expires_at > time.time()


class _InProcess:
    """Stands in for `Memory` in a console that was given none. Its sessions end with the process."""

    def __init__(self) -> None:
        self._values: dict[str, dict[str, Any]] = {}

    async def get(self, key: str) -> dict[str, Any] | None:
        return self._values.get(key)

    async def under(self, prefix: str) -> dict[str, dict[str, Any]]:
        return {key: value for key, value in self._values.items() if key.startswith(prefix)}

    async def put(self, key: str, value: dict[str, Any]) -> None:
        self._values[key] = value

    async def delete(self, key: str) -> None:
        self._values.pop(key, None)


class Sessions:
    def __init__(self, token: str, memory: KeyValues | None) -> None:
        self._token = token
        self._memory = memory or _InProcess()
        self._prune_at = 0.0

    def _key(self, cookie: str) -> str:
        """A cookie's storage key. As a keyed digest, a database copy opens no session and a new token ends all."""
        signed = f"session {cookie}".encode(errors="replace")
        return SESSION_PREFIX + hmac.new(self._token.encode(), signed, "sha256").hexdigest()

    async def open(self, session: Session) -> str:
        """Stores the session and returns its cookie. Those that have run out are removed."""
        # Not each time: a whole company signs in within the same hour.
        if time.time() >= self._prune_at:
            self._prune_at = time.time() + _PRUNE_SECONDS
            for key, stored in (await self._memory.under(SESSION_PREFIX)).items():
                if not Session.model_validate(stored).is_live:
                    await self._memory.delete(key)
        cookie = secrets.token_urlsafe(32)
        await self._memory.put(self._key(cookie), session.model_dump(mode="json"))
        return cookie

    async def find(self, cookie: str) -> Session | None:
        stored = await self._memory.get(self._key(cookie)) if cookie else None
        session = Session.model_validate(stored) if stored else None
        return session if session and session.is_live else None

    async def end(self, cookie: str) -> None:
        await self._memory.delete(self._key(cookie))

"""Keeps credentials encrypted, for all replicas."""

import hashlib
import secrets
import time

import structlog
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from storage.credentials import Credentials

log = structlog.get_logger()

_NONCE_BYTES = 12


class Vault:
    """Each value is bound to its key, so a row that is copied to another person's key does not open."""

    def __init__(self, rows: Credentials, secret: str) -> None:
        self._rows, self._cipher = rows, AESGCM(hashlib.sha256(secret.encode()).digest())

    def _open(self, key: str, sealed: bytes) -> str | None:
        try:
            return self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], key.encode()).decode()
        except InvalidTag:
            log.error("a credential does not open with this SAYSO_ENCRYPTION_KEY, and counts as missing")
            return None

    async def _read(self, key: str) -> tuple[bytes | None, str | None]:
        sealed, expires_at = await self._rows.get(key) or (None, None)
        is_live = sealed and (expires_at is None or expires_at > time.time())
        return sealed, self._open(key, sealed) if sealed and is_live else None

    async def get(self, key: str) -> str | None:
        return (await self._read(key))[1]

    async def swap(
        self, key: str, old: str | None, new: str | None, person: str = "", ttl: float | None = None
    ) -> bool:
        """Stores or deletes a value, if `get` would still return `old`."""
        sealed, current = await self._read(key)
        if current != old or (sealed is None and new is None):
            return current == old
        nonce = secrets.token_bytes(_NONCE_BYTES)
        value = None if new is None else nonce + self._cipher.encrypt(nonce, new.encode(), key.encode())
        return await self._rows.swap(key, sealed, value, person, time.time() + ttl if ttl else None)

    async def put(self, key: str, value: str | None, person: str = "", ttl: float | None = None) -> None:
        while not await self.swap(key, await self.get(key), value, person, ttl):
            pass

    async def opens(self) -> bool:
        """Whether the key is the one that the stored values were made with."""
        return (row := await self._rows.sample()) is None or self._open(*row) is not None

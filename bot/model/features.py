"""Which newer API features are in use: those that the admin has not switched off, nor the server refused."""

import time

import structlog

from bot.config.models import FEATURES, Feature
from storage.key_values import KeyValues

log = structlog.get_logger()

FRESH_SECONDS = 30
"""How soon a refusal that `sayso doctor` or another replica has found is followed here."""


class Features:
    def __init__(self, memory: KeyValues, server: str, disabled: list[Feature]) -> None:
        self._memory = memory
        self._server = server
        self._allowed: frozenset[Feature] = frozenset(FEATURES) - frozenset(disabled)
        self._refused: dict[str, set[Feature]] = {}
        self._read_at: dict[str, float] = {}

    def _key(self, model: str) -> str:
        return f"refused features:{self._server}:{model}"

    async def of(self, model: str) -> frozenset[Feature]:
        # While any is refused it is read each time, since `sayso doctor` may have found that it works again.
        if self._refused.get(model, True) or time.monotonic() - self._read_at.get(model, 0) >= FRESH_SECONDS:
            self._read_at[model] = time.monotonic()
            stored = await self._memory.get(self._key(model)) or {}
            self._refused[model] = set(stored.get("features", [])) & self._allowed
        return self._allowed - self._refused[model]

    async def refuse(self, model: str, feature: Feature) -> None:
        log.warning("the server refuses an API feature, which is now off", feature=feature, model=model)
        await self.of(model)
        await self.record(model, self._refused[model] | {feature})

    async def record(self, model: str, refused: set[Feature]) -> None:
        self._refused[model] = refused
        await self._memory.put(self._key(model), {"features": sorted(refused)})

"""The openai package, imported at its first use. That is a third of a start, and no ack needs it."""

import asyncio
import importlib
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any

__all__ = ["OnFirstUse", "load", "openai"]


class OnFirstUse:
    """Stands for what `make` returns, and calls it only when an attribute is wanted."""

    def __init__(self, make: Callable[[], object]) -> None:
        self._make = cache(make)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._make(), name)


_import = cache(partial(importlib.import_module, "openai"))

if TYPE_CHECKING:
    import openai
else:
    openai = OnFirstUse(_import)


async def load() -> None:
    """Imports it without stalling the loop."""
    if not _import.cache_info().currsize:
        await asyncio.to_thread(_import)

"""Calls into the script that runs in every frame (page.js)."""

import asyncio
from pathlib import Path
from typing import Any

from playwright.async_api import Page
from pydantic import BaseModel, ValidationError

from sandbox.describe import Control, Form
from sandbox.tasks import attempt

SCRIPT = Path(__file__).with_name("page.js")
MAX_FRAMES = 20


class _Control(BaseModel):
    label: str
    hidden: bool
    password: bool
    choices: list[tuple[str, str]]
    form: Form | None = None


class FrameReading(BaseModel):
    """A frame's own account of its form fields."""

    controls: list[tuple[str, _Control]]
    passwords: list[str]
    charset: str

    def by_name(self) -> dict[str, Control]:
        return {
            name: Control(seen.label, seen.hidden, seen.password, dict(seen.choices), seen.form)
            for name, seen in self.controls
        }


async def call(page: Page, name: str, *arguments: object, seconds: float) -> list[Any]:
    """Calls a script in every frame. Returns their answers, the main one's first, with None for no answer."""
    script = f"(given) => window[Symbol.for('sayso')]?.{name}(...given) ?? true"
    # A frame without an address is not loaded yet, and a lazy one may never be.
    frames = [frame for frame in page.frames if frame.url][:MAX_FRAMES]
    calls = [attempt(frame.evaluate(script, arguments), seconds) for frame in frames]
    return list(await asyncio.gather(*calls))


async def read(page: Page, seconds: float) -> list[FrameReading]:
    readings = []
    for answer in await call(page, "read", seconds=seconds):
        try:
            readings.append(FrameReading.model_validate_json(answer))
        except ValidationError:
            continue
    return readings

"""Calls into the script that runs in every frame (page.js)."""

import asyncio
from collections.abc import Collection
from pathlib import Path
from typing import Any

from playwright.async_api import Frame, Page
from pydantic import BaseModel, ValidationError

from sandbox.controls import Control, Form, Version
from sandbox.tasks import attempt

SCRIPT = Path(__file__).with_name("page.js")
MAX_FRAMES = 20


class _Control(BaseModel):
    label: str
    hidden: bool
    password: bool
    choices: list[tuple[str, str]]
    form: Form | None = None
    versions: list[Version] = []


class FrameReading(BaseModel):
    """A frame's own account of its form fields."""

    controls: list[tuple[str, _Control]]
    passwords: list[str]
    charset: str

    def by_name(self) -> dict[str, Control]:
        return {
            name: Control(
                seen.label, seen.hidden, seen.password, dict(seen.choices), seen.form, seen.versions
            )
            for name, seen in self.controls
        }


def _frames(page: Page) -> list[Frame]:
    # A frame without an address is not loaded yet, and a lazy one may never be.
    return [frame for frame in page.frames if frame.url][:MAX_FRAMES]


async def call(page: Page, name: str, *arguments: object, seconds: float) -> list[Any]:
    """Calls a script in every frame. Returns their answers, the main one's first, with None for no answer."""
    script = f"(given) => window[Symbol.for('sayso')]?.{name}(...given) ?? true"
    calls = [attempt(frame.evaluate(script, arguments), seconds) for frame in _frames(page)]
    return list(await asyncio.gather(*calls))


async def read(page: Page, seconds: float, unsaved: Collection[Frame] = ()) -> list[FrameReading]:
    """Reads every frame's fields. What the frames in `unsaved` have loaded does not count as old values."""
    readings = []
    for frame, answer in zip(_frames(page), await call(page, "read", seconds=seconds), strict=False):
        try:
            reading = FrameReading.model_validate_json(answer)
        except ValidationError:
            continue
        for _, control in reading.controls if frame in unsaved else ():
            control.versions = []
        readings.append(reading)
    return readings

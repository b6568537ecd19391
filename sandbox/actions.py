"""The actions of the computer tool and of browsing by text: what is accepted, and how each is done."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

from playwright.async_api import Error as BrowserError
from playwright.async_api import Locator, Page
from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError, field_validator

from sandbox import frames
from sandbox.journal import Journal
from sandbox.keys import chord
from sandbox.masking import Masker
from sandbox.snapshots import Snapshots
from sandbox.tabs import HEIGHT, WIDTH, Tabs

MAX_ACTIONS = 50
MAX_TEXT = 50_000
KEY_BY_KEY = 60
"""Longer text is inserted at once, but for its last character, which tells the page that typing went on."""
WAIT_SECONDS = 1
ELEMENT_MS = 3000
"""How long an element may take to become usable."""
_UNUSABLE = {
    "fill": "is no field that takes this text now",
    "select": "is no list with that option; if the page draws the list itself, click it and then the option",
}
_FORMS = {
    "date": "2027-01-31",
    "time": "14:30",
    "datetime-local": "2027-01-31T14:30",
    "month": "2027-01",
    "week": "2027-W04",
}


class Point(BaseModel):
    x: float = Field(ge=0, lt=WIDTH)
    y: float = Field(ge=0, lt=HEIGHT)


def _point(given: object) -> object:
    return dict(zip("xy", given, strict=True)) if isinstance(given, list) else given


class _WithKeys(BaseModel):
    keys: list[str] = Field([], max_length=8)

    @field_validator("keys", mode="before")
    @classmethod
    def _may_be_null(cls, keys: object) -> object:
        return keys or []

    @field_validator("keys")
    @classmethod
    def _spelled(cls, keys: list[str]) -> list[str]:
        return chord(keys)


class MouseClick(Point, _WithKeys):
    type: Literal["click", "double_click"]
    button: Literal["left", "right", "wheel", "middle", "back", "forward"] = "left"


class Move(Point, _WithKeys):
    type: Literal["move"]


class Scroll(Point, _WithKeys):
    type: Literal["scroll"]
    scroll_x: float = Field(0, allow_inf_nan=False)
    scroll_y: float = Field(0, allow_inf_nan=False)


class Drag(_WithKeys):
    type: Literal["drag"]
    path: list[Annotated[Point, BeforeValidator(_point)]] = Field(min_length=2, max_length=200)


class Keypress(_WithKeys):
    type: Literal["keypress"]
    keys: list[str] = Field(min_length=1, max_length=8)


class Type(BaseModel):
    type: Literal["type"]
    text: str = Field(max_length=MAX_TEXT)


class Look(BaseModel):
    type: Literal["wait", "screenshot"]


class OnElement(BaseModel):
    type: Literal["element"]
    do: Literal["click", "double_click", "hover", "fill", "select"]
    ref: str
    text: str = Field("", max_length=MAX_TEXT)


Action = MouseClick | Move | Scroll | Drag | Keypress | Type | Look | OnElement
_ACTION: TypeAdapter[Action] = TypeAdapter(Annotated[Action, Field(discriminator="type")])


def parse(given: dict[str, Any]) -> Action:
    try:
        return _ACTION.validate_python(given)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "type"
        raise ValueError(f"{where}: {first['msg'].removeprefix('Value error, ')[:300]}") from None


def is_typing(action: Action) -> bool:
    return isinstance(action, Type | Keypress) or (isinstance(action, OnElement) and action.do == "fill")


async def perform(action: Action, tabs: Tabs, journal: Journal, masker: Masker, snapshots: Snapshots) -> None:
    page = (await tabs.active()).page
    if isinstance(action, Look):
        await asyncio.sleep(WAIT_SECONDS if action.type == "wait" else 0)
        return
    prompted, tabs.prompted = tabs.prompted, False
    match action:
        case Type() if prompted:
            tabs.prompt_answer = action.text.rstrip("\n")
            journal.note("The text was kept as the answer to the page's question. Open that again.")
        case Type():
            await _type(page, action.text, masker)
        case Keypress():
            await _press(action.keys, tabs, journal)
        case OnElement():
            await _use(await snapshots.element(page, action.ref), action, masker)
        case MouseClick(button="back" | "forward"):
            await _press(["Alt", "ArrowLeft" if action.button == "back" else "ArrowRight"], tabs, journal)
        case _:
            async with _holding(page, action.keys):
                await _point_at(page, action)


async def _use(element: Locator, action: OnElement, masker: Masker) -> None:
    try:
        if action.do == "fill":
            kind = (await element.get_attribute("type", timeout=ELEMENT_MS) or "").lower()
            if kind == "password":
                masker.learn(action.text)
            await element.fill(action.text, timeout=ELEMENT_MS)
            # Such a field drops, without a word, what is not in its own form.
            if kind in _FORMS and action.text and not await element.input_value(timeout=ELEMENT_MS):
                raise ValueError(f"{action.ref} takes a value such as {_FORMS[kind]}")
        elif action.do == "select":
            await element.select_option(label=action.text.splitlines(), timeout=ELEMENT_MS)
        else:
            await element.hover(timeout=ELEMENT_MS)
            if action.do != "hover" and await element.is_disabled(timeout=ELEMENT_MS):
                raise ValueError(f"{action.ref} is disabled")
    except BrowserError:
        # Not Playwright's message, which quotes what it was to fill in.
        why = _UNUSABLE.get(action.do, "is hidden or covered; try its label, or close what covers it")
        raise ValueError(f"{action.ref} {why}") from None
    # Playwright's own click would go on trying after a held write has ended this action.
    for count in range(1, {"click": 2, "double_click": 3}.get(action.do, 0)):
        try:
            await element.page.mouse.down(click_count=count)
        finally:
            await element.page.mouse.up(click_count=count)


async def _point_at(page: Page, action: MouseClick | Move | Scroll | Drag) -> None:
    start = action.path[0] if isinstance(action, Drag) else action
    await page.mouse.move(start.x, start.y)
    match action:
        case MouseClick():
            button: Literal["left", "right", "middle"] = (
                "left" if action.button == "left" else "right" if action.button == "right" else "middle"
            )
            count = 2 if action.type == "double_click" else 1
            await page.mouse.click(action.x, action.y, button=button, click_count=count)
        case Scroll():
            await page.mouse.wheel(action.scroll_x, action.scroll_y)
        case Drag():
            await page.mouse.down()
            try:
                for point in action.path[1:]:
                    # A page starts a drag only after it has seen the pointer move a few times.
                    await page.mouse.move(point.x, point.y, steps=5 if len(action.path) < 10 else 1)
            finally:
                await page.mouse.up()


@contextlib.asynccontextmanager
async def _holding(page: Page, keys: list[str]) -> AsyncIterator[None]:
    async with contextlib.AsyncExitStack() as stack:
        for key in keys:
            try:
                await page.keyboard.down(key)
            except BrowserError as error:
                if "Unknown key" not in error.message:
                    raise
                raise ValueError(f"this keyboard has no key {key!r}") from None
            stack.push_async_callback(page.keyboard.up, key)
        yield


async def _type(page: Page, text: str, masker: Masker) -> None:
    text = text.replace("\r\n", "\n")
    # A tab moves to the next field, and a last newline submits; neither happens when text is inserted.
    for piece in re.split(r"(\t)", text):
        # Enter between two lines would make an editor add a bullet of its own, or a chat box send half.
        typed = len(piece) if len(piece) <= KEY_BY_KEY and "\n" not in piece[:-1] else 1
        if piece == "\t":
            await page.keyboard.press("Tab")
            continue
        # Beforehand, because its last key may send the form and clear the field.
        if "password" in await frames.call(page, "focus", seconds=1):
            masker.learn(piece.rstrip("\n"))
        if piece[:-typed]:
            await page.keyboard.insert_text(piece[:-typed])
        await page.keyboard.type(piece[-typed:])


async def _press(keys: list[str], tabs: Tabs, journal: Journal) -> None:
    """Presses a key chord. A headless browser has no shortcuts of its own, so the usual ones are done here."""
    tab = await tabs.active()
    match keys:
        case ["F5"] | ["Control", "F5" | "r"] | ["Control", "Shift", "R"]:
            await tab.session.send("Page.reload")
        case ["Alt", "ArrowLeft"] | ["Control", "["]:
            await tabs.back()
        case ["Alt", "ArrowRight"] | ["Control", "]"]:
            if not await tab.travel(1):
                journal.note("There is no later page to go forward to.")
        case ["Control", "w"]:
            await tabs.close_active()
        case ["Control", "Tab"]:
            await tabs.switch()
        case ["Control", "l" | "t"]:
            raise ValueError("this browser has no address bar; use `goto`")
        case [key] if not key.isascii():
            await tab.page.keyboard.type(key)
        case _:
            async with _holding(tab.page, keys):
                pass

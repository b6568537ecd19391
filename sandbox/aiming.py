"""Names the element that an action aims at, and finds it again on a page that may have shifted."""

import asyncio
import time

from playwright.async_api import FloatRect, Locator, Page
from pydantic import ValidationError

from sandbox.frames import MAX_FRAMES
from sandbox.tabs import HEIGHT, WIDTH
from sandbox.tasks import attempt
from sandbox.wire import Aim

FIND_SECONDS = 5

_SELECTORS = r"""(element) => {
  const root = element.getRootNode(), tag = CSS.escape(element.localName);
  const alone = (selector) => root.querySelectorAll(selector).length === 1;
  const byId = (node) => node.id && alone(`#${CSS.escape(node.id)}`) && `#${CSS.escape(node.id)}`;
  const path = (node, anchored) => {
    const parent = node.parentElement ?? node.parentNode.host;
    const place = [...node.parentNode.children].filter((other) => other.localName === node.localName).indexOf(node);
    const own = `${CSS.escape(node.localName)}:nth-of-type(${place + 1})`;
    return parent ? `${(anchored && byId(parent)) || path(parent, anchored)} > ${own}` : own;
  };
  const has = (name) => element.hasAttribute(name) ? `[${name}="${CSS.escape(element.getAttribute(name))}"]` : "";
  const choice = element.matches("[type=checkbox], [type=radio]") ? has("value") : "";
  const named = has("name") && tag + has("name") + choice;
  const textOf = (node) => node.textContent.replace(/\s+/g, " ").trim(), text = textOf(element);
  const worded = text && text.length < 80 && !element.matches("textarea")
    && [...root.querySelectorAll(tag)].filter((other) => textOf(other) === text).length === 1;
  return [byId(element), named && alone(named) && named, worded && `${tag}:text-is(${JSON.stringify(text)})`,
    path(element, true), path(element, false)].filter(Boolean);
}"""
"""From the one that says most about the element to the one that says only where it is."""

_AT_POINT = f"""([x, y]) => {{
  const hit = document.elementFromPoint(x, y), element = hit?.closest("a, button, option, select") ?? hit;
  if (!element || element.matches("html, body")) return {{}};
  const box = element.getBoundingClientRect();
  return {{ selectors: ({_SELECTORS})(element), x: x - box.x, y: y - box.y }};
}}"""


async def aim_at_point(page: Page, x: float, y: float) -> Aim:
    return _read(await attempt(page.evaluate(_AT_POINT, [x, y]), 1))


async def aim_at(element: Locator) -> Aim:
    return _read({"selectors": await attempt(element.evaluate(_SELECTORS), 1)})


def _read(answer: object) -> Aim:
    try:
        return Aim.model_validate(answer)
    except ValidationError:
        return Aim()


async def find(page: Page, aim: Aim) -> Locator:
    give_up = time.monotonic() + FIND_SECONDS
    while True:
        for selector in aim.selectors:
            for frame in [frame for frame in page.frames if frame.url][:MAX_FRAMES]:
                if await attempt(frame.locator(selector).count(), 1) == 1:
                    return frame.locator(selector)
        if time.monotonic() > give_up:
            raise ValueError("what it aimed at is no longer on the page")
        await asyncio.sleep(0.1)


async def find_point(page: Page, aim: Aim) -> dict[str, float]:
    """The same spot of the element, which is scrolled to if need be."""
    element = await find(page, aim)
    for _ in range(2):
        box: FloatRect | None = await attempt(element.bounding_box(), 2)
        if box:
            x, y = box["x"] + min(aim.x, box["width"] - 1), box["y"] + min(aim.y, box["height"] - 1)
            if 0 <= x < WIDTH and 0 <= y < HEIGHT:
                return {"x": x, "y": y}
        await attempt(element.scroll_into_view_if_needed(), FIND_SECONDS)
    raise ValueError("what it aimed at is out of sight")

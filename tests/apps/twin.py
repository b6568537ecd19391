"""The scripted model's eyes: a plain browser on the same page, which finds where things are.

Coordinates depend on a machine's fonts, so no test holds any. It rehearses its steps here by selector, and
the actions that this records are then all that the sandbox is given.
"""

import asyncio

from sandbox.frames import SCRIPT
from sandbox.tabs import HEIGHT, WIDTH
from tests.fakes import model as m

_KEYS = {"CTRL": "Control", "ENTER": "Enter", "DOWN": "ArrowDown", "LEFT": "ArrowLeft", "RIGHT": "ArrowRight"}
_FRAMES = "new Promise((painted) => requestAnimationFrame(() => requestAnimationFrame(painted)))"


class Twin:
    def __init__(self, page):
        self.page = page
        self.actions = []

    @classmethod
    async def open(cls, browser, url):
        page = await browser.new_page(
            base_url=url, viewport={"width": WIDTH, "height": HEIGHT}, locale="en", timezone_id="UTC"
        )
        # The sandbox draws dropdowns in the page, which changes their size.
        await page.add_init_script(path=SCRIPT)
        return cls(page)

    async def sign_in(self, login, password):
        await self.page.goto(login["url"])
        for step in login["steps"]:
            if "fill" in step:
                await self.page.fill(step["fill"], step.get("value", password))
            else:
                async with self.page.expect_navigation():
                    await self.page.click(step["click"])

    def take(self):
        """The actions since the last call."""
        actions, self.actions = self.actions, []
        return actions

    async def goto(self, url):
        """Returns the model's call that does the same."""
        await self.page.goto(url)
        return m.Function("goto", {"url": self.page.url})

    async def point(self, selector, across=0.5, down=0.5):
        """A place in the element. If that is off the screen, it scrolls there first."""
        target = self.page.locator(selector).locator("visible=true").first
        await (await target.element_handle()).wait_for_element_state("stable")
        box = await target.bounding_box()
        x, y = int(box["x"] + box["width"] * across), int(box["y"] + box["height"] * down)
        if 0 <= y < HEIGHT:
            return {"x": x, "y": y}
        await self.scroll({"x": WIDTH - 30, "y": HEIGHT // 2}, y - HEIGHT // 2)
        return await self.point(selector, across, down)

    async def click(self, selector, **how):
        await self.do({"type": "click", "button": "left", **await self.point(selector), **how})

    async def follow(self, selector):
        """A click that opens another page."""
        async with self.page.expect_navigation():
            await self.click(selector)

    async def aim(self, selector):
        """A click that only the sandbox makes, because it writes."""
        at = await self.point(selector)
        self.actions.append(m.click(**at))

    async def type(self, text):
        await self.do(m.type_text(text))

    async def press(self, *keys):
        await self.do(m.keypress(*keys))

    async def fill(self, selector, text):
        await self.click(selector)
        if await self.page.locator(selector).first.input_value():
            await self.press("CTRL", "A")
        await self.type(text)

    async def choose(self, selector, option):
        await self.click(selector)
        await self.click(f"{selector} option:text-is('{option}')")

    async def scroll(self, at, distance):
        await self.do({"type": "scroll", **at, "scroll_x": 0, "scroll_y": distance})
        for _ in range(2):
            await self.page.evaluate(_FRAMES)

    async def do(self, action):
        self.actions.append(action)
        await perform(self.page, action)


async def perform(page, action):
    """An action by Playwright alone, with none of the sandbox's code."""
    keys = [_KEYS.get(key, key.lower()) for key in action.get("keys", [])]
    for key in keys:
        await page.keyboard.down(key)
    if "x" in action:
        await page.mouse.move(action["x"], action["y"])
    match action["type"]:
        case "click":
            await page.mouse.click(action["x"], action["y"])
        case "double_click":
            await page.mouse.dblclick(action["x"], action["y"])
        case "scroll":
            await page.mouse.wheel(action["scroll_x"], action["scroll_y"])
        case "type":
            await page.keyboard.type(action["text"])
        case "drag":
            await page.mouse.move(**action["path"][0])
            await page.mouse.down()
            for point in action["path"][1:]:
                await page.mouse.move(**point, steps=5)
            await page.mouse.up()
        case "wait":
            await asyncio.sleep(1)
    for key in reversed(keys):
        await page.keyboard.up(key)

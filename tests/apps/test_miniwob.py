"""MiniWoB++ tasks, by coordinates in the sandbox, each scored by its own page."""

import re
from importlib.metadata import distribution
from pathlib import Path
from typing import get_args

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from openai.types.responses import ComputerAction

from sandbox.wire import Act, Goto, SiteRules, Visit
from tests.apps.twin import Twin
from tests.fakes import model as m
from tests.harness.chromium import plain_browser
from tests.harness.sandbox import Sandbox

# Both browsers get the same problem and time enough, and the page's own score goes into its title.
EPISODE = """<script>
addEventListener("load", () => {
  const end = core.endEpisode;
  core.endEpisode = (...given) => { end(...given); document.title = `reward ${WOB_RAW_REWARD_GLOBAL}`; };
  core.EPISODE_MAX_TIME = 600000;
  Math.seedrandom(core.QueryString.seed);
  core.startEpisodeReal();
});
</script>"""
SUBMIT = "button:text-is('Submit')"

WORD_AT = """(element, index) => {
  const word = [...element.textContent.matchAll(/\\w+/g)][index], range = new Range();
  range.setStart(element.firstChild, word.index);
  range.setEnd(element.firstChild, word.index + word[0].length);
  const { x, y, width, height } = range.getBoundingClientRect();
  return { x: Math.round(x + width / 2), y: Math.round(y + height / 2) };
}"""


def quoted(query):
    return re.findall(r'"(.*?)"', query)


async def unicode_test(twin, query):
    await twin.click(f"button:text-is('{quoted(query)[0]}')")


async def click_checkboxes(twin, query):
    for name in re.fullmatch("Select (.*) and click Submit.", query)[1].split(", "):
        await twin.click(f"label:text-is('{name}') input")
    await twin.click(SUBMIT)


async def login_user(twin, query):
    await twin.fill("#username", "\t".join(quoted(query)))
    await twin.click("#subbtn")


async def enter_date(twin, query):
    await twin.do(m.click(**await twin.point("#tt", across=0.05)))
    await twin.type(re.sub(r"\D", "", query))
    await twin.click(SUBMIT)


async def choose_list(twin, query):
    option = re.match("Select (.*) from", query)[1]
    assert await twin.page.input_value("#options") != option
    await twin.choose("#options", option)
    await twin.click(SUBMIT)


async def click_scroll_list(twin, query):
    first, second = re.match("Select (.*) from", query)[1].split(", ")
    for name, keys in ((first, []), (second, ["CTRL"])):
        option, middle = f"option:text-is('{name}')", await twin.point("#options")
        await twin.scroll(middle, (await twin.point(option))["y"] - middle["y"])
        await twin.click(option, keys=keys)
    await twin.click(SUBMIT)


async def scroll_text_2(twin, query):
    await twin.scroll(await twin.point("#text-area"), 1000 if "bottom" in query else -1000)
    await twin.click(SUBMIT)


async def copy_paste(twin, _):
    await twin.click("#to-copy")
    await twin.press("CTRL", "A")
    await twin.press("CTRL", "C")
    await twin.click("#answer-input")
    await twin.press("CTRL", "V")
    await twin.click(SUBMIT)


async def find_word(twin, query):
    word = await twin.page.locator("#area p").evaluate(WORD_AT, int(re.search(r"\d+", query)[0]) - 1)
    await twin.do({"type": "double_click", **word})
    await twin.press("CTRL", "C")
    await twin.click("#answer-input")
    await twin.press("CTRL", "V")
    await twin.click(SUBMIT)


async def drag(twin, *path):
    await twin.do({"type": "drag", "path": path})


async def drag_box(twin, _):
    await drag(twin, await twin.point("#draggableSmall"), await twin.point("#draggableLarge"))
    await twin.click(SUBMIT)


async def highlight_text(twin, _):
    await drag(twin, await twin.point("#randomText", 0, 0.2), await twin.point("#randomText", 0.99, 0.8))
    await twin.click(SUBMIT)


async def use_slider(twin, query):
    await twin.click(".ui-slider-handle")
    wanted = int(re.search(r"-?\d+", query)[0])
    distance = wanted - int(await twin.page.inner_text("#val"))
    assert distance
    for _ in range(abs(distance)):
        await twin.press("RIGHT" if distance > 0 else "LEFT")
    await twin.click(SUBMIT)


async def click_menu(twin, query):
    """A submenu opens a moment after the pointer has come to rest on its item."""
    *menus, item = query.removeprefix("Select ").split(">")
    assert menus
    for menu in menus:
        await twin.do({"type": "move", **await twin.point(f"#menu div:text-is('{menu}')")})
    await twin.click(f"#menu div:text-is('{item}')")


async def use_autocomplete(twin, query):
    start, end = quoted(query)
    await twin.fill("#tags", start)
    await twin.click(f".ui-menu-item div:text-matches('{end}$')")
    await twin.click(SUBMIT)


async def stock_market(twin, _):
    """With its seed, the price is too high for the first 1.4 s and low enough from 1.7 s to 10 s."""
    await twin.aim("#buy")
    twin.actions[:0] = [{"type": "wait"}, m.screenshot(), {"type": "wait"}]


# Each with a seed, and the action that it is here for.
TASKS = [
    (unicode_test, 2, "click"),
    (click_checkboxes, 2, "click"),
    (choose_list, 6, "click"),
    (find_word, 1, "double_click"),
    (login_user, 1, "type"),
    (enter_date, 1, "type"),
    (use_autocomplete, 5, "type"),
    (copy_paste, 1, "keypress"),
    (use_slider, 1, "keypress"),
    (click_scroll_list, 5, "scroll"),
    (scroll_text_2, 1, "scroll"),
    (drag_box, 1, "drag"),
    (highlight_text, 1, "drag"),
    (click_menu, 1, "move"),
    (stock_market, 8803, "wait"),
]


@pytest.fixture(scope="module")
async def origin():
    pages = Path(distribution("miniwob").locate_file("miniwob/html"))

    async def task(request):
        page = (pages / "miniwob" / request.match_info["name"]).read_text(encoding="utf-8")
        return web.Response(text=page + EPISODE, content_type="text/html")

    app = web.Application()
    app.add_routes([web.get("/miniwob/{name}", task), web.static("/", pages, show_index=True)])
    async with TestServer(app) as server:
        yield f"http://127.0.0.1:{server.port}"


@pytest.fixture(scope="module")
async def twin(origin):
    async with plain_browser() as browser:
        yield await Twin.open(browser, origin)


@pytest.fixture(scope="module")
async def play(origin, tmp_path_factory):
    visit = Visit(site="miniwob", rules=SiteRules(origins=[origin]))
    async with Sandbox(tmp_path_factory.mktemp("sandbox")) as sandbox:

        async def play(url, actions):
            await sandbox.send("a", Goto(visit=visit, url=url))
            return await sandbox.send("a", Act(visit=visit, actions=actions))

        yield play


async def rehearse(twin, solve, seed):
    twin.take()
    await twin.goto(f"/miniwob/{solve.__name__.replace('_', '-')}.html?seed={seed}")
    await solve(twin, await twin.page.inner_text("#query"))
    return twin.take()


@pytest.mark.parametrize(("solve", "seed", "kind"), TASKS, ids=[solve.__name__ for solve, *_ in TASKS])
async def test_the_page_gives_full_marks(twin, play, solve, seed, kind):
    actions = await rehearse(twin, solve, seed)

    result = await play(twin.page.url, actions)

    assert result.title == "reward 1", (actions, result.notes)
    assert kind in [action["type"] for action in actions]


async def test_the_page_marks_a_missing_action_down(twin, play):
    actions = await rehearse(twin, drag_box, 1)

    assert (await play(twin.page.url, actions[1:])).title == "reward -1"


def test_the_tasks_cover_every_action_of_the_computer_tool():
    kinds = get_args(get_args(ComputerAction)[0])
    names = {get_args(kind.model_fields["type"].annotation)[0] for kind in kinds}

    # A screenshot does nothing that a page could score.
    assert {kind for *_, kind in TASKS} == names - {"screenshot"}

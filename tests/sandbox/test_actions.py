"""Every action of the computer tool, and the pages on which the obvious way to do it fails."""

import io

import pytest
from aiohttp import web
from PIL import Image

from sandbox.keys import chord
from sandbox.wire import MAX_FILE_BYTES, Back, File, Upload
from tests.harness.waiting import until
from tests.sandbox.site import CLICK, LOOK, Pilot, button, keys, told, typed

FIELD = "<input class=here oninput='document.title = value'>"


def at(x, y, kind="click", **more):
    return {"type": kind, "x": x, "y": y, **more}


def reporting(event, what):
    return (
        f"<div class=here></div><script>addEventListener('{event}', (e) => document.title = {what})</script>"
    )


def attachment(data, name="report.csv"):
    return lambda _: web.Response(
        body=data, headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )


async def test_one_image_pixel_is_one_click_unit(pilot):
    dot = "position: fixed; left: 1401px; top: 871px; width: 1px; height: 1px; background: red"
    result = await pilot.open(f"<div style='{dot}' onclick='document.title = `Hit`'></div>")
    image = Image.open(io.BytesIO(result.screenshot)).convert("RGB")
    assert (image.size, image.getpixel((1401, 871)), image.getpixel((1400, 871))) == (
        *((1440, 900), (255, 0, 0), (255, 255, 255)),
    )
    assert (await pilot.act(at(1401, 871))).title == "Hit"


@pytest.mark.parametrize(
    ("action", "event", "what", "expected"),
    [
        (at(20, 30, button="right"), "contextmenu", "[e.x, e.y]", "20,30"),
        (at(20, 30, button="wheel"), "auxclick", "e.button", "1"),
        (at(20, 30, keys=["SHIFT", "CTRL"]), "click", "[e.shiftKey, e.ctrlKey, e.altKey]", "true,true,false"),
        (at(20, 30, "double_click", keys=None), "dblclick", "e.detail", "2"),
        (at(21, 31, "move", keys=["ALT"]), "mousemove", "[e.x, e.y, e.altKey]", "21,31,true"),
        ({"type": "drag", "path": [[5, 5], {"x": 90, "y": 70}]}, "mouseup", "[e.x, e.y]", "90,70"),
        (keys("CMD", "K"), "keydown", "[e.key, e.ctrlKey]", "k,true"),
        (keys("SHIFT", "a"), "keydown", "e.key", "A"),
    ],
)
async def test_the_page_sees_the_action(pilot, action, event, what, expected):
    await pilot.open(reporting(event, what))
    result = await pilot.act(action)
    assert (result.title, result.notes) == (expected, [])


async def test_every_key_name_reaches_the_page(pilot):
    names = {
        "ENTER": "Enter",
        "RETURN": "Enter",
        "ESC": "Escape",
        "SPACE": "Space",
        "TAB": "Tab",
        "DEL": "Delete",
        "BACKSPACE": "Backspace",
        "ARROWDOWN": "ArrowDown",
        "UP": "ArrowUp",
        "Page_Down": "PageDown",
        "HOME": "Home",
        "END": "End",
        "SUPER": "ControlLeft",
        "OPTION": "AltLeft",
        "F2": "F2",
        "+": "Equal",
    }
    await pilot.open(
        "<script>all = []; onkeydown = (e) => { document.title = all = [...all, e.code]; return false }</script>"
    )
    result = await pilot.act(*map(keys, names))
    assert result.title.split(",") == list(names.values())


def test_a_chord_puts_modifiers_first_however_it_is_written():
    assert chord(["A", "CTRL"]) == chord(["ctrl+a"]) == chord(["META", "Control", "a"]) == ["Control", "a"]
    assert chord(["ctrl++"]) == ["Control", "+"]


async def test_select_all_replaces_the_text(pilot):
    await pilot.open(FIELD)
    assert (await pilot.act(CLICK, typed("old"), keys("CTRL", "A"), typed("new"), keys("é"))).title == "newé"


async def test_modifiers_are_released_when_a_key_fails(pilot):
    await pilot.open(FIELD + "<script>onkeydown = (e) => document.title = e.ctrlKey</script>")
    assert "did not run" in told(await pilot.act(keys("CTRL", "é")))
    assert (await pilot.act(keys("x"))).title == "false"


async def test_long_and_korean_text_arrives_whole_and_ends_with_a_key_event(pilot):
    text = "연차 휴가를 신청합니다. " * 40 + "\nThank you."
    await pilot.open(
        "<textarea class=here onkeyup='document.title = [value.length, value.slice(0, 2)]'></textarea>"
    )
    assert (await pilot.act(CLICK, typed(text))).title == f"{len(text)},연차"


async def test_of_several_lines_only_a_last_newline_presses_enter(pilot):
    on_enter = "if (event.key == 'Enter') document.title += JSON.stringify(value)"
    await pilot.open(f'<textarea class=here onkeydown="{on_enter}"></textarea>')
    assert (await pilot.act(CLICK, typed("- a\n- b\n"))).title == '"- a\\n- b"'


async def test_a_tab_in_text_moves_to_the_next_field(pilot):
    await pilot.open(FIELD + "<input oninput='document.title = `second ${value}`'>")
    assert (await pilot.act(CLICK, typed("휴가\t3일"))).title == "second 3일"


@pytest.mark.parametrize(
    ("action", "why"),
    [
        ({"type": "teleport"}, "'teleport'"),
        ({}, "type"),
        (at(1440, 5), "x: Input should be less than 1440"),
        ({"type": "drag", "path": [[1, 1]]}, "at least 2"),
        (keys("HELLO"), "'HELLO' is not a key"),
        (keys("CTRL", "L"), "use `goto`"),
        (typed("x" * 50_001), "at most 50000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_wrong_action_is_named_and_ends_the_batch(pilot, action, why):
    await pilot.open(FIELD)
    result = await pilot.act(CLICK, typed("a"), action, typed("b"))
    assert (result.title, result.problem) == ("a", None)
    assert result.notes[0].startswith("Actions 3 to 4 of 4 did not run: ")
    assert why in result.notes[0]


async def test_scrolling_moves_the_pane_under_the_pointer(pilot):
    pane = "<div class=here style='overflow: auto' onscroll='document.title = [scrollLeft, scrollTop]'>"
    await pilot.open(pane + "<div style='width: 2000px; height: 2000px'></div></div>")
    assert (await pilot.act(at(10, 10, "scroll", scroll_x=30, scroll_y=300))).title == "30,300"


async def test_drag_and_drop(pilot):
    target = "<div style='height: 400px' ondragover='return false' ondrop='document.title = `Dropped`'></div>"
    await pilot.open("<div class=here draggable=true>Card</div>" + target)
    assert (await pilot.act({"type": "drag", "path": [[20, 20], [300, 200]]})).title == "Dropped"


@pytest.mark.parametrize("in_shadow", [False, True])
async def test_a_click_chooses_from_a_dropdown(pilot, in_shadow):
    select = "<select style='height: 30px' onchange='document.title = value'><option>One<option>Two</select>"
    script = (
        f'<div id=host></div><script>host.attachShadow({{ mode: "closed" }}).innerHTML = "{select}"</script>'
    )
    await pilot.open(script if in_shadow else select)
    assert (await pilot.act(at(15, 15), at(25, 68))).title == "Two"


async def test_dialogs_are_answered_and_told(pilot):
    await pilot.open(
        button("alert('Careful'); if (confirm('Delete Kim?')) fetch('/save', { method: 'POST' })")
    )
    result = await pilot.act(CLICK)
    assert '"Careful"' in told(result)
    assert '"Delete Kim?" and was answered OK' in told(result)
    assert result.hold.dialog == "Delete Kim?"


async def test_a_prompt_can_be_answered(pilot):
    await pilot.open(button("document.title = prompt('Name?')"))
    result = await pilot.act(CLICK)
    assert (result.title, '"Name?"' in told(result)) == ("null", True)
    assert (await pilot.act(typed("Kim"), CLICK)).title == "Kim"


async def test_a_new_tab_is_shown_and_closing_it_returns_to_the_opener(pilot):
    second = pilot.site.add("<title>Second</title>" + button("window.close()"))
    await pilot.open(f"<title>First</title><a class=here href='{second}' target=_blank rel=opener>Open</a>")
    result = await pilot.act(CLICK)
    assert (result.title, result.opened, "new tab" in told(result)) == ("Second", [second], True)
    assert (await pilot.act(keys("CTRL", "TAB"))).title == "First"
    assert (await pilot.act(keys("CTRL", "TAB"), CLICK)).title == "First"
    assert (await pilot.act({**CLICK, "button": "wheel"})).title == "Second"
    assert (await pilot.send(Back(visit=pilot.visit))).title == "First"


async def test_back_forward_and_reload(sandbox, site):
    site.routes["/"] = "<title>Start</title>"
    async with Pilot(sandbox, site) as pilot:
        result = await pilot.send(Back(visit=pilot.visit))
        assert (result.title, result.notes) == ("Start", ["There is no earlier page to go back to."])
        await pilot.open("<title>Next</title>")
        assert (await pilot.send(Back(visit=pilot.visit))).title == "Start"
        assert (await pilot.act({**CLICK, "button": "forward"})).title == "Next"
        assert (await pilot.act(keys("ALT", "LEFT"))).title == "Start"
        site.routes["/"] = "<title>Reloaded</title>"
        assert (await pilot.act(keys("F5"))).title == "Reloaded"


@pytest.mark.parametrize("by_goto", [False, True])
async def test_a_download_is_in_the_result_and_the_page_stays(pilot, by_goto):
    url = pilot.site.add(attachment(b"a,b\n", "../휴가.csv"))
    start = await pilot.open(f"<a class=here href='{url}'>Export</a>")
    result = await (pilot.goto(url) if by_goto else pilot.act(CLICK))
    (file,) = result.downloads
    assert (file.name.endswith("휴가.csv"), "/" in file.name, file.data) == (True, False, b"a,b\n")
    assert (result.url, result.problem, file.name in told(result)) == (start.url, None, True)
    assert (await pilot.act(LOOK)).downloads == []


async def test_a_pdf_is_downloaded(pilot):
    url = pilot.site.add(lambda _: web.Response(body=b"%PDF-1.4", content_type="application/pdf"), ".pdf")
    assert [file.data for file in (await pilot.goto(url)).downloads] == [b"%PDF-1.4"]


async def test_a_download_over_the_limit_is_refused_in_words(pilot):
    result = await pilot.goto(pilot.site.add(attachment(bytes(MAX_FILE_BYTES + 1))))
    assert (result.downloads, "25 MB" in told(result)) == ([], True)


async def test_a_file_chooser_takes_the_users_file(pilot):
    upload = Upload(visit=pilot.visit, file=File(name="영수증.txt", data=b"12,000 won"))
    field = "<input class=here type=file name=receipt aria-label=Receipt onchange='form.submit()'>"
    await pilot.open(f"<meta charset=utf-8><form method=post enctype=multipart/form-data>{field}</form>")
    assert "No file chooser is open" in told(await pilot.send(upload))
    assert "A file chooser is open" in told(await pilot.act(CLICK))
    await pilot.send(upload)
    (shown,) = (await until(pilot.held)).requests[0].fields
    assert (shown.label, shown.value) == ("Receipt", "영수증.txt (file, 10 bytes)")
    await pilot.release()
    assert b"12,000 won" in pilot.site.writes[0].body


async def test_each_thread_has_its_own_browser(pilot):
    await pilot.open(FIELD + "<script>document.cookie = 'who=kim; path=/'</script>")
    copied = await pilot.act(CLICK, typed("salary"), *(keys("CTRL", key) for key in "ACVV"))
    assert copied.title == "salarysalary"
    async with Pilot(pilot.sandbox, pilot.site) as other:
        await other.open("<input class=here oninput='document.title = `[${document.cookie}|${value}]`'>")
        assert (await other.act(CLICK, keys("CTRL", "V"), typed("x"))).title == "[|x]"

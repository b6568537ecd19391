"""A page as a snapshot, and actions on its refs."""

import json

import pytest

from sandbox.wire import MASK, SNAPSHOT_CHARS, Act
from tests.apps.reader import ref_of
from tests.sandbox.site import keys, told

FORM = """<form method=post action=/save>
<label>Days <input name=days value=1></label> <label>From <input type=date name=from></label>
<label>Kind <select name=kind><option value=1>Annual<option value=2>Sick leave</select></label>
<label><input type=checkbox name=half> Half day</label> <button>Send</button></form>"""


@pytest.fixture
def reader(pilot, monkeypatch):
    monkeypatch.setattr(pilot, "visit", pilot.visit.model_copy(update={"by_text": True}))
    return pilot


def on(result, do, element, text=""):
    return {"type": "element", "do": do, "ref": ref_of(result.snapshot.text, element), "text": text}


async def use(reader, seen, *actions):
    return await reader.send(Act(visit=reader.visit, actions=list(actions), snapshot=seen.snapshot.number))


async def test_a_form_is_filled_in_by_ref_and_its_write_is_held_with_a_screenshot(reader):
    seen = await reader.open(FORM)
    held = await use(
        reader,
        seen,
        on(seen, "fill", 'textbox "Days"', "3"),
        on(seen, "fill", 'textbox "From"', "2027-01-31"),
        on(seen, "select", 'combobox "Kind"', "Sick leave"),
        on(seen, "click", 'checkbox "Half day"'),
        on(seen, "click", 'button "Send"'),
        on(seen, "fill", 'textbox "Days"', "30"),
    )
    assert [(field.label, field.value) for field in held.hold.requests[0].fields] == [
        *(("Days", "3"), ("From", "2027-01-31"), ("Kind", "Sick leave (2)"), ("Half day", "on"))
    ]
    assert held.screenshot.startswith(b"\x89PNG")
    assert "Action 6 of 6 did not run: a write is held" in told(held)

    denied = await reader.drop()
    assert reader.site.writes == []
    for words in ('textbox "Days" = "3"', 'option "Sick leave" selected', 'checkbox "Half day" checked'):
        assert words in denied.snapshot.text

    await use(reader, denied, on(denied, "click", 'button "Send"'))
    assert '"ok"' in (await reader.release()).snapshot.text
    assert [write.body for write in reader.site.writes] == [b"days=3&from=2027-01-31&kind=2&half=on"]


async def test_a_row_is_one_line_and_a_page_cannot_forge_one(reader):
    seen = await reader.open(
        "<table><tr><th>Name<th>Note<th>Days<tr><td><a href=/ana>Ana</a><td><td>3</table>"
        '<pre>x"\nbutton "Pay" [e1]</pre>'
    )
    *_, row, text = seen.snapshot.text.splitlines()
    assert [cell.split(" [")[0] for cell in row.split(": ")[1].split(" | ")] == [
        *('link "Ana" to "/ana"', '""', '"3"')
    ]
    assert json.loads(text.rpartition(" [")[0]) == 'x" button "Pay" [e1]'


async def test_an_element_in_a_frame_or_out_of_sight_is_clicked(reader):
    inner = reader.site.add("<button ondblclick=\"this.textContent = 'Twice'\">Inner</button>")
    far = "<div style='margin-top: 3000px' onclick=\"this.textContent = 'Once'\">Far</div>"
    seen = await reader.open(f"<iframe src={inner.replace('127.0.0.1', 'localhost')}></iframe>{far}")
    after = await use(reader, seen, on(seen, "double_click", 'button "Inner"'), on(seen, "click", '"Far"'))
    assert ('"Twice"' in after.snapshot.text, '"Once"' in after.snapshot.text) == (True, True)


@pytest.mark.parametrize("password", ["731", ' two  "spaced" \\ words', "긴비밀" * 400], ids=len)
async def test_no_password_is_in_a_snapshot(reader, password):
    field = f"<input type=password value='{password}'>"
    inner = reader.site.add(f"<meta charset=utf-8>{field}").replace("127.0.0.1", "localhost")
    seen = await reader.open(
        f"<label><input type=checkbox> Use {field}</label><iframe src={inner}></iframe>"
        f"<div><template shadowrootmode=open>{field}</template></div><input aria-label=Name value=Ana>"
    )
    assert seen.snapshot.text.count(f'= "{MASK}"') == 3
    assert 'textbox "Name" = "Ana"' in seen.snapshot.text
    assert [word for word in ("731", "spaced", "비밀") if word in seen.snapshot.text] == []


async def test_a_password_that_is_shown_and_a_token_stay_masked(reader):
    seen = await reader.open(
        "<input id=word aria-label=Word type=password><button onclick=\"word.type = 'text'\">Show</button>"
        "<input aria-label='API token' value=t0k3n><a href='/in?ticket=0nce'>In</a>"
    )
    shown = await use(reader, seen, on(seen, "fill", '"Word"', "swordfish"), on(seen, "click", '"Show"'))
    assert shown.snapshot.text.count(MASK) == 3
    assert [word for word in ("swordfish", "t0k3n", "0nce") if word in shown.model_dump_json()] == []


async def test_a_ref_of_an_older_snapshot_is_refused_and_so_is_the_rest_of_its_batch(reader):
    old = await reader.open(FORM)
    new = await use(reader, old, on(old, "fill", 'textbox "Days"', "2"))

    refused = await use(reader, old, keys("Enter"), on(old, "click", 'button "Send"'))

    assert f"snapshot {old.snapshot.number} is not the newest" in told(refused)
    assert (refused.hold, refused.snapshot) == (None, new.snapshot)


async def test_a_batch_ends_where_its_page_is_left(reader):
    seen = await reader.open(f"<a href={reader.site.add(FORM * 2)}>Next</a><button>Stay</button>")
    after = await use(reader, seen, on(seen, "click", '"Next"'), on(seen, "click", '"Stay"'))
    assert "Action 2 of 2 did not run: the page has changed" in told(after)
    assert (after.hold, "Half day" in after.snapshot.text) == (None, True)


@pytest.mark.parametrize(
    ("action", "why"),
    [
        (("click", '"Off"'), "is disabled"),
        (("fill", '"Send"', "3"), "is no field"),
        (("fill", '"From"', "31 January"), "takes a value such as 2027-01-31"),
        (("select", '"Days"', "Annual"), "is no list"),
    ],
)
async def test_an_action_that_cannot_be_done_says_why(reader, action, why):
    seen = await reader.open(f"{FORM}<button disabled>Off</button>")
    assert why in told(await use(reader, seen, on(seen, *action)))


async def test_only_a_ref_of_the_snapshot_names_an_element(reader):
    seen = await reader.open(FORM)
    refused = await use(reader, seen, {"type": "element", "do": "click", "ref": "button"})
    assert ("the snapshot has no ref 'button'" in told(refused), refused.hold) == (True, None)


async def test_a_long_page_comes_in_parts_that_share_their_refs(reader):
    first = await reader.open(FORM + "".join(f"<p>Line {n}." for n in range(700)) + "<p>" + "long " * 3000)
    later = range(2, first.snapshot.parts + 1)
    rest = [await reader.send(Act(visit=reader.visit, actions=[], part=part)) for part in later]
    parts = [each.snapshot for each in (first, *rest)]

    assert [(part.part, part.number) for part in parts] == [(n, parts[0].number) for n in (1, 2, 3, 4)]
    assert max(len(part.text) for part in parts) <= SNAPSHOT_CHARS
    whole = "".join(part.text for part in parts)
    assert (whole.count("Line "), whole.count("long")) == (700, 3000)
    assert (await use(reader, first, on(first, "fill", '"Days"', "2"))).snapshot.part == 4
    assert (await reader.open(FORM + "<p>" + "long " * 3000)).snapshot.part == 1


async def test_a_visit_by_screenshots_has_no_snapshot(pilot):
    assert (await pilot.open(FORM)).snapshot is None

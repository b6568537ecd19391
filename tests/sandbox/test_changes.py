"""What a held request changes, and above all that no change is ever taken for none."""

import json

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from sandbox.describe import describe
from sandbox.masking import Masker
from sandbox.request import Request
from sandbox.wire import Back
from tests.sandbox.site import CLICK, button, keys, typed

TICKET = """<form method=post>
<label>Title <input name=title value=Jam autofocus></label><input name=due value=May>
<label>Status <select name=status><option value=1>open<option value=2>resolved</select></label>
<input type=hidden name=owner value=ana><input type=hidden name=id value=7><textarea name=note>a\nb</textarea>
<input type=checkbox name=tag value=x checked><input type=checkbox name=tag value=y checked>
<input type=checkbox name=tag value=z><input type=checkbox name=urgent checked>
<button class=here name=go value=1>Submit Changes</button></form>
<form action=/other><input name=title value=Other></form>
<script>const form = document.forms[0]; form.title.onkeyup = () => {
  form.status.value = 2; form.owner.value = 'ben'; form.due.value = 'June';
  form.tag[0].checked = form.urgent.checked = false; form.tag[2].checked = true;
}</script>"""


def sorted_out(request):
    """The changes, the names that are folded, and the names that are neither."""
    changes = [(field.name, field.was, field.value) for field in request.fields if field.was is not None]
    return (
        [*changes, *((field.name, field.value, None) for field in request.removed)],
        [field.name for field in request.fields if field.unchanged],
        [field.name for field in request.fields if field.was is None and not field.unchanged],
    )


async def test_a_form_is_compared_with_itself_as_it_was_loaded(pilot):
    await pilot.open(TICKET)
    hold = (await pilot.act(keys("END"), typed("s"), CLICK)).hold
    changes = [
        *(("title", "Jam", "Jams"), ("status", "open (1)", "resolved (2)"), ("owner", "ana", "ben")),
        *(("tag", "", "z"), ("urgent", "on", ""), ("tag", "x", None)),
    ]
    assert sorted_out(hold.requests[0]) == (changes, ["id", "note", "tag"], ["due", "go"])
    assert hold.pressed == "Submit Changes"

    # The site shows the form again, as after an error, so what it holds may never have been saved.
    await pilot.release()
    hold = (await pilot.act(keys("END"), typed("s"), CLICK)).hold
    assert sorted_out(hold.requests[0])[:2] == ([], [])


@pytest.mark.parametrize(
    ("fields", "query", "folded"),
    [
        ("<input name=a autofocus><select name=role><option>admin</select>", "", []),
        (
            "<input name=a value=1 autofocus><input name=b value=2><input name=role value=admin>",
            "?role=admin",
            ["b"],
        ),
        ("<input type=hidden name=id value=7><input name=a value=1>", "", []),
    ],
    ids=["a blank form's defaults", "what a link filled in", "a page that only confirms"],
)
async def test_what_only_looks_unchanged_is_not_folded(pilot, fields, query, folded):
    await pilot.goto(
        pilot.site.add(f"<form method=post>{fields}<button class=here>Go</button></form>") + query
    )
    assert sorted_out((await pilot.act(typed("x"), CLICK)).hold.requests[0])[1] == folded


async def test_nor_is_what_the_browser_puts_back_into_a_form_in_a_new_tab(pilot):
    form = "<form method=post><input name=a value=1 autofocus><input name=b value=2><button class=here>Go</button>"
    await pilot.open(f"<a class=here target=_blank href={pilot.site.add(form)}>Edit</a>")
    await pilot.act(CLICK)
    await pilot.act(typed("\tx"))
    await pilot.goto("/")
    await pilot.send(Back(visit=pilot.visit))
    [request] = (await pilot.act(typed("y"), CLICK)).hold.requests
    assert (sorted_out(request)[1], "b = x" in request.body) == ([], True)
    await pilot.drop()
    await pilot.act(keys("CTRL", "W"))


async def test_json_is_compared_with_what_the_page_last_read_or_saved_there(pilot):
    def record(request):
        whole = {"id": 7, "days": 3, "password": "old-secret", "tags": ["a", "b"], "seen": "today"}
        return web.json_response({"id": 7, "days": None} if request.query else whole)

    address = pilot.site.add(record)
    script = f"""window.record ??= await (await fetch('{address}')).json();
        await fetch('{address}?brief=1');
        const {{ id, days }} = record; record.days++;
        const body = JSON.stringify({{ id, days: days + 1, password: 'new-secret', tags: ['c', 'a'] }});
        fetch('{address}?' + Date.now(), {{ method: 'PUT', body }})"""
    await pilot.open(button(script))
    hold = (await pilot.act(CLICK)).hold
    changes = [("days", "3", "4"), ("tags[0]", "", "c"), ("tags[1]", "b", None)]
    assert sorted_out(hold.requests[0]) == (changes, ["id", "tags[1]"], ["password"])
    assert "-secret" not in hold.model_dump_json()

    await pilot.release()
    assert sorted_out((await pilot.act(CLICK)).hold.requests[0])[0] == [("days", "4", "5")]


TREES = st.recursive(
    st.sampled_from(["x", "y", 1, None]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=6,
)


@given(TREES, TREES)
@settings(deadline=None, max_examples=300)
def test_json_that_differs_is_never_wholly_folded(old, new):
    documents = [json.dumps({"n": number, "v": tree}).encode() for number, tree in enumerate((old, new))]
    request = Request("PUT", "https://hr.test/", {}, documents[1])
    changes, _, others = sorted_out(describe(request, {}, Masker(), documents[:1]))
    assert (len(changes) + len(others) > 1) == (old != new)

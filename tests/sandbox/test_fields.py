"""What an approver is shown of a held request, and what nobody is."""

import json

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from sandbox.bodies import read_body
from sandbox.controls import Control
from sandbox.describe import describe
from sandbox.masking import MASK, Masker
from sandbox.request import Request
from tests.sandbox.site import CLICK, STYLE, button, keys, typed

FORM = "application/x-www-form-urlencoded"
LEAVE = """<form method=post {}><button class=here>신청</button>
<input type=hidden name=csrfmiddlewaretoken value=tok-1234567890><input type=hidden name=id value=7>
<label for=r>사유:</label><input id=r name=reason value="똠방각하 휴가">
<label>Kind <select name=kind><option value=1>Sick<option value=2 selected>Annual</select></label>
<fieldset><legend>Length</legend><label><input type=radio name=half value=1 checked>Half day</label></fieldset>
<input name=days value=3></form>"""


def shown(body, content_type="application/json", controls=None):
    data = body.encode() if isinstance(body, str) else body
    return describe(
        Request("POST", "https://hr.test/", {"content-type": content_type}, data), controls or {}, Masker()
    )


def pairs(request):
    return [(field.label, field.value) for field in request.fields]


@pytest.mark.parametrize("attributes", ["", "enctype=multipart/form-data"])
async def test_a_form_is_shown_under_its_labels_in_the_pages_charset(pilot, attributes):
    page = (STYLE + LEAVE.format(attributes)).replace("똠", "한").encode("euc-kr")
    await pilot.open(lambda _: web.Response(body=page, content_type="text/html", charset="euc-kr"))
    (request,) = (await pilot.act(CLICK)).hold.requests
    assert pairs(request) == [
        *(("csrfmiddlewaretoken", MASK), ("id", "7"), ("사유", "한방각하 휴가")),
        *(("Kind", "Annual (2)"), ("Length", "Half day (1)"), ("days", "3")),
    ]
    assert [field.name for field in request.fields if field.hidden] == ["csrfmiddlewaretoken", "id"]
    assert (request.headers, "tok-123" in request.body, "reason = 한방각하 휴가" in request.body) == (
        {},
        False,
        True,
    )


async def test_a_password_is_in_no_result_and_no_log(pilot):
    script = """const typed = word.value; document.title = typed; confirm(`Use ${typed}?`);
        document.cookie = 'session=c00kie-c00kie-c00kie';
        history.pushState({}, '', `/set/${encodeURIComponent(typed)}?access_token=t0ken-one#code=t0ken-two`);
        fetch(`/save/${encodeURIComponent(typed)}`, { method: 'POST', body: JSON.stringify({ a: { b: typed } }),
          headers: { Authorization: 'Bearer t0ken-three', 'X-Tenant': 'seoul',
            'X-Echo': 'c00kie-c00kie-c00kie' } })"""
    await pilot.open(button(script) + "<input id=word type=password autofocus>")
    results = [await pilot.act(typed('hunter"2 é'), keys("END"), CLICK), await pilot.release()]
    assert results[0].hold.requests[0].headers == {"authorization": MASK, "x-tenant": "seoul", "x-echo": MASK}
    assert json.loads(pilot.site.writes[0].body) == {"a": {"b": 'hunter"2 é'}}
    everything = (
        "".join(result.model_dump_json(exclude={"screenshot"}) for result in results) + pilot.sandbox.log()
    )
    assert [secret for secret in ("hunter", "t0ken", "c00kie") if secret in everything] == []


async def test_nor_is_one_that_is_typed_and_sent_in_one_action(pilot):
    send = "fetch('/save', { method: 'POST', body: w.value }); this.reset(); return false"
    await pilot.open(f'<form onsubmit="{send}"><input autofocus><input id=w type=password><button></form>')
    held = await pilot.act(typed("kim\tswordfish-one\n"))
    await pilot.drop()
    await pilot.open("<form><input name=w type=password autofocus></form>")
    opened = await pilot.act(typed("swordfish-two\n"))

    assert (held.hold.requests[0].body, opened.url.endswith(f"?w={MASK}")) == (MASK, True)
    assert "swordfish" not in opened.model_dump_json(exclude={"screenshot"})


def test_json_is_flattened_with_nothing_left_out():
    body = (
        '{"user": {"name": "김", "roles": ["a", 1.50], "boss": null, "tags": [], "x": {}}, "id": 1, "id": 2}'
    )
    request = shown(body, controls={"name": Control(label="Name")})
    assert pairs(request) == [
        *(("Name", "김"), ("user.roles[0]", "a"), ("user.roles[1]", "1.50"), ("user.boss", "null")),
        *(("user.tags", "[]"), ("user.x", "{}"), ("id", "1"), ("id", "2")),
    ]
    assert request.body == body


def test_xml_is_flattened_in_its_charset():
    body = '<leave xmlns="urn:hr" id="7"><reason>똠</reason><password>pw-1</password></leave>'
    request = shown(body.encode("cp949"), "text/xml; charset=EUC-KR")
    assert pairs(request) == [("leave@id", "7"), ("leave.reason", "똠"), ("leave.password", MASK)]
    assert "pw-1" not in request.body


@pytest.mark.parametrize(
    "body",
    [
        "[" * 100_000,
        "[" * 40 + "]" * 40,
        json.dumps([0] * 10_001),
        '<!DOCTYPE a [<!ENTITY b "bbbb">]><a>&b;</a>',
        "<a>" * 5000 + "</a>" * 5000,
        "plain words",
    ],
    ids=["unclosed", "deep JSON", "wide JSON", "entities", "deep XML", "text"],
)
def test_a_body_that_is_not_fields_is_shown_whole_as_text(body):
    assert (shown(body).fields, shown(body).body) == ([], body)


def test_binary_data_is_named_by_its_size_and_digest():
    assert shown(b"\0\1\2", "application/x-protobuf").body.startswith(
        "3 bytes of application/x-protobuf, SHA-256 ae4b"
    )


def test_nothing_can_hide_outside_the_parts_of_a_multipart_body():
    body = '--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n--b--\r\nrole=admin'
    assert "role=admin" in shown(body, "multipart/form-data; boundary=b").body


@pytest.mark.parametrize(
    "name",
    [
        "password1",
        "user[passwd]",
        "newPassword",
        "_csrf",
        "api_key",
        "apiKey",
        "SAMLResponse",
        "otp",
        "비밀번호",
    ],
)
def test_a_field_is_masked_by_its_name(name):
    assert pairs(shown(f"{name}=s3cret", FORM)) == [(name, MASK)]


@pytest.mark.parametrize(
    "pair",
    ["secretary=Kim", "passenger=Kim", "author=Kim", "token_name=CI", "code=A7", "reset_password=true"],
)
def test_an_approver_still_sees_what_only_sounds_secret(pair):
    assert pairs(shown(pair, FORM)) == [tuple(pair.split("="))]


@pytest.mark.parametrize(
    "text",
    [
        'payload={"password": "s3cret"}',
        r'{"inner": "{\"token\":\"s3cret\"}"}',
        "next=/home?access_token=s3cret&tab=1",
        "<Login><Password>s3cret</Password>",
        "Bearer s3cret-s3cret",
        "eyJhbGciOiJIUzI1NiJ9.s3cret-s3cret.abc",
    ],
)
def test_a_secret_is_masked_inside_other_text(text):
    assert "s3cret" not in Masker().text(text)


def test_an_address_loses_its_credentials_only():
    masked = Masker().url("https://kim:s3cret@hr.test/cb?code=s3cret&state=open#id_token=s3cret")
    assert masked == f"https://hr.test/cb?code={MASK}&state=open#id_token={MASK}"


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*'{}[]<>/=&":,\\a%\0', "\\ud800", "\r\n--b", "\r\n\r\n", "--", "token"])).map(
        "".join
    ),
    st.sampled_from(
        [FORM, "multipart/form-data; boundary=b", "text/xml; charset=rot13", "; charset=utf-16", ""]
    ),
)
def test_any_body_can_be_shown_and_sent_on_the_wire(body, content_type):
    request = shown(body, content_type)
    assert request.model_validate_json(request.model_dump_json()) == request
    assert request.body or not body or read_body(body.encode(), content_type).fields == []


async def test_what_a_form_says_by_leaving_it_out_is_shown(pilot):
    await pilot.open("""<form method=post action=/save><input type=hidden name=action value=edit>
        <label><input type=checkbox name=active>Active</label> <input type=checkbox name=staff checked>
        <label>Groups <select multiple name=groups><option>IT</select></label>
        <input type=checkbox name=locked disabled> <button class=here>Save</button></form>
        <form method=post action=/other><input type=checkbox name=elsewhere></form>
        <form method=post action=/save><input name=note><input type=checkbox name=urgent></form>""")
    (request,) = (await pilot.act(CLICK)).hold.requests
    assert [field.label for field in request.fields if field.left_out] == ["Active", "Groups"]


async def test_a_popups_form_has_its_labels_and_its_password_masked(pilot):
    form = pilot.site.add("""<form method=post action=/save><label>Safe word <input name=w type=password autofocus>
        </label><button class=here>Save</button></form>""")
    await pilot.open(button(f"open('{form}', 'popup', 'width=800,height=500')"))
    await pilot.act(CLICK)
    (request,) = (await pilot.act(typed("open sesame"), CLICK)).hold.requests
    await pilot.drop()
    await pilot.act(keys("CTRL", "W"))
    assert pairs(request) == [("Safe word", MASK)]


async def test_half_an_emoji_in_a_page_costs_no_label(pilot):
    long = "x" * 199 + "🙂"
    await pilot.open(
        f"<form method=post><button class=here>Go</button><label>{long}<input name=a value=1></label>"
        "<label>Days <input name=d value=3></label></form><script>document.title = 'a\\ud83d'</script>"
    )
    result = await pilot.act(CLICK)
    assert ("Days", "3") in pairs(result.hold.requests[0])
    assert result.title.startswith("a")

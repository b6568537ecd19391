"""Every route of the running console against every role, and what each may read there."""

import re
from collections import defaultdict

import pytest

from tests.admin.conftest import SIGNED_IN, idle, rows
from tests.fakes import model as m

ROLES = ["anyone", "member", "auditor", "admin"]
LOGINS = {"anyone": None, "member": "mo", "auditor": "audrey", "admin": "ada it-admins"}
BELOW_ADMIN = {
    "anyone": r"(GET|HEAD) /(static|sign-in(/company|/callback)?)|POST /sign-in",
    "member": r"\w+ /(|sign-out|connect|(threads|files|cards)\b.*)|(GET|HEAD) /admin/knowledge/document",
    "auditor": r"(GET|HEAD) /(metrics|admin|admin/approvals|admin/audit)",
}
"""Any other route is for admins."""
SECRET = "pregnant"


def least_role(method, path):
    return next((role for role, its in BELOW_ADMIN.items() if re.fullmatch(its, f"{method} {path}")), "admin")


def address(path, **values):
    known = {"key": "a" * 24, "entry": "b" * 24, "card": "c" * 32} | values
    return "/static/console.css" if path == "/static" else path.format_map(defaultdict(lambda: "1", known))


async def test_every_route_states_its_role_and_opens_to_no_lesser_one(rig):
    assert len(rig.routes) > 30
    assert [route for route in rig.routes if route[2] != least_role(*route[:2])] == []
    for role, login in LOGINS.items():
        visitor = await rig.visitor(login)
        for method, path, needed in rig.routes:
            # With a wrong CSRF token, which is checked after the role, so that nothing is changed.
            status, text = await visitor.send(method, address(path), **{"X-CSRF-Token": "wrong"})
            if ROLES.index(role) < ROLES.index(needed):
                assert status == (403 if login else 401), (role, method, path)
                assert method == "HEAD" or not login or text.startswith("This is for "), (role, method, path)
            elif needed != "anyone" and method not in ("GET", "HEAD"):
                assert (status, "current page" in text) == (403, True), (role, method, path)
            else:
                assert status < 500 and not text.startswith(("This is for ", "You are not")), (
                    role,
                    method,
                    path,
                )


async def test_a_route_that_states_no_role_is_refused_even_with_the_token(rig):
    status, text = await (await rig.visitor()).send("GET", "/forgotten", **SIGNED_IN)
    assert (status, "states no role" in text) == (403, True)


async def test_the_menu_has_only_what_the_role_opens(rig):
    page = await (await rig.visitor("audrey")).page("/admin")
    assert {*re.findall(r'href="(/admin[^"?]*)', page)} == {"/admin", "/admin/approvals", "/admin/audit"}


async def test_a_thread_and_its_files_are_their_owners_alone(rig):
    rig.model.on("my own", "Noted, Una.")
    una, entry = await rig.visitor("una"), "e" * 24
    thread = await una.say("my own words", entry=entry, file=b"Una's file")
    page = await una.shows(thread, 'value="good"')
    key, file = thread.rpartition("/")[2], re.search(r"/files/([\w-]+)", page)[1]
    reply = re.findall(r'data-id="(\w+)"', page)[-1]
    assert await una.page(f"/files/{file}") == "Una's file"

    for login, token in (("mo", {}), ("lex it-admins legal", {}), (None, SIGNED_IN)):
        other = await rig.visitor(login)
        for method, path, _ in rig.routes:
            if "{key}" in path or "{file}" in path:
                form = None if method in ("GET", "HEAD") else {"text": "Hi", "rating": "bad"}
                status, _ = await other.send(
                    method, address(path, key=key, entry=reply, file=file), form, **token
                )
                assert status == 404, (login, method, path)
        for path in ("/", "/threads/events", f"/threads/{'f' * 24}/changes"):
            assert key not in (await other.send("GET", path, **token))[1]

    rig.model.on("the same id", "Read.")
    mo = await rig.visitor("mo")
    await mo.shows(await mo.say("the same id", entry=entry, file=b"Mo's file"), "Read.")
    assert "Una" not in str(rig.model.asked("the same id")[0].body)


async def test_a_member_opens_only_the_documents_that_their_own_answers_cite(rig):
    rig.model.on(
        "how much leave", [m.FileSearch("leave"), m.Say("Twenty days.", cite=[m.FileCitation("leave.md")])]
    )
    una = await rig.visitor("una")
    page = await una.shows(await una.say("how much leave"), "/admin/knowledge/document")
    link = re.search(r'href="(/admin/knowledge/document[^"#]+)', page)[1].replace("&amp;", "&")

    assert "20 days" in await una.page(link)
    assert (await (await rig.visitor("mo")).get(link))[0] == 403
    assert (await una.get(link.replace("name=", "name=other")))[0] == 403


@pytest.fixture(scope="module")
async def paths(rig):
    """Every page, after direct and group messages have left their word in all that a turn can store."""
    slack, proposal = rig.slack, {"title": SECRET, "prompt": SECRET, "schedule": "0 9 * * 1", "timezone": ""}
    rig.model.on("Note that", m.Function("desk__add_note", {"note": SECRET}), f"Not noted: {SECRET}.")
    rig.model.on("in the open", "Congratulations.")
    rig.model.on("Between us", f"Nobody hears that you are {SECRET}.")
    # So that the channel's name is known, however slow the lookup.
    await slack.says(await slack.ask("whoami", by="dee"), "Profile")
    noted = await slack.ask(f"Note that I am {SECRET}", by="dee", direct=True)
    await slack.says(noted, "is held")
    boss = await rig.visitor("boss")
    card = re.search(r'action="(/cards/\w+)"', await boss.shows("/cards", SECRET))[1]
    await boss.send("POST", card, {"action": "deny", "reason": f"Not while {SECRET}"})
    await slack.says(noted, "Not noted")
    for whom, where in (("me", {"direct": True}), ("us", {"channel": "mpdm-dee--boss--sayso-1"})):
        rig.model.on(f"Remind {whom}", m.Function("propose_schedule", proposal), "Please confirm.")
        thread = await slack.ask(f"Remind {whom} that I am {SECRET}", by="dee", **where)
        await slack.says(thread, "Please confirm.")
        await slack.click(await slack.card(thread), "Confirm", by="dee")
    # Of this one, Slack does not say what it is.
    slack.workspace.channel("untold").name = ""
    await slack.says(
        await slack.ask(f"Between us, I am {SECRET}", by="dee", channel="untold"), "Nobody hears"
    )
    await slack.says(await slack.ask('Said in the open, "kind":"direct"', by="dee"), "Congratulations.")
    await idle(rig.database)
    shot = "UPDATE events SET screenshot = :png WHERE turn_id IN (SELECT id FROM turns WHERE question LIKE :words)"
    await rows(rig.database, shot, png=SECRET.encode(), words=f"%{SECRET}%")
    dislike = "INSERT INTO feedback (turn_id, person, good, at) SELECT id, person, 0, created_at FROM turns"
    await rows(rig.database, f"{dislike} WHERE question LIKE :words", words=f"%{SECRET}%")
    ids = await rows(rig.database, "SELECT id FROM turns UNION SELECT id FROM events")
    pages = [path for method, path, role in rig.routes if method == "GET" and role != "anyone"]
    return sorted({address(path, id=number, card=card[7:]) for path in pages for (number,) in ids})


async def showing(visitor, paths, query=""):
    """The pages that show the word, without their numbers."""
    return {re.sub(r"/\d+$", "/N", path) for path in paths if SECRET in (await visitor.get(path + query))[1]}


async def test_no_page_shows_a_direct_message_without_the_right(rig, paths):
    for login in ("audrey", "ada it-admins"):
        visitor = await rig.visitor(login)
        assert await showing(visitor, paths, "?direct=1") == set()
        assert "decided by Boss" in await visitor.page("/admin/approvals")
    assert "Said in the open" in await visitor.page("/admin/turns?q=open")
    for query in (
        SECRET,
        f"{SECRET[2:]}&inside=1",
        f"{SECRET}&direct=1",
        f"{SECRET} {rig.slack.person('dee')}",
    ):
        assert 'href="/admin/turns/' not in await visitor.page(f"/admin/turns?q={query}")
    assert await rig.audit("read_direct", "console:ada@example.com") == []


async def test_with_the_right_each_reading_is_asked_for_and_recorded(rig, paths):
    lou, lists = await rig.visitor("lou it-admins legal"), [path for path in paths if not path[-1].isdigit()]
    assert await showing(lou, lists) == set()
    assert await rig.audit("read_direct", "console:lou@example.com") == []

    shown = await showing(lou, paths, "?direct=1")

    assert shown >= {
        f"/admin/{page}"
        for page in ("turns", "turns/N", "screenshots/N", "approvals", "audit", "automations", "missing")
    }
    read = await rig.audit("read_direct", "console:lou@example.com")
    assert {re.sub(r"/\d+$", "/N", detail["path"]) for _, detail in read} >= shown
    assert 'href="/admin/turns/' in await lou.page(f"/admin/turns?q={SECRET}&direct=1")
    assert "console:lou@example.com" in await (await rig.visitor("audrey")).page("/admin/audit?q=read_direct")


async def test_the_token_reads_direct_messages_and_that_is_recorded_too(rig, paths):
    assert SECRET in (await (await rig.visitor()).send("GET", "/admin/turns", **SIGNED_IN))[1]
    assert await rig.audit("read_direct", "console:admin")

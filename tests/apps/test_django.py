"""Django admin through the whole service, judged by Django's own database."""

import hashlib
import json

import psutil
import pytest

from sandbox.masking import MASK
from sandbox.saved_logins import save_login
from tests.apps.office import office_with, toml
from tests.apps.reader import READ, use
from tests.apps.sites import PASSWORD, SECRET, django_admin
from tests.apps.twin import Twin
from tests.fakes import model as m
from tests.harness.waiting import until

STAFF = "/admin/staff/employee/"
LOOK = m.Computer([m.screenshot()])

CONFIG = """
messages_per_minute = 1000

[profiles.default]
sites = ["staff"]

[profiles.saved]
channels = ["{channel}"]
sites = ["saved"]

[profiles.text]
channels = ["{text}"]
sites = ["text"]

[sites.text]
origins = ["{url}"]
browse = "text"
approvers = ["{admin}"]
login = {login}

[sites.staff]
origins = ["{url}"]
approvers = ["{admin}"]
login = {login}
reads = [
    {{ method = "POST", path = "/admin/*", fields = {{ action = "export" }} }},
    # A bulk delete is two POSTs to one address. The first only asks "Are you sure?".
    {{ method = "POST", path = "/admin/*", fields = {{ action = "delete_selected", post = "" }} }},
]

[sites.saved]
origins = ["{url}"]
"""


@pytest.fixture(scope="module")
async def running(tmp_path_factory):
    def configure(slack):
        people = {"admin": slack.person("admin"), "channel": slack.channel("saved")}
        return CONFIG.format(url=app.url, login=toml(app.login), text=slack.channel("text"), **people)

    async with (
        django_admin(tmp_path_factory.mktemp("django")) as app,
        office_with(
            app, tmp_path_factory.mktemp("sayso"), configure, SAYSO_SANDBOX_MAX_BROWSERS="1"
        ) as office,
    ):
        yield office


def staff(office):
    return {row["name"]: row for row in office.app.sql("SELECT * FROM staff_employee")}


async def search(twin, words):
    await twin.fill("#searchbar", words)
    async with twin.page.expect_navigation():
        await twin.press("ENTER")


async def decide(office, thread, button, before):
    """Returns the thread's only card as it stood, once the model has had its last word."""
    card = await office.slack.card(thread)
    assert staff(office) == before
    await office.slack.click(card, button)
    await office.slack.says(thread, "That is all.")
    assert len(office.cards(thread)) == 1
    return card


async def test_a_search_needs_no_card_and_its_steps_share_one_line(office):
    twin, before = office.twin, staff(office)
    await twin.goto("/")
    await twin.follow("th a:text-is('Employees')")
    await search(twin, "Dara Mockford")
    await twin.follow("#result_list a:text-is('Dara Mockford')")
    steps = [m.Computer([action]) for action in twin.take()]

    thread = await office.ask("Which team is Dara in?", LOOK, *steps, "Finance.")

    answer = await office.slack.answer(thread)
    assert f"{STAFF}{before['Dara Mockford']['id']}/change/" in office.told(thread)
    assert office.slack.shown(thread) == [answer]
    assert answer.text == "Finance."
    assert len(set(answer.statuses)) > 2
    assert answer.statuses[-1] == "In staff, step 6: … → click → type → type → click"
    [message] = office.slack.sent(thread)
    assert len(message.tasks) == 1
    assert staff(office) == before


async def test_an_approved_add_stores_what_the_card_showed_and_the_users_file(office):
    twin, before, contract = office.twin, staff(office), b"%PDF-1.7\n\x00\xff signed\r\n"
    goto = await twin.goto(f"{STAFF}add/")
    await twin.fill("#id_name", "김보기 & Co")
    await twin.fill("#id_email", "bogi@example.com")
    await twin.choose("#id_team", "Legal")
    await twin.click("#id_remote")
    await twin.aim("#id_contract")
    fill = m.Computer(twin.take())
    await twin.aim("[name=_save]")
    uploads = [m.Function("upload", {"name": name}) for name in ("sayso.toml", "contract.pdf")]
    script = (goto, fill, *uploads, m.Computer(twin.take()), "That is all.")

    thread = await office.ask("Add our new lawyer", *script, files=[("contract.pdf", contract)])
    await office.slack.card(thread)
    # Ben takes the only browser, so Approve has to do the steps again.
    await office.slack.says(await office.ask("Is it up?", LOOK, "It is.", by="ben"), "It is.")
    card = await decide(office, thread, "Approve", before)

    for row in (
        "Full name: 김보기 & Co",
        "Work address: bogi@example.com",
        "Department: Legal (2)",
        "Works from home: on",
        "Signed contract: contract.pdf",
        f"csrfmiddlewaretoken: {MASK}",
        "The service account of staff acts for Ana",
    ):
        assert row in card.text
    assert "only a file that a person attached can be uploaded: contract.pdf" in office.told(thread)
    added = {"name": "김보기 & Co", "email": "bogi@example.com", "team": 2, "remote": 1}
    assert staff(office) == before | {"김보기 & Co": added | {"id": 31, "contract": "contract.pdf"}}
    assert (office.app.folder / "media/contract.pdf").read_bytes() == contract
    assert "HTTP 302" in office.cards(thread)[0].text
    assert office.app.tokens(), "the fixture has no CSRF token to look for"


async def test_an_edit_changes_nothing_when_denied_and_one_value_when_approved(office):
    twin, slack, before = office.twin, office.slack, staff(office)
    row = before["Chen Sample"]
    goto = await twin.goto(f"{STAFF}{row['id']}/change/")
    await twin.fill("#id_email", "chen@example.com")
    await twin.aim("[name=_save]")
    edit = twin.take()

    thread = await office.ask("Shorten Chen's address", goto, m.Computer(edit), "That is all.")
    card = await decide(office, thread, "Deny", before)
    assert staff(office) == before
    change = f"{row['id']}/change/\nWork address: {row['email']} → chen@example.com\n"
    first, folded = card.text.split("Also sent, as the page had it")
    assert ("I pressed “Save”." in first, change in first, first.count("→")) == (True, True, 1)
    assert ("Full name: Chen Sample" in folded, "Full name" in first) == (True, False)
    assert "The page's own words: Labels" in folded

    # The denial left the form as it was filled in, so one click asks again.
    await office.ask("It is agreed now", m.Computer(edit[-1:]), "It is changed.", thread=thread)
    card = await slack.card(thread, 2)
    assert change in card.text
    await slack.click(card, "Approve")
    await slack.says(thread, "It is changed.")
    assert staff(office) == before | {"Chen Sample": row | {"email": "chen@example.com"}}


async def test_by_text_an_edit_has_the_same_card_and_the_model_gets_no_picture(office):
    before = staff(office)
    script = (
        READ,
        use(("click", 'link "Employees"')),
        use(("fill", 'textbox "Search"', "Farah"), ("press", "", "Enter")),
        use(("click", 'link "Farah Sample"')),
        use(("select", 'combobox "Department:"', "Legal"), ("click", 'button "Signed contract:"')),
        m.Function("upload", {"name": "farah.txt"}),
        use(("fill", 'textbox "Work address:"', "farah@example.com"), ("click", 'button "Save"')),
        "That is all.",
    )

    thread = await office.ask("Move Farah", *script, channel="text", files=[("farah.txt", b"signed")])
    card = await decide(office, thread, "Approve", before)

    for row in ("→ farah@example.com", "→ Legal (2)", "I pressed “Save”.", "Signed contract: farah.txt"):
        assert row in card.text
    assert office.files(thread)["page.png"].startswith(b"\x89PNG")
    changes = {"email": "farah@example.com", "team": 2, "contract": "farah.txt"}
    assert staff(office) == before | {"Farah Sample": before["Farah Sample"] | changes}
    last = office.model.requests[-1]
    assert "was changed successfully" in last.text
    assert "data:image" not in repr(last.context)


async def test_a_bulk_delete_removes_nobody_when_denied_and_the_chosen_when_approved(office):
    twin, slack, before = office.twin, office.slack, staff(office)
    chosen = ("Emil Example", "Emil Specimen")
    goto = await twin.goto(f"{STAFF}?q=Emil")
    for name in chosen:
        await twin.click(f"tr:has-text('{name}') .action-select")
    await twin.choose("[name=action]", "Delete selected employees")
    await twin.follow("button:text-is('Go')")
    await twin.aim("#content [type=submit]")
    delete = twin.take()

    thread = await office.ask("Remove the two who left", goto, m.Computer(delete), "That is all.")
    card = await decide(office, thread, "Deny", before)
    assert staff(office) == before
    for words in ("delete_selected", *(f": {before[name]['id']}\n" for name in chosen)):
        assert words in card.text
    assert "page.png" in office.files(thread)

    await office.ask("It is agreed now", m.Computer(delete[-1:]), "They are gone.", thread=thread)
    await slack.click(await slack.card(thread, 2), "Approve")
    await slack.says(thread, "They are gone.")
    assert staff(office) == {name: row for name, row in before.items() if name not in chosen}


async def test_a_users_card_hides_the_password_and_shows_an_unticked_box(office):
    twin, password = office.twin, "first-day-Horse-7"
    goto = await twin.goto("/admin/auth/user/add/")
    for field, text in (("username", "intern"), ("password1", password), ("password2", password)):
        await twin.fill(f"#id_{field}", text)
    await twin.aim("[name=_save]")

    thread = await office.ask("Make an account", goto, m.Computer(twin.take()), "That is all.")
    card = await decide(office, thread, "Approve", staff(office))

    for row in ("Username: intern", f"Password: {MASK}", f"Password confirmation: {MASK}"):
        assert row in card.text
    [user] = office.app.sql("SELECT id, password FROM auth_user WHERE username = 'intern'")
    _, salt, digest = user["password"].split("$")
    assert digest == hashlib.md5(f"{salt}{password}".encode()).hexdigest()
    places = office.kept()
    assert [place for place in ("Slack", "a file in Slack", "the log") if password in places[place]] == []

    # Unticking a box is the whole of this change, and the request has no trace of it.
    goto = await twin.goto(f"/admin/auth/user/{user['id']}/change/")
    await twin.click("#id_is_active")
    await twin.aim("[name=_save]")
    await office.ask("Lock it for now", goto, m.Computer(twin.take()), "It is locked.", thread=thread)
    card = await office.slack.card(thread, 2)
    assert "Active: on → (not selected)" in card.text
    await office.slack.click(card, "Approve")
    await office.slack.says(thread, "It is locked.")
    assert office.app.sql("SELECT username FROM auth_user WHERE NOT is_active") == [{"username": "intern"}]


async def test_an_export_is_delivered_to_the_thread(office):
    twin = office.twin
    goto = await twin.goto(f"{STAFF}?q=Alba+Example")
    await twin.click("#action-toggle")
    await twin.choose("[name=action]", "Export as CSV")
    await twin.aim("button:text-is('Go')")

    thread = await office.ask("Export Alba", goto, m.Computer(twin.take()), "Here it is.")

    await office.slack.answer(thread)
    assert office.files(thread) == {"staff.csv": b"Alba Example,alba.example@example.com\r\n"}
    assert "staff.csv is posted in the thread" in office.told(thread)
    assert office.cards(thread) == []


def end_newest_session(office):
    office.app.sql(
        "DELETE FROM django_session WHERE expire_date = (SELECT max(expire_date) FROM django_session)"
    )


async def test_a_session_that_ends_during_a_hold_swallows_the_write_and_everyone_is_told(office):
    twin, before = office.twin, staff(office)
    goto = await twin.goto(f"{STAFF}{before['Bruno Sample']['id']}/change/")
    await twin.click("#id_remote")
    await twin.aim("[name=_save]")
    thread = await office.ask("Bruno works from home", goto, m.Computer(twin.take()), "That is all.")
    await office.slack.card(thread)

    end_newest_session(office)
    await decide(office, thread, "Approve", before)

    assert staff(office) == before
    assert f"HTTP 302 → {office.app.url}/admin/login/" in office.cards(thread)[0].text
    assert "signed in to again" in office.told(thread)
    assert "may have had no effect" in office.told(thread)


async def test_an_expired_saved_login_is_reported_in_the_thread(office):
    person = await Twin.open(office.twin.page.context.browser, office.app.url)
    await person.sign_in(office.app.login, PASSWORD)
    state = await person.page.context.storage_state()
    save_login(office.service.folder / "home", "saved", json.dumps(state).encode())
    goto = await person.goto(STAFF)
    await person.page.close()
    thread = await office.ask("Open the list", goto, "It is open.", channel="saved")
    await office.slack.answer(thread)
    assert "Select employee to change" in office.told(thread)

    end_newest_session(office)
    await office.ask("Open it again", goto, "I could not.", thread=thread)

    answer = await office.slack.answer(thread, 2)
    assert "has expired. Ask an admin to renew it with `sayso site login`." in answer.text
    assert "Do not try to sign in" in office.told(thread)


async def test_past_max_browsers_a_task_waits_and_says_so_until_the_other_is_finished(office):
    slack, thinking = office.slack, m.Wait()
    await office.ask("Look", LOOK, [thinking, m.Say("Seen.")])
    await until(thinking.reached.is_set)

    second = await office.ask("Look too", LOOK, "Seen too.", by="ben")

    waiting = "All browsers are in use. Waiting for one"
    await slack.wait(second, lambda: any(waiting in shown.statuses for shown in slack.shown(second)))
    assert "[Browser]" not in office.told(second)
    thinking.release()
    assert (await slack.answer(second)).text == "Seen too."
    assert "Site administration" in office.told(second)


async def test_a_child_sandbox_gets_none_of_the_bots_secrets(office):
    names = ("OPENAI_API_KEY", "SLACK_BOT_TOKEN", "SLACK_SIGNING_SECRET", "SAYSO_CONSOLE_TOKEN")
    service = psutil.Process(office.service.process.pid)
    [sandbox] = [child for child in service.children() if "sandbox" in child.cmdline()]

    assert {name: service.environ()[name] for name in names} == {
        name: office.service.env[name] for name in names
    }
    assert sandbox.environ()[SECRET] == PASSWORD
    given = repr([sandbox.environ(), sandbox.cmdline()])
    assert [name for name in names if office.service.env[name] in given] == []

"""People sign in to Gitea through the live view, on a phone's screen, and Sayso then acts as each of them."""

import base64
import hmac
import re
import time
import tomllib

import pytest

from tests.apps.office import office_with, toml
from tests.apps.sites import PASSWORD, ROOT, gitea
from tests.fakes import model as m
from tests.harness.waiting import until

NEW_ISSUE = "/sayso/printers/issues/new"
PHONE = {"viewport": {"width": 390, "height": 720}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
async def running(tmp_path_factory):
    def configure(slack):
        manual = (ROOT / "docs/logins.md").read_text(encoding="utf-8")
        [sample] = [each for each in re.findall(r"```toml\n(.*?)```", manual, re.S) if "[sites.git]" in each]
        own = tomllib.loads(sample.replace("https://git.example.com", app.url))["sites"]["git"]
        shared = own | {"account": "shared"}
        return f"""
            admins = ["{slack.person("admin")}"]
            profiles.default.sites = ["git"]
            profiles.shared = {{ sites = ["shared"], channels = ["{slack.channel("shared")}"] }}
            sites = {toml({"git": own, "shared": shared})}
        """

    env = {"SAYSO_ENCRYPTION_KEY": "k" * 32, "SAYSO_SANDBOX_HOLD_SECONDS": "1"}
    async with gitea() as app, office_with(app, tmp_path_factory.mktemp("own"), configure, **env) as office:
        yield office


async def sign_up(office, name):
    """Returns a page that is signed in as the new user."""
    page = await office.twin.page.context.browser.new_page(base_url=office.app.url)
    form = {"user_name": name, "email": f"{name}@example.com", "password": PASSWORD, "retype": PASSWORD}
    await page.request.post("/user/sign_up", form=form)
    return page


def totp(secret):
    digest = hmac.digest(
        base64.b32decode(secret + "=" * (-len(secret) % 8)), int(time.time() // 30).to_bytes(8), "sha1"
    )
    return f"{(int.from_bytes(digest[digest[-1] & 15 :][:4]) & 0x7FFFFFFF) % 10**6:06}"


async def enrol(page):
    """Turns on a second factor, and returns its secret."""
    path = "/user/settings/security/two_factor/enroll"
    text = await (await page.request.get(path)).text()
    secret = re.search(r"\b[A-Z2-7]{32,}\b", text)[0]
    token = re.search(r"csrfToken: '(.*?)'", text)
    await page.request.post(path, form={"passcode": totp(secret), "_csrf": token[1] if token else ""})
    return secret


async def link_in(office, thread, number=1):
    def links():
        return re.findall(rf"{office.service.url}/sign-in/\w+", office.slack.text(thread))[number - 1 :]

    return (await until(links, describe=lambda: office.slack.text(thread)))[0]


class Phone:
    """A person with only the live view's page, a finger and a keyboard."""

    def __init__(self, page):
        self.page, self.sight = page, {}
        page.on("response", self._answered)

    async def _answered(self, response):
        if response.request.method == "POST":
            self.sight = await response.json()

    @classmethod
    async def open(cls, office, link):
        phone = cls(await office.twin.page.context.browser.new_page(**PHONE))
        await phone.page.goto(link)
        await phone.page.tap("#start")
        return phone

    async def fill(self, *texts):
        """Fills in the form that has this many fields, and presses Enter."""
        fields = await until(
            lambda: len(found := self.sight.get("fields", [])) == len(texts) and found,
            describe=lambda: self.sight | {"picture": ""},
        )
        for field, text in zip(fields, texts, strict=True):
            await self.page.tap("#picture", position={"x": field["x"] + 9, "y": field["y"] + 9})
            await self.page.keyboard.type(f"{text}x")
            await self.page.keyboard.press("Backspace")
            assert await self.page.get_attribute("#text", "type") == (
                "password" if field["secret"] else "text"
            )
        await self.page.keyboard.press("Enter")

    async def finish(self):
        await self.page.tap("#finish")
        code = await (await self.page.wait_for_selector("#code")).inner_text()
        await self.page.close()
        return code


async def test_only_an_admin_gets_a_link_for_the_shared_login(office):
    thread = await office.slack.ask("connect shared", by="dan", direct=True)
    await office.slack.says(thread, "only an admin can renew")


async def test_two_people_sign_in_and_each_issue_bears_their_own_name(office):
    twin, slack = office.twin, office.slack
    await (await sign_up(office, "ana")).close()
    secret = await enrol(page := await sign_up(office, "ben"))
    await page.close()
    goto = await twin.goto(NEW_ISSUE)

    threads = {}
    for name in ("ana", "ben"):
        await twin.goto(NEW_ISSUE)
        await twin.fill("#issue_title", f"Jam by {name}")
        await twin.aim("button:has-text('Create Issue')")
        write = m.Computer(twin.take())
        thread = await office.ask("Report it", goto, goto, write, "It is open.", by=name, direct=True)
        link = await link_in(office, thread)
        phone = await Phone.open(office, link)
        await phone.fill(name, PASSWORD)
        if name == "ben":
            await until(lambda: len(phone.sight["fields"]) == 1)  # noqa: B023
            assert await phone.page.is_disabled("#finish")
            office.app.sql("UPDATE two_factor SET last_used_passcode = ''")
            await phone.fill(totp(secret))
        await slack.reply(thread, await phone.finish(), by=name)
        assert f"{name}'s own account at git" in (await slack.card(thread)).text.lower()
        assert link.rpartition("/")[2] not in repr([each.body for each in office.model.requests])
        threads[name] = thread

    # Each card's browser is gone, so the steps are replayed under that person's login.
    await until(lambda: office.service.log().count("a browser was evicted") >= 2)
    for name, thread in threads.items():
        await slack.click(await slack.card(thread), "Approve", by=name)
        await slack.says(thread, "It is open.")
    assert office.app.sql(
        "SELECT issue.name, user.name AS by FROM issue JOIN user ON user.id = poster_id"
    ) == [
        {"name": "Jam by ana", "by": "ana"},
        {"name": "Jam by ben", "by": "ben"},
    ]
    assert [place for place, text in office.kept().items() if "i_like_gitea" in text] == []

    thread = threads["ana"]
    await slack.reply(thread, "accounts")
    await slack.says(thread, "`git`: connected")
    await slack.reply(thread, "disconnect git")
    await slack.says(thread, "I have deleted my access")
    await office.ask("Look again", goto, thread=thread)
    await link_in(office, thread, 2)
    assert "Jam by ana" not in repr(office.model.requests[-1].body)

    # The site ends Ben's session.
    settings = m.Function("goto", {"url": f"{office.app.url}/user/settings"})
    office.app.sql("UPDATE user SET id = id + 100 WHERE name = 'ben'")
    await office.ask("Look again", settings, thread=threads["ben"], by="ben")
    await link_in(office, threads["ben"], 2)


async def test_an_admin_renews_the_shared_login(office):
    slack, settings = office.slack, m.Function("goto", {"url": f"{office.app.url}/user/settings"})
    channel = await office.ask("Look", settings, "I could not.", channel="shared")
    await slack.says(channel, "can also say `connect shared`")

    thread = await slack.ask("connect shared", by="admin", direct=True)
    phone = await Phone.open(office, await link_in(office, thread))
    await phone.fill("sayso", PASSWORD)
    await slack.reply(thread, await phone.finish(), by="admin")
    await slack.says(thread, "is renewed")

    await office.ask("Look", settings, "There it is.", thread=channel)
    await slack.says(channel, "There it is.")
    assert f"The page is {office.app.url}/user/settings" in office.told(channel)
    home = office.service.folder / "home"
    assert "gitea" not in (home / "logins/shared.json").read_text()
    assert not (home / "encryption-key").exists()

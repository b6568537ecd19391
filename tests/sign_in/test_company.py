"""Signing in with the company's account."""

import pytest
from playwright.async_api import expect
from yarl import URL

from sayso.settings import SetupError, load_config, load_settings
from tests.harness.chromium import plain_browser


async def test_a_member_signs_in_chats_as_themselves_and_signs_out_in_a_browser(rig):
    async with plain_browser() as browser:
        page = await browser.new_page(base_url=rig.service.console_url)
        await page.goto("/admin")
        await page.get_by_role("link", name="Sign in with your company account").click()
        await page.locator("[name=login]").fill("mia")
        await page.locator("[name=password]").fill("x")
        await page.get_by_role("button", name="Sign-in").click()
        await page.get_by_role("button", name="Continue").click()
        await expect(page.get_by_text("This is for auditors and admins.")).to_be_visible(timeout=30_000)

        await page.get_by_role("link", name="Back to the chat").click()
        await page.wait_for_load_state()
        await page.get_by_label("Message Sayso").fill("whoami")
        await page.keyboard.press("Enter")
        await expect(page.locator(".reply")).to_contain_text("console:mia@example.com", timeout=30_000)
        assert await page.locator(".who").inner_text() == "Mia\nMember"
        assert await page.locator("a[href^='/admin']").count() == 0

        await page.get_by_role("button", name="Sign out").click()
        await expect(page.get_by_role("link", name="Sign in with your company account")).to_be_visible(
            timeout=30_000
        )
    assert await rig.audit("console_entered", "console:mia@example.com") == [("", {"role": "member"})]


async def test_who_is_not_let_in_is_told_why(rig):
    for login, reason in (
        ("audrey unverified", "no verified email"),
        # In lower case, the Kelvin sign is a k.
        ("\u212aim", "no verified email"),
        ("eve@example.com.example.net", "eve@example.com.example.net has no role"),
    ):
        visitor = await rig.visitor()
        status, page = await visitor.sign_in(login)
        assert (status, reason in page) == (403, True), page
        assert (await visitor.get("/"))[0] == 401
    assert await rig.audit("console_refused", "console:eve@example.com.example.net")


async def test_claims_count_from_the_token_too(rig):
    assert await (await rig.visitor("enid entra it-admins")).page("/admin/turns")


async def test_a_sign_in_ends_only_in_the_browser_that_began_it_and_only_once(rig):
    mal, other = await rig.visitor(), await rig.visitor()
    back, own = await mal.at_provider("mal"), await other.at_provider("otto")

    status, page = await other.get(back)
    assert (status, "another browser" in page) == (400, True)
    status, page = await other.get(str(URL(own).update_query(code=URL(back).query["code"])))
    assert (status, "invalid_grant" in page) == (502, True)
    assert (await other.get("/"))[0] == 401

    again = await mal.at_provider("mal")
    assert [(await mal.get(again))[0] for _ in range(2)] == [200, 400]


async def test_failed_sign_ins_are_limited(rig):
    visitor, statuses = await rig.visitor(), []
    for _ in range(11):
        started = await visitor.http.get(f"{visitor.url}/sign-in/company", allow_redirects=False)
        state = URL(started.headers["Location"]).query["state"]
        statuses.append((await visitor.get(f"/sign-in/callback?state={state}&error=access_denied"))[0])
    assert statuses == [403] * 10 + [429]


def test_a_wrong_setting_is_named(tmp_path, monkeypatch):
    for issuer, named in (
        ("https://id.example.com", "SAYSO_OIDC_CLIENT_ID"),
        ("http://id.example.com", "https://"),
    ):
        monkeypatch.setenv("SAYSO_OIDC_ISSUER", issuer)
        with pytest.raises(SetupError, match=named):
            load_settings()
    (file := tmp_path / "sayso.toml").write_text('[console]\nadmins = ["it-admins"]')
    with pytest.raises(SetupError, match=r"console\.admins\.0.*group:<name>"):
        load_config(file)

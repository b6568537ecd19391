"""`sayso site`. Each command imports only what it runs, so that the others start quickly."""

import asyncio
import json
import os
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from sandbox.saved_logins import SavedLogin, save_login
from sandbox.wire import SiteRules
from sayso.commands.common import ConfigOption
from sayso.commands.rules import rules
from sayso.settings import Settings, SetupError, load_config, load_settings

app = typer.Typer(help="Set up the web apps that the browser may open.", no_args_is_help=True)
app.command()(rules)

_FROM_FILE = "Take a Playwright storage state, for a machine without a screen."


@app.command()
def login(
    site: Annotated[str, typer.Argument(help="The name of a [sites.<name>] table.")],
    from_file: Annotated[Path | None, typer.Option(help=_FROM_FILE, exists=True, dir_okay=False)] = None,
    config: ConfigOption = None,
) -> None:
    """Sign a site's service account in, and save that for the browser."""
    settings, sites = load_settings(), load_config(config).sites
    if site not in sites:
        raise SetupError(f"There is no site {site!r}; the config has: {', '.join(sites) or 'none'}.")
    if sites[site].account == "person":
        raise SetupError(f"At {site} each person signs in by themselves, with `connect {site}` in chat.")
    state = from_file.read_bytes() if from_file else asyncio.run(_sign_in_by_hand(sites[site]))
    try:
        saved = SavedLogin.model_validate_json(state).only_for(sites[site].reachable)
    except ValidationError:
        raise SetupError(f"{from_file}: give what `playwright open --save-storage=FILE` writes.") from None
    if not (saved.cookies or saved.origins):
        raise SetupError(f"Nothing was saved: there is no cookie or storage of {sites[site].origins[0]}.")
    state = saved.model_dump_json().encode()
    if settings.sandbox_url:
        asyncio.run(_send(settings, site, state.decode()))
    place = settings.sandbox_url or save_login(settings.home, site, state)
    typer.echo(f"Saved the login for {site} at {place}. New browsers use it.")


async def _sign_in_by_hand(rules: SiteRules) -> bytes:
    from playwright.async_api import Error as BrowserError
    from playwright.async_api import async_playwright

    from sandbox.launcher import find_chromium
    from sandbox.settings import SandboxStartError

    try:
        async with async_playwright() as playwright:
            chromium = find_chromium(os.environ.get("SAYSO_CHROMIUM"), playwright)
            browser = await playwright.chromium.launch(executable_path=chromium, headless=False)
            page = await browser.new_page(no_viewport=True)
            await page.goto(rules.login.url if rules.login else rules.origins[0], wait_until="commit")
            await asyncio.to_thread(input, "Sign in as the service account, then press Enter here. ")
            return json.dumps(await page.context.storage_state(indexed_db=True)).encode()
    except SandboxStartError as error:
        raise SetupError(str(error)) from None
    except BrowserError as error:
        cause = error.message.splitlines()[0]
        raise SetupError(
            f"The window failed ({cause}). Without a screen, use --from-file, or `connect` in chat."
        ) from None


async def _send(settings: Settings, site: str, state: str) -> None:
    from bot.toolsets.browser.client import Sandbox, SandboxDown
    from sayso.clients import open_http

    try:
        async with open_http(settings) as http:
            await Sandbox(http, settings.sandbox_url, settings.sandbox_token or "").save_login(site, state)
    except SandboxDown as error:
        raise SetupError(f"A sandbox of SAYSO_SANDBOX_URL did not save the login: {error}.") from None

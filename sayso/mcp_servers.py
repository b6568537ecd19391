"""Sets up the MCP servers, people's accounts, and the page that a sign-in returns to. Imported on demand."""

import os
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from html import escape
from pathlib import Path
from typing import TextIO

import httpx2
import structlog
from aiohttp import web
from mcp.client.oauth import OAuthError

from adapters.console.pages import words_for
from bot.accounts.oauth import CALLBACK, Accounts
from bot.config import Config
from bot.toolsets.mcp.servers import Servers
from bot.words import Words
from sayso.accounts import NO_PUBLIC_URL, open_vault
from sayso.settings import Settings, SetupError
from storage.store import Store

log = structlog.get_logger()

_PAGE = """<!doctype html>
<html lang="{locale}"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark"><title>{title}</title>
<style>body {{ font: 1.1rem/1.5 system-ui, sans-serif; max-width: 32rem; margin: 3rem auto; padding: 0 1rem }}
code {{ display: block; padding: 1rem; font-size: 1.5rem; text-align: center; user-select: all;
border: 1px solid; border-radius: .5rem }}</style>
<h1>{title}</h1>{body}</html>"""
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
}


def check_variables(settings: Settings, config: Config) -> None:
    faults = []
    for name, server in config.mcp.items():
        named = {"token_env": [server.token_env], "oauth.client_secret_env": [server.oauth.client_secret_env]}
        for key, variables in (
            named | {"env": [] if isinstance(server.env, dict) else [*server.env]}
        ).items():
            faults += [
                f"mcp.{name}.{key}: set {each}"
                for each in variables
                if each and not os.environ.get(each, "").strip()
            ]
    for name, base in config.knowledge.items():
        if (variable := base.oauth.client_secret_env) and not os.environ.get(variable, "").strip():
            faults.append(f"knowledge.{name}.oauth.client_secret_env: set {variable}")
    if config.personal_servers and not settings.public_url:
        faults.append(NO_PUBLIC_URL)
    if faults:
        raise SetupError("\n".join(faults))


@asynccontextmanager
async def open_servers(
    settings: Settings, config: Config, store: Store, errors: TextIO | None = None
) -> AsyncIterator[Servers]:
    """Opens the MCP servers. What stdio ones print goes to `errors`, or by default nowhere: it may hold secrets."""

    def new_http() -> httpx2.AsyncClient:
        return httpx2.AsyncClient(verify=settings.tls, timeout=15)

    check_variables(settings, config)
    try:
        accounts = Accounts(
            config.personal_servers, open_vault(settings, store), settings.public_url or "", new_http
        )
    except (ValueError, OAuthError) as error:
        raise SetupError(f"SAYSO_PUBLIC_URL, or a server's oauth table: {error}") from None
    with Path(os.devnull).open("w") as nowhere:  # noqa: ASYNC230 - it cannot block
        async with aclosing(
            Servers(config.mcp, store.memory, accounts, new_http, errors or nowhere)
        ) as servers:
            yield servers


def callback_route(accounts: Accounts, connect_url: str | None) -> web.RouteDef:
    async def called_back(request: web.Request) -> web.Response:
        try:
            found = await accounts.called_back(request.raw_path)
        except OAuthError as error:
            log.warning("a sign-in failed", reason=error.reason, code=error.error_code)
            found = None
        if found is None:
            words = words_for(request)
            return _page(words, "page_failed_title", f"<p>{escape(words('accounts.page_failed'))}</p>", 400)
        (sign_in, code), words = found, Words(found[0].locale)
        send = escape(words("accounts.page_send", server=sign_in.server))
        warning = escape(words("accounts.page_warning", name=sign_in.person.name))
        body = f"<p>{send}</p><code>connect {code}</code><p><b>{warning}</b></p>"
        if connect_url:
            link = f'<a href="{escape(connect_url)}{code}">{escape(words("accounts.page_company"))}</a>'
            body = f"<p>{link}</p>{body}"
        return _page(words, "page_title", body, 200)

    return web.get(CALLBACK, called_back, allow_head=False)


def _page(words: Words, title: str, body: str, status: int) -> web.Response:
    text = _PAGE.format(locale=words.locale, title=escape(words(f"accounts.{title}")), body=body)
    return web.Response(text=text, status=status, content_type="text/html", headers=_HEADERS)

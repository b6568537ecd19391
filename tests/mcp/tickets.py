"""A ticket system on the SDK's own server, behind `oidc-provider`, and a person's way through its sign-in."""

import asyncio
import re
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import aiohttp
import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer
from yarl import URL

from tests.harness.service import free_port
from tests.harness.waiting import until

NPM = Path(__file__).parents[2] / ".tools/npm"
_AS_TICKETS = {"Authorization": "Basic dGlja2V0czp0aWNrZXRz"}


class Tickets(AsyncExitStack):
    def __init__(self):
        super().__init__()
        self._ports = free_port(), free_port()
        self.issuer, self.url = f"http://127.0.0.1:{self._ports[0]}", f"http://127.0.0.1:{self._ports[1]}/mcp"
        self.filed, self.tokens, self.stale = [], {}, set()
        self._provider = None

    async def __aenter__(self):
        self._http = await self.enter_async_context(aiohttp.ClientSession())
        self.push_async_callback(self._stop_provider)
        await self.start_provider()
        auth = AuthSettings(
            issuer_url=self.issuer,
            resource_server_url=self.url,
            required_scopes=["tickets"],
            validate_token_resource=False,
        )
        server = MCPServer("tickets", token_verifier=self, auth=auth, log_level="ERROR")

        @server.tool()
        async def get_mine() -> str:
            token = get_access_token()
            return f"The tickets of <{token.subject}>, read with {token.token}"

        @server.tool()
        async def file_ticket(title: str) -> str:
            self.filed.append((get_access_token().subject, title))
            return "Filed."

        config = uvicorn.Config(
            server.streamable_http_app(), port=self._ports[1], log_config=None, timeout_graceful_shutdown=1
        )
        web = uvicorn.Server(config)
        task = asyncio.create_task(web._serve())
        self.push_async_callback(asyncio.wait, [task])
        self.callback(setattr, web, "should_exit", True)
        await until(lambda: web.started)
        return self

    async def start_provider(self, *redirect):
        """With a redirect address, it has one registered client and registers no other."""
        await self._stop_provider()
        script, quiet = Path(__file__).with_name("provider.mjs"), asyncio.subprocess.DEVNULL
        self._provider = await asyncio.create_subprocess_exec(
            "node", script, NPM, str(self._ports[0]), *redirect, stdout=quiet, stderr=quiet
        )

        async def answers():
            assert self._provider.returncode is None, "oidc-provider did not start: run `make programs`"
            with suppress(aiohttp.ClientError):
                async with self._http.get(f"{self.issuer}/jwks") as response:
                    return response.ok

        await until(answers)

    async def _stop_provider(self):
        if self._provider and self._provider.returncode is None:
            self._provider.kill()
            await self._provider.wait()

    async def _ask(self, path, token):
        async with self._http.post(
            f"{self.issuer}/token/{path}", data={"token": token}, headers=_AS_TICKETS
        ) as response:
            assert response.ok, await response.text()
            return await response.json(content_type=None)

    async def verify_token(self, token):
        found = await self._ask("introspection", token)
        if token in self.stale or not found["active"] or found["aud"] != self.url:
            return None
        self.tokens[token] = found["sub"]
        return AccessToken(
            token=token, client_id=found["client_id"], scopes=found["scope"].split(), subject=found["sub"]
        )

    def tokens_of(self, name):
        return [token for token, owner in self.tokens.items() if owner == name]

    async def revoke(self, name):
        """As the person would in the provider's own settings: the refresh token goes too."""
        await self._ask("revocation", self.tokens_of(name)[-1])


async def sign_in(link, name):
    """Follows a link as a browser would. Returns the last address, and the page there."""
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser:
        response = await browser.get(URL(link, encoded=True))
        while prompt := re.search(r'name="prompt" value="(\w+)"', await response.text()):
            response = await browser.post(
                response.url, data={"prompt": prompt[1], "login": name, "password": "x"}
            )
        return response.url, await response.text()

"""The bot's own access token, for Teams or for Graph."""

import asyncio
import math
import re
import time

import aiohttp
import structlog

from adapters.teams.activity import text_at
from adapters.teams.settings import TeamsSettings
from bot.platform import Unavailable

log = structlog.get_logger()

RENEW_SECONDS = 300
# After a failure, the calls that were waiting share it instead of each asking in turn.
PAUSE_SECONDS = 0.5

SECRET_REMEDY = (
    "Set TEAMS_APP_PASSWORD to the Value (not the Secret ID) of a client secret that has not expired."
)
REMEDIES = {
    "AADSTS7000215": SECRET_REMEDY,
    "AADSTS7000222": SECRET_REMEDY,
    "AADSTS700016": "This tenant has no such app. Check TEAMS_APP_ID and TEAMS_TENANT_ID.",
    "AADSTS90002": "There is no such tenant. Check TEAMS_TENANT_ID.",
}


class Token:
    def __init__(self, settings: TeamsSettings, http: aiohttp.ClientSession, audience: str) -> None:
        self._audience = audience
        self._settings = settings
        self._http = http
        self._lock = asyncio.Lock()
        self._value = ""
        self._renew = self._expires = self._failed = -math.inf
        self._failure = "not asked for yet"
        self.remedy: str | None = None
        """Set while Microsoft turns the credentials down, as opposed to being out of reach."""

    @property
    def problem(self) -> str | None:
        return None if time.monotonic() < self._expires else f"no access token ({self._failure})"

    async def get(self) -> str:
        if self.problem:
            await self.keep_fresh()
        if self.problem:
            raise Unavailable("no_token")
        return self._value

    def discard(self, value: str) -> None:
        """Drops a token that Teams has turned down, so that the next call fetches another."""
        if value == self._value:
            self._renew = self._expires = -math.inf
            self._failure = "Teams answered 401"

    async def keep_fresh(self) -> None:
        async with self._lock:
            now = time.monotonic()
            if now < self._renew or now < self._failed + PAUSE_SECONDS:
                return
            try:
                await self._fetch()
            except (aiohttp.ClientError, TimeoutError, ValueError, LookupError, TypeError) as error:
                self._failure, self._failed = f"{type(error).__name__}: {error}", time.monotonic()
                log.warning("no access token for Teams", error=self._failure, remedy=self.remedy)

    async def _fetch(self) -> None:
        self.remedy = None
        form = {
            "grant_type": "client_credentials",
            "client_id": self._settings.app_id,
            "client_secret": self._settings.app_password.get_secret_value(),
            "scope": f"{self._audience}/.default",
        }
        async with (
            asyncio.timeout(self._settings.timeout_seconds),
            self._http.post(self._settings.token_url, data=form, allow_redirects=False) as response,
        ):
            if response.status not in (400, 401):
                response.raise_for_status()
            body = await response.json(content_type=None)
        if not response.ok:
            found = re.search(r"AADSTS\d+", text_at(body, "error_description"))
            code = found[0] if found else text_at(body, "error")
            self.remedy = REMEDIES.get(code, "Check TEAMS_APP_ID, TEAMS_APP_PASSWORD and TEAMS_TENANT_ID.")
            raise ValueError(f"Microsoft refused the credentials with {code}")
        self._value, seconds = body["access_token"], float(body["expires_in"])
        self._expires = time.monotonic() + seconds
        self._renew = self._expires - min(RENEW_SECONDS, seconds / 2)

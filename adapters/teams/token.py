"""The bot's own access token, for Teams or for Graph."""

import asyncio
import math
import re
import time
from typing import NoReturn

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
CERTIFICATE_REMEDY = (
    "TEAMS_CERTIFICATE_FILE must be a PEM or PKCS #12 file with an RSA key, and a certificate that is uploaded to "
    "the app and has not expired. Its password, if any, goes in TEAMS_CERTIFICATE_PASSWORD."
)
IDENTITY_REMEDY = (
    "Run Sayso in Azure, with the managed identity whose client ID is TEAMS_APP_ID assigned to it."
)
_CODE = re.compile(r"AADSTS\d+")
REMEDIES = {
    "AADSTS700027": CERTIFICATE_REMEDY,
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
            except (aiohttp.ClientError, OSError, ValueError, LookupError, TypeError) as error:
                self._failure, self._failed = f"{type(error).__name__}: {error}", time.monotonic()
                log.warning("no access token for Teams", error=self._failure, remedy=self.remedy)

    async def _fetch(self) -> None:
        self.remedy = None
        ask = self._by_secret if self._settings.app_password else self._by_identity
        async with asyncio.timeout(self._settings.timeout_seconds):
            self._value, seconds = await ask(f"{self._audience}/.default")
        self._expires = time.monotonic() + seconds
        self._renew = self._expires - min(RENEW_SECONDS, seconds / 2)

    async def _by_secret(self, scope: str) -> tuple[str, float]:
        form = {
            "grant_type": "client_credentials",
            "client_id": self._settings.app_id,
            "client_secret": self._settings.app_password.get_secret_value(),
            "scope": scope,
        }
        async with self._http.post(self._settings.token_url, data=form, allow_redirects=False) as response:
            if response.status not in (400, 401):
                response.raise_for_status()
            body = await response.json(content_type=None)
        if not response.ok:
            found = _CODE.search(text_at(body, "error_description"))
            self._refused(found[0] if found else text_at(body, "error"))
        return body["access_token"], float(body["expires_in"])

    async def _by_identity(self, scope: str) -> tuple[str, float]:
        from adapters.teams import identity

        try:
            return await identity.fetch(self._settings, self._http, scope)
        except identity.NoToken as error:
            if found := _CODE.search(str(error)):
                self._refused(found[0])
            raise
        except (OSError, ValueError, TypeError):
            if self._settings.certificate_file:
                self.remedy = CERTIFICATE_REMEDY
            raise

    def _refused(self, code: str) -> NoReturn:
        self.remedy = REMEDIES.get(code, "Check TEAMS_APP_ID, TEAMS_TENANT_ID and the app's credentials.")
        raise ValueError(f"Microsoft refused the credentials with {code}")

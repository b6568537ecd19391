"""Proof that a request comes from Teams, for our app, from our tenant."""

import asyncio
import math
import time
from dataclasses import dataclass

import aiohttp
import jwt
import structlog
from yarl import URL

from adapters.teams.activity import Incoming
from adapters.teams.settings import TeamsSettings, is_private

log = structlog.get_logger()

LEEWAY_SECONDS = 300
KEYS_MAX_AGE = 24 * 3600
# Anybody can name an unknown key, and must not thereby make us hammer the key server.
REFETCH_SECONDS = 5
# Teams waits about 15 s for our answer.
FETCH_SECONDS = 8


class Rejected(Exception):
    def __init__(self, reason: str, status: int = 401) -> None:
        super().__init__(reason)
        self.status = status


@dataclass(frozen=True, slots=True)
class SigningKey:
    jwk: jwt.PyJWK
    endorsements: tuple[str, ...]


class Keys:
    """Microsoft's signing keys."""

    def __init__(self, url: str, http: aiohttp.ClientSession) -> None:
        self._url = url
        self._http = http
        self._keys: dict[str, SigningKey] = {}
        self._lock = asyncio.Lock()
        self._fetched = self._missed = -math.inf
        self._failure: str | None = None

    @property
    def problem(self) -> str | None:
        return None if self._keys else f"no signing keys from {self._url} ({self._failure})"

    async def keep_fresh(self) -> None:
        async with self._lock:
            if time.monotonic() - self._fetched > KEYS_MAX_AGE:
                await self._fetch()

    async def find(self, kid: str) -> SigningKey:
        if kid not in self._keys:
            async with self._lock:
                if kid not in self._keys and time.monotonic() - self._missed > REFETCH_SECONDS:
                    await self._fetch()
                    self._missed = time.monotonic()
        if kid in self._keys:
            return self._keys[kid]
        if self._failure:
            # The key may well be good, so Teams should try again.
            raise Rejected("the signing keys cannot be fetched", 503)
        raise Rejected("unknown signing key")

    async def _fetch(self) -> None:
        """Fetches the signing keys, and keeps the old ones if that fails."""
        try:
            async with asyncio.timeout(FETCH_SECONDS):
                async with self._http.get(self._url, raise_for_status=True) as response:
                    keys_url = URL((await response.json(content_type=None))["jwks_uri"])
                if not is_private(keys_url):
                    raise ValueError("jwks_uri is not HTTPS")
                async with self._http.get(keys_url, raise_for_status=True) as response:
                    published = (await response.json(content_type=None))["keys"]
            # Microsoft publishes hundreds of keys.
            self._keys = await asyncio.to_thread(_read_keys, published)
        except (
            aiohttp.ClientError,
            TimeoutError,
            ValueError,
            LookupError,
            TypeError,
            jwt.PyJWTError,
        ) as error:
            self._failure = f"{type(error).__name__}: {error}"
            log.warning("Teams' signing keys cannot be fetched", error=self._failure)
        else:
            self._fetched, self._failure = time.monotonic(), None


def _read_keys(published: list[dict[str, object]]) -> dict[str, SigningKey]:
    keys = {}
    for entry in published:
        if entry["kty"] == "RSA":
            listed = entry.get("endorsements")
            endorsements = tuple(listed) if isinstance(listed, list) else ()
            keys[str(entry["kid"])] = SigningKey(jwt.PyJWK(entry, "RS256"), endorsements)
    if not keys:
        raise ValueError("no RSA key is published")
    return keys


async def signed_service_url(authorization: str, keys: Keys, settings: TeamsSettings) -> str:
    """Checks the token, and returns the service URL that it vouches for."""
    scheme, _, token = authorization.partition(" ")
    if scheme.lower() != "bearer" or not token.isascii():
        raise Rejected("no bearer token")
    try:
        header = jwt.get_unverified_header(token)
        if header.get("alg") != "RS256" or "kid" not in header:
            raise Rejected("the token is not RS256 with a key id")
        key = await keys.find(header["kid"])
        claims = jwt.decode(
            token,
            key.jwk.key,
            algorithms=["RS256"],
            audience=settings.app_id,
            issuer=settings.issuer,
            leeway=LEEWAY_SECONDS,
            options={"require": ["exp", "serviceurl"]},
        )
    except jwt.PyJWTError as error:
        raise Rejected(f"bad token: {type(error).__name__}") from None
    if key.endorsements and "msteams" not in key.endorsements:
        raise Rejected("the signing key is not endorsed for Teams")
    return str(claims["serviceurl"])


def check_origin(activity: Incoming, service_url: str, settings: TeamsSettings) -> None:
    """Rejects an activity from the wrong service, channel or tenant. The token does not sign the body."""
    if not service_url or activity.service_url != service_url:
        raise Rejected("serviceUrl differs from the token's")
    if activity.channel_id != "msteams":
        raise Rejected("the channel is not Teams")
    if settings.tenant_id and activity.tenant != settings.tenant_id:
        raise Rejected("the tenant is not TEAMS_TENANT_ID", 403)
    if not settings.is_service(service_url):
        raise Rejected(f"{service_url[:200]} is not on TEAMS_SERVICE_HOSTS", 403)

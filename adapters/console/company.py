"""Signing in with the company's OpenID Connect provider. Imported only where there is one."""

import re
import ssl
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode

import httpx2
import structlog
from aiohttp import hdrs, web
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration
from authlib.integrations.base_client.async_app import AsyncOAuth2Mixin
from authlib.integrations.base_client.async_openid import AsyncOpenIDMixin
from authlib.integrations.httpx_client import AsyncOAuth2Client

from adapters.console.guards import GUARDS, is_secure, own_path, too_many_tries
from adapters.console.pages import refusal
from adapters.console.roles import Identity, needs, viewer_for
from adapters.console.sessions import Session
from bot.markup.text import one_line, well_formed
from storage.history import History
from storage.records import AuditEntry

log = structlog.get_logger()

START = "/sign-in/company"
CALLBACK = "/sign-in/callback"
FAILURES = (AuthlibBaseError, httpx2.HTTPError, ValueError, LookupError, RuntimeError)
"""What Authlib raises for a provider that refuses, is away, or answers with something else."""
_FLOW_SECONDS = 15 * 60


class Provider(AsyncOAuth2Mixin[httpx2.Response], AsyncOpenIDMixin, BaseApp[Any]):
    client_cls = AsyncOAuth2Client

    def __init__(self, issuer: str, client_id: str, client_secret: str, tls: ssl.SSLContext) -> None:
        super().__init__(
            FrameworkIntegration("company"),
            client_id=client_id,
            client_secret=client_secret,
            server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"code_challenge_method": "S256", "verify": tls, "timeout": 15},
        )


def cause_of(error: Exception) -> str:
    """Says why the provider failed, without its answer, which may hold a token."""
    if isinstance(error, httpx2.HTTPStatusError):
        return f"HTTP {error.response.status_code}"
    return one_line(str(error), 200) if isinstance(error, AuthlibBaseError) else type(error).__name__


def _verified_email(claims: Mapping[str, Any]) -> str | None:
    # Entra has `xms_edov` in place of the standard claim, and Cognito sends a string.
    is_verified = claims.get("email_verified", claims.get("xms_edov")) in (True, "true", "1")
    email = str(claims.get("email"))
    # ASCII only, since other letters have lower cases that would make one address of two.
    return email.lower() if is_verified and re.fullmatch(r"[\w.+'&%=/-]+@[\w.-]+", email, re.ASCII) else None


def _callback(request: web.Request) -> str:
    return f"{'https' if is_secure(request) else 'http'}://{request.host}{CALLBACK}"


def _failed(request: web.Request, status: int, cause: str) -> web.Response:
    log.warning("a sign-in to the console failed", cause=cause)
    return refusal(request, status, "console.company_failed", cause=cause)


class CompanySignIn:
    def __init__(self, provider: Provider, history: History) -> None:
        self._provider, self._history = provider, history

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get(START, self._start, name="company"),
            web.get(CALLBACK, self._called_back, allow_head=False),
        ]

    @needs("anyone")
    async def _start(self, request: web.Request) -> web.Response:
        guards, then = request.app[GUARDS], own_path(request.query.get("then", "/"))
        if (viewer := await guards.viewer(request)) and not viewer.is_operator:
            raise web.HTTPSeeOther(then)
        scope = " ".join(dict.fromkeys(["openid", *guards.access().scopes]))
        try:
            flow = await self._provider.create_authorization_url(_callback(request), scope=scope)
        except FAILURES as error:
            return _failed(request, 502, cause_of(error))
        response = web.Response(status=303, headers={hdrs.LOCATION: flow["url"]})
        # Kept by the browser: only the one that began can finish, on any replica, and a stranger stores nothing.
        response.set_cookie(
            f"sayso_flow_{flow['state']}",
            urlencode({"nonce": flow["nonce"], "verifier": flow["code_verifier"], "then": then}),
            max_age=_FLOW_SECONDS,
            path=CALLBACK,
            httponly=True,
            samesite="Lax",
            secure=is_secure(request),
        )
        return response

    @needs("anyone")
    async def _called_back(self, request: web.Request) -> web.Response:
        guards, cookie = request.app[GUARDS], f"sayso_flow_{request.query.get('state')}"
        if guards.attempts.are_spent(request):
            return too_many_tries(request)
        flow = dict(parse_qsl(request.cookies.get(cookie, "")))
        if flow.keys() != {"nonce", "verifier", "then"}:
            return guards.sign_in_page(request, 400, "/", "console.company_stale")
        response = await self._finish(request, flow)
        if response.status != 303:
            guards.attempts.count(request, f"{time.time_ns()}")
        response.del_cookie(cookie, path=CALLBACK)
        return response

    async def _finish(self, request: web.Request, flow: Mapping[str, str]) -> web.Response:
        guards = request.app[GUARDS]
        access = guards.access()
        if not request.query.get("code"):
            # Anybody can write this address, so only a code is repeated from it.
            given = request.query.get("error", "")
            return _failed(request, 403, given if re.fullmatch("[a-z_]{1,40}", given) else "no code")
        try:
            identity = await self._identity(request, flow, access.groups_claim)
        except FAILURES as error:
            return _failed(request, 502, cause_of(error))
        if identity is None:
            return refusal(request, 403, "console.unverified")
        if (viewer := viewer_for(access, identity)) is None:
            await self._history.record(AuditEntry("console_refused", identity.id, "", None, {}))
            return refusal(request, 403, "console.no_role", email=identity.email)
        await self._history.record(
            AuditEntry("console_entered", identity.id, "", None, {"role": viewer.role})
        )
        response = web.Response(status=303, headers={hdrs.LOCATION: own_path(flow["then"])})
        session = Session(expires_at=time.time() + access.session_hours * 3600, identity=identity)
        await guards.open_session(request, response, session)
        return response

    async def _identity(self, request: web.Request, flow: Mapping[str, str], claim: str) -> Identity | None:
        provider = self._provider
        token = await provider.fetch_access_token(
            _callback(request), code=request.query["code"], code_verifier=flow["verifier"]
        )
        if (signed := await provider.parse_id_token(token, flow["nonce"])) is None:
            raise AuthlibBaseError("no_id_token")
        told: Mapping[str, Any] = {}
        if (
            not (_verified_email(signed) and claim in signed)
            and "userinfo_endpoint" in provider.server_metadata
        ):
            told = await provider.userinfo(token={**token, "userinfo": signed})
        if (email := _verified_email(signed) or _verified_email(told)) is None:
            return None
        claims = {**told, **signed}
        groups = claims.get(claim) or []
        return Identity(
            email=email,
            name=one_line(well_formed(str(claims.get("name") or email)), 100),
            groups=[str(each) for each in (groups if isinstance(groups, list) else [groups])],
        )

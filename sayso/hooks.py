"""`POST /hooks/{automation}`: the way in for webhooks."""

import base64
import hmac
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress

import structlog
from aiohttp import web

from bot.automations.triggers import MOST_WAITING, Triggers
from bot.config import Config
from bot.markup.text import read_json, well_formed
from sayso.settings import SetupError

log = structlog.get_logger()


def webhook_secrets(config: Config) -> dict[str, str]:
    """Each automation's webhook secret. A missing one stops the start, as its webhook would be open or dead."""
    variables = {name: each.webhook_secret_env for name, each in config.automations.items()}
    secrets = {name: os.environ.get(variable, "").strip() for name, variable in variables.items() if variable}
    if unset := [name for name, secret in secrets.items() if not secret]:
        raise SetupError(
            "\n".join(
                f"automations.{name}.webhook_secret_env: set {variables[name]} to a long random secret"
                for name in unset
            )
        )
    return secrets


def route(config: Config, secrets: Mapping[str, str], triggers: Triggers) -> web.RouteDef:
    async def hook(request: web.Request) -> web.Response:
        name = request.match_info["automation"]
        if name not in secrets:
            return _refusal(404, "No automation of this name takes webhooks.")
        offers = _offers(request, url_token=config.automations[name].url_token)
        if not any(hmac.compare_digest(offer, _bytes(secrets[name])) for offer in offers):
            log.warning("a webhook call had no valid secret", automation=name)
            challenge = {"WWW-Authenticate": 'Basic realm="sayso"'}
            return _refusal(401, "Send the secret as a Bearer token, or as the Basic password.", challenge)
        try:
            verdict = await triggers.called(
                name, await _body(request), request.headers.get("Idempotency-Key")
            )
        except web.HTTPRequestEntityTooLarge:
            return _refusal(413, f"The body is over {request.client_max_size} bytes.")
        except RecursionError:
            return _refusal(400, "The JSON is nested too deeply.")
        except _Unreadable as error:
            return _refusal(400, str(error))
        if verdict == "full":
            return _refusal(429, f"{MOST_WAITING} calls are waiting already.", {"Retry-After": "60"})
        return web.json_response({"ok": True, "duplicate": verdict == "duplicate"}, status=202)

    return web.post("/hooks/{automation}", hook)


class _Unreadable(Exception):
    pass


def _refusal(status: int, why: str, headers: Mapping[str, str] | None = None) -> web.Response:
    return web.json_response({"ok": False, "error": why}, status=status, headers=headers)


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _offers(request: web.Request, *, url_token: bool) -> Iterator[bytes]:
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        yield _bytes(credentials.strip())
    elif scheme.lower() == "basic":
        with suppress(ValueError):
            yield base64.b64decode(credentials).partition(b":")[2]
    if url_token:
        yield _bytes(request.query.get("token", ""))


async def _body(request: web.Request) -> object:
    """The request's JSON, or else its text. The content type is ignored: many senders leave it at a default."""
    if (request.content_length or 0) > request.client_max_size:
        raise web.HTTPRequestEntityTooLarge(request.client_max_size, request.content_length or 0)
    try:
        text = well_formed(await request.text()).removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise _Unreadable("The body is not text. Send UTF-8, or name its charset in Content-Type.") from None
    try:
        return read_json(text)
    except ValueError as error:
        if text.strip() and request.content_type.endswith("json"):
            raise _Unreadable(f"The body is not JSON: {error}") from None
        return text

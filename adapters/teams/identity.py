"""Tokens for a certificate or a managed identity. Slow to import, and few need it."""

import time

import aiohttp
from azure.core.exceptions import AzureError
from azure.core.pipeline.transport import AioHttpTransport
from azure.identity.aio import CertificateCredential, ManagedIdentityCredential
from yarl import URL

from adapters.teams.settings import TeamsSettings


class NoToken(ValueError):
    """The text is Microsoft's, or the library's."""


async def fetch(settings: TeamsSettings, http: aiohttp.ClientSession, scope: str) -> tuple[str, float]:
    """A token, and its seconds. Raises `NoToken`, or what reading the certificate does."""
    transport = AioHttpTransport(session=http, session_owner=False)
    # A new one each time: it then reads a renewed certificate, and has no copy of a token that was turned down.
    credential = (
        CertificateCredential(
            settings.tenant_id,
            settings.app_id,
            str(settings.certificate_file),
            password=settings.certificate_password.get_secret_value() or None,
            authority=str(URL(settings.token_url).origin()),
            transport=transport,
        )
        if settings.certificate_file
        else ManagedIdentityCredential(client_id=settings.app_id, transport=transport)
    )
    try:
        async with credential:
            token = await credential.get_token_info(scope)
    except AzureError as error:
        raise NoToken(error.message) from None
    return token.token, token.expires_on - time.time()

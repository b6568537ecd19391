"""Tokens for Azure OpenAI from Microsoft Entra."""

from collections.abc import Awaitable, Callable

import aiohttp
import httpx2
import openai
from azure.core.exceptions import AzureError
from azure.core.pipeline.transport import AioHttpTransport
from azure.identity.aio import DefaultAzureCredential, get_bearer_token_provider

_SCOPE = "https://ai.azure.com/.default"


def token_provider(http: aiohttp.ClientSession) -> Callable[[], Awaitable[str]]:
    """Makes a source of cached, renewed Entra tokens, from AZURE_* variables or a workload or managed identity."""
    credential = DefaultAzureCredential(transport=AioHttpTransport(session=http, session_owner=False))
    provider = get_bearer_token_provider(credential, _SCOPE)

    async def token() -> str:
        try:
            return await provider()
        except AzureError as error:
            # To a turn, no token is the same as a refused key. The library has logged why.
            refusal = httpx2.Response(401, request=httpx2.Request("POST", _SCOPE))
            raise openai.AuthenticationError(
                "Entra gave no token", response=refusal, body={"code": "no_entra_token"}
            ) from error

    return token

"""The SharePoint bases: whether their sign-in can work. Only a person's own account can search one."""

import aiohttp
from mcp.client.oauth import OAuthError

from adapters.base import Check, cause
from bot.accounts.oauth import Accounts
from bot.config import Config
from sayso.clients import open_http
from sayso.settings import Settings


async def check_base(settings: Settings, config: Config, accounts: Accounts, name: str) -> list[Check]:
    title, base = f"Knowledge {name}", config.knowledge[name]
    url = f"{base.oauth.issuer}/.well-known/openid-configuration"
    try:
        _, back = await accounts.try_sign_in(name)
        async with open_http(settings) as http, http.get(url, timeout=aiohttp.ClientTimeout(15)) as response:
            status = response.status
    except OAuthError as error:
        remedy = f"Check knowledge.{name}.oauth, and SAYSO_PUBLIC_URL."
        return [Check(title, False, f"its sign-in cannot start: {error}", remedy)]
    except (aiohttp.ClientError, TimeoutError) as error:
        return [
            Check(
                title,
                False,
                f"its sign-in is out of reach ({cause(error)})",
                f"Let this machine reach {url}.",
            )
        ]
    if status != 200:
        remedy = f"Check the tenant's id in knowledge.{name}.oauth.issuer."
        return [Check(title, False, f"Entra does not know its issuer (HTTP {status})", remedy)]
    detail = f"its app needs the delegated permission Files.Read.All, and the redirect URI {back}"
    checks = [Check(title, True, detail)]
    if not base.in_channels and name not in config.profiles["default"].knowledge:
        detail = "it works only in direct messages, and the default profile does not have it"
        remedy = f"Add it to profiles.default.knowledge, or set knowledge.{name}.in_channels."
        checks.append(Check.warning(title, detail, remedy))
    return checks

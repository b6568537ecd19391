"""Sets up signing in: the vault, the commands and the live view. Imported only where somebody can sign in."""

from collections.abc import Mapping, Sequence

from bot.accounts.codes import Codes
from bot.accounts.connector import AccountConnector
from bot.accounts.logins import SiteLogins
from bot.accounts.vault import Vault
from bot.commands.accounts import AccountCommands
from bot.commands.handler import RunCommand
from bot.config import Config
from bot.state.inputs import Enqueue
from bot.toolsets.browser.client import Sandbox
from bot.toolsets.browser.connectors import OwnSiteConnector, SharedSiteConnector
from bot.turn.audience import Audience
from sandbox.settings import kept_key
from sayso.settings import Settings, SetupError
from storage.credentials import Credentials
from storage.store import Store

NO_PUBLIC_URL = "SAYSO_PUBLIC_URL: set it to where people's browsers reach the public port, for sign-in links"


def open_vault(settings: Settings, store: Store) -> Vault:
    """Opens the credential vault. Its key is SAYSO_ENCRYPTION_KEY, or else one that is made at the first start."""
    return Vault(Credentials(store.database), settings.encryption_key or kept_key(settings.home))


def open_logins(settings: Settings, config: Config, store: Store) -> SiteLogins:
    if config.personal_sites and not settings.public_url:
        raise SetupError(NO_PUBLIC_URL)
    return SiteLogins(config.sites, open_vault(settings, store), settings.public_url or "")


def site_connectors(config: Config, logins: SiteLogins, sandbox: Sandbox) -> list[AccountConnector]:
    return [
        OwnSiteConnector(config.personal_sites, logins),
        SharedSiteConnector(config.renewable_sites, logins, sandbox),
    ]


def account_commands(
    connectors: Sequence[AccountConnector],
    settings: Settings,
    store: Store,
    enqueue: Enqueue,
    audience: Audience,
) -> Mapping[str, RunCommand]:
    commands = AccountCommands(connectors, Codes(open_vault(settings, store)), audience, store.turns, enqueue)
    return {"accounts": commands.list, "connect": commands.connect, "disconnect": commands.disconnect}

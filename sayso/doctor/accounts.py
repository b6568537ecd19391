"""What people's own accounts need: the key of their credentials and, for a site, a way to sign in."""

from collections.abc import AsyncIterator

from adapters.base import Check
from bot.config import Config
from sayso.accounts import NO_PUBLIC_URL, open_vault
from sayso.settings import Settings
from storage.store import Store


async def check_accounts(settings: Settings, config: Config, store: Store) -> AsyncIterator[Check]:
    if not await open_vault(settings, store).opens():
        remedy = "Set SAYSO_ENCRYPTION_KEY to the earlier key. Without it, people have to sign in again."
        yield Check("Accounts", False, "the stored tokens do not open with this key", remedy)
    elif store.database.shared and not settings.encryption_key:
        remedy = f"Set SAYSO_ENCRYPTION_KEY on every replica to what {settings.key_file} holds."
        yield Check.warning("Accounts", "each replica would make its own encryption key", remedy)
    if config.personal_sites and not settings.public_url:
        yield Check("Accounts", False, "nobody can be sent a link to a live view", NO_PUBLIC_URL)
    elif config.personal_sites and not str(settings.public_url).startswith("https://"):
        detail = "passwords typed into a live view travel unencrypted"
        yield Check.warning("Accounts", detail, "Serve SAYSO_PUBLIC_URL over HTTPS.")
    for name in config.personal_sites:
        if not (config.sites[name].in_channels or name in config.profiles["default"].sites):
            detail = "it works only in direct messages, and the default profile does not have it"
            remedy = f"Add it to profiles.default.sites, or set sites.{name}.in_channels."
            yield Check.warning(f"Site {name}", detail, remedy)

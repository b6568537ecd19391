"""The company's sign-in to the console."""

from adapters.base import Check
from adapters.console.company import FAILURES, Provider, cause_of
from bot.config.console import ConsoleAccess
from sayso.settings import Settings


async def check_sign_in(settings: Settings, issuer: str, access: ConsoleAccess) -> Check:
    name = "Console sign-in"
    try:
        await Provider(
            issuer, settings.oidc_client_id, settings.oidc_client_secret, settings.tls
        ).fetch_jwk_set()
    except FAILURES as error:
        remedy = "Check SAYSO_OIDC_ISSUER. Behind a proxy, set HTTPS_PROXY and SAYSO_CA_FILE."
        return Check(name, False, f"{issuer} gives no keys ({cause_of(error)})", remedy)
    if not (access.members or access.auditors or access.admins):
        return Check(name, False, "nobody has a role", "List people under [console] in the config.")
    return Check(name, True, f"{issuer} answers; register {settings.people_url}/sign-in/callback there")

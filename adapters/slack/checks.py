"""Slack's lines of `sayso doctor`."""

from collections.abc import Iterable

from adapters.base import Check
from adapters.slack.api import Api, BadToken
from adapters.slack.directory import Directory
from adapters.slack.ids import theirs
from adapters.slack.socket_mode import socket_url
from bot.platform import Gone, PlatformError, Throttled, Unavailable
from manifest.slack import SCOPES

BOT_TOKEN_REMEDY = (
    "Set SLACK_BOT_TOKEN to the Bot User OAuth Token: see OAuth & Permissions, https://api.slack.com/apps."
)
APP_TOKEN_REMEDY = (
    "Set SLACK_APP_TOKEN to an app-level token with the scope connections:write, made under "
    "Basic Information at https://api.slack.com/apps, and turn Socket Mode on there."
)
SCOPES_REMEDY = "Add what is missing under OAuth & Permissions, then reinstall the app."
NETWORK_REMEDY = "Check SLACK_API_URL, the proxy variables (HTTPS_PROXY, NO_PROXY) and SAYSO_CA_FILE."


def missing_essentials(granted: set[str] | None) -> str:
    """The missing scopes without which nobody can be answered."""
    return "" if granted is None else _missing(("chat:write", "users:read"), granted)


def _missing(wanted: Iterable[str], granted: set[str]) -> str:
    return ", ".join(f"{scope} (to {SCOPES[scope]})" for scope in wanted if scope not in granted)


async def run_checks(api: Api, directory: Directory) -> list[Check]:
    try:
        me = await directory.identify()
    except BadToken as error:
        return [Check("Slack token", False, f"Slack refuses it: {error}", BOT_TOKEN_REMEDY)]
    except PlatformError as error:
        return [Check("Slack token", False, f"no answer from {api.url}: {error}", NETWORK_REMEDY)]
    token = Check("Slack token", True, f"bot {me.user} in {me.workspace_name}")
    return [token, _scopes(api.scopes), await _events(api)]


def _scopes(granted: set[str] | None) -> Check:
    name = "Slack scopes"
    if granted is None:
        return Check(name, True, "not checked, as this Slack does not list them")
    if missing := _missing(SCOPES, granted):
        if SCOPES.keys() - granted == {"users:read.email"}:
            # An app from release 0.1 lacks it, and does all that it did.
            return Check.warning(name, f"missing: {missing}", SCOPES_REMEDY)
        return Check(name, False, f"missing: {missing}", SCOPES_REMEDY)
    return Check(name, True, "all granted")


async def _events(api: Api) -> Check:
    name = "Slack events"
    if not api.settings.app_token:
        return Check(name, True, "over HTTP; Slack checks the address when you save the app's Request URL")
    try:
        await socket_url(api)
    except (Throttled, Unavailable) as error:
        return Check(name, False, f"no answer from Slack: {error}", NETWORK_REMEDY)
    except PlatformError as error:
        return Check(name, False, f"Slack refuses the app-level token: {error}", APP_TOKEN_REMEDY)
    return Check(name, True, "over Socket Mode")


async def check_channel(api: Api, channel: str) -> Check | None:
    if not theirs(channel).startswith(("C", "G")):
        return None
    name, remedy = f"Channel {channel}", "Check the id, and invite the bot there with /invite."
    try:
        info = (await api.call("conversations.info", {"channel": theirs(channel)}))["channel"]
    except Gone:
        return Check(name, False, "it does not exist, or is private without the bot", remedy)
    except PlatformError as error:
        return Check(name, False, f"could not be looked up ({error})", "Mend Slack's own checks first.")
    if info.get("is_archived"):
        return Check(name, False, "it is archived", "Name another channel in the config.")
    is_in = bool(info.get("is_member"))
    return Check(name, is_in, f"the bot is {'in' if is_in else 'not in'} #{info.get('name')}", remedy)

"""The Teams app package."""

import io
import json
import zipfile
from importlib.resources import files
from typing import Any

SCHEMA_VERSION = "1.30"
ICONS = {"color": "teams-color.png", "outline": "teams-outline.png"}

_COMMANDS = {
    "help": "What I can do here",
    "new": "Start afresh, forgetting this conversation",
    "stop": "Stop what I am doing",
    "think": "Think harder from here on",
    "quick": "Answer quickly from here on",
    "usage": "Your usage today and this month",
    "whoami": "The ids that an admin needs for the config",
}
_SCOPES = ["personal", "team", "groupChat"]
# Without these, Teams delivers only mentions: no follow-ups, no context and nothing for a `match`.
_READ_ALONG = ["ChannelMessage.Read.Group", "ChatMessage.Read.Chat"]


def manifest(app_id: str, *, name: str, website: str, version: str, mentions_only: bool) -> dict[str, Any]:
    schemas = "https://developer.microsoft.com/json-schemas/teams"
    commands = [{"title": title, "description": text} for title, text in _COMMANDS.items()]
    app: dict[str, Any] = {
        "$schema": f"{schemas}/v{SCHEMA_VERSION}/MicrosoftTeams.schema.json",
        "manifestVersion": SCHEMA_VERSION,
        "version": version,
        "id": app_id,
        "developer": {"name": name, "websiteUrl": website, "privacyUrl": website, "termsOfUseUrl": website},
        "name": {"short": name},
        "description": {
            "short": "Answers from company documents and the web, and works in your web apps.",
            "full": f"Ask {name} in a personal chat, or mention it in a channel or a group chat. It answers "
            "from company documents and the web, with sources. It can also work in internal web apps, where "
            "it changes nothing without an approver's say-so.",
        },
        "icons": ICONS,
        "accentColor": "#4F46E5",
        "bots": [
            {
                "botId": app_id,
                "scopes": _SCOPES,
                "supportsFiles": True,
                "commandLists": [{"scopes": _SCOPES, "commands": commands}],
            }
        ],
        # The schema passes without it, but an upload with the team scope is reported not to.
        "supportsChannelFeatures": "tier1",
    }
    if not mentions_only:
        app["webApplicationInfo"] = {"id": app_id, "resource": f"api://botid-{app_id}"}
        permissions = [{"name": permission, "type": "Application"} for permission in _READ_ALONG]
        app["authorization"] = {"permissions": {"resourceSpecific": permissions}}
    return app


def package(app: dict[str, Any]) -> bytes:
    """The zip that an admin uploads."""
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", json.dumps(app, indent=2, ensure_ascii=False))
        for icon in ICONS.values():
            archive.writestr(icon, files("manifest").joinpath(icon).read_bytes())
    return output.getvalue()

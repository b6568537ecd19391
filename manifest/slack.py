"""The Slack app's manifest. The `slack*.json` files beside this one hold its four forms, for pasting."""

from typing import Any

MAX_NAME_CHARS = 35

SCOPES = {
    "app_mentions:read": "hear mentions",
    "chat:write": "answer",
    "users:read": "tell members from guests",
    "users:read.email": "know a person again in Teams and the console",
    "im:history": "hear direct messages",
    "channels:history": "follow threads in public channels, and read them back",
    "groups:history": "follow threads in private channels, and read them back",
    "mpim:history": "follow threads in group messages, and read them back",
    "channels:read": "know the names and members of public channels",
    "groups:read": "know who is in a private channel",
    "mpim:read": "know who can see a card in a group message",
    "files:read": "read attachments",
    "files:write": "send screenshots and downloads",
    "usergroups:read": "let a user group approve",
}
"""Each bot scope, and what Sayso does with it."""

_EVENTS = [
    "app_mention",
    "message.im",
    "message.channels",
    "message.groups",
    "message.mpim",
    "member_joined_channel",
    "channel_left",
    "group_left",
    "app_uninstalled",
    "tokens_revoked",
]
_DESCRIPTION = "Answers from company documents and the web. Changes nothing without an admin's say-so."
_PROMPTS = [
    {"title": "What can you do?", "message": "help"},
    {"title": "Ask the handbook", "message": "How many days of leave do I get?"},
]


def slack_manifest(
    *, name: str = "Sayso", request_url: str | None = None, agent: bool = True
) -> dict[str, Any]:
    """Without a `request_url`, the app uses Socket Mode."""
    address = {"request_url": request_url} if request_url else {}
    view = {"agent_view": {"agent_description": _DESCRIPTION, "suggested_prompts": _PROMPTS}} if agent else {}
    return {
        "display_information": {"name": name, "description": _DESCRIPTION},
        "features": {
            "bot_user": {"display_name": name, "always_online": True},
            "app_home": {
                "home_tab_enabled": False,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            **view,
        },
        "oauth_config": {"scopes": {"bot": [*SCOPES, "assistant:write"] if agent else [*SCOPES]}},
        "settings": {
            "event_subscriptions": {
                **address,
                "bot_events": [*_EVENTS, "agent_session_stopped"] if agent else _EVENTS,
            },
            "interactivity": {"is_enabled": True, **address},
            "socket_mode_enabled": not request_url,
            "token_rotation_enabled": False,
            "org_deploy_enabled": False,
        },
    }

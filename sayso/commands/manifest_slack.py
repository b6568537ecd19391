"""`sayso manifest slack`."""

import json
from typing import Annotated
from urllib.parse import quote

import typer
from pydantic import HttpUrl

from manifest.slack import MAX_NAME_CHARS, slack_manifest

_PATH = "/slack/events"


def manifest_slack(
    name: Annotated[str, typer.Option(help="The bot's name in Slack.")] = "Sayso",
    url: Annotated[
        str | None,
        typer.Option(help="Sayso's public https:// address. Without it, the app uses Socket Mode."),
    ] = None,
    agent: Annotated[
        bool, typer.Option(help="Slack's agent view, with a status and a Stop button. It needs a paid plan.")
    ] = True,
) -> None:
    """Print the Slack app's manifest, and a link that creates the app from it."""
    if not 0 < len(name.strip()) <= MAX_NAME_CHARS:
        raise typer.BadParameter(f"it takes 1 to {MAX_NAME_CHARS} characters", param_hint="--name")
    manifest = slack_manifest(name=name.strip(), request_url=url and _request_url(url), agent=agent)
    typer.echo(json.dumps(manifest, indent=2, ensure_ascii=False))
    # On stderr, so that the manifest can be sent to a file.
    packed = quote(json.dumps(manifest, separators=(",", ":")), safe="")
    typer.echo(f"\nCreate the app:\nhttps://api.slack.com/apps?new_app=1&manifest_json={packed}", err=True)


def _request_url(address: str) -> str:
    try:
        url = HttpUrl(address)
    except ValueError:
        url = None
    if not url or url.scheme != "https" or url.query or url.fragment:
        raise typer.BadParameter("it takes an address like https://sayso.example.com", param_hint="--url")
    return str(url).rstrip("/").removesuffix(_PATH) + _PATH

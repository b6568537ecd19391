"""`sayso manifest teams`."""

import re
from pathlib import Path
from typing import Annotated
from uuid import UUID

import typer

from manifest.teams import manifest, package

MAX_NAME_CHARS = 30


def manifest_teams(
    app_id: Annotated[UUID, typer.Option(envvar="TEAMS_APP_ID", help="The Azure Bot's Microsoft App ID.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to write.")] = Path("sayso-teams.zip"),
    name: Annotated[str, typer.Option(help="What people see and mention.")] = "Sayso",
    website: Annotated[
        str, typer.Option(help="Your page about the bot. Teams also links it as privacy statement and terms.")
    ] = "https://example.com",
    version: Annotated[str, typer.Option(help="Teams takes an update only with a higher one.")] = "1.0.0",
    mentions_only: Annotated[
        bool, typer.Option("--mentions-only", help="Ask for no permission to read other messages.")
    ] = False,
) -> None:
    """Write the app package to upload to Teams."""
    if not name.strip() or len(name) > MAX_NAME_CHARS:
        raise typer.BadParameter(f"it must have 1 to {MAX_NAME_CHARS} characters", param_hint="--name")
    if not re.fullmatch(r"https://\S{1,2000}", website):
        raise typer.BadParameter("it must be an address that starts with https://", param_hint="--website")
    if not re.fullmatch(r"[1-9]\d{0,8}(\.\d{1,9}){2}", version, re.ASCII):
        raise typer.BadParameter("write it like 1.0.1", param_hint="--version")
    app = manifest(str(app_id), name=name, website=website, version=version, mentions_only=mentions_only)
    try:
        output.write_bytes(package(app))
    except OSError as error:
        raise typer.BadParameter(f"cannot write {output}: {error.strerror}", param_hint="--output") from None
    typer.echo(f"Wrote {output}. In Teams, choose Apps, Manage your apps, Upload an app.")

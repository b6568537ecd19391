"""`sayso manifest`."""

import typer

from sayso.commands.manifest_slack import manifest_slack
from sayso.commands.manifest_teams import manifest_teams

app = typer.Typer(help="Make the app that you install in a platform.", no_args_is_help=True)
app.command("slack")(manifest_slack)
app.command("teams")(manifest_teams)

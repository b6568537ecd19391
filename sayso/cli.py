"""The `sayso` command."""

from typing import Any

import typer
from typer.core import TyperGroup

from sayso.child import for_sandbox
from sayso.commands import (
    audit,
    demo,
    doctor,
    evaluate,
    forget,
    knowledge,
    manifest_slack,
    manifest_teams,
    mcp,
    read,
    rules,
    serve,
    site,
)
from sayso.settings import SetupError, load_env_file


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except SetupError as error:
            typer.echo(str(error), err=True)
            raise typer.Exit(2) from None


app = typer.Typer(
    cls=_Commands,
    help="A self-hosted assistant for Slack and Microsoft Teams.",
    no_args_is_help=True,
    add_completion=False,
    # A pretty traceback shows local variables, and those hold secrets.
    pretty_exceptions_enable=False,
)
manifest = typer.Typer(help="Make the app that you install in a platform.", no_args_is_help=True)


@app.callback()
def _read_env_file(context: typer.Context) -> None:
    # The sandbox takes its own variables from a shared file, and none of the bot's secrets.
    load_env_file(for_sandbox if context.invoked_subcommand == "sandbox" else bool)


app.command()(serve.serve)
app.command()(demo.demo)
app.command()(doctor.doctor)
app.command("eval")(evaluate.evaluate)
app.command()(serve.sandbox)
app.add_typer(manifest, name="manifest")
manifest.command("slack")(manifest_slack.manifest_slack)
manifest.command("teams")(manifest_teams.manifest_teams)
app.add_typer(knowledge.app, name="knowledge")
app.add_typer(mcp.app, name="mcp")
app.add_typer(audit.app, name="audit")
app.command()(read.read)
app.command()(forget.forget)
site.app.command()(rules.rules)
app.add_typer(site.app, name="site")

"""`sayso mcp`."""

import asyncio
import sys
from typing import Annotated

import typer

from bot.config import Config
from bot.markup.text import one_line
from sayso import logs
from sayso.commands.common import ConfigOption
from sayso.settings import SetupError, load_config, load_settings

app = typer.Typer(help="Look at the MCP servers in the config.", no_args_is_help=True)


@app.command()
def tools(
    name: Annotated[str, typer.Argument(help="The server's name in the config.")],
    person: Annotated[
        str, typer.Option(help="For a person's own account: whose, as `whoami` shows it.")
    ] = "",
    config: ConfigOption = None,
) -> None:
    """List a server's tools, each as read (runs at once), ask (needs approval) or deny (never offered)."""
    loaded = load_config(config)
    if name not in loaded.mcp:
        raise SetupError(f"there is no [mcp.{name}]; defined: {', '.join(loaded.mcp) or 'none'}")
    logs.configure("error")
    alone = loaded.model_copy(update={"mcp": {name: loaded.mcp[name]}, "knowledge": {}})
    if fault := asyncio.run(_list(alone, name, person)):
        typer.echo(f"{name}: {fault}", err=True)
        raise typer.Exit(1)


async def _list(config: Config, name: str, person: str) -> str | None:
    from mcp.client.oauth import AuthorizationRequiredError

    from bot.toolsets.mcp.connection import ServerDown
    from sayso.clients import open_database
    from sayso.doctor.mcp import unmatched
    from sayso.mcp_servers import open_servers
    from storage.store import Store

    settings, server = load_settings(), config.mcp[name]
    async with (
        open_database(settings) as database,
        open_servers(settings, config, Store(database), sys.stderr) as servers,
    ):
        try:
            found = await servers.list_tools(name, person or "nobody")
        except ServerDown as error:
            return str(error)
        except AuthorizationRequiredError:
            return f"it needs a sign-in. Say `connect {name}` in chat, and give your id as --person"
    width = max((len(one_line(tool.name, 128)) for tool in found), default=0)
    for tool in found:
        rule = server.rule_for(tool.name, read_only_hint=tool.read_only_hint)
        typer.echo(f"{rule:4}  {one_line(tool.name, 128):{width}}  {one_line(tool.description, 70)}".rstrip())
    for pattern in unmatched(server, found):
        typer.echo(f"{pattern} matches no tool", err=True)
    return None

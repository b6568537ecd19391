"""The `sayso` command. It imports only the command that is run, so that the list of them comes at once."""

from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

# Each command's function or group in `sayso.commands`, and its line in the list.
COMMANDS = {
    "serve": ("serve.serve", "Run the service."),
    "demo": ("demo.demo", "Try Sayso on a sample handbook and intranet."),
    "doctor": ("doctor.doctor", "Check the set-up, and say how to mend what is wrong."),
    "eval": ("evaluate.evaluate", "Try a file of questions on the config, with every write denied."),
    "sandbox": ("serve.sandbox", "Run the browser service alone."),
    "read": ("read.read", "Print the text that Sayso takes from a file."),
    "forget": ("forget.forget", "Remove a person's or a thread's text, here and at the provider."),
    "backup": ("backup.backup", "Copy the SQLite database to one file, while Sayso runs."),
    "restore": ("backup.restore", "Put a backup in the place of the SQLite database."),
    "manifest": ("manifest.app", "Make the app that you install in a platform."),
    "knowledge": ("knowledge.app", "Sync folders of documents, and search them."),
    "mcp": ("mcp.app", "Look at the MCP servers in the config."),
    "audit": ("audit.app", "Read the record of who asked, what was held and who decided."),
    "site": ("site.app", "Set up the web apps that the browser may open."),
}


def _load(name: str) -> Any:
    module, _, attribute = COMMANDS[name][0].partition(".")
    found, holder = getattr(import_module(f"sayso.commands.{module}"), attribute), typer.Typer()
    if isinstance(found, typer.Typer):
        holder.add_typer(found, name=name)
    else:
        holder.command(name)(found)
    return typer.main.get_group(holder).commands[name]


class _Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in COMMANDS:
            self.commands[args[0]] = _load(args[0])
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            from sayso.settings import SetupError

            if not isinstance(error, SetupError):
                raise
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
for _name, (_, _line) in COMMANDS.items():
    app.command(_name, help=_line)(lambda: None)


@app.callback()
def _read_env_file(context: typer.Context) -> None:
    from sayso.child import for_sandbox
    from sayso.settings import load_env_file

    # The sandbox takes its own variables from a shared file, and none of the bot's secrets.
    load_env_file(for_sandbox if context.invoked_subcommand == "sandbox" else bool)

"""`sayso doctor`."""

import asyncio
import os

import typer

from bot.config import Config
from sayso import logs
from sayso.commands.common import ConfigOption
from sayso.settings import Settings, load_config, load_settings


def doctor(config: ConfigOption = None) -> None:
    """Check the set-up, and say how to mend what is wrong. It sends the model a few tiny requests."""
    settings = load_settings()
    # Logs would only repeat the findings. The variable quiets a child sandbox too.
    logs.configure(os.environ.setdefault("SAYSO_LOG_LEVEL", "error"))
    faults = asyncio.run(_report(settings, load_config(config)))
    typer.echo(f"\n{faults} to mend." if faults else "\nAll is well.")
    raise typer.Exit(1 if faults else 0)


async def _report(settings: Settings, config: Config) -> int:
    from sayso.doctor.checkup import checkup

    faults = 0
    async for check in checkup(settings, config):
        mark = typer.style("ok  ", fg="green") if check.ok else typer.style("FAIL", fg="red", bold=True)
        typer.echo(f"{mark}  {check.name}: {check.detail}")
        if not check.ok:
            typer.echo(f"      {check.remedy}")
            faults += 1
    return faults

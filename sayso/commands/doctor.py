"""`sayso doctor`."""

import asyncio
import os
from collections import Counter

import typer

from bot.config import Config
from sayso import logs
from sayso.commands.common import ConfigOption
from sayso.settings import Settings, load_config, load_settings

_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


def doctor(config: ConfigOption = None) -> None:
    """Check the set-up, and say how to mend what is wrong. It sends the model a few tiny requests."""
    settings = load_settings()
    # Logs would only repeat the findings. The variable quiets a child sandbox too.
    logs.configure(os.environ.setdefault("SAYSO_LOG_LEVEL", "error"))
    results = asyncio.run(_report(settings, load_config(config)))
    counts = {"to mend": results["FAIL"], "to look at": results["warn"]}
    summary = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    typer.echo(f"\n{summary or 'All is well'}.")
    raise typer.Exit(1 if results["FAIL"] else 0)


async def _report(settings: Settings, config: Config) -> Counter[str]:
    from sayso.doctor.checkup import checkup

    results: Counter[str] = Counter()
    async for check in checkup(settings, config):
        result = "FAIL" if not check.ok else "warn" if check.warns else "ok"
        mark = typer.style(f"{result:4}", fg=_COLOURS[result], bold=result != "ok")
        typer.echo(f"{mark}  {check.name}: {check.detail}")
        if result != "ok":
            typer.echo(f"      {check.remedy}")
        results[result] += 1
    return results

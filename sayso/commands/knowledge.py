"""`sayso knowledge`. Each command imports only what it runs, so that the others start quickly."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.commands.common import ConfigOption
from sayso.settings import SetupError, load_config, load_settings

if TYPE_CHECKING:
    from openai import AsyncOpenAI

    from bot.config import Config
    from bot.toolsets.knowledge.context import Progress, SyncReport
    from storage.database import Database

app = typer.Typer(help="Mirror folders of documents into vector stores.", no_args_is_help=True)


@asynccontextmanager
async def _connected(config: "Config") -> AsyncIterator[tuple["Database", "AsyncOpenAI"]]:
    import openai

    from bot.toolsets.knowledge.remote import explain
    from bot.toolsets.knowledge.sync import SyncError
    from sayso import logs
    from sayso.clients import open_database, open_openai
    from storage.database import DatabaseDown

    # The report says all that the log would.
    logs.configure("ERROR")
    settings = load_settings()
    async with open_openai(settings, config) as client, open_database(settings) as database:
        try:
            yield database, client
        except SyncError as error:
            raise SetupError(str(error)) from None
        except openai.APIError as error:
            raise SetupError(f"The provider failed: {explain(error)} Run the command again.") from None
        except DatabaseDown as error:
            raise SetupError(f"The database failed: {error}. Run the command again.") from None


@contextmanager
def _progress_bars() -> Iterator["Progress"]:
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
    )
    tasks: dict[str, progress.TaskID] = {}

    def show(name: str, stage: str, done: int, total: int) -> None:
        if (label := f"{name}: {stage}") not in tasks:
            bars.start()
            tasks[label] = bars.add_task(label)
        bars.update(tasks[label], completed=done, total=total)

    try:
        yield show
    finally:
        if tasks:
            bars.stop()


@app.command()
def sync(
    names: Annotated[
        list[str] | None, typer.Argument(help="Knowledge bases. Default: all that have a path.")
    ] = None,
    config: ConfigOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would change, and change nothing.")
    ] = False,
) -> None:
    """Upload what changed in each folder, and remove what is gone. An interrupted run resumes."""
    loaded = load_config(config)

    async def run() -> list["SyncReport"]:
        from bot.toolsets.knowledge.sync import sync

        async with _connected(loaded) as (database, client):
            with _progress_bars() as progress:
                return await sync(database, client, loaded, names or (), dry_run=dry_run, progress=progress)

    reports = asyncio.run(run())
    if not reports:
        typer.echo('Nothing to sync. Add [knowledge.handbook] with path = "handbook" to sayso.toml.')
    for report in reports:
        for line in _lines(report, dry_run):
            # A file's name must not steer the terminal.
            typer.echo("".join(char if char.isprintable() else "?" for char in line))
    if any(report.error for report in reports):
        raise typer.Exit(1)


def _lines(report: "SyncReport", dry_run: bool) -> Iterator[str]:
    changes = {"added": report.added, "changed": report.changed, "removed": report.removed}
    counts = [f"{len(paths):,} {verb}" for verb, paths in changes.items()]
    counts += [f"{report.unchanged:,} unchanged", f"{len(report.skipped):,} skipped"]
    yield f"{report.name}{' (dry run)' * dry_run}: {', '.join(counts)}"
    if dry_run:
        for verb, paths in changes.items():
            yield from (f"  would be {verb}: {path}" for path in sorted(paths))
    yield from (f"  note: {note}" for note in sorted(report.notes))
    yield from (f"  skipped {path}: {why}" for path, why in sorted(report.skipped.items()))
    if report.error:
        yield f"  FAILED: {report.error}"


@app.command()
def remove(
    name: Annotated[str, typer.Argument(help="A knowledge base that was synced.")],
    config: ConfigOption = None,
) -> None:
    """Delete all that was uploaded for a knowledge base. Its folder is not touched."""
    loaded = load_config(config)

    async def run() -> int:
        from bot.toolsets.knowledge.sync import remove

        async with _connected(loaded) as (database, client):
            with _progress_bars() as progress:
                return await remove(database, client, name, progress)

    typer.echo(f"{name}: {asyncio.run(run()):,} removed")

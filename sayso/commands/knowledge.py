"""`sayso knowledge`. Each command imports only what it runs, so that the others start quickly."""

import asyncio
import json
import sys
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

app = typer.Typer(help="Sync folders of documents, and search them.", no_args_is_help=True)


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
    if config.knowledge and not config.at_provider(config.knowledge):
        # The provider is asked only for embeddings or to delete earlier uploads, and says itself if it needs a key.
        settings.openai_api_key = settings.openai_api_key or "none"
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
    """Index or upload what changed in each folder, and remove what is gone. An interrupted run resumes."""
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
    """Delete all that was indexed or uploaded for a knowledge base. Its folder is not touched."""
    loaded = load_config(config)

    async def run() -> int:
        from bot.toolsets.knowledge.sync import remove

        async with _connected(loaded) as (database, client):
            with _progress_bars() as progress:
                return await remove(database, client, name, progress)

    typer.echo(f"{name}: {asyncio.run(run()):,} removed")


@app.command()
def search(
    name: Annotated[str, typer.Argument(help='A knowledge base with index = "local".')],
    query: Annotated[str, typer.Argument(help="With -, a query on each line of the input, and JSON out.")],
    limit: Annotated[int, typer.Option(min=1, max=100, help="How many documents.")] = 10,
    config: ConfigOption = None,
) -> None:
    """Search a local base, as someone who may read all of it. Each document is shown by its best passage."""
    loaded = load_config(config)
    if name not in loaded.knowledge or not loaded.knowledge[name].is_local:
        local = ", ".join(each for each, base in loaded.knowledge.items() if base.is_local)
        raise SetupError(f'There is no [knowledge.{name}] with index = "local"; local: {local or "none"}.')
    asyncio.run(_search(loaded, name, query, limit))


async def _search(config: "Config", name: str, query: str, limit: int) -> None:
    from bot.markup.text import one_line, well_formed
    from bot.toolsets.knowledge.bases import KnowledgeBases

    async with _connected(config) as (database, client):
        bases = KnowledgeBases(database, client, config)
        if await bases.unsynced([name]):
            raise SetupError(f"{name} has not been synced. Run `sayso knowledge sync {name}`.")
        lines = (
            (line.decode("utf-8-sig", "replace") for line in sys.stdin.buffer) if query == "-" else [query]
        )
        for asked in (well_formed(line).strip() for line in lines):
            found = await bases.index.documents(asked, bases.index.rights_of(None, [name]), limit)
            if found.by_keywords_only:
                typer.echo("The embeddings failed, so this went by keywords alone.", err=True)
            if query == "-":
                results = [{"path": each.path, "text": each.text} for each in found.passages]
                typer.echo(json.dumps({"query": asked, "results": results}))
            else:
                shown = (
                    f"{one_line(f'{each.path}  {each.section}', 200)}\n  {one_line(each.text, 300)}"
                    for each in found.passages
                )
                typer.echo("\n".join(shown) or "Nothing was found.")

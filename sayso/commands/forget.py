"""`sayso forget`."""

import asyncio
import os
import pwd
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.commands.common import ConfigOption, stored_data
from sayso.settings import SetupError, load_config, load_settings

if TYPE_CHECKING:
    from bot.config import Config
    from bot.runtime.forgetting import ErasurePlan
    from storage.store import Store

_LABELS = {
    "turns": "turns, with their text and timelines",
    "screenshots": "screenshots",
    "approvals": "approvals",
    "responses": "responses stored at the provider, with their files",
    "overheard": "overheard messages",
    "console_threads": "console threads",
    "credentials": "tokens and other records of their own accounts",
    "memories": "memories",
    "hand_overs": "hand-overs",
    "ratings": "ratings",
    "schedules": "schedules",
    "triggers": "messages waiting for an automation",
}
_STAYS = (
    "What stays: the audit record's facts (ids, times, paths, decisions), spend totals, "
    "and every message in Slack or Teams itself."
)


def forget(
    person: Annotated[str | None, typer.Option(help="A person's id, as `whoami` shows it.")] = None,
    thread: Annotated[str | None, typer.Option(help="A thread's id, as `whoami` shows it.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would be removed, and remove nothing.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first on a terminal.")] = False,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for a turn in flight.")] = 30,
    config: ConfigOption = None,
) -> None:
    """Remove a person's or a thread's text, here and at the provider. The service may be running."""
    if bool(person) == bool(thread):
        raise SetupError("Give either --person or --thread, such as --person slack:U0ANA")
    loaded = load_config(config)

    async def run() -> bool:
        from bot.runtime import forgetting
        from storage.store import Store

        async with stored_data() as database:
            store = Store(database)
            plan = await (
                forgetting.plan_for_person(store, loaded, person)
                if person
                else forgetting.plan_for_thread(store, str(thread))
            )
            if not plan.known:
                raise SetupError(
                    f"{database.name} holds nothing of {person or thread!r}. "
                    "Write the id as `whoami` or the console shows it."
                )
            _describe(plan, dry_run)
            if dry_run:
                return True
            if sys.stdin.isatty() and not yes:
                typer.confirm("This cannot be undone. Go on?", abort=True)
            return await _carry_out(store, loaded, plan, wait)

    if not asyncio.run(run()):
        raise typer.Exit(1)


def _describe(plan: "ErasurePlan", dry_run: bool) -> None:
    counts = plan.counts
    if not counts:
        typer.echo("No text of it is left here.")
        return
    typer.echo("Would remove:" if dry_run else "To remove:")
    for key, label in _LABELS.items():
        if counts[key]:
            typer.echo(f"{counts[key]:>9,}  {label}")
    if plan.person and plan.spans:
        typer.echo("These threads lose every turn from the first that holds this person's words:")
        for span, held in plan.spans.items():
            typer.echo(f"{held['turns']:>9,}  {span.thread_id}")


def _operator() -> str:
    with suppress(KeyError):
        return pwd.getpwuid(os.getuid()).pw_name
    # A container's user may have no name.
    return str(os.getuid())


async def _carry_out(store: "Store", config: "Config", plan: "ErasurePlan", wait: float) -> bool:
    from bot.runtime.forgetting import forget
    from bot.runtime.retention import delete_responses
    from sayso.clients import open_openai

    async with open_openai(load_settings(), config) as client:
        busy = await forget(store, plan, operator=_operator(), wait=wait)
        failure = await delete_responses(store.erasure, client)
    for thread_id in dict.fromkeys(span.thread_id for span in busy):
        typer.echo(
            f"NOT DONE: {thread_id} has a turn in flight. "
            "Say `stop` there, or let it end, and run this again.",
            err=True,
        )
    if failure:
        status = getattr(failure, "status_code", None)
        typer.echo(
            f"NOT DONE: the provider {f'answered HTTP {status}' if status else 'could not be reached'}. "
            f"Responses that it has yet to delete: {await store.erasure.count_deletions():,}. "
            "Run this again; the service also tries every hour.",
            err=True,
        )
    if done := not (busy or failure):
        typer.echo(f"Done. {_STAYS}")
    return done

"""`sayso eval`."""

import asyncio
import json
import os
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.markup.text import one_line
from sayso import logs
from sayso.commands.common import ConfigOption
from sayso.settings import SetupError, load_config, load_settings

if TYPE_CHECKING:
    from sayso.evaluation.cases import Case
    from sayso.evaluation.trial import Trial
    from sayso.evaluation.verdicts import CaseResult

DEMO_CASES = Path(__file__).parents[1] / "demo" / "cases.toml"


def evaluate(
    file: Annotated[Path | None, typer.Argument(help="The cases, in TOML or CSV.")] = None,
    config: ConfigOption = None,
    profile: Annotated[str, typer.Option(help="For the cases that name none.")] = "default",
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON, and the report on standard error.")
    ] = False,
    jobs: Annotated[int, typer.Option(min=1, help="How many cases run at once.")] = 1,
    demo: Annotated[
        bool, typer.Option("--demo", help="Use the demo's config and, without FILE, its cases.")
    ] = False,
) -> None:
    """Try a file of questions on the config, with every write denied. Exits with 1 if a case fails."""
    if not (file or demo) or (demo and config):
        raise SetupError("Give a file of cases, or --demo, which has a config of its own.")
    # Logs would only repeat the report. The variable quiets a child sandbox too.
    os.environ["SAYSO_LOG_LEVEL"] = os.environ.get("SAYSO_LOG_LEVEL") or "error"

    async def run() -> list["CaseResult"]:
        from sayso.demo.main import open_demo
        from sayso.evaluation.cases import read_cases
        from sayso.evaluation.trial import open_trial

        async with AsyncExitStack() as stack:
            settings, loaded = (
                await stack.enter_async_context(open_demo())
                if demo
                else (load_settings(), load_config(config))
            )
            logs.configure(settings.log_level)
            cases, notices = read_cases(file or DEMO_CASES, loaded, profile)
            for notice in notices:
                typer.echo(notice, err=True)
            trial = await stack.enter_async_context(open_trial(settings, loaded))
            return await _ask_all(trial, cases, jobs, on_stderr=as_json)

    results = asyncio.run(run())
    failed, cost = sum(not result.passed for result in results), sum(result.cost for result in results)
    typer.echo(f"\n{len(results) - failed} passed, {failed} failed, ${cost:.4f}.", err=as_json)
    if as_json:
        cases = [result.model_dump(mode="json") for result in results]
        report = {"passed": len(results) - failed, "failed": failed, "cost": cost, "cases": cases}
        typer.echo(json.dumps(report, ensure_ascii=False, indent=2).encode())
    raise typer.Exit(1 if failed else 0)


async def _ask_all(trial: "Trial", cases: list["Case"], jobs: int, *, on_stderr: bool) -> list["CaseResult"]:
    """Reports each as it ends, and returns them in the file's order."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

    slots, terminal = asyncio.Semaphore(jobs), Console(stderr=True)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    bar = Progress(
        *columns, console=terminal, transient=True, disable=not terminal.is_terminal, redirect_stdout=False
    )
    done = bar.add_task("Asking", total=len(cases))

    async def ask(number: int, case: "Case") -> "CaseResult":
        async with slots:
            result = await trial.ask(case)
        bar.live.stop()
        typer.echo(_report(f"{number:{len(str(len(cases)))}}/{len(cases)}", result), err=on_stderr)
        bar.advance(done)
        bar.start()
        return result

    with bar:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(ask(number, case)) for number, case in enumerate(cases, 1)]
    return [task.result() for task in tasks]


def _report(place: str, result: "CaseResult") -> str:
    mark = typer.style("ok  ", fg="green") if result.passed else typer.style("FAIL", fg="red", bold=True)
    notes = [*result.failures, *(f"denied: {name}" for name in result.denied)]
    notes += [] if result.passed else [f"answer: {result.answer}"]
    first = (
        f"{mark}  {place}  {result.seconds:5.1f} s  ${result.cost:.4f}  {one_line(result.case.question, 70)}"
    )
    return "\n".join([first, *(f"      {one_line(note, 500)}" for note in notes)])

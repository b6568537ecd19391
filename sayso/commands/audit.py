"""`sayso audit`."""

import asyncio
import csv
import json
import math
import os
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from sayso.commands.common import stored_data
from sayso.settings import SetupError

if TYPE_CHECKING:
    from storage.audit import StoredEntry

app = typer.Typer(help="Read the record of who asked, what was held and who decided.", no_args_is_help=True)

_OWN_COLUMNS = ("name", "site", "approval", "url")
_COLUMNS = ("id", "at", "kind", "person", "thread", "turn", *_OWN_COLUMNS, "text", "detail")
_WHEN = "A date such as 2026-12-01, or a time such as 2026-12-01T09:00+09:00. UTC unless it says otherwise."


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"


def _moment(option: str, text: str, *, end_of_day: bool = False) -> float:
    try:
        moment = datetime.fromisoformat(text)
        if end_of_day and len(text) <= len(date.max.isoformat()):
            moment += timedelta(days=1)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        raise SetupError(f"{option}: {text!r} is not a date; write it as 2026-12-01") from None


def _fields(entry: "StoredEntry") -> dict[str, Any]:
    return {
        "id": entry.id,
        "at": datetime.fromtimestamp(entry.at, UTC).isoformat(timespec="milliseconds"),
        "kind": entry.kind,
        "person": entry.person,
        "thread": entry.thread_id,
        "turn": entry.turn_id,
        "text": entry.text,
        "detail": entry.detail,
    }


def _json(value: object) -> str:
    """The value as JSON that is readable in any script, with nothing that ends a line or steers a terminal."""
    text = json.dumps(value, ensure_ascii=False)
    return (
        text if text.isprintable() else "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
    )


def _cell(value: object) -> str:
    """The value as a safe CSV cell. A spreadsheet runs a cell that starts like a formula, even a quoted one."""
    text = "".join(char if char.isprintable() else " " for char in ("" if value is None else str(value)))
    return f"'{text}" if text.lstrip().startswith((*"=+-@＝＋－＠",)) else text


def _row(entry: "StoredEntry") -> list[str]:
    rest = dict(entry.detail)
    fields = _fields(entry) | {name: rest.pop(name, "") for name in _OWN_COLUMNS}
    fields["detail"] = _json(rest) if rest else ""
    return [_cell(fields[name]) for name in _COLUMNS]


@contextmanager
def _opened(output: Path | None) -> Iterator[TextIO]:
    try:
        target = (
            os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600) if output else sys.stdout.fileno()
        )
        with open(target, "w", encoding="utf-8", newline="", closefd=bool(output)) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SetupError(f"cannot write {output or 'the export'}: {error.strerror}") from None


async def _write(entries: AsyncIterator["StoredEntry"], file: TextIO, kind: Format) -> int:
    """Writes the entries to the file. Returns how many were found altered, or without their text."""
    table, altered = csv.writer(file, quoting=csv.QUOTE_ALL), 0
    if kind is Format.csv:
        # Without the mark, Excel reads the file in the machine's own code page.
        file.write("\ufeff")
        table.writerow(_COLUMNS)
    async for entry in entries:
        altered += entry.text in ("altered", "missing")
        if kind is Format.csv:
            table.writerow(_row(entry))
        else:
            file.write(f"{_json(_fields(entry))}\n")
    return altered


@app.command()
def export(
    kind: Annotated[
        Format | None, typer.Option("--format", help="Default: csv for an --output named *.csv, else jsonl.")
    ] = None,
    since: Annotated[str | None, typer.Option(help=_WHEN)] = None,
    until: Annotated[str | None, typer.Option(help="As --since. A date includes that whole day.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: standard output.")] = None,
) -> None:
    """Write the audit record, oldest first. The service may be running."""
    start = _moment("--since", since) if since else 0
    end = _moment("--until", until, end_of_day=True) if until else math.inf
    if end <= start:
        raise SetupError("--until must be later than --since")
    chosen = kind or (Format.csv if output and output.suffix.lower() == ".csv" else Format.jsonl)

    async def run() -> int:
        from storage.audit import entries

        async with stored_data() as database:
            with _opened(output) as file:
                return await _write(entries(database, start, end), file, chosen)

    if altered := asyncio.run(run()):
        typer.echo(f"Entries whose text was changed or deleted in the database: {altered:,}", err=True)
        raise typer.Exit(1)

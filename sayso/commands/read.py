"""`sayso read`."""

import asyncio
from pathlib import Path
from typing import Annotated

import structlog
import typer

_SECONDS = 600
_MAX_CHARACTERS = 15_000_000


def read(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A document or a picture.")],
) -> None:
    """Print the text that Sayso takes from a file, and its notices on standard error."""
    from bot.documents.extractor import Extractor
    from bot.documents.limits import MAX_BYTES
    from bot.documents.result import Extract, Unreadable
    from bot.words import Words

    async def run(data: bytes) -> Extract:
        extractor = Extractor(seconds=_SECONDS)
        try:
            return await extractor.extract(file.name, data, _MAX_CHARACTERS)
        finally:
            await extractor.close()

    words = Words("en")
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    with file.open("rb") as opened:
        data = opened.read(MAX_BYTES + 1)
    try:
        extract = asyncio.run(run(data))
    except Unreadable as error:
        why = words(f"files.{error.cause}", limit=error.limit)
        typer.echo(words("files.skipped", name=file.name, why=why), err=True)
        raise typer.Exit(1) from None
    typer.echo(extract.text.encode())
    for notice in extract.caveats(file.name, words):
        typer.echo(notice, err=True)

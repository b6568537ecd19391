"""`sayso backup` and `sayso restore`."""

import asyncio
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.settings import SetupError, load_settings

if TYPE_CHECKING:
    from sayso.settings import Settings


def backup(file: Annotated[Path, typer.Argument(help="The file to write. It must not exist.")]) -> None:
    """Copy the SQLite database to one file. The service may be running."""
    settings = load_settings()
    source = _database_file(settings, "back it up with pg_dump")
    if not source.is_file():
        raise SetupError(f"There is no {source}. Set SAYSO_HOME or SAYSO_DATABASE_URL.")
    if file.exists():
        raise SetupError(f"{file} exists already. Name a new file.")
    with _copy(source, beside=file) as (copy, turns):
        copy.rename(file)
    typer.echo(f"Wrote {file}. Turns: {turns:,}. It holds message text, so guard it.")
    if settings.encryption_key or settings.key_file.exists():
        place = "SAYSO_ENCRYPTION_KEY" if settings.encryption_key else settings.key_file
        typer.echo(
            f"The key to people's own accounts is not in it, but in {place}. "
            "Keep a copy of that apart from the backups."
        )


def restore(file: Annotated[Path, typer.Argument(help="What `sayso backup` wrote.")]) -> None:
    """Put a backup in the place of the SQLite database, which is kept. Stop the service first."""
    from sayso.clients import make_home, only_process

    settings = load_settings()
    target = _database_file(settings, "load the dump into an empty database with psql or pg_restore")
    if not file.is_file():
        raise SetupError(f"There is no file {file}.")
    make_home(settings)
    with (
        _copy(file, beside=target) as (copy, turns),
        only_process(lock := target.with_suffix(".lock"), f"Sayso is using {target}. Stop it first."),
    ):
        key_fits = asyncio.run(_prepare(settings, copy, file))
        owner = (target if target.exists() else target.parent).stat()
        if os.geteuid() == 0 != owner.st_uid:
            # After sudo, the service's own user could not open them.
            for made in (copy, lock):
                os.chown(made, owner.st_uid, owner.st_gid)
        # The engine's queue goes too: it would take the backup's open turns for ended ones.
        names = (target.name, target.with_suffix(".engine.db").name)
        parts = (target.with_name(name + end) for name in names for end in ("", "-wal", "-shm"))
        if old := [part for part in parts if part.exists()]:
            kept = Path(tempfile.mkdtemp(prefix=time.strftime("replaced-%Y-%m-%d-"), dir=target.parent))
            for part in old:
                part.rename(kept / part.name)
            typer.echo(f"The data that was here is in {kept}. Delete that once all is well.")
        copy.rename(target)
    typer.echo(f"Restored {target}. Turns: {turns:,}.")
    if not key_fits:
        typer.echo(
            "The key to people's own accounts is missing, or is another one. Before you start Sayso, put the "
            f"earlier key in SAYSO_ENCRYPTION_KEY or in {settings.key_file}. Else people have to sign in again.",
            err=True,
        )


def _database_file(settings: "Settings", otherwise: str) -> Path:
    from sayso.clients import database_of

    if file := database_of(settings).file:
        return file
    raise SetupError(f"This command is for SQLite. SAYSO_DATABASE_URL names PostgreSQL: {otherwise}.")


@contextmanager
def _copy(source: Path, *, beside: Path) -> Iterator[tuple[Path, int]]:
    """A checked copy under a passing name, so that half of one is never taken for a whole, and its turns."""
    from storage.backups import BadCopy, copy_database

    try:
        with tempfile.TemporaryDirectory(prefix=".sayso-", dir=beside.parent) as folder:
            copy = Path(folder) / "copy.db"
            os.close(os.open(copy, os.O_CREAT, 0o600))
            yield copy, copy_database(source, copy)
    except BadCopy as error:
        raise SetupError(f"Cannot copy {source}: {error}. Nothing was changed.") from None
    except OSError as error:
        raise SetupError(f"Cannot write in {beside.parent}: {error.strerror}") from None


async def _prepare(settings: "Settings", copy: Path, original: Path) -> bool:
    """Makes the copy ready to run. Returns whether the encryption key opens its credentials, if it has any."""
    from bot.accounts.vault import Vault
    from storage.backups import doubt_what_may_have_ended
    from storage.credentials import Credentials
    from storage.database import Database, DatabaseDown, NewerData

    database, file = Database(f"sqlite:///{copy}"), settings.key_file
    key = settings.encryption_key or (file.read_text().strip() if file.exists() else "")
    try:
        await database.migrate()
        await doubt_what_may_have_ended(database)
        return await Vault(Credentials(database), key).opens()
    except NewerData:
        raise SetupError(f"{original} was written by a later version of Sayso; upgrade this one") from None
    except DatabaseDown as error:
        raise SetupError(f"Cannot open {original}: {error}. Nothing was changed.") from None
    finally:
        await database.close()

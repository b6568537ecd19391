"""What the commands share."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.settings import SetupError, load_settings

if TYPE_CHECKING:
    from storage.database import Database

ConfigOption = Annotated[
    Path | None, typer.Option("--config", help="The config file. Default: sayso.toml, if there is one.")
]


@asynccontextmanager
async def stored_data() -> AsyncIterator["Database"]:
    """The service's database. Run from the wrong folder, a command must not report on a new, empty one."""
    from sayso.clients import open_database
    from storage.database import DatabaseDown

    settings = load_settings()
    if not (settings.database_url or settings.home.is_dir()):
        raise SetupError(f"There is no data in {settings.home}. Set SAYSO_HOME or SAYSO_DATABASE_URL.")
    async with open_database(settings) as database:
        try:
            yield database
        except DatabaseDown as error:
            raise SetupError(f"The database failed: {error}. Run the command again.") from None

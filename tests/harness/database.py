"""An empty database for a test, without the migrations' fifth of a second each time."""

from storage.database import Database

_empty = b""


async def open_database(url):
    """A migrated `Database`. A new SQLite file is a copy of the first."""
    global _empty
    database = Database(url)
    if database.file and not database.file.exists():
        if not _empty:
            await database.migrate()
            await database.close()
            _empty = database.file.read_bytes()
        database.file.write_bytes(_empty)
    await database.migrate()
    return database

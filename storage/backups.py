"""Copies of an SQLite database, which may be in use."""

import sqlite3
from contextlib import closing
from pathlib import Path

from storage.database import Database
from storage.key_values import SESSION_PREFIX
from storage.tables import approvals, memory


class BadCopy(Exception):
    """The file cannot be copied, or is not a whole database of Sayso's."""


def copy_database(source: Path, target: Path) -> int:
    """Copies one moment of the source into a single file, and checks it. Returns how many turns it holds."""
    try:
        with (
            closing(sqlite3.connect(f"{source.resolve().as_uri()}?mode=ro", uri=True)) as old,
            closing(sqlite3.connect(target)) as new,
        ):
            # In one step, as every write between two steps would start it again. Writers do not wait for it.
            old.backup(new)
            new.execute("PRAGMA journal_mode=DELETE")
            if (found := new.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise BadCopy(f"it is damaged ({' '.join(found.split())})")
            if not new.execute("SELECT 1 FROM sqlite_master WHERE name = 'turns'").fetchone():
                raise BadCopy("it holds no data of Sayso's")
            return int(new.execute("SELECT count(*) FROM turns").fetchone()[0])
    except sqlite3.Error as error:
        raise BadCopy(str(error)) from None


async def doubt_what_may_have_ended(database: Database) -> None:
    """In a restored copy, ends the console's sessions, and keeps each approved write from being sent again."""
    async with database.write() as connection:
        await connection.execute(memory.delete().where(memory.c.key.startswith(SESSION_PREFIX)))
        # What is found claimed may have been sent, and is never replayed.
        await connection.execute(
            approvals.update().where(approvals.c.state == "approved").values(state="claimed")
        )

"""Copies of an SQLite database, which may be in use."""

import sqlite3
from contextlib import closing
from pathlib import Path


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

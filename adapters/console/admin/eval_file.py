"""Adds a case to a TOML file that `sayso eval` reads."""

import json
import tomllib
from pathlib import Path


def add_case(file: Path, case: dict[str, str]) -> None:
    """Appends it, unless it is there. Raises `OSError`, or `ValueError` if the file would not be TOML."""
    before = file.read_text(encoding="utf-8-sig") if file.exists() else ""
    # For text without control characters, a JSON string is a TOML string.
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in case.items())
    added = "".join(["\n[[case]]\n", *lines])
    if tomllib.loads(before + added)["case"].count(case) == 1:
        with file.open("a", encoding="utf-8") as appending:
            appending.write(added)

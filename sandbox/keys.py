"""The model's key names, in Playwright's spelling."""

import re

MODIFIERS = ("Control", "Alt", "Shift")
_ALIASES = {
    # On Linux, Meta selects and copies nothing; a model that says CMD means what Control does.
    "Control": "ctrl ctl cmd command meta super win windows controlormeta",
    "Alt": "option opt",
    "Shift": "",
    "Enter": "return",
    "Escape": "esc",
    "Space": "spacebar",
    "Delete": "del",
    "Insert": "ins",
    "PageUp": "pgup",
    "PageDown": "pgdn",
    "ArrowUp": "up uparrow",
    "ArrowDown": "down downarrow",
    "ArrowLeft": "left leftarrow",
    "ArrowRight": "right rightarrow",
    "ContextMenu": "menu apps",
    "+": "plus",
    "-": "minus",
    "=": "equal equals",
    ",": "comma",
    ".": "period",
    "/": "slash",
    "\\": "backslash",
    ";": "semicolon",
    **dict.fromkeys(["Tab", "Backspace", "Home", "End", "CapsLock", "NumLock", "PrintScreen"], ""),
    **{f"F{number}": "" for number in range(1, 13)},
}
_NAMES = {alias: key for key, aliases in _ALIASES.items() for alias in [key.lower(), *aliases.split()]}
_CHARACTERS = {" ": "Space", "\n": "Enter", "\t": "Tab"}


def chord(names: list[str]) -> list[str]:
    """Turns key names into a chord, modifiers first. `["CTRL", "A"]` and `["ctrl+a"]` are the same chord."""
    keys = [_key(part) for name in names for part in re.split(r"(?<=\w)\+(?=.)", name)]
    # A letter arrives in upper case whether Shift is meant or not.
    keys = [key if len(key) > 1 else key.upper() if "Shift" in keys else key.lower() for key in keys]
    return sorted(dict.fromkeys(keys), key=lambda key: key not in MODIFIERS)


def _key(name: str) -> str:
    if len(name) == 1:
        return _CHARACTERS.get(name, name)
    if key := _NAMES.get(re.sub(r"[ _-]", "", name.lower())):
        return key
    raise ValueError(f"{name[:20]!r} is not a key; use the `type` action for text")

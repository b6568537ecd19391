"""A page's own account of its form fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass
class Version:
    """The values under one name in one of a page's forms."""

    loaded: list[str] | None
    now: list[str]
    address: str = ""
    focused: bool = False


@dataclass
class Form:
    address: str
    names: list[str]
    """Fields that it always sends."""


@dataclass
class Control:
    """What a page shows for one field."""

    label: str = ""
    hidden: bool = False
    password: bool = False
    choices: dict[str, str] = field(default_factory=dict)
    """The text of an option, by its value."""
    form: Form | None = None
    """Only of a checkbox or a multiple choice, which its form leaves out when nothing is chosen."""
    versions: list[Version] = field(default_factory=list)


def control_for(name: str, controls: Mapping[str, Control]) -> Control:
    """The control for a field, by its full name or its last part: JSON and XML often nest a flat form's fields."""
    return controls.get(name) or controls.get(name.rpartition(".")[2]) or Control()

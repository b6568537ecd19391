"""`sayso site rules`."""

import asyncio
import re
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.commands.common import ConfigOption, stored_data
from sayso.settings import SetupError, load_config

if TYPE_CHECKING:
    from bot.toolsets.browser.suggestions import Suggestion

_ADVICE = {
    "reads": "Sent without asking. Choose only requests that change nothing: the log cannot tell.",
    "drop": "Aborted without asking, as suits telemetry, pings and saves of the page's layout.",
}
_LEFT_OUT = "What was approved as a change is left out, as is what today's rules settle."
_COUNTS = {"approved": "approved", "denied": "denied", "silenced": "denied for good", "expired": "expired"}


def rules(
    name: Annotated[str, typer.Argument(help="A site in the config.")],
    days: Annotated[int, typer.Option(min=1, max=36_500, help="How far back to read the gate's log.")] = 30,
    config: ConfigOption = None,
) -> None:
    """Suggest `reads` and `drop` rules from the requests that were held. All are commented out."""
    sites = load_config(config).sites
    if name not in sites:
        raise SetupError(f"There is no site {name!r}; the config has: {', '.join(sites) or 'none'}.")

    async def run() -> list["Suggestion"]:
        from bot.toolsets.browser.suggestions import suggest

        async with stored_data() as database:
            return await suggest(database, name, sites[name], time.time() - days * 24 * 3600)

    if found := asyncio.run(run()):
        typer.echo("\n".join(_lines(name, found, with_origin=len(sites[name].origins) > 1)))
    else:
        typer.echo(f"# Nothing to suggest from {days} days. {_LEFT_OUT}")


def _string(text: str) -> str:
    """Quotes text for TOML. A page chooses its paths, so nothing in one may end the string, comment or line."""
    escaped = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in text)
    return f'"{"".join(escaped)}"'


def _lines(name: str, found: list["Suggestion"], *, with_origin: bool) -> Iterator[str]:
    yield "# Copy the rules that you want into the site's lists, without their #. A last * also matches a /."
    yield f"# {_LEFT_OUT}"
    yield f"[sites.{name if re.fullmatch('[A-Za-z0-9_-]+', name) else _string(name)}]"
    for key, advice in _ADVICE.items():
        if chosen := [each for each in found if each.is_noise == (key == "drop")]:
            yield f"\n# {advice}\n{key} = ["
            for each in chosen:
                rule = {"method": each.method, "path": each.path} | (
                    {"origin": each.origin} if with_origin else {}
                )
                table = ", ".join(f"{part} = {_string(value)}" for part, value in rule.items())
                decided = "".join(
                    f", {word} {each.counts[kind]:,}" for kind, word in _COUNTS.items() if each.counts[kind]
                )
                yield f"    # {{ {table} }},  # held {each.counts['held']:,}{decided}"
            yield "]"

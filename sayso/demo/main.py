"""Runs the real service on the sample handbook and intranet, apart from any real installation."""

import os
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import NoReturn

from bot.config import Config
from bot.toolsets.knowledge.sync import SyncError, sync
from bot.words import catalogue
from sayso import logs, serving
from sayso.clients import make_home, only_process, open_database, open_openai
from sayso.demo.intranet import Intranet
from sayso.demo.kept import Kept
from sayso.demo.leave import EMPLOYEE
from sayso.demo.model.server import ScriptedModel
from sayso.demo.script import SUGGESTIONS, DemoScript
from sayso.settings import Settings, SetupError, load_settings

HANDBOOK = Path(__file__).with_name("handbook")
# A scripted run costs nothing, so a schedule may be one that a visitor can wait for.
_SCRIPTED = {"model": "scripted", "web_search": False, "min_schedule_minutes": 1}


async def run() -> NoReturn:
    async with open_demo() as (settings, config):
        scripted = config.profiles["default"].model == _SCRIPTED["model"]
        banner = catalogue()["console.demo_scripted" if scripted else "console.demo"]
        greeting = (
            f"The sample intranet: {config.sites['intranet'].origins[0]}/\n{banner['en']}\n"
            f"Press Ctrl-C to stop. The next start carries on; delete {settings.home} to begin afresh."
        )
        await serving.serve(
            settings, config, banner=banner, suggestions=SUGGESTIONS, greeting=greeting, print_token=True
        )


@asynccontextmanager
async def open_demo() -> AsyncIterator[tuple[Settings, Config]]:
    """With the intranet and the model running, and the handbook indexed."""
    _keep_apart()
    settings = load_settings()
    scripted = settings.openai_api_key is None
    # A folder for each model, so that neither is handed the other's chains.
    settings.home /= "demo-scripted" if scripted else "demo"
    logs.configure(settings.log_level)
    async with AsyncExitStack() as stack:
        make_home(settings)
        taken = f"A demo is already running on {settings.home}. Stop it first."
        stack.enter_context(only_process(settings.home / "demo.lock", taken))
        intranet = await stack.enter_async_context(Intranet(settings.home / "intranet.json").serve())
        config = _config(intranet, settings.home.resolve() / "tickets.json", scripted)
        if scripted:
            model = ScriptedModel(DemoScript(intranet), Kept(settings.home / "responses"))
            settings.openai_api_key = model.key
            settings.openai_base_url = await stack.enter_async_context(model.serve())
        await _sync_handbook(settings, config)
        yield settings, config


def _keep_apart() -> None:
    """Clears the variables of a real installation, so that the demo takes no workspace, database or sandbox."""
    for name in list(os.environ):
        if name.upper().startswith(("SLACK_", "TEAMS_", "SAYSO_DATABASE_URL", "SAYSO_SANDBOX_URL")):
            del os.environ[name]
    for name, value in {"SAYSO_HOST": "127.0.0.1", "SAYSO_LOG_LEVEL": "warning"}.items():
        os.environ[name] = os.environ.get(name) or value
    # A company's proxy cannot reach the intranet or the scripted model, which listen on our loopback.
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if direct != "*":
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(filter(None, [direct, "127.0.0.1"]))


def _config(intranet: str, tickets: Path, scripted: bool) -> Config:
    profile = {
        "instructions": f"You help the staff of Example Corp. The person who talks to you is {EMPLOYEE}.",
        "knowledge": ["handbook"],
        "sites": ["intranet"],
        "mcp": ["helpdesk"],
        "hand_over_to": "console:admin",
    }
    site = {
        "origins": [intranet],
        "description": "Example Corp's intranet, where staff request leave and see their requests.",
        "approvers": ["console:admin"],
    }
    helpdesk = {
        "command": [sys.executable, "-P", "-m", "sayso.demo.helpdesk", str(tickets)],
        "description": "Example Corp's IT help desk.",
        "reads": ["list_*"],
        "approvers": ["console:admin"],
    }
    return Config.model_validate(
        {
            "profiles": {"default": profile | (_SCRIPTED if scripted else {})},
            "prices": {"scripted": {"input": 0, "output": 0}},
            "knowledge": {"handbook": {"path": HANDBOOK, "index": "local"}},
            "sites": {"intranet": site},
            "mcp": {"helpdesk": helpdesk},
        }
    )


async def _sync_handbook(settings: Settings, config: Config) -> None:
    async with open_openai(settings, config) as client, open_database(settings) as database:
        try:
            [report] = await sync(database, client, config, ["handbook"])
        except SyncError as error:
            raise SetupError(str(error)) from None
    if faults := [*filter(None, [report.error]), *(f"{path}: {why}" for path, why in report.skipped.items())]:
        raise SetupError("\n".join(["The sample handbook could not be indexed.", *faults]))

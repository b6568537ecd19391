"""Other people's web apps, each a process of its own on loopback, with a database that a test can read."""

import asyncio
import os
import pwd
import re
import shutil
import sqlite3
import sys
import tempfile
import tomllib
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from tests.harness.service import free_port
from tests.harness.waiting import until

ROOT = Path(__file__).parents[2]
GITEA = ROOT / ".tools/gitea/bin/gitea"
JUPYTER = ROOT / ".tools/jupyterlab/bin/jupyter-lab"
SECRET, PASSWORD = "SAYSO_SECRET_APP_PASSWORD", "Tr0ub4dor&three"

# The shell ends the server when its stdin closes, which happens however the test run dies.
_WATCHED = '"$@" & read -r _; kill -KILL $!; wait'
_GITEA_SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/site.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
"""


@dataclass
class App:
    url: str
    folder: Path
    login: dict
    """As a site's config has it."""

    def tokens(self):
        """The CSRF tokens and cookies that it has handed out, if it writes them down."""
        return [token for path in self.folder.glob("tokens") for token in path.read_text("utf-8").split()]

    def sql(self, statement):
        with closing(sqlite3.connect(self.folder / "site.db")) as database, database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(statement)]


def documented_site(name, url):
    """The sample that the manual gives for an app."""
    manual = (ROOT / "docs/browser.md").read_text(encoding="utf-8")
    [sample] = [
        block for block in re.findall(r"```toml\n(.*?)```", manual, re.S) if f"[sites.{name}]" in block
    ]
    sample = re.sub(r"SAYSO_SECRET_\w+", SECRET, re.sub(r"https://\w+\.example\.com", url, sample))
    return tomllib.loads(sample)["sites"][name]


def _login(url, user, password, button):
    steps = [{"fill": user, "value": "sayso"}, {"fill": password, "secret": SECRET}, {"click": button}]
    return {"url": url, "steps": steps}


@asynccontextmanager
async def _running(folder, *command, **options):
    with (folder / "log").open("ab") as log:
        process = await asyncio.create_subprocess_exec(
            *command, cwd=folder, stdin=asyncio.subprocess.PIPE, stderr=log, **{"stdout": log} | options
        )
    try:
        yield process
    finally:
        process.stdin.close()
        await process.wait()


@asynccontextmanager
async def django_admin(folder):
    command = (sys.executable, "-m", "tests.apps.staff", PASSWORD)
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    async with _running(folder, *command, env=env, stdout=asyncio.subprocess.PIPE) as process:
        port = await process.stdout.readline()
        assert port, (folder / "log").read_text(encoding="utf-8")
        url = f"http://127.0.0.1:{int(port)}"
        yield App(url, folder, _login(f"{url}/admin/login/", "#id_username", "#id_password", "[type=submit]"))


@asynccontextmanager
async def gitea():
    """With the user "sayso" and its repository "printers"."""
    assert GITEA.exists(), "Gitea is missing. Install it: scripts/system-packages tests"
    # Gitea refuses to run as root, and another user may be unable to enter pytest's folders or the checkout.
    with tempfile.TemporaryDirectory(prefix="sayso-gitea-") as name:
        folder, port = Path(name), free_port()
        url = f"http://127.0.0.1:{port}"
        shutil.copy(GITEA, folder)
        settings = folder / "custom/conf/app.ini"
        settings.parent.mkdir(parents=True)
        settings.write_text(_GITEA_SETTINGS.format(port=port, folder=folder), encoding="utf-8")
        user = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")
        env = {"HOME": name, "USER": user.pw_name, "PATH": f"{os.defpath}:{GITEA.parent}"}
        options = {"env": env}
        if os.geteuid() == 0:
            for path in (folder, *folder.rglob("*")):
                os.chown(path, user.pw_uid, user.pw_gid)
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}

        def log():
            return (folder / "log").read_text(encoding="utf-8")

        async with _running(folder, "sh", "-c", _WATCHED, "sh", "./gitea", "web", **options):
            await until(lambda: _answers(f"{url}/api/healthz"), timeout=120, describe=log)
            account = ("--username=sayso", f"--password={PASSWORD}", "--email=sayso@example.com")
            async with _running(folder, "./gitea", "admin", "user", "create", *account, **options):
                pass
            async with aiohttp.request(
                "POST",
                f"{url}/api/v1/user/repos",
                json={"name": "printers"},
                headers={"Authorization": aiohttp.encode_basic_auth("sayso", PASSWORD)},
            ) as response:
                assert response.status == 201, log()
            yield App(url, folder, _login(f"{url}/user/login", "#user_name", "#password", "form .primary"))


@asynccontextmanager
async def jupyterlab(folder):
    """It serves the files in `folder / "files"`. A kernel ends by itself once its server has."""
    assert JUPYTER.exists(), "JupyterLab is missing. Install it: scripts/system-packages tests"
    url, env = f"http://127.0.0.1:{(port := free_port())}", {"HOME": str(folder), "JUPYTER_TOKEN": PASSWORD}
    (folder / "files").mkdir()
    flags = (
        *("--ip=127.0.0.1", f"--port={port}", "--no-browser", "--allow-root", "--notebook-dir=files"),
        # Each of these would ask the internet.
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    )
    env["PATH"] = f"{JUPYTER.parent}:{os.defpath}"
    async with _running(folder, "sh", "-c", _WATCHED, "sh", JUPYTER, *flags, env=env):
        await until(lambda: _answers(f"{url}/api"), timeout=120, describe=(folder / "log").read_bytes)
        yield App(url, folder, documented_site("jupyter", url)["login"])


async def _answers(url):
    with suppress(aiohttp.ClientError):
        async with aiohttp.request("GET", url) as response:
            return response.status == 200
    return False

"""A wrong setting stops start-up with one message, which names the key and the accepted form."""

import re
import subprocess
import sys
from pathlib import Path
from string import Formatter

import aiohttp
import pytest
from typer.testing import CliRunner

from bot.words import catalogue
from sayso.cli import COMMANDS, app
from sayso.settings import SetupError, load_config
from tests.harness.service import Service
from tests.harness.waiting import until

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[profiles.default]\nwebsearch = true", ["profiles.default.websearch", "did you mean web_search"]),
        ("[profiles.default]\nlocale = 'fr'\n[profiles.it]", ["profiles.default.locale", "'en' or 'ko'"]),
        ("[profiles.default]\ntimezone = 'Seoul'", ["profiles.default.timezone", "Asia/Seoul"]),
        ("[profiles.it]\nchannels = ['#it']", ["profiles.it.channels.0", "slack:<id>"]),
        ("[profiles.it]\nsites = ['hr']", ["profiles.it.sites", "no [sites.hr]"]),
        (
            "[profiles.a]\nchannels = ['slack:C1']\n[profiles.b]\nchannels = ['slack:C1']",
            ["in profiles.a too"],
        ),
        ("[profiles]\nmodel = 'x'", ["[profiles.default]"]),
        ("[sites.hr]\norigins = ['hr.example.com']", ["sites.hr.origins.0", "https://host"]),
        (
            "[sites.hr]\norigins = ['https://a']\nreads = [{ paht = '/' }]",
            ["sites.hr.reads.0", "any of method, path"],
        ),
        ("[sites.hr]\norigins = ['https://a']\nlogin = { url = 'https://a', x = 1 }", ["login.x", "steps"]),
        ("[knowledge.a]", ["knowledge.a", 'path = "folder"']),
        ("redact = ['(']", ["redact.0", "regular expression"]),
        ("[api]\ndisable = ['cache']", ["api.disable.0", "prompt_cache_key"]),
        ("modle = 1", ["modle", "accepted: admins"]),
        ("[profiles.default\n", ["line 1"]),
    ],
)
def test_a_wrong_config(tmp_path, text, words):
    (tmp_path / "sayso.toml").write_text(text)
    with pytest.raises(SetupError) as refusal:
        load_config(tmp_path / "sayso.toml")

    (message,) = str(refusal.value).splitlines()
    assert all(each in message for each in ["sayso.toml", *words]), message


def test_a_config_saved_on_windows_loads(tmp_path):
    text = '[profiles.default]\ninstructions = """\n안녕\nHello"""\n'
    (tmp_path / "clean.toml").write_text(text, encoding="utf-8")
    (tmp_path / "windows.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "wide.toml").write_text(text, encoding="utf-16")

    assert load_config(tmp_path / "windows.toml") == load_config(tmp_path / "clean.toml")
    with pytest.raises(SetupError, match="save it as UTF-8"):
        load_config(tmp_path / "wide.toml")


def test_an_origin_with_a_path_is_normalised(tmp_path):
    (tmp_path / "sayso.toml").write_text("[sites.app]\norigins = ['https://App.example.test:443/login']")
    assert load_config(tmp_path / "sayso.toml").sites["app"].origins == ["https://app.example.test"]


@pytest.mark.parametrize(
    ("env", "arguments", "words"),
    [
        ({"SAYSO_PORT": "http"}, [], "SAYSO_PORT: Input should be a valid integer"),
        ({"SAYSO_DATABASE_URL": "mysql://u:hunter2@h/d"}, [], "SAYSO_DATABASE_URL: write it as sqlite:///"),
        ({"OPENAI_BASE_URL": "localhost"}, [], "OPENAI_BASE_URL: "),
        ({"OPENAI_API_KEY": "sk hunter2"}, [], "OPENAI_API_KEY: write it in ASCII"),
        ({"SAYSO_SANDBOX_URL": "http://127.0.0.1:1"}, [], "SAYSO_SANDBOX_TOKEN: set it"),
        ({"SAYSO_CONSOLE_TOKEN": "hunter2"}, [], "SAYSO_CONSOLE_TOKEN: String should have at least 16"),
        ({"HTTPS_PROXY": "https://u:hunter2@127.0.0.1:1"}, [], "HTTPS_PROXY: write it as http://"),
        ({}, ["--config", "missing.toml"], "missing.toml: No such file"),
    ],
)
def test_a_wrong_variable(tmp_path, monkeypatch, env, arguments, words):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, ["serve", *arguments], env=env)

    assert result.exit_code == 2
    (message,) = result.output.splitlines()
    assert words in message
    assert "hunter2" not in message


async def test_a_missing_key_is_named_and_dot_env_supplies_it(tmp_path):
    service = Service(tmp_path, None)
    code, output = await service.run("serve")
    assert code == 2
    assert output.startswith("Set OPENAI_API_KEY")

    (tmp_path / ".env").write_text("OPENAI_API_KEY=sk-test\n", encoding="utf-8-sig", newline="\r\n")
    async with service:
        code, output = await service.run("serve")
        assert code == 2
        assert "Replicas need PostgreSQL" in output


async def test_the_consoles_token_stays_out_of_a_log_and_a_scraper_does_not_need_it(tmp_path):
    scraper = "metrics-token-for-tests"
    env = {"SAYSO_CONSOLE_TOKEN": "", "SAYSO_METRICS_TOKEN": scraper, "OPENAI_API_KEY": "sk-test"}
    async with Service(tmp_path, None, env=env) as service:
        file = tmp_path / "home" / "console-token"
        await until(lambda: str(file) in service.log())
        assert file.read_text() not in service.log()
        for token, path, status in (
            (scraper, "/metrics", 200),
            (scraper, "/admin/turns", 401),
            (file.read_text(), "/admin/turns", 200),
        ):
            headers = {"Authorization": f"Bearer {token}"}
            async with aiohttp.request("GET", service.console_url + path, headers=headers) as response:
                assert response.status == status


def test_every_sentence_is_in_every_locale_with_the_same_blanks():
    for key, sentences in catalogue().items():
        blanks = [
            {name for _, name, _, _ in Formatter().parse(sentences[each]) if name} for each in ("en", "ko")
        ]
        assert blanks[0] == blanks[1], key


def test_every_sentence_that_the_code_names_exists():
    areas = "|".join({key.partition(".")[0] for key in catalogue()})
    use = re.compile(rf'(?:words|say|say_once|return|else|=)[( ](?:run, )?"((?:{areas})\.\w+)"')
    named = {
        key
        for folder in ("bot", "adapters")
        for file in (ROOT / folder).rglob("*.py")
        for key in use.findall(file.read_text("utf-8"))
    }

    assert len(named) > 50
    assert {key for key in named if not key.endswith(("_", ".html"))} <= set(catalogue())


def test_the_list_of_commands_loads_none_of_them():
    script = "import sys, sayso.cli; print({'pydantic', 'sqlalchemy', 'sayso.commands'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("name", COMMANDS)
def test_each_listed_command_has_its_own_help(name):
    result = CliRunner().invoke(app, [name, "--help"])
    assert result.exit_code == 0
    assert " ".join(COMMANDS[name][1].split()[:3]) in " ".join(result.output.split())

import io
import json
import zipfile
from pathlib import Path

import pytest
import typer
from jsonschema import Draft4Validator
from PIL import Image
from typer.testing import CliRunner

from sayso.commands.manifest_teams import manifest_teams
from tests.fakes.teams import APP_ID

SCHEMA = json.loads((Path(__file__).parent / "schema/MicrosoftTeams.schema.json").read_text("utf-8-sig"))


def run(output, *arguments, app_id=APP_ID):
    app = typer.Typer()
    app.command()(manifest_teams)
    return CliRunner().invoke(app, ["-o", str(output), *arguments], env={"TEAMS_APP_ID": app_id})


@pytest.mark.parametrize(
    "arguments", [(), ("--mentions-only", "--name", "도우미" * 10, "--version", "2.0.1")]
)
def test_the_package_is_what_teams_asks_for(tmp_path, arguments):
    assert run(tmp_path / "app.zip", *arguments).exit_code == 0
    with zipfile.ZipFile(tmp_path / "app.zip") as archive:
        app = json.loads(archive.read("manifest.json"))
        assert sorted(archive.namelist()) == sorted(["manifest.json", *app["icons"].values()])
        color, outline = (Image.open(io.BytesIO(archive.read(app["icons"][k]))) for k in ("color", "outline"))

    validator = Draft4Validator(SCHEMA)
    validator.validate(app)
    assert not validator.is_valid(app | {"packageName": "x"})
    assert (app["bots"][0]["botId"], app["supportsChannelFeatures"]) == (APP_ID, "tier1")
    assert ("ChannelMessage.Read.Group" in json.dumps(app)) == (not arguments)
    assert (color.format, color.size, outline.format, outline.size) == ("PNG", (192, 192), "PNG", (32, 32))
    assert outline.getextrema() == ((255, 255), (255, 255), (255, 255), (0, 255))


@pytest.mark.parametrize(
    ("arguments", "app_id", "named"),
    [
        ((), None, "TEAMS_APP_ID"),
        ((), "my-bot", "TEAMS_APP_ID"),
        (("--name", "x" * 31), APP_ID, "--name"),
        (("--website", "example.com"), APP_ID, "--website"),
        (("--version", "2"), APP_ID, "--version"),
        (("-o", "no/such/folder.zip"), APP_ID, "--output"),
    ],
)
def test_a_wrong_option_is_named(tmp_path, arguments, app_id, named):
    result = run(tmp_path / "app.zip", *arguments, app_id=app_id)
    assert result.exit_code == 2 and named in result.output
    assert not (tmp_path / "app.zip").exists()

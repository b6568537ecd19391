"""The docs' samples load, and their links lead somewhere."""

import os
import re
import textwrap
import tomllib
from pathlib import Path

import pytest
from dotenv import dotenv_values

from adapters.slack import SlackSettings
from adapters.teams import TeamsSettings
from sayso.settings import Settings, load_config

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def read(path):
    return path.read_text(encoding="utf-8")


def samples():
    for page in PAGES:
        for number, sample in enumerate(re.findall(r"```toml\n(.*?)```", read(page), re.DOTALL), 1):
            yield pytest.param(textwrap.dedent(sample), id=f"{page.name} {number}")
    example = read(ROOT / "sayso.example.toml")
    yield pytest.param(example, id="example")
    yield pytest.param(re.sub(r"(?m)^#(?=\S)", "", example), id="example with every line in use")


@pytest.mark.parametrize("sample", list(samples()))
def test_a_config_sample_loads(tmp_path, sample):
    (tmp_path / "sample.toml").write_text(sample, encoding="utf-8")
    assert set(tomllib.loads(sample)) <= load_config(tmp_path / "sample.toml").model_fields_set


def test_the_example_env_file_turns_nothing_on_and_names_real_variables(monkeypatch):
    monkeypatch.setattr(os, "environ", dotenv_values(ROOT / ".env.example"))
    assert Settings().openai_api_key is None
    assert not SlackSettings().enabled
    assert not TeamsSettings().enabled

    classes = {"SAYSO": Settings, "SLACK": SlackSettings, "TEAMS": TeamsSettings}
    for prefix, name in re.findall(
        r"(?m)^#?(SAYSO|SLACK|TEAMS)_(?!SECRET_)(\w+)=", read(ROOT / ".env.example")
    ):
        assert name.lower() in classes[prefix].model_fields


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", read(page), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", read(target))
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_sample_patterns_mask_beside_korean(tmp_path):
    (sample,) = re.findall(r"(?m)^redact = .*", read(ROOT / "docs" / "data.md"))
    (tmp_path / "sample.toml").write_text(sample, encoding="utf-8")
    masked = load_config(tmp_path / "sample.toml").mask(f"번호는900101-1234567입니다 키sk-{'a' * 20}")
    assert masked == "번호는[redacted]입니다 키[redacted]"

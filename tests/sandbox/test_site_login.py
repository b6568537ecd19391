"""`sayso site login`, as an admin runs it."""

import json
import stat

from sandbox.saved_logins import load_login
from tests.faults.relay import Relay
from tests.harness.service import Service

CONFIG = '[sites.hr]\norigins = ["https://hr.example.com"]\napprovers = ["slack:U0ADMIN"]\n'
OURS = {"name": "id", "value": "s3cret", "domain": ".example.com", "path": "/"}
OTHER = {**OURS, "domain": "mail.example.com"}


async def run_login(folder, state, env=None):
    service = Service(folder, None, config=CONFIG, env=env)
    (folder / "state.json").write_text(json.dumps(state))
    return await service.run("site", "login", "hr", "--from-file", "state.json")


async def test_it_saves_only_the_sites_cookies_for_its_owner_alone(tmp_path):
    code, output = await run_login(tmp_path, {"cookies": [OURS, OTHER]})
    saved = tmp_path / "home/logins/hr.json"
    assert (code, "s3cret" in output) == (0, False), output
    assert ("s3cret" in saved.read_text(), stat.S_IMODE(saved.stat().st_mode)) == (False, 0o600)
    assert load_login(tmp_path / "home", "hr").cookies == [OURS]


async def test_it_sends_the_login_to_each_separate_sandbox_and_names_one_that_is_down(tmp_path, sandbox):
    async with Relay(sandbox.url) as down:
        down.cut()
        env = sandbox.settings | {"SAYSO_SANDBOX_URL": f"{down.url},{sandbox.url}"}
        code, output = await run_login(tmp_path, {"cookies": [OURS]}, env)
        assert (code, f"at {down.url} it" in output, "the others have" in output) == (2, True, True), output
        assert load_login(sandbox.folder / "home", "hr").cookies == [OURS]
        down.mend()
        assert (await run_login(tmp_path, {"cookies": [OURS]}, env))[0] == 0
    assert not (tmp_path / "home/logins").exists()


async def test_a_file_of_another_kind_is_refused_with_advice(tmp_path):
    code, output = await run_login(tmp_path, [OURS])
    assert (code, "--save-storage" in output, "s3cret" in output) == (2, True, False)

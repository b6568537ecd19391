"""`sayso site rules`."""

import re
import time
import tomllib
from fnmatch import fnmatchcase

from bot.config import Site
from storage.records import AuditEntry, add_records

ORIGIN = "https://git.example.com"
CONFIG = f"""
[sites.git]
origins = ["{ORIGIN}"]
reads = [{{ method = "POST", path = "/known/*" }}]
ask = [{{ path = "/admin/*" }}]
"""


def held(path, *, site="git", verdict="held", days_ago=0, method="POST"):
    detail = {"site": site, "method": method, "origin": ORIGIN, "path": path, "verdict": verdict}
    return AuditEntry("gate", "slack:U1", "slack:C1:1", 1, detail, time.time() - days_ago * 86400)


def decided(path, kind, method="POST", days_ago=0, **more):
    approval = {"site": "git", "approval": path}
    requests = [{"method": method, "url": f"{ORIGIN}{path}?page=2", "fields": []}]
    at = time.time() - days_ago * 86400
    return [
        held(path, method=method, days_ago=days_ago),
        AuditEntry("held", "slack:U1", "slack:C1:1", 1, approval | {"requests": requests}, at),
        AuditEntry(kind, "slack:U2", "slack:C1:1", 1, approval | more, at),
    ]


def chosen(output, name):
    """The site's table, as if the admin took every suggestion."""
    return tomllib.loads(re.sub(r"(?m)^    # ", "", output))["sites"][name]


async def test_ids_and_like_paths_become_globs_with_their_counts(database, command, tmp_path):
    (tmp_path / "sayso.toml").write_text(CONFIG)
    odd = '/x" }]\nreads = [{ path = "*/[a]\x1b\\'
    entries = [
        *decided("/ana/docs/markup", "expired"),
        *decided("/ben/site/markup", "denied"),
        *decided("/ana/app/markup", "denied"),
        *decided("/seen", "denied", stop_asking=True),
        *map(held, ["/issues/12/preview", "/issues/3fa85f64-5717-4562-b3fc-2c963f66afa6/preview"]),
        *map(held, ["/api/search", "/api/save", "/api/send", "/v1/telemetry", odd]),
        *map(held, ["/known/1", "/admin/users"]),
        held("/other-site", site="hr"),
        held("/passed", verdict="read"),
        held("/long-ago", days_ago=31),
    ]
    async with database.write() as connection:
        await add_records(connection, entries)

    status, output = await command("site", "rules", "git")

    assert status == 0
    assert tomllib.loads(output) == {"sites": {"git": {"reads": [], "drop": []}}}
    assert '# { method = "POST", path = "/*/*/markup" },  # held 3, denied 2, expired 1\n' in output
    assert '"/seen" },  # held 1, denied for good 1\n' in output
    site = Site(origins=[ORIGIN], **chosen(output, "git"))
    *plain, escaped = (rule.path for rule in site.reads)
    assert plain == ["/*/*/markup", "/issues/*/preview", "/api/save", "/api/search", "/api/send"]
    assert fnmatchcase(odd, escaped)
    assert not fnmatchcase(odd.replace("*", "anything"), escaped)
    assert [rule.path for rule in site.drop] == ["/seen", "/v1/telemetry"]
    assert await command("site", "rules", "hr") == (2, "There is no site 'hr'; the config has: git.\n")


async def test_no_approved_change_is_suggested_and_a_layout_save_is_to_be_dropped(
    database, command, tmp_path
):
    (tmp_path / "sayso.toml").write_text(CONFIG)
    entries = [
        *decided("/issue12", "approved"),
        *decided("/issue13", "denied"),
        *decided("/ana/docs/issues/new", "approved", days_ago=40),
        held("/ben/site/issues/new"),
        *decided("/files/7/rename", "approved"),
        held("/files/8"),
        *decided("/payments/collect", "approved"),
        *decided("/payments/refund", "approved_in_part"),
        held("/api/contents/notes.txt", method="PUT"),
        *decided("/lab/api/workspaces/default", "approved", method="PUT"),
        *decided("/boards/4/layout", "approved"),
        held("/preview"),
    ]
    async with database.write() as connection:
        await add_records(connection, entries)

    _, output = await command("site", "rules", "git")

    assert {key: [rule["path"] for rule in rules] for key, rules in chosen(output, "git").items()} == {
        "reads": ["/preview"],
        "drop": ["/boards/*/layout", "/lab/api/workspaces/default"],
    }


async def test_a_save_that_the_real_gate_held_and_an_approver_approved_is_no_candidate(running, topic):
    await running.write(topic, "Monday")

    status, output = await running.service.run("site", "rules", "hr")

    assert (status, "Nothing to suggest" in output) == (0, True)

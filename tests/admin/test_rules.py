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


def held(path, *, site="git", verdict="held", days_ago=0):
    detail = {"site": site, "method": "POST", "origin": ORIGIN, "path": path, "verdict": verdict}
    return AuditEntry("gate", "slack:U1", "slack:C1:1", 1, detail, time.time() - days_ago * 86400)


def decided(path, kind, **more):
    approval = {"site": "git", "approval": path}
    requests = [{"method": "POST", "url": f"{ORIGIN}{path}?page=2", "fields": []}]
    return [
        held(path),
        AuditEntry("held", "slack:U1", "slack:C1:1", 1, approval | {"requests": requests}),
        AuditEntry(kind, "slack:U2", "slack:C1:1", 1, approval | more),
    ]


def chosen(output, name):
    """The site's table, as if the admin took every suggestion."""
    return tomllib.loads(re.sub(r"(?m)^    # ", "", output))["sites"][name]


async def test_ids_and_like_paths_become_globs_with_their_counts(database, command, tmp_path):
    (tmp_path / "sayso.toml").write_text(CONFIG)
    odd = '/x" }]\nreads = [{ path = "*/[a]\x1b\\'
    entries = [
        *decided("/ana/docs/markup", "approved"),
        *decided("/ben/site/markup", "approved"),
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
    assert '# { method = "POST", path = "/*/*/markup" },  # held 3, approved 2, denied 1\n' in output
    assert '"/seen" },  # held 1, denied for good 1\n' in output
    site = Site(origins=[ORIGIN], **chosen(output, "git"))
    *plain, escaped = (rule.path for rule in site.reads)
    assert plain == ["/*/*/markup", "/issues/*/preview", "/api/save", "/api/search", "/api/send"]
    assert fnmatchcase(odd, escaped)
    assert not fnmatchcase(odd.replace("*", "anything"), escaped)
    assert [rule.path for rule in site.drop] == ["/seen", "/v1/telemetry"]
    assert await command("site", "rules", "hr") == (2, "There is no site 'hr'; the config has: git.\n")


async def test_it_reads_what_the_real_gate_logged(running, topic):
    await running.write(topic, "Monday")

    status, output = await running.service.run("site", "rules", "hr")

    assert status == 0
    assert chosen(output, "hr") == {"reads": [{"method": "POST", "path": "/leave"}]}
    assert re.search(r"# held \d+, approved \d+", output)

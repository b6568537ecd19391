"""How a parallel run shares out the tests."""

import gc

import pytest
from xdist.scheduler import LoadScopeScheduling

# The files of each share a service or a browser, which every further worker would have to start again.
TOGETHER = ("tests/sandbox/", "tests/admin/", "tests/teams/", "tests/contract/")
APART = ("tests/sandbox/test_lifetime.py", "tests/sandbox/test_hold_of_minutes.py")
# So that the run does not end with one worker alone on them.
LONGEST = (
    "tests/sandbox/",
    "tests/faults/",
    "tests/admin/",
    "tests/apps/",
    "tests/demo/test_demo.py",
    "tests/pins/",
    "tests/teams/",
    "tests/contract/",
    "tests/automations/",
    "tests/core/",
    "tests/knowledge/",
    "tests/console/",
)


def group_of(node_id):
    file = node_id.partition("::")[0]
    return file if file in APART else next(filter(file.startswith, TOGETHER), file)


class ByGroup(LoadScopeScheduling):
    def _split_scope(self, nodeid):
        return group_of(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return ByGroup(config, log)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    def place(item):
        return next((n for n, start in enumerate(LONGEST) if item.nodeid.startswith(start)), len(LONGEST))

    items.sort(key=place)
    # Every full collection would look at all that has been imported, and stall the fakes meanwhile.
    gc.freeze()

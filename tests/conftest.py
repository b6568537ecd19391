"""Which tests `make quick` leaves out, and how a parallel run shares out the tests."""

import gc
import inspect

import pytest
from xdist.scheduler import LoadScopeScheduling

import tests.harness.covered  # noqa: F401 - before any of the source is imported

# A test is marked `programs` if it is in one of these folders, or if it or a fixture of it names one of these.
PROGRAM_FOLDERS = ("tests/apps/", "tests/faults/", "tests/pins/", "tests/sandbox/")
PROGRAM_STARTERS = {"Postgres", "Sandbox", "Service", "Stage", "plain_browser", "running_service"}

# The files of each share a service or a browser, which every further worker would have to start again.
TOGETHER = ("tests/sandbox/", "tests/admin/", "tests/teams/", "tests/contract/", "tests/sign_in/")
APART = ("tests/sandbox/test_lifetime.py", "tests/sandbox/test_hold_of_minutes.py")
# So that the run does not end with one worker alone on them.
LONGEST = (
    "tests/sandbox/",
    "tests/faults/",
    "tests/admin/",
    "tests/apps/",
    "tests/demo/test_demo.py",
    "tests/pins/",
    "tests/models/",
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


def pytest_itemcollected(item):
    fixtures = [
        each.func for definitions in item._fixtureinfo.name2fixturedefs.values() for each in definitions
    ]
    names = {
        name for function in (item.function, *fixtures) for name in inspect.unwrap(function).__code__.co_names
    }
    if item.nodeid.startswith(PROGRAM_FOLDERS) or names & PROGRAM_STARTERS:
        item.add_marker(pytest.mark.programs)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    def place(item):
        return next((n for n, start in enumerate(LONGEST) if item.nodeid.startswith(start)), len(LONGEST))

    items.sort(key=place)
    # Every full collection would look at all that has been imported, and stall the fakes meanwhile.
    gc.freeze()
    gc.set_threshold(20_000)

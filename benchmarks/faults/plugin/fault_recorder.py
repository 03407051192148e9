"""A pytest plugin that runs the tests that it is told to, and logs what they reach and which fail.

It runs in the measured project's environment. A test's parameters are named by their position,
since some suites draw them at random.
"""

import json
import os
import traceback
from collections import Counter
from pathlib import Path

import pytest

FOLDER = Path(os.environ["FAULT_FOLDER"])
EVERY_TEST = "."
_reached = set()
_numbered = {}


def log(event, *values):
    with open(FOLDER / "log", "a", encoding="utf-8") as file:
        file.write(json.dumps([event, *values]) + "\n")


def name_of(node_id):
    return _numbered.get(node_id, node_id) or EVERY_TEST


def reach(number):
    """Logs the tests that depend on this execution of the probe `number`."""
    owner = os.environ.get("FAULT_OWNER", EVERY_TEST)
    if (number, owner) not in _reached:
        _reached.add((number, owner))
        # A module runs once, so the test that happens to import it is not its only user.
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
        is_import = any(file.startswith("<frozen importlib") for file in files)
        log("reached", number, EVERY_TEST if is_import else owner)


def owned_by(node):
    """Charges what runs next to a test or a group of tests, in child processes too."""
    before = os.environ.get("FAULT_OWNER", EVERY_TEST)
    os.environ["FAULT_OWNER"] = name_of(node.nodeid)
    yield
    os.environ["FAULT_OWNER"] = before


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    log("started", name_of(item.nodeid))
    yield from owned_by(item)


@pytest.hookimpl(hookwrapper=True)
def pytest_fixture_setup(request):
    # The request's node is the test, class, file or whole run that shares the fixture.
    yield from owned_by(request.node)


def pytest_collection_modifyitems(items):
    counts = Counter()
    for item in items:
        function, bracket, _ = item.nodeid.partition("[")
        if bracket:
            counts[function] += 1
            _numbered[item.nodeid] = f"{function}[{counts[function]}]"
    wanted = json.loads((FOLDER / "wanted").read_text(encoding="utf-8"))
    if wanted is not None:
        names = set(wanted)
        items[:] = [item for item in items if name_of(item.nodeid) in names]


def pytest_runtest_logreport(report):
    if report.failed:
        log("failed", name_of(report.nodeid))


pytest_collectreport = pytest_runtest_logreport

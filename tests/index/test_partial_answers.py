"""A search that time cuts short keeps its work, its list, and an honest count of what is left."""

import re
import time
from contextlib import suppress
from functools import partial

import pytest

from index.test_stored_references import query
from support.clock import LIMIT, Clock, open_clocked
from support.command import write

pytestmark = pytest.mark.anyio

USERS = 12
FILES = {
    "core.py": "class Core:\n    def fetch(self): ...\n",
    **{f"a_blind{n}.py": "def use(thing):\n    thing.fetch()\n" for n in range(USERS)},
    **{f"user{n}.py": "from core import Core\nCore().fetch()\n" for n in range(USERS)},
}
FETCH = {"symbol": "Core.fetch"}
FILES_IN_TIME = 5


def after_some_files(clock, action):
    """Runs `action` once, when so many more files have been resolved."""

    def stored():
        with suppress(ValueError):
            return query("SELECT count(*) FROM results WHERE word = 'fetch'")[0][0]
        return 0

    def look():
        if stored() >= wanted:
            action()
        else:
            clock.before_reading(1, look)

    wanted = stored() + FILES_IN_TIME
    clock.before_reading(1, look)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def cut_short(clock):
    async def call(project, tool="find_references", **arguments):
        after_some_files(clock, partial(clock.advance, LIMIT + 1))
        result = await project.call(tool, FETCH | arguments)
        clock.at = None
        return result

    return call


def unsearched(result):
    found = re.search(r"time ran out with (\d+) files unsearched", result.text)
    return int(found[1]) if found else 0


async def test_asking_again_goes_on_from_where_time_ran_out(root, clock, cut_short):
    write(root, FILES)
    async with open_clocked(root, clock) as (project, _):
        first = await cut_short(project)
        left = [unsearched(first)]
        while left[-1] and len(left) < len(FILES):
            left.append(unsearched(last := await cut_short(project)))
    assert first.data["total"] + left[0] == 2 * USERS
    # The files that name the class are searched first.
    assert {hit["path"][:4] for hit in first.data["locations"]} == {"user"}
    assert left == sorted(set(left), reverse=True) and left[-1] == 0
    assert last.data["total"] == 2 * USERS


async def test_the_pages_of_a_partial_answer_come_from_one_list(root, clock, cut_short):
    write(root, FILES)
    async with open_clocked(root, clock) as (project, _):
        first = await cut_short(project, limit=1)
        write(root, {"notes.txt": "An edit that no answer depends on.\n"})
        second = await project.call("find_references", FETCH | {"offset": 1})
        whole = await project.call("find_references", FETCH)
    assert unsearched(second) == unsearched(first) > 0
    assert second.data["total"] == first.data["total"] < whole.data["total"] == 2 * USERS
    assert first.data["locations"][0] not in second.data["locations"]


async def test_a_rename_that_runs_out_of_time_says_so_and_goes_on(root, clock, cut_short):
    write(root, {path: text for path, text in FILES.items() if "blind" not in path})
    rename = {"new_name": "load", "dry_run": True}
    async with open_clocked(root, clock) as (project, _):
        refused = await cut_short(project, "rename_symbol", **rename)
        done = await project.call("rename_symbol", FETCH | rename)
    assert refused.is_error and refused.text.startswith("Nothing was changed: time ran out. Try")
    assert not done.is_error and f"at {USERS + 1} sites" in done.text


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("find_references", {}), ("rename_symbol", {"new_name": "load", "dry_run": True})],
)
async def test_a_long_search_reports_its_progress(root, clock, tool, arguments):
    write(root, FILES)
    events = []

    async def note(event):
        events.append(event)

    async with open_clocked(root, clock, emit=note) as (project, _):
        after_some_files(clock, partial(time.sleep, 1.3))
        await project.call(tool, FETCH | arguments)
    texts = [event.message for event in events if hasattr(event, "total")]
    assert re.fullmatch(r"Resolving names: \d+ of \d+ files", texts[0])

"""Every index tool, stopped by a cancellation or by its deadline at points all through its work."""

import asyncio
import faulthandler
import shutil
import sys
import threading
import time
from functools import partial

import anyio
import psutil
import pytest

from kodine.index.deadline import Deadline, OutOfTimeError
from kodine.workspace.storage import cache_home
from support.clock import LIMIT, Clock, open_clocked
from support.command import eventually, git, write
from support.mcp_client import Mcp

pytestmark = pytest.mark.anyio

POINTS = 4
"""How many points of one call are tried. Raise it to try them all."""

# For each suffix: the file of Core, that of a class which holds a Core, and that of its user.
SOURCES = {
    "go": (
        "package m\ntype Source interface { Fetch() int }\ntype Core struct{}\n"
        "func (c Core) Fetch() int { return 1 }\n",
        "package m\ntype BoxN struct { inner Core }\nfunc (b BoxN) Fetch() int { return 2 }\n",
        "package m\nfunc UseN(b BoxN) int { return b.inner.Fetch() }\nfunc _idleN() {}\n"
        "func idleN() {}\n",
    ),
    "kt": (
        "package m\ninterface Source { fun Fetch(): Int }\n"
        "class Core {\n    fun Fetch(): Int = 1\n}\n",
        "package m\nclass BoxN(val inner: Core) : Source {\n    override fun Fetch(): Int = 2\n}\n",
        "package m\nfun UseN(b: BoxN): Int = b.inner.Fetch()\nprivate fun idleN() {}\n",
    ),
    "cs": (
        "interface Source { int Fetch(); }\nclass Core {\n    public int Fetch() => 1;\n}\n",
        "class BoxN : Source {\n    public Core inner;\n    public int Fetch() => 2;\n}\n",
        "class UserN {\n    public int UseN(BoxN b) => b.inner.Fetch();\n"
        "    private void idleN() {}\n}\n",
    ),
    "py": (
        "class Source: ...\nclass Core:\n    def Fetch(self): return 1\n",
        "from core import Core, Source\nclass BoxN(Source):\n    inner: Core\n"
        "    def Fetch(self): return 2\n",
        "from boxN import BoxN\ndef UseN(b: BoxN): return b.inner.Fetch()\ndef _idleN(): ...\n",
    ),
}
QUERIES = {
    "find_symbols": {"name": "Core.Fetch"},
    "find_definition": {"symbol": "Fetch", "file": "use1.SUFFIX"},
    "find_references": {"symbol": "Core.Fetch"},
    "find_implementations": {"symbol": "Source"},
    "find_callees": {"symbol": "Use1"},
    "trace_call_chains": {"symbol": "Core.Fetch"},
    "find_dead_code": {"file": "."},
    "calculate_complexity": {"file": "."},
    "project_map": {},
    "change_impact": {"symbol": "Core.Fetch"},
    "diagnostics": {"path": "."},
}
EDITS = {
    "rename_symbol": {"symbol": "Core.Fetch", "new_name": "Load"},
    "edit_symbol": {"symbol": "Box2.Fetch", "action": "delete"},
    "edit_file": {"path": "core.SUFFIX", "old_string": "Fetch", "new_string": "Load"},
}
EDITS["edit_file"]["replace_all"] = True
CALLS = QUERIES | EDITS
CASES = [
    (tool, list(SOURCES)[(number + shift) % len(SOURCES)], state)
    for number, tool in enumerate(CALLS)
    for shift, state in enumerate(("cold", "built"))
]


@pytest.fixture(autouse=True)
def never_hang():
    """A thread that waits for the loop cannot be interrupted, so a failure ends the process."""
    faulthandler.dump_traceback_later(300, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()


class Scene:
    """A project, and one call that can be made many times from the same start."""

    def __init__(self, root, tool, suffix, state):
        self.root, self.tool, self.is_cold, self.clock = root, tool, state == "cold", Clock()
        self.arguments = {
            key: value.replace("SUFFIX", suffix) if isinstance(value, str) else value
            for key, value in CALLS[tool].items()
        }
        core, box, use = SOURCES[suffix]
        self.files = {f"core.{suffix}": core}
        for n in "012":
            self.files[f"box{n}.{suffix}"] = box.replace("N", n)
            self.files[f"use{n}.{suffix}"] = use.replace("N", n)
        write(root, self.files | {"go.mod": "module m\n"})
        if self.is_cold:
            # With this much left to parse, a query searches with ripgrep and does not finish it.
            write(root, {f"filler{n}.js": f"// {'x' * 400_000}\n" for n in range(3)})

    def open(self):
        if self.is_cold:
            shutil.rmtree(cache_home() / "index", ignore_errors=True)
        return open_clocked(self.root, self.clock)

    async def call(self, project):
        """The result, and the files that it changed, which are then put back."""
        result = await project.call(self.tool, self.arguments)
        return result, self.undo()

    def undo(self):
        now = {name: (self.root / name).read_text() for name in self.files}
        changed = {name: text for name, text in now.items() if text != self.files[name]}
        write(self.root, {name: self.files[name] for name in changed})
        return changed

    async def points(self, count):
        """Learns the whole answer, and gives readings of the clock from the start to the end."""
        async with self.open() as (project, host):
            if not self.is_cold:
                await host.index.build(lambda done, total: None)
            first = self.clock.readings
            self.whole, self.changed = await self.call(project)
        assert not self.whole.is_error, self.whole.text
        assert "Incomplete" not in self.whole.text and "not finish" not in self.whole.text
        assert bool(self.changed) == (self.tool in EDITS)
        last = self.clock.readings - first
        return sorted({2 + (last - 2) * step // count for step in range(count)})

    async def check_next_call(self, project):
        self.clock.at = None
        result, changed = await self.call(project)
        assert (result.text, changed) == (self.whole.text, self.changed)

    async def run_out_of_time(self, point, seconds):
        """Returns whether that cost the call anything."""
        async with self.open() as (project, _):
            self.clock.before_reading(point, partial(self.clock.advance, seconds))
            result, changed = await self.call(project)
            await self.check_next_call(project)
        if (result.text, changed) == (self.whole.text, self.changed):
            return False
        if self.tool in QUERIES:
            assert "time ran out" in result.text
            assert result.is_error or "Incomplete" in str(result.data["notes"])
            assert result.is_error or not result.data.get("complete")
            if not result.is_error and self.tool != "trace_call_chains":
                found = result.data.get("locations", [])
                assert all(hit in self.whole.data["locations"] for hit in found)
        elif result.is_error:
            assert self.tool != "edit_file" and not changed
            assert result.text.startswith("Nothing was changed: time ran out.")
        else:
            assert changed == self.changed and result.text.endswith("did not finish.]")
        assert self.is_cold or "kodine index" not in result.text
        return True

    async def cancel(self, point):
        async with self.open() as (project, _):
            with anyio.CancelScope() as scope:
                self.clock.before_reading(point, partial(in_loop, scope.cancel))
                result = await project.call(self.tool, self.arguments)
                assert not result.is_error, result.text
            changed = self.undo()
            assert changed in ({}, self.changed)
            # Only the check after a write goes on, so that the write is reported.
            assert changed or self.clock.readings <= self.clock.at + 2
            await self.check_next_call(project)


def in_loop(action):
    if threading.current_thread() is threading.main_thread():
        action()
    else:
        anyio.from_thread.run_sync(action)


@pytest.mark.parametrize(("tool", "suffix", "state"), CASES)
async def test_a_stopped_call_says_so_and_the_next_is_right(root, tool, suffix, state):
    scene = Scene(root, tool, suffix, state)
    points = await scene.points(POINTS // 2 if scene.is_cold else POINTS)
    # Past the limit a search gives what it has, and past the grace as well it fails.
    were_cut = [await scene.run_out_of_time(point, 2 * LIMIT + 1) for point in points[::4]]
    were_cut += [await scene.run_out_of_time(point, LIMIT + 1) for point in points[2::4]]
    # With a built index, find_symbols is one look-up.
    assert any(were_cut) or (tool, state) == ("find_symbols", "built")
    for point in points[1::2]:
        await scene.cancel(point)


@pytest.mark.parametrize("suffix", ["go", "kt", "cs"])
async def test_references_can_be_cancelled_at_any_point(root, suffix):
    scene = Scene(root, "find_references", suffix, "built")
    for point in await scene.points(2 * POINTS):
        await scene.cancel(point)


@pytest.mark.parametrize("tool", ["find_references", "find_dead_code", "project_map"])
async def test_past_the_limit_there_is_a_partial_answer_that_is_not_kept(root, tool):
    scene = Scene(root, tool, "go", "built")
    await scene.points(1)
    async with scene.open() as (project, _):
        scene.clock.before_reading(2, partial(scene.clock.advance, LIMIT + 1))
        result, _ = await scene.call(project)
        assert not result.is_error and "Incomplete: " in result.text
        assert "time ran out" in result.text
        await scene.check_next_call(project)


async def test_the_impact_of_a_diff_stops_in_time(root):
    scene = Scene(root, "change_impact", "py", "built")
    git(root, "init")
    git(root, "add", ".")
    git(root, "commit", "-m", "first")
    scene.arguments, scene.files["core.py"] = {}, scene.files["core.py"].replace("1", "3")
    write(root, scene.files)
    first, middle = await scene.points(2)
    assert await scene.run_out_of_time(first, 2 * LIMIT + 1)
    assert await scene.run_out_of_time(middle, LIMIT + 1)


def test_a_wait_with_its_own_limit_does_not_count():
    clock = Clock()
    deadline = Deadline(clock, 10, grace=0)
    with deadline.paused():
        clock.advance(15)
    clock.advance(9)
    deadline.check()
    clock.advance(2)
    with pytest.raises(OutOfTimeError):
        deadline.check()


async def test_a_query_stops_when_asyncio_cancels_its_task(root):
    scene = Scene(root, "find_references", "go", "built")
    _, middle = await scene.points(2)
    async with scene.open() as (project, _):
        has_returned, threads = threading.Event(), []

        def cancel_and_wait():
            threads.append(threading.current_thread())
            in_loop(task.cancel)
            has_returned.wait()

        scene.clock.before_reading(middle, cancel_and_wait)
        task = asyncio.ensure_future(scene.call(project))
        with pytest.raises(asyncio.CancelledError):
            await task
        has_returned.set()
        await anyio.to_thread.run_sync(eventually, lambda: not is_in_resolver(threads[0]))
        assert scene.clock.readings <= scene.clock.at + 2
        await scene.check_next_call(project)


def is_in_resolver(thread):
    frame = sys._current_frames().get(thread.ident)
    while frame and "navigation" not in frame.f_code.co_filename:
        frame = frame.f_back
    return frame is not None


async def test_queries_cannot_use_up_the_threads_that_they_wait_for(root):
    scene = Scene(root, "find_references", "go", "built")
    await scene.points(1)
    anyio.to_thread.current_default_thread_limiter().total_tokens = 2
    async with scene.open() as (project, _):
        results = await asyncio.gather(*(scene.call(project) for _ in range(6)))
    assert {result.text for result, _ in results} == {scene.whole.text}


async def test_the_check_after_a_write_ends_though_its_search_is_waiting(root):
    scene = Scene(root, "edit_file", "cs", "built")
    _, middle = await scene.points(2)
    async with open_clocked(root, scene.clock, after_write=0.2) as (project, _):
        scene.clock.before_reading(middle, partial(time.sleep, 0.25))
        result, changed = await scene.call(project)
    assert changed == scene.changed
    assert result.text.endswith("[The check for remaining uses of `Fetch` did not finish.]")


def test_after_cancelled_queries_the_server_idles_and_ends_with_its_input(root):
    scene = Scene(root, "find_references", "go", "built")
    padding = "".join(f"func padN_{n}() int {{ return {n} }}\n" for n in range(200))
    _, box, use = SOURCES["go"]
    for n in map(str, range(3, 12)):
        write(root, {f"box{n}.go": box.replace("N", n)})
        write(root, {f"use{n}.go": (use + padding).replace("N", n)})
    with Mcp(root, "--structured") as server:
        server.call("find_definition", symbol="Core")
        for pause in (0, 0.01, 0.02, 0.04, 0.08):
            call = server.begin("tools/call", {"name": scene.tool, "arguments": scene.arguments})
            time.sleep(pause)
            server.notify("notifications/cancelled", {"requestId": call.id})
        hits = server.call(scene.tool, **scene.arguments)["structuredContent"]["locations"]
        assert sum(hit["path"].startswith("use") for hit in hits) == 12
        eventually(lambda: psutil.Process(server.process.pid).cpu_percent(0.2) < 10)
    assert server.process.returncode == 0

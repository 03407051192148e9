"""An answer that something is nowhere rests on the files, and not on a watcher that may be late."""

from functools import partial

import pytest

from kodine.events import Origin, ToolCall
from kodine.gate.executing import STALE, execute
from kodine.gate.preparing import prepare
from kodine.tools.user import Nobody
from support.clock import Clock, open_clocked
from support.command import configure, write

pytestmark = pytest.mark.anyio

OLD = {
    "a.py": "class Base: ...\ndef target(): ...\ndef _private(): ...\ndef used(): ...\nused()\n",
    "caller.py": "import new\ndef call(): new.fresh()\n",
}
NEW = {
    "new.py": "import a\nclass Heir(a.Base): ...\ndef fresh():\n    a.target()\n"
    "    a._private()\n    a.used()\n"
}
RENAME = {"symbol": "used", "new_name": "needed"}
DELETE = {"symbol": "target", "action": "delete"}


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def late(root, clock):
    """A project whose watcher is trusted, and has yet to report anything."""
    write(root, OLD)
    async with open_clocked(root, clock) as (project, host):
        await host.index.build(lambda done, total: None)
        host.index._engine.tracker.trust_watcher({})
        await project.call("find_symbols", {"name": "target"})
        yield project


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("find_symbols", {"name": "fresh"}, "new.py:3"),
        ("find_definition", {"symbol": "fresh"}, "new.py:3"),
        ("find_references", {"symbol": "fresh"}, "caller.py:2"),
        ("find_references", {"symbol": "target"}, "new.py:4"),
        ("find_implementations", {"symbol": "Base"}, "new.py:2"),
        ("find_callees", {"symbol": "call"}, "new.py:3"),
        ("trace_call_chains", {"symbol": "target"}, "new.py:3"),
        ("find_dead_code", {"file": "a.py"}, "No dead-code candidates"),
        ("change_impact", {"symbol": "target"}, "new.py:3"),
        ("project_map", {"names": "fresh"}, "function fresh"),
        ("project_map", {"path": "new.py"}, "function fresh"),
        ("rename_symbol", RENAME, "new.py:6"),
        ("edit_symbol", DELETE, "new.py:4"),
        ("edit_file", {"path": "a.py", "old_string": "target", "new_string": "t"}, "new.py:4"),
    ],
)
async def test_a_file_that_was_not_reported_yet_is_found(root, late, tool, arguments, expected):
    write(root, NEW)
    result = await late.call(tool, arguments)
    assert expected in result.text
    assert result.is_error == (tool == "edit_symbol")


async def test_a_kept_negative_answer_does_not_outlive_an_unreported_edit(root, late):
    assert (await late.call("find_references", {"symbol": "target"})).data["total"] == 0
    write(root, {"caller.py": "import a\na.target()\n"})
    assert (await late.call("find_references", {"symbol": "target"})).data["total"] == 1


async def test_references_with_hits_include_a_file_that_was_not_reported_yet(root, late):
    write(root, NEW)
    assert (await late.call("find_references", {"symbol": "used"})).data["total"] == 2


async def test_a_file_that_appears_during_the_search_is_renamed_too(root, late, clock):
    clock.before_reading(3, partial(write, root, NEW))
    assert not (await late.call("rename_symbol", RENAME)).is_error
    assert "a.needed()" in (root / "new.py").read_text()


async def test_a_file_that_appears_between_judging_and_planning_is_judged(root, clock):
    write(root, OLD)
    async with open_clocked(root, clock) as (project, _):
        clock.before_reading(2, partial(write, root, NEW))
        assert not (await project.call("rename_symbol", RENAME)).is_error
    assert "a.needed()" in (root / "new.py").read_text()


async def test_such_a_file_is_not_changed_against_the_rules(root, clock):
    write(root, OLD)
    configure({"permission": {"edit": {"new.py": "deny"}}})
    async with open_clocked(root, clock) as (project, _):
        clock.before_reading(2, partial(write, root, NEW))
        assert (await project.call("rename_symbol", RENAME)).is_error
    assert all((root / name).read_text() == text for name, text in (OLD | NEW).items())


async def test_a_use_that_appears_during_approval_stops_a_deletion(root, clock):
    class Slow(Nobody):
        async def approve(self, request):
            write(root, NEW)
            return "once"

    write(root, OLD)
    async with open_clocked(root, clock, Slow(), agent=None) as (project, _):
        result = await project.call("edit_symbol", DELETE)
    assert result.is_error and "new.py:4" in result.text
    assert (root / "a.py").read_text() == OLD["a.py"]


async def test_a_second_plan_cannot_change_a_file_that_was_not_locked(root, clock):
    write(root, OLD)
    async with open_clocked(root, clock) as (_, host):
        ctx = await host.context(Origin("test", "build"), host.new_caller(), Nobody())
        call = ToolCall("1", "rename_symbol", RENAME)
        prepared = await prepare(host.tool(call.name, ctx), call, ctx)
        write(root, NEW | {"a.py": OLD["a.py"] + "used()\n"})
        assert (await execute(prepared, None, ctx)).text == STALE
    assert (root / "new.py").read_text() == NEW["new.py"]

"""A rewind that stops at any step loses no file and no message."""

import shutil
import signal
import sqlite3
import sys
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import count

import anyio
import pytest

from kodine.errors import StoreError, ToolError
from kodine.workspace.files import Disk
from kodine.workspace.storage import data_home, project_data
from support.command import write
from support.stage import talking
from support.systems import needs_signals
from support.turns import edit, put, stored, todo, tree, turn

pytestmark = pytest.mark.anyio

FILES_WRITTEN = 3
KILLED_RUN = """
import os, signal, sqlite3, sys
from kodine_cli.main import main

left, connect = int(sys.argv.pop(1)), sqlite3.connect
has_begun = False
# Python renames each file of bytecode that it writes, which would count as a step.
sys.dont_write_bytecode = True

def step():
    global left
    left -= has_begun
    if left == 0:
        os.kill(os.getpid(), signal.SIGKILL)

def trace(statement):
    global has_begun
    has_begun = has_begun or statement.startswith("INSERT INTO rewinds")
    if statement == "COMMIT":
        step()

def traced(*arguments, **options):
    db = connect(*arguments, **options)
    db.set_trace_callback(trace)
    return db

sqlite3.connect = traced
sys.addaudithook(lambda event, _: event in ("os.rename", "os.remove", "os.rmdir") and step())
main()
"""
"""Runs `kodine`, and kills it before its Nth commit or change of a file in a rewind."""


class Killed(BaseException):
    """No code of Kodine's catches this, so it leaves things as a kill does."""


@dataclass
class FailingDisk(Disk):
    writes_left: int
    failure: BaseException

    async def write(self, change, *, exactly=False):
        self.writes_left -= 1
        if self.writes_left == -1:
            raise self.failure
        return await super().write(change, exactly=exactly)


@contextmanager
def failing_files(talk, after, failure):
    working = talk.session.ctx
    talk.session.ctx = replace(working, files=FailingDisk(after, failure))
    try:
        yield
    finally:
        talk.session.ctx = working


@contextmanager
def failing_statement(path, event):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(f"CREATE TRIGGER stop BEFORE {event} BEGIN SELECT RAISE(ABORT, 'stop'); END")
        try:
            yield
        finally:
            db.execute("DROP TRIGGER stop")


async def everything(talk, root):
    journal = talk.session.ctx.journal
    steps = [await journal.steps(run) for run in await journal.runs()]
    return tree(root), await stored(talk), steps


async def two_turns(talk, stage, root):
    """Returns how everything stands after the first, and after the second."""
    write(root, {"a": "one", "b": "one"})
    await turn(talk, stage, "First", edit("a", "one", "two"))
    early = await everything(talk, root)
    changes = edit("a", "two", "three"), edit("b", "one", "three"), put("new/c", "c")
    await turn(talk, stage, "Second", *changes, todo("Late"))
    return early, await everything(talk, root)


async def test_after_a_stop_at_any_step_the_next_prompt_finds_it_before_or_after(root, stage):
    async def after_restart():
        async with talking(root, latest=True) as later:
            await later.say("/rewind list")
            return await everything(later, root), "interrupted" in later.notices

    conversations, journal = data_home() / "conversations.db", project_data(root) / "changes.db"
    async with talking(root) as talk:
        early, late = await two_turns(talk, stage, root)
        for command, before, after, journal_event in (
            ("/rewind", late, early, "DELETE ON steps"),
            ("/rewind undo", early, late, "INSERT ON steps"),
        ):
            with failing_statement(conversations, "INSERT ON rewinds"), pytest.raises(StoreError):
                await talk.say(command)
            assert await everything(talk, root) == before
            for written in range(FILES_WRITTEN):
                with failing_files(talk, written, Killed()), pytest.raises(Killed):
                    await talk.say(command)
                assert await after_restart() == (before, True)
            moving = "UPDATE OF length ON conversations"
            with failing_statement(conversations, moving), pytest.raises(StoreError):
                await talk.say(command)
            assert tree(root) == after[0]
            assert await after_restart() == (before, True)
            with failing_statement(journal, journal_event), pytest.raises(StoreError):
                await talk.say(command)
            assert await after_restart() == (after, True)


async def test_a_failed_write_changes_nothing_and_recovery_spares_the_users_edit(root, stage):
    async with talking(root) as talk:
        _, late = await two_turns(talk, stage, root)
        full = failing_files(talk, 2, ToolError("Disk full"))
        with full, pytest.raises(ToolError, match=r"Nothing was changed\. Disk full"):
            await talk.say("/rewind")
        assert await everything(talk, root) == late

        with failing_files(talk, 2, Killed()), pytest.raises(Killed):
            await talk.say("/rewind")
        write(root, {"a": "the user's"})
        await talk.say("/rewind list")
        assert "except for these:\na: it has been changed" in talk.notices
        assert [(root / name).read_text() for name in ("a", "new/c")] == ["the user's", "c"]
        assert "three" in [copy.read_text() for copy in project_data(root).glob("undone/*/a")]


@pytest.mark.thorough
@pytest.mark.parametrize("command", ["/rewind", "/rewind undo"])
@needs_signals
async def test_a_real_kill_at_each_step_loses_nothing(root, stage, command):
    async with talking(root) as talk:
        early, late = await two_turns(talk, stage, root)
    before, after, opposite = late, early, "/rewind undo"
    if command == "/rewind undo":
        before, after, opposite = early, late, "/rewind"
    outcomes = []
    for step in count(1):
        async with talking(root, latest=True) as talk:
            if await everything(talk, root) == after:
                await talk.say(opposite)
            assert await everything(talk, root) == before
        # Dropping old copies would add steps, and so shift those that follow.
        shutil.rmtree(project_data(root) / "undone", ignore_errors=True)
        program = [sys.executable, "-c", KILLED_RUN, str(step), "run", "--continue", command]
        done = await anyio.run_process(program, cwd=root, check=False)
        async with talking(root, latest=True) as talk:
            await talk.say("/rewind list")
            found = await everything(talk, root)
        assert found in (before, after), f"killed at step {step}"
        if done.returncode != -signal.SIGKILL:
            break
        outcomes.append(found == after)
    assert (done.returncode, found) == (0, after)
    assert outcomes == sorted(outcomes) and set(outcomes) == {False, True}
    print(f"{len(outcomes)} kills")

"""Work that a release left in a task's worktree must be found by every later one."""

from pathlib import Path

import pytest

from kodine.agent.isolation.leftovers import leftover_work
from kodine.workspace.storage import data_home, project_key
from support.isolated import commit, git, put
from support.stage import talking
from support.systems import needs_symlinks

pytestmark = pytest.mark.anyio


@needs_symlinks
async def test_a_kept_task_is_named_and_its_patch_applies(root, stage):
    put(root, {"notes.txt": "old\n", ".env": "SECRET", ".git/info/exclude": "*.log\n"})
    (root / "link").symlink_to("notes.txt")
    commit(root)
    place = data_home() / "worktrees" / project_key(root) / "abc123"
    copy = place / "tree" / root.name
    git(root, "worktree", "add", "--detach", str(copy))
    (copy / ".env").unlink()
    put(copy, {"notes.txt": "new\n", "own.log": "kept\n", "node_modules/lent": ""})
    (place / "objects").mkdir()
    sample = (Path(__file__).parent / "1-task/task.json").read_text()
    sample = sample.replace("@ROOT@", root.as_posix()).replace("@NAME@", root.name)
    put(place, {"task.json": sample})

    async with talking(root) as talk:
        (found,) = await leftover_work(talk.session.ctx.workspace, talk.session.runtime.store)
    assert found.startswith('A change by worker ("Edit the notes") was never applied.')
    git(root, "apply", str(place / "change.patch"))
    assert git(root, "status", "--short", "--ignored") == " M notes.txt\n!! own.log\n"
    assert (root / "notes.txt").read_text() == "new\n"

import os
import zlib
from pathlib import Path

import anyio
import pytest

from kodine.workspace.locks import PathLocks
from kodine.workspace.storage import data_home
from support.command import git, write
from support.mcp_client import Mcp, text_of
from support.systems import linux_only, needs_posix

pytestmark = pytest.mark.anyio


@linux_only("a limit that is set on another process")
def test_many_files_are_patched_and_undone_with_few_descriptors(root):
    import resource

    names = [f"{number}.txt" for number in range(400)]
    write(root, dict.fromkeys(names, "a\n"))
    git(root, "init")
    patch = "".join(f"--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-a\n+b\n" for name in names)
    with Mcp(root, "--agent", "build") as client:
        resource.prlimit(client.process.pid, resource.RLIMIT_NOFILE, (128, 128))
        said = text_of(client.call("apply_patch", patch=patch))
        assert {(root / name).read_text() for name in names} == {"b\n"}, said
        said = text_of(client.call("undo_changes"))
        assert {(root / name).read_text() for name in names} == {"a\n"}, said


@pytest.mark.parametrize("sizes", [(1, 1), (1, 100), (100, 1), (100, 100)])
async def test_changes_of_any_size_exclude_each_other_across_hosts(root, sizes):
    first, second = ([root / str(number) for number in range(size)] for size in sizes)
    async with PathLocks().holding(first):
        with anyio.move_on_after(0.2):
            async with PathLocks().holding(second):
                pytest.fail("both hold the same file")
    async with PathLocks().holding(second):
        pass


async def test_small_changes_of_different_files_do_not_wait():
    names = (Path("/a"), Path("/b"))
    with anyio.fail_after(10):
        async with PathLocks().holding(names[:1]), PathLocks().holding(names[1:]):
            pass


@needs_posix("a release before this one")
@pytest.mark.parametrize("is_large", [False, True])
async def test_an_older_kodine_is_excluded(root, is_large):
    import fcntl

    name = "all" if is_large else str(zlib.crc32(os.fsencode(root / "A")) % 1024)
    write(data_home() / "locks", {name: ""})
    with (data_home() / "locks" / name).open() as older:
        async with PathLocks().holding([root / "A"]):
            with pytest.raises(BlockingIOError):
                fcntl.flock(older, fcntl.LOCK_EX | fcntl.LOCK_NB)
        fcntl.flock(older, fcntl.LOCK_EX | fcntl.LOCK_NB)

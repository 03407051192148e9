import json
import os
import subprocess

import psutil
import pytest

from support.command import KODINE, eventually, git, kodine, write
from support.mcp_client import Mcp, text_of

pytestmark = pytest.mark.anyio

USE = "from a import target\ntarget()\n"
FILLER = {f"filler/m{n}.py": f"def other{n}(): ...\n" + "# padding\n" * 400 for n in range(150)}
"""Too much to parse for one query, so ripgrep and the worker come into play."""


def users(server):
    hits = server.call("find_references", symbol="target")["structuredContent"]["locations"]
    return {hit["path"] for hit in hits}


def test_outside_changes_are_seen(root):
    write(root, {"a.py": "def target(): ...\n", "old/b.py": USE, **FILLER})
    git(root, "init", "-qb", "main")
    git(root, "add", ".")
    git(root, "commit", "-qm", "first")
    with Mcp(root, "--structured") as server:
        assert users(server) == {"old/b.py"}
        children = psutil.Process(server.process.pid).children
        eventually(lambda: any("watcher" in " ".join(child.cmdline()) for child in children()))
        git(root, "switch", "-qc", "other")
        (root / "old").rename(root / "new")
        eventually(lambda: users(server) == {"new/b.py"})
        write(root, {"deep/er/c.py": USE, "new/b.py": ""})
        eventually(lambda: users(server) == {"deep/er/c.py"})
        git(root, "add", ".")
        git(root, "commit", "-qm", "second")
        git(root, "switch", "-q", "main")
        eventually(lambda: users(server) == {"old/b.py"})
        # A cited file is checked at query time, whatever the watcher has said.
        (root / "old/b.py").unlink()
        assert users(server) == set()


def test_own_writes_and_commands_show_at_once(root):
    write(root, {"a.py": "def target(): ...\n", "b.py": USE.replace("target", "absent")})
    with Mcp(root, "--structured", "--agent", "build") as server:
        assert users(server) == set()
        before = (root / "b.py").stat()
        server.call(
            "edit_file", path="b.py", old_string="absent", new_string="target", replace_all=True
        )
        os.utime(root / "b.py", ns=(before.st_atime_ns, before.st_mtime_ns))
        assert users(server) == {"b.py"}
        server.call("run_command", command="cp b.py c.py")
        assert users(server) == {"b.py", "c.py"}


def test_files_that_cannot_be_indexed_are_named(root):
    write(root, {"a.py": "def target(): ...\ndef (\n", "huge.py": "x = 1\n" * 3_500_000})
    (root / "loop").symlink_to(root)
    with Mcp(root) as server:
        text = text_of(server.call("find_references", symbol="target"))
    assert "huge.py (over 2 MB)" in text and "a.py (syntax errors)" in text


def test_two_builds_share_an_index_and_a_damaged_one_is_replaced(root, home):
    write(root, {"a.py": "def target(): ...\n", **FILLER})
    argv = [KODINE, "index", "--json"]
    builds = [subprocess.Popen(argv, cwd=root, stdout=subprocess.PIPE) for _ in range(2)]
    assert [json.loads(build.communicate()[0])["files"] for build in builds] == [151, 151]
    (store,) = home.glob(".cache/kodine/index/*.sqlite")
    store.write_bytes(store.read_bytes()[:8192] + b"\xff" * 50_000)
    assert "a.py:1" in kodine(root, "call", "find_symbols", "name=target").stdout


async def test_a_changed_tsconfig_is_seen(code):
    code.write(
        {
            "one/a.ts": "export const x = 1;",
            "two/a.ts": "export const x = 2;",
            "b.ts": "import { x } from 'a';",
        }
    )
    for folder in ("one", "two"):
        code.write({"tsconfig.json": json.dumps({"compilerOptions": {"baseUrl": folder}})})
        found = await code.call("find_definition", file="b.ts", symbol="x")
        assert found.text.startswith(f"{folder}/a.ts:1")


async def test_a_search_larger_than_the_cache_finds_everything(code):
    padded = "from a import Base\nclass Heir(Base): ...\nHeir().f()\n" + "#" * 100_000
    code.write(
        {"a.py": "class Base:\n    def f(self): ...\n"} | {f"m{n}.py": padded for n in range(30)}
    )
    for tool, symbol in (("find_references", "Base.f"), ("find_implementations", "Base")) * 2:
        hits = (await code.call(tool, symbol=symbol)).data["locations"]
        assert [hit["certainty"] for hit in hits] == ["exact"] * 30

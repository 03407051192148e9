import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from kodine import open_project
from kodine.workspace.storage import cache_home
from support.command import KODINE, eventually, git, kodine, write
from support.mcp_client import Mcp, text_of
from support.systems import HAS_BASH, HAS_SYMLINKS, linux_only

pytestmark = pytest.mark.anyio

USE = "from a import target\ntarget()\n"
FILLER = {f"filler/m{n}.py": f"def other{n}(): ...\n" + "# padding\n" * 400 for n in range(150)}
"""Too much to parse for one query, so ripgrep and the worker come into play."""


def users(server):
    hits = server.call("find_references", symbol="target")["structuredContent"]["locations"]
    return {hit["path"] for hit in hits}


def watcher_of(server):
    children = psutil.Process(server.process.pid).children()
    return next((child for child in children if watch_count(child)), None)


def reporting_watcher(server):
    """One that is still starting is given a minute before its silence counts."""
    written = {}

    def has_reported():
        with suppress(psutil.NoSuchProcess):
            if watcher := watcher_of(server):
                count = watcher.io_counters().write_count
                return written.setdefault(watcher, count) < count and watcher
        return None

    return eventually(has_reported)


def watch_count(process):
    try:
        notes = [file.read_text() for file in Path(f"/proc/{process.pid}/fdinfo").iterdir()]
    except OSError:
        return 0
    return "".join(notes).count("inotify wd:")


needs_inotify = linux_only("inotify")


@needs_inotify
def test_the_watcher_sees_a_file_gain_and_lose_its_first_line(root):
    write(root, {"a.py": "def target(): ...\n", "b.py": USE, "tool": USE})
    with Mcp(root, "--structured") as server:
        reporting_watcher(server)
        assert users(server) == {"b.py"}
        write(root, {"tool": f"#!/usr/bin/env python3\n{USE}"})
        eventually(lambda: users(server) == {"b.py", "tool"})
        write(root, {"tool": USE})
        eventually(lambda: users(server) == {"b.py"})


@needs_inotify
def test_ignored_folders_are_not_watched_and_lost_events_are_survived(root):
    write(root, {"a.py": "def target(): ...\n", "b.py": "", "sub/c.py": "", ".gitignore": "out/"})
    write(root, {f"{top}/p{n}/x.js": "" for n in range(300) for top in ("node_modules", "out")})
    with Mcp(root, "--structured") as server:
        watcher = reporting_watcher(server)
        assert watch_count(watcher) == 2
        assert users(server) == set()
        # The kernel's queue overflows while nobody reads it, and the edit's event is dropped.
        watcher.suspend()
        for n in range(
            min(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()), 70_000)
        ):
            (root / f"noise{n % 2}.txt").touch()
        write(root, {"b.py": USE})
        # On a slow machine it has been replaced by now, for its silence.
        with suppress(psutil.NoSuchProcess):
            watcher.resume()
        eventually(lambda: users(server) == {"b.py"})
        for end, path in ((psutil.Process.kill, "sub/c.py"), (psutil.Process.suspend, "d.py")):
            watcher = reporting_watcher(server)
            with suppress(psutil.NoSuchProcess):
                end(watcher)
            write(root, {path: USE})
            eventually(lambda: path in users(server))  # noqa: B023
            eventually(lambda: watcher_of(server) not in (None, watcher))  # noqa: B023


@needs_inotify
def test_the_watch_limit_leads_to_one_warning_and_to_polling(root):
    # Each user namespace has a limit of its own, so the machine's stays as it is.
    script = 'echo 3 > /proc/sys/user/max_inotify_watches && exec "$@"'
    limited = ["unshare", "--map-root-user", "sh", "-c", script, "sh"]
    if not shutil.which("unshare") or subprocess.run([*limited, "true"]).returncode:
        pytest.skip("needs user namespaces")
    write(root, {"a.py": "def target(): ...\n"} | {f"d{n}/m.py": "" for n in range(9)})
    with Mcp(root, argv=[*limited, KODINE, "mcp", "--structured"]) as server:
        eventually(lambda: "max_user_watches" in "".join(server.stderr))
        for count in (1, 2):
            write(root, {f"d{count}/m.py": USE})
            assert len(users(server)) == count
    assert "".join(server.stderr).count("max_user_watches") == 1


def test_two_servers_share_an_index_and_see_each_other_s_writes(root):
    write(root, {"a.py": "def target(): ...\n"})
    with Mcp(root, "--structured", "--agent", "build") as one, Mcp(root, "--structured") as other:
        assert users(one) == users(other) == set()
        one.call("write_file", path="b.py", content=USE)
        assert users(one) == {"b.py"}
        eventually(lambda: users(other) == {"b.py"})
        # Rows that another process drops are read again, not taken for absent.
        (store,) = cache_home().glob("index/*.sqlite")
        with closing(sqlite3.connect(store, timeout=30)) as database:
            database.executescript(
                "BEGIN IMMEDIATE; DELETE FROM files; DELETE FROM contents; DELETE FROM results;"
                "UPDATE checkouts SET revision = revision + 1; COMMIT"
            )
        assert users(one) == users(other) == {"b.py"}


@pytest.mark.parametrize("damage", ["outdated", "emptied", "overwritten"])
async def test_a_useless_index_is_rebuilt(root, damage):
    write(root, {"a.py": "def target(): ...\n"})
    for _ in range(2):
        async with open_project(root) as project:
            found = await project.call("find_symbols", {"name": "target"})
        assert found.text == "a.py:1 function target()"
        (store,) = cache_home().glob("index/*.sqlite")
        if damage == "outdated":
            with closing(sqlite3.connect(store)) as database:
                database.executescript("UPDATE definitions SET line = 9; PRAGMA user_version = 1")
        else:
            store.write_bytes(b"" if damage == "emptied" else b"\xff" * 9000)


async def test_an_unfinished_index_gives_whole_answers(code):
    code.write(FILLER)
    code.write(
        {
            "pkg/__init__.py": "from .things import Thing as Item, Thing  # =thing\n",
            "pkg/things.py": "class Thing:\n    def act(self): ...\n",
            "use.py": "from pkg import Thing  # =thing\nThing()  # =thing\n",
            "heir.py": "import pkg\nclass Heir(pkg.Item): ...  # =thing\n",
        }
    )
    await code.check("thing", symbol="Thing")
    assert await code.names("find_implementations", symbol="Thing") == ["Heir"]
    assert await code.names("find_definition", file="heir.py", symbol="Heir.act") == ["Thing.act"]
    assert (await code.call("find_symbols", name="Heir.act")).text.endswith("Thing.act(self)")


async def test_an_error_in_a_body_is_named_for_as_long_as_it_lasts(code):
    for body, is_named in (("target(1 2 3) +", True), ("target(1)", False)):
        code.write({"a.py": "def target(): ...\n", "b.py": f"def f():\n    {body}\n"})
        for _ in range(2):
            text = (await code.call("find_references", symbol="target")).text
            assert ("b.py (syntax errors)" in text) == is_named


def has_watcher(server):
    for child in psutil.Process(server.process.pid).children(recursive=True):
        # A run of ripgrep may end before it is looked at, which Windows reports as a refusal.
        with suppress(psutil.Error, OSError):
            if "kodine.index.watching.worker" in child.cmdline():
                return True
    return False


def test_outside_changes_are_seen(root):
    write(root, {"a.py": "def target(): ...\n", "old/b.py": USE, **FILLER})
    git(root, "init", "-qb", "main")
    git(root, "add", ".")
    git(root, "commit", "-qm", "first")
    with Mcp(root, "--structured") as server:
        assert users(server) == {"old/b.py"}
        eventually(lambda: has_watcher(server))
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
        copy = "cp" if HAS_BASH else "copy"
        server.call("run_command", command=f"{copy} b.py c.py")
        assert users(server) == {"b.py", "c.py"}


@needs_inotify
def test_a_commands_changes_show_at_once_whatever_the_watcher_does(root):
    deep = "/".join("d" * 20)
    write(root, {"a.py": "def target(): ...\n", "b.py": USE, "c.py": "", "d.py": "", "e.py": ""})
    os.link(root / "d.py", root / "twin.py")
    with Mcp(root, "--structured", "--agent", "build") as server:
        watcher = reporting_watcher(server)
        assert users(server) == {"b.py"}
        server.call("run_command", command="cat b.py > c.py")
        assert users(server) == {"b.py", "c.py"}
        server.call("run_command", command="cat b.py > d.py")
        assert users(server) == {"b.py", "c.py", "d.py", "twin.py"}
        watcher.suspend()
        server.call("run_command", command="cat b.py > e.py")
        assert "e.py" in users(server)
        with suppress(psutil.NoSuchProcess):
            watcher.resume()
        server.call("run_command", command=f"mkdir -p {deep}")
        reporting_watcher(server)
        server.call("run_command", command=f"cp b.py {deep}")
        assert f"{deep}/b.py" in users(server)


def test_files_that_cannot_be_indexed_are_named(root):
    write(root, {"a.py": "def target(): ...\ndef (\n", "huge.py": "x = 1\n" * 3_500_000})
    if HAS_SYMLINKS:
        (root / "loop").symlink_to(root)
    with Mcp(root) as server:
        text = text_of(server.call("find_references", symbol="target"))
    assert "huge.py (over 2 MB)" in text and "a.py (syntax errors)" in text


def test_two_builds_share_an_index_and_a_damaged_one_is_replaced(root):
    write(root, {"a.py": "def target(): ...\n", **FILLER})
    argv = [KODINE, "index", "--json"]
    builds = [subprocess.Popen(argv, cwd=root, stdout=subprocess.PIPE) for _ in range(2)]
    assert [json.loads(build.communicate()[0])["files"] for build in builds] == [151, 151]
    (store,) = cache_home().glob("index/*.sqlite")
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


@needs_inotify
def test_a_repeated_question_sees_a_template_that_was_just_written(root):
    write(root, {"a.py": "def target(): ...\n", "b.py": USE, "page.html": ""})
    with Mcp(root, "--structured") as server:
        reporting_watcher(server)
        for count in range(1, 6):
            write(root, {"page.html": "{{ target }}\n" * count})
            for _ in range(2):
                answer = server.call("find_references", symbol="target")["structuredContent"]
                assert [file["count"] for file in answer["unread"]] == [count]

"""Shorthands for the tests of the change journal."""

import sys
from contextlib import asynccontextmanager, suppress

import anyio
import psutil

from kodine.api import Project
from kodine.config.options import ConfigOptions
from kodine.events import Origin
from kodine.host import open_host
from support import simple_shell
from support.command import git, write
from support.stage import Person
from support.systems import HAS_BASH, IS_WINDOWS, needs, skip_by


def tree(root):
    """The mode and content of everything but git's own folders."""
    return {
        path.relative_to(root).as_posix(): (
            path.lstat().st_mode,
            path.is_file() and path.read_bytes(),
        )
        for path in root.rglob("*")
        if ".git" not in path.relative_to(root).parts
    }


def put(project, path, content):
    return project.call("write_file", {"path": path, "content": content})


def playable(line):
    """A bash line. Without bash, one that plays it, and if it is not simple the test is skipped."""
    if HAS_BASH:
        return line
    skip_by(needs(simple_shell.can_run(line), "bash"))
    return simple_shell.as_command(line)


def run(project, command, **arguments):
    return project.call("run_command", {"command": playable(command), **arguments})


async def listed(project):
    return [file["path"] for file in (await project.call("list_changes")).data["files"]]


def commit_all(root, files=None):
    write(root, files or {})
    if not (root / ".git").exists():
        git(root, "init", "-b", "main")
        git(root, "config", "user.name", "test")
        git(root, "config", "user.email", "test@example.invalid")
    git(root, "add", "-A")
    git(root, "commit", "-m", "More")


def branch(root, name, files):
    """Commits the files on a new branch, where None deletes one, and goes back to main."""
    git(root, "switch", "-c", name)
    for path in [path for path, content in files.items() if content is None]:
        (root / path).unlink()
    commit_all(root, {path: content for path, content in files.items() if content is not None})
    git(root, "switch", "main")


@asynccontextmanager
async def client(root, watch=False):
    """One whose user approves every call. With `watch`, it starts once the watcher vouches."""
    async with open_host(ConfigOptions(root)) as host:
        context = await host.context(Origin("test", "build"), host.new_caller(), Person())
        if watch:
            host.keep_index_fresh()
        with anyio.fail_after(60):
            while watch and sys.platform == "linux" and not await host.index.unchanged_folders():
                await anyio.sleep(0.05)
        yield Project(host, context)


def kill(process):
    """Kills a `kodine` outright. On Windows, the real process is a child of two launchers."""
    below = psutil.Process(process.pid).children(recursive=True) if IS_WINDOWS else []
    process.kill()
    process.wait()
    for child in below:
        with suppress(psutil.NoSuchProcess):
            child.kill()
            child.wait()

"""Shorthands for the tests of the change journal."""

import sys
from contextlib import asynccontextmanager

import anyio

from kodine.api import Project
from kodine.config.options import ConfigOptions
from kodine.events import Origin
from kodine.host import open_host
from support.command import git, write
from support.stage import Person


def tree(root):
    """The mode and content of everything but git's own folders."""
    return {
        str(path.relative_to(root)): (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in root.rglob("*")
        if ".git" not in path.relative_to(root).parts
    }


def put(project, path, content):
    return project.call("write_file", {"path": path, "content": content})


def run(project, command, **arguments):
    return project.call("run_command", {"command": command, **arguments})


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

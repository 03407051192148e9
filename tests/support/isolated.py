"""A repository, and an agent that works in a worktree of it."""

import os
import subprocess

from kodine.workspace.storage import data_home
from support.systems import needs_git, skip_by

AGENT = {"worker": {"mode": "subagent", "description": "Works apart", "isolation": "worktree"}}


def git(root, *arguments):
    skip_by(needs_git)
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    command = ["git", *identity, *arguments]
    return subprocess.run(
        command, cwd=root, check=True, capture_output=True, encoding="utf-8"
    ).stdout


def commit(root):
    git(root, "init")
    git(root, "add", "--all")
    git(root, "commit", "--message", "Start")


def put(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def tree_of(root):
    """Each file's bytes, and whether it can be run."""
    files = {path.relative_to(root).as_posix(): path for path in root.rglob("*") if path.is_file()}
    return {
        name: (path.read_bytes(), os.access(path, os.X_OK))
        for name, path in files.items()
        if not name.startswith(".git/")
    }


def run(command):
    return "run_command", {"command": command}


def kept_tasks():
    return sorted(place.name for place in data_home().glob("worktrees/*/*"))

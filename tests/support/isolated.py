"""A repository, and an agent that works in a worktree of it."""

import os
import subprocess

from kodine.workspace.storage import data_home

AGENT = {"worker": {"mode": "subagent", "description": "Works apart", "isolation": "worktree"}}


def git(root, *arguments):
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    command = ["git", *identity, *arguments]
    return subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout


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
    files = {str(path.relative_to(root)): path for path in root.rglob("*") if path.is_file()}
    return {
        name: (path.read_bytes(), os.access(path, os.X_OK))
        for name, path in files.items()
        if not name.startswith(".git/")
    }


def run(command):
    return "run_command", {"command": command}


def kept_tasks():
    return sorted(place.name for place in data_home().glob("worktrees/*/*"))

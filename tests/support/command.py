"""The installed `kodine` command, and small tools for setting a scene."""

import json
import subprocess
import sys
import time
from pathlib import Path

import psutil

from kodine.workspace.storage import config_home
from support.systems import PROGRAM_SUFFIX, needs_git, skip_by

KODINE = (Path(sys.executable).parent / f"kodine{PROGRAM_SUFFIX}").as_posix()


def kodine(root, *arguments, input=""):
    return subprocess.run(
        [KODINE, *arguments],
        cwd=root,
        input=input,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )


def write(folder, files):
    """Text, bytes, or a value to save as JSON, by relative path."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def configure(settings, name="kodine.json"):
    """Writes a file of the user's own configuration."""
    write(config_home(), {name: settings})
    return config_home() / name


def git(root, *arguments):
    """Runs git, or skips the test if there is none."""
    skip_by(needs_git)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    done = subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True)
    return done.stdout.decode()


def eventually(condition, seconds=30):
    """Waits for a true value. The limit is there only so that a failure ends."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def pid_in(path):
    """Waits for a process to write its id there."""
    return int(eventually(lambda: path.exists() and path.read_text().strip()))


def call(folder, tool, *arguments):
    """What one `kodine call` by the agent that never asks prints, on both streams."""
    done = kodine(folder, "call", tool, "--agent", "build", *arguments)
    return done.stdout + done.stderr


def ruling(folder, tool, *arguments):
    """`allow`, `ask` or `deny`, for the agent that never asks by default."""
    done = kodine(folder, "permissions", "check", tool, "--agent", "build", "--json", *arguments)
    return json.loads(done.stdout)["action"]

"""What git and diff write between two random trees turns the first into the second."""

import os
import random
import shutil
import subprocess

import pytest

from support.command import git, write
from support.systems import HAS_FILE_MODES, IS_WINDOWS, needs_program

pytestmark = pytest.mark.anyio

SEEDS = range(int(os.environ.get("KODINE_PATCH_SEEDS", 40)))
QUOTED = "q't" if IS_WINDOWS else 'q"t'
NAMES = ("f", "a/f", "b/f", "d/e/g.py", "two words", "é ж.txt", QUOTED, "a b/c", "-x", "f.orig")
LINES = (
    *("", "", "x", "x", "}", "  indented", "\ttab ", "é", "a\x0cb", "a\rb", "-- a/f", "++ b/f"),
    *("- ", "@@ -1 +1 @@", "```", "\\ No newline at end of file", "*** End Patch", "diff --git"),
)


def random_lines(rng, count):
    return [rng.choice(LINES) if rng.random() < 0.7 else f"n{rng.random()}" for _ in range(count)]


def random_file(rng):
    endings = rng.choice([("\n",), ("\n",), ("\r\n",)])
    mark = rng.choice(["", "", "", "\ufeff"])
    lines = random_lines(rng, rng.choice([0, 1, 3, 30]))
    return mark + "".join(line + rng.choice(endings) for line in lines)[: rng.choice([None, -1])]


def edited(rng, text):
    lines, ending = text.split("\n"), "\r" * ("\r\n" in text)
    for _ in range(rng.randint(0, 4)):
        at = rng.randrange(len(lines) + 1)
        new = random_lines(rng, rng.randint(0, 2))
        lines[at : at + rng.randint(0, 2)] = [line + ending for line in new]
    # A byte order mark may be deleted with its line, but no editor pushes it down the file.
    return "\ufeff" * any("\ufeff" in line for line in lines) + "\n".join(lines).replace(
        "\ufeff", ""
    )


def random_trees(rng):
    names = rng.sample(NAMES, len(NAMES))
    first = {name: (random_file(rng), rng.random() < 0.2) for name in names[:6]}
    second = {names.pop(): (random_file(rng), rng.random() < 0.3)}
    for name, (text, runs) in first.items():
        fate = rng.choice(["edit", "edit", "edit", "move", "copy", "delete"])
        if fate in ("edit", "copy"):
            second[name] = edited(rng, text), runs ^ (rng.random() < 0.2)
        if fate in ("move", "copy") and len(names) > 6:
            second[names.pop()] = edited(rng, text), runs
    return tuple(
        {name: (text, runs and HAS_FILE_MODES) for name, (text, runs) in files.items()}
        for files in (first, second)
    )


def plant(folder, files):
    folder.mkdir(exist_ok=True)
    for entry in folder.iterdir():
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    for name, (text, runs) in files.items():
        write(folder, {name: text})
        (folder / name).chmod(0o755 if runs else 0o644)


def harvest(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): (
            path.read_bytes().decode(),
            bool(path.stat().st_mode & 0o100),
        )
        for path in files
    }


@pytest.mark.parametrize("seed", SEEDS)
async def test_git_diff(project, root, tmp_path, seed):
    rng = random.Random(seed)
    first, second = random_trees(rng)
    git(tmp_path, "init", "--quiet", "--bare", "store")
    store, trees = ("--git-dir", tmp_path / "store", "--work-tree", root), []
    store += ("-c", "core.autocrlf=false")
    for files in (second, first):
        plant(root, files)
        (tmp_path / "store/index").unlink(missing_ok=True)
        git(root, *store, "add", "--all")
        trees.insert(0, git(root, *store, "write-tree").strip())
    options = (
        rng.choice(["-U0", "-U1", "-U3", "-U3"]),
        rng.choice(["-M", "-C", "--no-renames"]),
        rng.choice(["--no-prefix", "--src-prefix=a/", "--src-prefix=a/"]),
    )
    quoting = ("-c", f"core.quotePath={rng.random() < 0.5}")
    patch = git(root, *store, *quoting, "diff", *options, *trees)
    result = await project.call("apply_patch", {"patch": patch})
    assert not result.is_error, result.text
    assert harvest(root) == second


@pytest.mark.parametrize("seed", SEEDS[::4])
@needs_program("diff")
async def test_recursive_diff(project, root, tmp_path, seed):
    # diff has no way to show a mode, or an empty file that comes or goes.
    first, second = (
        {name: (text, False) for name, (text, _) in files.items() if text}
        for files in random_trees(random.Random(seed))
    )
    for folder, files in ((root, first), (tmp_path / "old", first), (tmp_path / "new", second)):
        plant(folder, files)
    done = subprocess.run(["diff", "-ruN", "old", "new"], cwd=tmp_path, capture_output=True)
    result = await project.call("apply_patch", {"patch": done.stdout.decode()})
    assert not result.is_error, result.text
    assert harvest(root) == second

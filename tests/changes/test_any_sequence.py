"""Seeded sequences of calls, each followed by an undo."""

import random
import re
from collections import defaultdict

import pytest

from support.changes import branch, client, commit_all, put, run, tree
from support.command import git, kodine, write
from support.systems import needs_bash

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("seed", range(8))
async def test_any_changes_then_undo_restore_the_tree(project, root, seed):
    chance = random.Random(seed)
    starts = [b"a\r\nb\r\n", b"\xef\xbb\xbfa\nb", b"a\n\xe9\r\nb\n", "a\nb\n".encode("utf-16")]
    for name, content in zip(("p", "q", "d/r", "d/s"), starts, strict=True):
        write(root, {name: content})
        (root / name).chmod(chance.choice([0o600, 0o644, 0o755]))
    names, before, made = ["p", "q", "d/r", "d/s", "e/f/t", "e/u"], tree(root), 0
    for _ in range(40):
        name, other = chance.sample(names, 2)
        patch = chance.choice(
            [
                f"Delete File: {name}",
                f"Add File: {name}\n+a\n+b",
                f"Update File: {name}\n*** Move to: {other}\n@@\n-a\n+a\n+c",
            ]
        )
        tool, arguments = chance.choice(
            [
                ("write_file", {"path": name, "content": chance.choice(["", "a\nb\n", "a"])}),
                ("edit_file", {"path": name, "old_string": "b", "new_string": "x\nb"}),
                ("apply_patch", {"patch": f"*** Begin Patch\n*** {patch}\n*** End Patch"}),
            ]
        )
        made += not (await project.call(tool, arguments)).is_error
    assert made > 10 and tree(root) != before
    if seed % 2:
        assert kodine(root, "undo").returncode == 0
    for _ in range(0 if seed % 2 else made):
        assert not (await project.call("undo_changes")).is_error
    assert tree(root) == before


TURNS = 16
NAMES = ["fa", "fb", "d/fc", "d/fd", "new/deep/fe", "lib/fa", "lib/fb", "lib/new/ff"]
COMMANDS = [
    "mkdir -p $(dirname {0}); echo {2} > {0}",
    "echo {2} >> {0}",
    "sed -i s/^/{2}/ {0} {1}",
    "rm -f {0}",
    "mv {0} {1}",
    "cp {0} {1}",
    "chmod +x {0}",
    "rm -r d",
    "rm -f fb; mkdir fb; echo {2} > fb/fg",
    "true",
]
WITHIN_A_COMMIT = ["add -A", "commit -am x", "stash", "restore .", "clean -fd", "mv fa fh"]
MOVES_OF_HEAD = [
    *("checkout feat", "checkout -f main", "merge feat", "rebase feat"),
    *("reset --hard feat", "reset feat", "checkout feat && echo {2} >> {0}"),
]


def files_of(root):
    return {name: state for name, state in tree(root).items() if state[1] is not False}


def set_scene(root, seed):
    """`lib` is a nested clone or a submodule, and both repositories have uncommitted work."""
    write(root, {".gitignore": "*.log\n", "fa": "a\n", "fb": "b\r\n", "d/fc": "c\n"})
    commit_all(root)
    branch(root, "feat", {"fa": "feat\n", "d/fc": None, "d/fd": "feat\n"})
    commit_all(root / "lib", {"fa": "lib a\n", "fb": "lib b\n"})
    branch(root / "lib", "feat", {"fa": "lib feat\n"})
    if seed % 2:
        git(root, "add", "lib")
        git(root, "commit", "-m", "Add lib")
    write(root, {"fb": "uncommitted\n", "lib/fb": "uncommitted too\n", "fi": "untracked\n"})


async def take_turn(chance, project, git_commands, text):
    words = (*chance.sample(NAMES, 2), text)
    if (draw := chance.random()) < 0.2:
        await put(project, words[0], text)
    elif draw < 0.65:
        await run(project, chance.choice(COMMANDS).format(*words))
    else:
        line = f"git -C {chance.choice(['.', 'lib'])} {chance.choice(git_commands)}"
        await run(project, line.format(*words))


def content(files, name):
    return files[name][1] if name in files else None


@pytest.mark.parametrize("seed", range(12))
@needs_bash
async def test_after_any_commands_each_changed_file_is_restored_or_named(root, seed):
    chance = random.Random(seed)
    set_scene(root, seed)
    # A third of the sequences leave nothing that undo may refuse, and must be undone whole.
    is_plain, is_watched = seed % 3 == 0, seed % 4 < 2
    git_commands = WITHIN_A_COMMIT + MOVES_OF_HEAD * (not is_plain)
    start, changed_by_them = files_of(root), set()
    our_versions = defaultdict(set)
    async with client(root, is_watched) as ours, client(root) as theirs:
        for turn in range(TURNS):
            who = ours if is_plain or chance.random() < 0.8 else theirs
            before = files_of(root)
            await take_turn(chance, who, git_commands, f"t{turn}")
            end = files_of(root)
            for name, _ in before.items() ^ end.items():
                if who is ours:
                    our_versions[name] |= {content(before, name), content(end, name)}
                else:
                    changed_by_them.add(name)
        assert our_versions
        calls = [{"files": sorted(our_versions)}] if seed % 2 else [{}] * TURNS
        reports = "\n".join([(await ours.call("undo_changes", call)).text for call in calls])
    now = files_of(root)
    named = re.split(r"[ ,.:\n]", reports)
    left = re.split(r"[ ,.:]", " ".join(re.findall("^Left .*", reports, re.MULTILINE)))
    for name in start.keys() | end.keys() | now.keys() | our_versions.keys():
        if name not in changed_by_them:
            assert now.get(name) == start.get(name) or name in left, reports
        elif content(end, name) not in our_versions.get(name, ()):
            assert now.get(name) == end.get(name), reports
        assert name in named or name not in our_versions, reports
    assert not is_plain or now == start, reports

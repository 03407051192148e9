"""Kills Kodine with SIGKILL during writes, agent turns, indexing and the saving of approvals.

usage: python benchmarks/crashes.py [ROUNDS [SEED]]

The seed fixes each round's work and the delay of its kill. After each kill, every file must be
whole, undo must bring back the first contents, no draft may remain, and every store must work.
"""

import itertools
import multiprocessing
import os
import random
import re
import shutil
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import anyio

from kodine import open_project
from kodine.config.loading import current_trust_request
from kodine.config.options import ConfigOptions
from kodine.config.trust import trust_record
from kodine.events import Origin
from kodine.gate.undoing import undo_whole_run
from kodine.host import open_host
from kodine.permissions.grants import Grant
from kodine.workspace.journal.review import Review
from kodine.workspace.kept_grants import KeptGrants

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.command import write
from support.stage import Person, Stage, last_of, talking

NAMES = ("a.txt", "deep/b.txt", "linked.txt")
MODULES = 40


def mark(version):
    """Of varying length, so that the whole file shifts."""
    return f"<{version}{'.' * (version % 7)}>"


def content(version):
    return f"{mark(version)}\n" + ("padding " * 500 + "\n") * 50 + f"{mark(version)}\n"


def version_of(path):
    return int(path.read_text().partition("\n")[0].strip("<.>"))


def is_whole(path):
    return path.read_text() == content(version_of(path))


def edit(root, name):
    old = version_of(root / name)
    strings = {"old_string": mark(old), "new_string": mark(old + 1)}
    return "edit_file", {"path": name, "replace_all": True, **strings}


def patch(root):
    parts = [f"*** Add File: new/{time.time_ns()}\n+made\n"]
    for name in NAMES:
        old = version_of(root / name)
        hunk = f"@@\n-{mark(old)}\n+{mark(old + 1)}\n"
        parts.append(f"*** Update File: {name}\n{hunk} {'padding ' * 500}\n{hunk}*** End of File\n")
    return "apply_patch", {"patch": f"*** Begin Patch\n{''.join(parts)}*** End Patch"}


async def writes(root, chance, tick):
    async with open_project(root, agent="build") as project:
        while True:
            call = chance.choice([patch(root), edit(root, chance.choice(NAMES))])
            for name, arguments in [call, ("undo_changes", {})][: chance.randint(1, 2)]:
                tick()
                result = await project.call(name, arguments)
                assert not result.is_error, result.text


async def turns(root, chance, tick):
    async with talking(root, on_event=lambda event: tick()) as talk:
        while True:
            await talk.say(f"Edit {root}")


def reply(request):
    if not re.fullmatch("Edit /.*", last_of(request)):
        return "Done."
    root = Path(last_of(request).removeprefix("Edit "))
    return [edit(root, name) for name in NAMES]


async def indexing(root, chance, tick):
    async with open_host(ConfigOptions(root)) as host:
        for step in itertools.count():
            tick()
            await host.index.build(lambda *progress: tick())
            for number in range(MODULES):
                (root / f"m{number}.py").write_text(f"def shared(): return {step}\n")
            host.index.note_command_ran()


async def approvals(root, chance, tick):
    request = current_trust_request(ConfigOptions(root))
    for step in itertools.count():
        tick()
        KeptGrants(root).add([Grant("bash", f"echo {step}", False, "")])
        request.keep()


def work(kind, root, home, seed, pipe):
    os.environ["HOME"] = str(home)
    anyio.run(kind, root, random.Random(seed), lambda: pipe.send(None))


async def check(root, seen):
    # Only a hard-linked file may be torn for the moment. The next start mends it.
    assert all(is_whole(root / name) for name in NAMES[:2]), "a file is torn"
    seen["drafts cleared"] += len(list(root.rglob(".kodine-*")))
    seen["hard-linked files mended"] += not is_whole(root / NAMES[2])
    async with open_host(ConfigOptions(root)) as host:
        assert is_whole(root / NAMES[2]) and not list(root.rglob(".kodine-*"))
        ctx = await host.context(Origin("check"), host.new_caller(), Person())
        for run in await host.journal.runs():
            undo, report = await undo_whole_run(await Review.of(host.journal, str(run.number)), ctx)
            assert not undo.refused, report
            seen["runs undone"] += 1
        has_talked = bool(await host.runtime.store.recent(root, 1))
    assert all((root / name).read_text() == content(0) for name in (*NAMES, "twin.txt"))
    assert not list(root.glob("new/*"))

    async with talking(root, latest=has_talked) as talk:
        assert (await talk.say("Go on")).text == "Done."
    seen["conversations continued"] += has_talked
    async with open_project(root) as project:
        found = await project.call("find_symbols", {"name": "shared"})
    assert found.data["total"] == sum(bool(m.stat().st_size) for m in root.glob("m*.py"))
    KeptGrants(root).add([grant := Grant("bash", "true", False, "")])
    assert grant in KeptGrants(root).all()
    trust_record(root).update(dict)
    for store in (*Path.home().rglob("*.db"), *Path.home().rglob("*.sqlite")):
        with closing(sqlite3.connect(store)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)], store


def main(rounds=200, seed=1):
    chance, seen = random.Random(seed), Counter()
    for name in [name for name in os.environ if name.startswith("XDG_")]:
        del os.environ[name]
    os.environ["OLLAMA_HOST"] = ""
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["kodine.api", "kodine.index.engine", "httpx2", "filelock"])
    kinds = [writes] * 5 + [turns] * 2 + [indexing] * 2 + [approvals]
    with tempfile.TemporaryDirectory() as folder, Stage() as stage:
        stage.script = reply
        home, root = Path(folder).resolve() / "home", Path(folder).resolve() / "project"
        os.environ["HOME"] = str(home)
        for number, kind in zip(range(rounds), itertools.cycle(kinds)):
            stage.configure()
            write(root, dict.fromkeys(NAMES, content(0)) | {"kodine.json": {"log": {}}})
            write(root, {f"m{n}.py": "def shared(): pass\n" for n in range(MODULES)})
            os.link(root / "linked.txt", root / "twin.txt")
            ticks, pipe = processes.Pipe(duplex=False)
            child = processes.Process(target=work, args=(kind, root, home, chance.random(), pipe))
            child.start()
            pipe.close()
            for _ in range(chance.randint(1, 25 if kind is turns else 6)):
                ticks.recv()
            time.sleep(chance.uniform(0, 0.05))
            child.kill()
            child.join()
            assert child.exitcode == -9, f"round {number} ended by itself"
            anyio.run(check, root, seen)
            seen[f"kills during {kind.__name__}"] += 1
            # Most rounds start with no stores, so that their creation is killed too.
            for old in [root, home][: 1 + (chance.random() < 0.7)]:
                shutil.rmtree(old)
    print("\n".join(f"{count:5} {what}" for what, count in sorted(seen.items())))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

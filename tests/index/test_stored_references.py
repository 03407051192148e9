"""Stored references equal those of a fresh index, and an edit costs no more than it must."""

import itertools
import os
import random
import sqlite3
import subprocess
from contextlib import closing, suppress
from textwrap import dedent

import psutil
import pytest

from index.test_every_language import CASES
from index.test_every_language import LANGUAGES as SAMPLES
from kodine import open_project
from kodine.workspace.storage import cache_home
from support.clock import Clock, open_clocked
from support.command import KODINE, eventually, git, kodine, write
from support.mcp_client import Mcp
from support.random_projects import LANGUAGES, RandomProject, python

pytestmark = pytest.mark.anyio

STEPS = 8
FILLER = {
    f"filler/f{n}.py": "".join(f"def f{n}_{k}(x):\n    return x.run()\n" for k in range(200))
    for n in range(30)
}
"""Enough for the build to start workers, and to be under way for a while."""
_caches = itertools.count()


async def answers(project, questions):
    results = [await project.call(*question) for question in questions]
    return {
        repr(question): result.text for question, result in zip(questions, results, strict=True)
    }


async def fresh_answers(root, questions, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(root.parent / f"cache{next(_caches)}"))
        async with open_project(root, agent="build") as project:
            return await answers(project, questions[::-1])


def query(sql):
    (store,) = cache_home().glob("index/*.sqlite")
    with closing(sqlite3.connect(store, timeout=30)) as database:
        return database.execute(sql).fetchall()


def results():
    """The number and the file of each stored result that covers a whole file."""
    rows = query(
        "SELECT r.id, path FROM results r JOIN contents c ON content = c.id WHERE word = ''"
    )
    return {number: path.decode() for number, path in rows}


def resolved_by_build(root):
    earlier = results()
    assert kodine(root, "index").returncode == 0
    return {path for number, path in results().items() if number not in earlier}


@pytest.mark.parametrize("seed", range(int(os.environ.get("KODINE_SEEDS", 2))))
@pytest.mark.parametrize("language", LANGUAGES)
async def test_answers_equal_a_fresh_index_after_any_changes(root, language, seed, monkeypatch):
    chance = random.Random(seed)
    files, history = RandomProject(root, language, chance), []
    async with open_clocked(root, Clock()) as (project, host):
        for _ in range(STEPS):
            history += [files.change() for _ in range(chance.randint(1, 2))]
            if chance.random() < 0.4:
                await host.index.build(lambda done, total: None)
            questions = files.questions()[:12]
            expected = await fresh_answers(root, questions, monkeypatch)
            assert await answers(project, questions) == expected, history


async def test_answers_of_a_watching_server_equal_a_fresh_index(root, monkeypatch):
    files = RandomProject(root, python, random.Random(5))
    with Mcp(root) as server:
        eventually(lambda: psutil.Process(server.process.pid).children())
        for _ in range(2 * STEPS):
            change, questions = files.change(), files.questions()[:8]
            given = {
                repr((tool, arguments)): server.call(tool, **arguments)["content"][0]["text"]
                for tool, arguments in questions
            }
            assert given == await fresh_answers(root, questions, monkeypatch), change


async def test_killed_builds_go_on_and_leave_right_answers(root, monkeypatch):
    chance = random.Random(7)
    write(root, FILLER)
    files = RandomProject(root, python, chance)

    def stored():
        with suppress(ValueError, sqlite3.OperationalError):
            return len(results())
        return 0

    for _ in range(3):
        wanted = min(stored() + chance.randint(1, 8), len(FILLER))
        with subprocess.Popen([KODINE, "index"], cwd=root, stderr=subprocess.DEVNULL) as build:
            eventually(lambda: stored() >= wanted)  # noqa: B023
            for process in (*psutil.Process(build.pid).children(recursive=True), build):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        files.change()
        questions = files.questions()[:4]
        async with open_project(root, agent="build") as project:
            given = await answers(project, questions)
        assert given == await fresh_answers(root, questions, monkeypatch)
    done = set(results().values()) & FILLER.keys()
    assert done
    assert resolved_by_build(root) & FILLER.keys() == FILLER.keys() - done


SHOP = {
    "cart.py": "class Cart:\n    def total(self):\n        tax = 1\n        return tax\n",
    "make.py": "from cart import Cart\ndef new():\n    return Cart()\ndef log():\n    return 1\n",
    "pay.py": "from make import new\nnew().total()\n",
    "audit.py": "from make import log\nlog()\n",
    "other.py": "x = 1\n",
}


@pytest.mark.parametrize(
    ("path", "old", "new", "also_resolved"),
    [
        ("cart.py", "tax = 1", "print('a')\n        tax = 1  # Later.", set()),
        ("make.py", "from cart", "# A comment moves every offset.\nfrom cart", set()),
        ("make.py", "return 1", "return 'one'", set()),
        ("make.py", "return Cart()", "return [Cart()]", {"pay.py"}),
        ("cart.py", "def total", "def clear(self): ...\n    def total", {"make.py", "pay.py"}),
        ("other.py", "x = 1", "def y(): ...", set()),
    ],
)
def test_edit_costs_its_file_and_those_that_consulted_what_changed(
    root, path, old, new, also_resolved
):
    write(root, SHOP)
    assert kodine(root, "index").returncode == 0
    write(root, {path: SHOP[path].replace(old, new)})
    assert resolved_by_build(root) == {path, *also_resolved}


def test_new_file_costs_only_the_files_whose_imports_it_changes(root):
    write(root, SHOP | {"early.py": "import late\n"})
    assert kodine(root, "index").returncode == 0
    write(root, {"late.py": "x = 1\n"})
    assert resolved_by_build(root) == {"late.py", "early.py"}


def test_branches_and_worktrees_share_the_work(root):
    write(root, SHOP)
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "first")
    assert kodine(root, "index").returncode == 0
    git(root, "worktree", "add", "-q", "../second")
    assert resolved_by_build(root.parent / "second") == set()
    write(root, {"cart.py": "class Cart: ...\n"})
    assert resolved_by_build(root) == {"cart.py", "make.py", "pay.py"}
    git(root, "checkout", "-q", ".")
    assert resolved_by_build(root) == set()


def test_old_versions_of_files_are_dropped_in_the_end(root):
    for version in ("early", "late"):
        write(root, {f"notes/{n}.txt": f"{version}{n}" for n in range(1600)})
        assert kodine(root, "index").returncode == 0
    assert query("SELECT count(*) FROM contents") == [(1600 + 1000,)]
    with_words = query("SELECT DISTINCT doc FROM each_mention")
    assert sorted(with_words) == query("SELECT id FROM contents ORDER BY id")


def test_resolver_reads_no_syntax_of_other_files(root):
    """If it did, an edit anywhere in such a file would cost all that use it."""
    for language, table in SAMPLES.items():
        for case in CASES:
            write(root / language / case, {**table["files"], table["user"]: dedent(table[case])})
    assert kodine(root, "index").returncode == 0
    kinds = {key.partition(b"\0")[0] for (key,) in query("SELECT key FROM inputs")}
    assert kinds == {b"summary", b"layout", b"definitions", b"marked"}


CONSTRUCTORS = {
    "Box.cs": (
        "class Box {\n    Box(int a) {}\n    Box(string a) {}\n"
        '    Box() : this(1) {}\n    Box(bool a) : this("a") {}\n}\n'
    ),
    "Box.kt": (
        "class Box {\n    constructor(a: Int)\n    constructor(a: String)\n"
        '    constructor() : this(1)\n    constructor(a: Boolean) : this("a")\n}\n'
    ),
}


@pytest.mark.parametrize("path", CONSTRUCTORS)
async def test_a_build_resolves_each_keyword_that_calls_a_constructor(root, path):
    write(root, {path: CONSTRUCTORS[path]})
    assert kodine(root, "index").returncode == 0
    async with open_project(root, agent="build") as project:
        for line in (2, 3):
            found = await project.call("find_references", {"file": path, "line": line})
            assert [hit["line"] for hit in found.data["locations"]] == [line + 2]

"""Replays a project's real commits through `apply_patch`, and prints each report of a mistake.

    python benchmarks/write_checks/replay.py REPOSITORY --suffixes .py --count 100
    python benchmarks/write_checks/replay.py REPOSITORY --suffixes .ts,.tsx --by-hunk

It takes the latest commits up to `--end`, along first parents, that change a file with one of the
suffixes. The others are only checked out. A commit may really hold a mistake, so read what is
printed before calling it a false alarm. `--libraries` names a `.venv` or `node_modules` to link to.

With `--by-hunk`, each hunk of a commit is a write of its own, as an agent would make it. The states
between are broken, so only the time counts then. All runs in a clone, with the index kept fresh as
in a server. The time is the CPU time of the check alone, in all the threads of the process.
"""

import argparse
import gc
import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import anyio

import kodine
from kodine.gate import executing


class TimedCheck:
    """Stands in the gate's place for the check after a write, and keeps its text and its cost."""

    def __init__(self) -> None:
        self._check, executing.what_broke = executing.what_broke, self
        self.report = ""
        self.costs: list[float] = []

    async def __call__(self, *arguments):
        started = time.process_time()
        self.report = await self._check(*arguments)
        self.costs.append(1000 * (time.process_time() - started))
        return self.report

    def summary(self) -> str:
        median, p95 = statistics.median(self.costs), statistics.quantiles(self.costs, n=20)[-1]
        slow = sum(cost > 2000 for cost in self.costs)
        return (
            f"{len(self.costs)} writes: median {median:.0f} ms, p95 {p95:.0f} ms, {slow} over 2 s"
        )


def git(folder: Path | str, *words: str) -> str:
    done = subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    return done.stdout.decode(errors="replace")


def clone(repository: str, revision: str, folder: Path, libraries: list[str]) -> None:
    git(".", "clone", "-q", "--shared", "--no-checkout", repository, str(folder))
    git(folder, "checkout", "-q", "--detach", revision)
    for library in map(Path, libraries):
        (folder / library.name).symlink_to(library.resolve())
        with (folder / ".git/info/exclude").open("a") as ignored:
            ignored.write(f"/{library.name}\n")


async def prepare(project: kodine.Project, is_cold: bool) -> None:
    """Waits for what a server does in the background when it starts, unless it is to be cold."""
    index = project._context.index
    if not is_cold:
        await index.build(lambda done, total: None)
    # On a busy machine the usual limit would cut checks short, and so hide their false alarms.
    index.limits = replace(index.limits, after_write=60)
    # The command sets the garbage collector up like this.
    gc.freeze()
    gc.set_threshold(10_000)


def commits_of(options: argparse.Namespace) -> list[str]:
    patterns = [f"*{suffix}" for suffix in options.suffixes.split(",")]
    listing = ("rev-list", "--first-parent", "--min-parents=1", f"-{options.count}", options.end)
    return git(options.repository, *listing, "--", *patterns).split()[::-1]


def patches_of(folder: Path, commit: str, by_hunk: bool) -> list[str]:
    """Its changes to text files."""
    diff = git(folder, "diff", "-M", f"{commit}^", commit)
    files = [part for part in re.split(r"(?m)^(?=diff --git )", diff) if part]
    texts = [part for part in files if not re.search(r"(?m)^Binary files |mode 1[26]0000$", part)]
    if not by_hunk:
        return ["".join(texts)]
    patches = []
    for part in texts:
        head, *hunks = re.split(r"(?m)^(?=@@ )", part)
        is_in_place = hunks and "\nrename from " not in head
        patches += [head + hunk for hunk in hunks] if is_in_place else [part]
    return patches


async def replay(options: argparse.Namespace, folder: Path) -> None:
    commits, check = commits_of(options), TimedCheck()
    clone(options.repository, f"{commits[0]}^", folder, options.libraries)
    applied = alarms = unfinished = 0
    async with kodine.open_project(
        folder, agent="build", yes=True, watch=not options.cold
    ) as project:
        await prepare(project, options.cold)
        for commit in commits:
            git(folder, "reset", "-q", "--hard", f"{commit}^")
            # A query makes the index catch up with the checkout, which no write should pay for.
            await project.call("find_symbols", {"name": "NoSuchName"})
            for patch in patches_of(folder, commit, options.by_hunk)[: options.hunks]:
                check.report = ""
                result = await project.call("apply_patch", {"patch": patch})
                if result.is_error:
                    print(f"{commit[:8]} was refused: {result.text[:150]!r}")
                    continue
                lines = [line for line in check.report.splitlines() if not line.startswith("[")]
                applied, alarms = applied + 1, alarms + bool(lines)
                unfinished += "did not finish" in check.report
                for line in () if options.by_hunk else lines:
                    print(f"{commit[:8]} {line}", flush=True)
            git(folder, "add", "-A")
    print(f"{applied} applied, {alarms} with a report, {unfinished} unfinished. {check.summary()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("repository")
    parser.add_argument("--suffixes", required=True)
    parser.add_argument("--end", default="HEAD")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--libraries", action="append", default=[])
    parser.add_argument("--cold", action="store_true", help="build no index; the time is then void")
    parser.add_argument("--by-hunk", action="store_true")
    parser.add_argument("--hunks", type=int, default=10, help="the most writes for one commit")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        anyio.run(replay, options, Path(scratch) / "project")


if __name__ == "__main__":
    main()

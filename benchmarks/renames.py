"""Renames symbols drawn at random from a real project, and asks its compiler what broke.

    python benchmarks/renames.py rich --tools VENV/bin       # with ty, pytest and rich's needs
    python benchmarks/renames.py commons-io                  # with javac
    python benchmarks/renames.py rxjs --tools node_modules/.bin
    python benchmarks/renames.py rich --writes               # what the check after a write costs

The renames are made together, in a copy, and are all `clean` if nothing new fails. If something
does, they are split until each failure has one rename. That one is `listed` if every new failure is
at a site that its answer lists, or goes once those are renamed too, and otherwise `broken`.
The checks' output is kept in the corpus cache, by the digest of the tree.
"""

import argparse
import asyncio
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "navigation"))

import corpora

from kodine import open_project
from kodine.events import ToolResult
from kodine.index.editing.breakage import damage_to
from kodine.index.languages import language_of
from kodine.index.parsing import outline

CACHE = Path.home() / ".cache" / "kodine-corpora"
# The wheel and the source distribution have no tests, and Debian's source has.
RICH = {
    "version": "13.3.1-1",
    "suffix": ".py",
    "source": {"kind": "debian", "package": "rich", "suite": "bookworm", "strip": 1, "keep": "*"},
}
SOURCES = {"rich": "rich/**/*.py", "commons-io": "src/**/*.java", "rxjs": "src/**/*.ts"}
MARK = "Zq"

Target = tuple[str, int, str]


def original(name: str) -> Path:
    if name != "rich":
        return corpora.ensure(name)
    root = CACHE / "rich-with-tests"
    if not root.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as work:
            corpora.unpack(RICH, Path(work)).rename(root)
    return root


def checks(name: str, root: Path) -> list[tuple[str, str]]:
    """Each command, and a pattern for the lines of its output that report a failure."""
    if name == "rich":
        return [
            ("ty check rich tests --output-format concise --exit-zero", r": error\["),
            ("python -B -m pytest -q -p no:cacheprovider --tb=no tests", r"^(FAILED|ERROR) "),
        ]
    files = " ".join(sorted(str(path.relative_to(root)) for path in root.glob(SOURCES[name])))
    if name == "rxjs":
        options = "--noEmit --strict --skipLibCheck --target es2020 --moduleResolution node"
        return [(f"tsc {options} --lib esnext,dom --pretty false {files}", r"error TS")]
    options = "-J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -encoding ISO-8859-1 -Xmaxerrs 5000"
    return [(f"javac {options} -proc:none -d ../classes {files}", r": error: ")]


def failures(name: str, root: Path, known: Counter[str]) -> list[str]:
    """Those beyond the known ones."""
    saved = CACHE / "rename-checks" / corpora.digest(root, Path(SOURCES[name]).suffix)
    if not saved.exists():
        lines = []
        for command, pattern in checks(name, root):
            done = subprocess.run(command.split(), cwd=root, capture_output=True, text=True)
            output = done.stdout + done.stderr
            found = [line for line in output.splitlines() if re.search(pattern, line)]
            lines += found or [f"{command[:6]} exited {done.returncode}"] * bool(done.returncode)
        saved.parent.mkdir(exist_ok=True)
        saved.write_text(json.dumps(lines))
    lines = json.loads(saved.read_text())
    new = Counter(map(essence, lines)) - known
    return [line for line in lines if essence(line) in new]


def essence(failure: str) -> str:
    """Without positions and new names, so that an old failure stays the same one."""
    return re.sub(rf":\d+(?=:)|\(\d+,\d+\)|{MARK}", "", failure)


def is_listed(failure: str, data: dict) -> bool:
    sites = [site for site in data["unchanged"] if site["reason"] != "prose"]
    return any(re.match(rf"{re.escape(s['path'])}[:(]{s['line']}\b", failure) for s in sites)


def draw(name: str, root: Path, seed: int, count: int) -> list[Target]:
    """Evenly from all that outlines list. Constructors and `__special__` names are no choice."""
    targets: list[Target] = []
    for path in sorted(root.glob(SOURCES[name])):
        file, language = str(path.relative_to(root)), language_of(path.name)
        assert language is not None
        targets += [
            (file, found.line, found.name)
            for found in outline(language, file, path.read_bytes()).definitions
            if found.kind != "constructor" and found.name.isidentifier()
            if not found.name.endswith("__")
        ]
    return random.Random(seed).sample(targets, count)


def mend(root: Path, old: str, data: dict) -> None:
    """Does what a careless caller would with the list: renames the word on every listed line."""
    for site in data["unchanged"]:
        if site["reason"] != "prose":
            path = root / data["moved"].get(site["path"], site["path"])
            lines = path.read_bytes().split(b"\n")
            at = site["line"] - 1
            lines[at] = re.sub(rf"\b{old}\b".encode(), (old + MARK).encode(), lines[at])
            path.write_bytes(b"\n".join(lines))


async def rename_all(source: Path, root: Path, targets: list[Target]) -> list[ToolResult]:
    """One after the other, in a fresh copy."""
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(source, root)
    results, moved = [], {}
    async with open_project(root, agent="build") as project:
        for file, line, old in targets:
            place = {"file": moved.get(file, file), "line": line, "symbol": old}
            results.append(await project.call("rename_symbol", {**place, "new_name": old + MARK}))
            moved |= results[-1].data.get("moved", {})
    return results


async def judge(name: str, root: Path, targets: list[Target], known: Counter[str]) -> list[str]:
    results = await rename_all(original(name), root, targets)
    new = failures(name, root, known)
    said = "\n".join(new)
    refused = [target for target, result in zip(targets, results, strict=True) if result.is_error]
    if len(targets) > 1 and (new or refused):
        named = [t for t in targets if t in refused or re.search(rf"\b{t[2]}({MARK})?\b", said)]
        rest, half = [t for t in targets if t not in named], len(targets) // 2
        groups = [*([t] for t in named), rest] if named else [targets[:half], targets[half:]]
        return [v for group in groups if group for v in await judge(name, root, group, known)]
    verdict = "refused" if refused else "listed" if new else "clean"
    if not all(is_listed(failure, dict(results[0].data)) for failure in new):
        mend(root, targets[0][2], dict(results[0].data))
        verdict = "broken" if failures(name, root, known) else "listed"
    for (file, line, old), result in zip(targets, results, strict=True):
        left = dict(Counter(site["reason"] for site in result.data.get("unchanged", ())))
        outcome = result.text if refused else f"{result.data['total']} sites, left {left}"
        print(f"{verdict} {file}:{line} {old}: {outcome}", flush=True)
    print(*(f"    {line[:220]}\n" for line in new[:3]), sep="", end="", flush=True)
    return [verdict] * len(targets)


async def measure_renames(name: str, seed: int, count: int) -> int:
    source = original(name)
    with tempfile.TemporaryDirectory() as work:
        os.environ["XDG_CACHE_HOME"] = os.environ["XDG_DATA_HOME"] = work
        root = Path(shutil.copytree(source, Path(work) / "project"))
        known = Counter(map(essence, failures(name, root, Counter())))
        print(f"{name}: {known.total()} failures before any rename", flush=True)
        verdicts = Counter(await judge(name, root, draw(name, source, seed, count), known))
    print(name, dict(verdicts))
    return int(verdicts["broken"] > 0)


def measure_writes(name: str) -> int:
    """CPU time to check each file after a line in its middle has changed."""
    root, costs, sizes = original(name), [], []
    for path in sorted(root.glob(SOURCES[name])):
        before = path.read_bytes()
        middle = max(before.find(b"\n", len(before) // 2), 0)
        after = before[:middle] + b" " + before[middle:]
        started = time.process_time()
        damage_to(str(path.relative_to(root)), before, after)
        costs.append(1000 * (time.process_time() - started))
        sizes.append(len(before))
    p95, size = statistics.quantiles(costs, n=20)[-1], statistics.median(sizes) / 1000
    print(f"{name}: median {statistics.median(costs):.1f} ms ({size:.1f} KB), p95 {p95:.1f} ms")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("project", choices=SOURCES)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--tools", help="a folder to put first on PATH")
    parser.add_argument("--writes", action="store_true")
    options = parser.parse_args()
    if options.tools:
        os.environ["PATH"] = os.path.abspath(options.tools) + os.pathsep + os.environ["PATH"]
    if options.writes:
        return measure_writes(options.project)
    return asyncio.run(measure_renames(options.project, options.seed, options.count))


if __name__ == "__main__":
    sys.exit(main())

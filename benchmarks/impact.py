"""Plants one-line faults in a real project, and checks the tests that change_impact chooses.

``python benchmarks/impact.py PACKAGE==VERSION [--faults 30] [--seed 1]``

The package's source distribution must hold its pytest suite, and what that suite imports must be
installed. Exits 1 if the chosen tests catch under 95% of the faults that the whole suite catches.
"""

import argparse
import ast
import copy
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import anyio

import kodine
from navigation.corpora import unpack

TARGET = 0.95
NO_TESTS_RAN = 5
OPPOSITES = {
    ast.Eq: ast.NotEq,
    ast.Lt: ast.GtE,
    ast.Gt: ast.LtE,
    ast.Is: ast.IsNot,
    ast.In: ast.NotIn,
    ast.Add: ast.Sub,
    ast.Mult: ast.FloorDiv,
    ast.And: ast.Or,
}
OPPOSITES |= {second: first for first, second in OPPOSITES.items()}


class Fault(NamedTuple):
    path: str
    line: int
    start: int
    end: int
    text: str

    def planted_in(self, source: bytes) -> bytes:
        lines = source.split(b"\n")
        line = lines[self.line - 1]
        lines[self.line - 1] = line[: self.start] + self.text.encode() + line[self.end :]
        return b"\n".join(lines)


def mutations(node: ast.AST) -> Iterator[tuple[ast.AST, str]]:
    """A piece of code, and the text to put in its place."""
    match node:
        case ast.Compare(ops=[operator]) if type(operator) in OPPOSITES:
            changed = copy.copy(node)
            changed.ops = [OPPOSITES[type(operator)]()]
            yield node, f"({ast.unparse(changed)})"
        case ast.BinOp(op=operator) | ast.BoolOp(op=operator) if type(operator) in OPPOSITES:
            changed = copy.copy(node)
            changed.op = OPPOSITES[type(operator)]()
            yield node, f"({ast.unparse(changed)})"
        case ast.Constant(value=bool(value)):
            yield node, str(not value)
        case ast.Constant(value=int(value)):
            yield node, str(value + 1)
        case ast.If(test=test) | ast.IfExp(test=test):
            yield test, f"(not ({ast.unparse(test)}))"
        case ast.Return(value=ast.expr() as value) if ast.unparse(value) != "None":
            yield value, "None"
        case ast.Expr(value=ast.Call()) | ast.AugAssign() | ast.Raise():
            yield node, "pass"


def all_faults(root: Path, package: Path) -> list[Fault]:
    faults = []
    for file in sorted(package.rglob("*.py")):
        path = file.relative_to(root).as_posix()
        if "tests" in file.relative_to(root).parts:
            continue
        for node in ast.walk(ast.parse(file.read_bytes())):
            faults += [
                Fault(path, old.lineno, old.col_offset, old.end_col_offset, text)
                for old, text in mutations(node)
                if old.lineno == old.end_lineno
            ]
    return faults


class Suite:
    def __init__(self, root: Path, package: Path) -> None:
        self._root = root
        self._environment = {**os.environ, "PYTHONPATH": str(package.parent)}
        self._seconds = 600.0
        self.tests = [line for line in self._run("--collect-only").splitlines() if "::" in line]
        started = time.monotonic()
        report = self._run("-rfE", "--tb=no").splitlines()
        self._seconds = 20 + 5 * (time.monotonic() - started)
        broken = [line.split()[1] for line in report if line.startswith(("FAILED", "ERROR"))]
        self._skipped = [f"--deselect={name.partition('[')[0]}" for name in broken]
        if not self.tests or self.fails([]):
            sys.exit("The suite does not pass here:\n" + "\n".join(report[-20:]))

    def fails(self, targets: list[str]) -> bool:
        try:
            code = self._pytest("-x", "--tb=no", *self._skipped, *targets).returncode
        except subprocess.TimeoutExpired:
            return True
        return code not in (0, NO_TESTS_RAN)

    def share(self, targets: list[str]) -> float:
        starts = tuple(target + mark for target in targets for mark in ("/", "::", "["))
        chosen = [t for t in self.tests if "." in targets or t in targets or t.startswith(starts)]
        return len(chosen) / len(self.tests)

    def _run(self, *arguments: str) -> str:
        done = self._pytest(*arguments)
        return done.stdout + done.stderr

    def _pytest(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        options = ["-q", "-o", "addopts=", "-p", "no:cacheprovider", "-p", "no:xdist"]
        return subprocess.run(
            [sys.executable, "-m", "pytest", *options, *arguments],
            cwd=self._root,
            env=self._environment,
            capture_output=True,
            text=True,
            timeout=self._seconds,
        )


def rewrite(file: Path, content: bytes) -> None:
    file.write_bytes(content)
    # Python would trust bytecode from the same second, if the size is the same too.
    for cached in file.parent.glob(f"__pycache__/{file.stem}.*"):
        cached.unlink()


async def measure(root: Path, package: Path, count: int, seed: int) -> bool:
    suite = Suite(root, package)
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    for step in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Start"]):
        subprocess.run(["git", *step], cwd=root, check=True)
    caught, missed, shares = 0, 0, []
    async with kodine.open_project(root) as project:
        for fault in random.Random(seed).sample(all_faults(root, package), count):
            original = (root / fault.path).read_bytes()
            rewrite(root / fault.path, fault.planted_in(original))
            result = await project.call("change_impact", {"limit": 5000})
            if result.is_error:
                raise RuntimeError(f"change_impact failed on {fault}: {result.text}")
            answer = result.data
            # An answer that calls itself incomplete asks for the whole suite.
            targets = [test["target"] for test in answer["tests"]] if answer["complete"] else ["."]
            shares.append(suite.share(targets))
            whole = [] if "." in targets else targets
            if targets and suite.fails(whole):
                verdict, caught = "caught", caught + 1
            elif "." not in targets and suite.fails([]):
                verdict, missed = "MISSED", missed + 1
            else:
                verdict = "unseen"
            rewrite(root / fault.path, original)
            if verdict == "caught" and whole and shares[-1] < 1 and suite.fails(whole):
                raise RuntimeError(f"The tests chosen for {fault} fail without it too.")
            print(
                f"{verdict} {shares[-1]:4.0%} {fault.path}:{fault.line} {fault.text[:50]}",
                flush=True,
            )
    print(
        f"The suite ({len(suite.tests)} tests) catches {caught + missed} of {count} faults, and "
        f"the chosen tests {caught} of those. Share of the suite chosen: mean "
        f"{statistics.mean(shares):.0%}, median {statistics.median(shares):.0%}."
    )
    return caught >= TARGET * (caught + missed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", help="such as marshmallow==4.4.0")
    parser.add_argument("--faults", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    name, _, version = options.release.partition("==")
    source = {"kind": "sdist", "package": name, "strip": 1, "keep": "*"}
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as work:
        root = unpack({"source": source, "version": version, "suffix": ".py"}, Path(work))
        (root / ".gitignore").write_text("__pycache__/\n")
        package = next(p for p in (root / "src" / name, root / name) if p.is_dir())
        os.environ |= {"XDG_CACHE_HOME": f"{work}/cache", "XDG_DATA_HOME": f"{work}/data"}
        is_met = anyio.run(measure, root, package, options.faults, options.seed)
    sys.exit(0 if is_met else 1)


if __name__ == "__main__":
    main()

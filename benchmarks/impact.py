"""Plants one-line faults in a real project, and checks the tests that change_impact chooses.

usage: python benchmarks/impact.py PACKAGE==VERSION [--faults 30] [--seed 1]
       python benchmarks/impact.py FOLDER --package NAME --python VENV/bin/python

The project is a source distribution with its pytest suite, or a copy of a git repository's HEAD.
What the suite imports must be installed for that Python. Faults are drawn from the code that the
suite executes. Which tests catch each is learnt once, and kept in ~/.cache/kodine-benchmarks.

Exits 1 if an answer is incomplete, or if the chosen tests catch under 95% of the faults that the
whole suite catches. Needs Linux and iproute2, since the tests run with no network.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from faults.planting import Fault, planted
from faults.truth import Suite, Truth, within
from navigation.corpora import unpack

sys.path.insert(0, str(Path(__file__).parent / "compare"))
from bench import isolate, served

from support.command import KODINE, git

TARGET = 0.95
KEPT = Path.home() / ".cache/kodine-benchmarks"


class Choice(NamedTuple):
    """How one list of tests did against one fault."""

    catches: bool
    share: float

    def __str__(self) -> str:
        return f"{'caught' if self.catches else 'passed'} {self.share:4.0%}"


def judge(truth: Truth, fault: Fault, tests: list[dict[str, str]]) -> Choice:
    targets = [test["target"] for test in tests]
    share = len(within(targets, truth.tests)) / len(truth.tests)
    return Choice(truth.catches(fault, targets), share)


def summary(title: str, choices: list[Choice], catchable: int) -> str:
    shares = [choice.share for choice in choices]
    caught = sum(choice.catches for choice in choices)
    return (
        f"{title} catch {caught} of {catchable} ({caught / catchable:.0%}). Share of the suite: "
        f"mean {statistics.mean(shares):.0%}, median {statistics.median(shares):.0%}."
    )


def learn(truth: Truth) -> list[Fault]:
    """Returns the faults that the whole suite catches."""
    truth.screen()
    catchable = []
    for number, fault in enumerate(truth.faults, 1):
        print(f"Fault {number} of {len(truth.faults)}", end="\r", file=sys.stderr, flush=True)
        if truth.catches(fault, ["."]):
            catchable.append(fault)
    print(
        f"The suite ({len(truth.tests)} tests) catches {len(catchable)} of "
        f"{len(truth.faults)} faults.",
        flush=True,
    )
    if not catchable:
        sys.exit("There is nothing to judge. Plant more faults.")
    return catchable


def measure(root: Path, truth: Truth, catchable: list[Fault]) -> bool:
    every, sure, answers = [], [], []
    subprocess.run([KODINE, "index"], cwd=root, check=True, capture_output=True)
    with served(root, "--structured") as client:
        for fault in truth.faults:
            with planted(root, fault):
                started = time.perf_counter()
                result = client.call("change_impact", limit=5000)
                seconds = time.perf_counter() - started
            if result.get("isError"):
                raise RuntimeError(f"change_impact failed on {fault}: {result}")
            answer = result["structuredContent"]
            if {change["path"] for change in answer["changed"]} != {fault.path}:
                raise RuntimeError(f"change_impact took {fault} for {answer['changed']}.")
            answers.append(answer)
            tests = answer["tests"]
            every.append(judge(truth, fault, tests))
            sure.append(judge(truth, fault, [t for t in tests if t["certainty"] != "possible"]))
            verdict = "caught" if every[-1].catches else "MISSED"
            print(
                f"{verdict if fault in catchable else 'unseen'} {every[-1].share:4.0%}, sure tests "
                f"{sure[-1]}, {'complete' if answer['complete'] else 'INCOMPLETE'} in "
                f"{seconds:.2f} s: {fault.path}:{fault.line} {fault.text[:50]}",
                flush=True,
            )
    complete = sum(answer["complete"] for answer in answers)
    print(f"{complete} of {len(answers)} answers are complete.")
    print(summary("The chosen tests", every, len(catchable)))
    print(summary("The sure ones alone", sure, len(catchable)))
    caught = sum(choice.catches for choice in every)
    return complete == len(answers) and caught >= TARGET * len(catchable)


def check_out(project: str, work: Path) -> Path:
    """Returns a git work tree of the project, inside `work`."""
    if Path(project).is_dir():
        git(work, "clone", "-q", str(Path(project).resolve()), "tree")
        return work / "tree"
    name, _, version = project.partition("==")
    source = {"kind": "sdist", "package": name, "strip": 1, "keep": "*"}
    root = unpack({"source": source, "version": version, "suffix": ".py"}, work)
    (root / ".gitignore").write_text("__pycache__/\n")
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        git(root, *step)
    return root


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("project", help="a git repository, or a release such as marshmallow==4.4.0")
    parser.add_argument("--package", help="where to plant faults; by default the project's name")
    parser.add_argument("--python", type=Path, default=sys.executable, help="runs the tests")
    parser.add_argument("--faults", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--learn", action="store_true", help="stop before asking Kodine")
    options = parser.parse_args()
    name = options.package or Path(options.project.partition("==")[0]).resolve().name
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as work:
        root = check_out(options.project, Path(work))
        package = next((p for p in (root / "src" / name, root / name) if p.is_dir()), None)
        if package is None:
            parser.error(f"The project has no folder {name}. Name one with --package.")
        tree = git(root, "rev-parse", "HEAD^{tree}")[:12]
        file = KEPT / f"{name}-{tree}-seed{options.seed}-faults{options.faults}.json"
        isolate(Path(work))
        suite = Suite(root, package, options.python.absolute())
        truth = Truth(suite, options.faults, options.seed, file)
        catchable = learn(truth)
        return options.learn or measure(root, truth, catchable)


if __name__ == "__main__":
    sys.exit(not main())

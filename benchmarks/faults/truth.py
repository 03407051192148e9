"""Learns which tests catch each fault, without running the whole suite for each.

One run with probes in place of the faults tells which tests reach which. Code that runs during an
import, or in a shared fixture, counts as reached by every test that could share it. Only the files
of those tests are then run with the fault. That overlooks a test which fails only because another
file's test left it a wrong value, in a cache or a database.

The faults that every test reaches are first planted together, and a test that passes then is taken
to pass with each alone. That overlooks two faults that cancel each other.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from faults.planting import Fault, draw, planted

MAX_FAILURES = 15
"""A run stops after so many. The tests that it left are run only if a verdict needs them."""
PROBES_A_FAULT = 4
OFFLINE = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


def within(targets: Iterable[str], tests: Iterable[str]) -> list[str]:
    """Returns the tests that these folders, files, classes and tests select."""
    names = {target.rstrip("/") for target in targets}
    starts = tuple(name + mark for name in names for mark in ("/", "::", "["))
    return [test for test in tests if "." in names or test in names or test.startswith(starts)]


def files_of(tests: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(test.partition("::")[0] for test in tests))


class Run(NamedTuple):
    started: list[str]
    failed: list[str]
    reached: list[tuple[int, str]]
    output: str


@dataclass(frozen=True)
class Suite:
    """A project's pytest suite, run with no network and a cleared environment."""

    root: Path
    package: Path
    python: Path

    def run(self, tests: list[str] | None, seconds: float) -> Run:
        """Runs these tests, or with None the whole suite to its end."""
        options = ["-q", "--tb=line", "-o", "addopts=", "--continue-on-collection-errors"]
        options += ["-p", "no:cacheprovider", "-p", "no:xdist", "-p", "fault_recorder"]
        if tests is not None:
            options += [f"--maxfail={MAX_FAILURES}", *files_of(tests)]
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            Path(folder, "wanted").write_text(json.dumps(tests))
            Path(folder, "log").touch()
            search_path = f"{self.package.parent}{os.pathsep}{Path(__file__).parent / 'plugin'}"
            environment = {"PATH": os.environ["PATH"], "PYTHONPATH": search_path}
            environment |= {"HOME": folder, "FAULT_FOLDER": folder, "PYTHONHASHSEED": "0"}
            try:
                done = subprocess.run(
                    [*OFFLINE, self.python, "-m", "pytest", *options],
                    cwd=self.root,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=seconds,
                )
                code, output = done.returncode, (done.stdout + done.stderr).decode(errors="replace")
            except subprocess.TimeoutExpired:
                code, output = None, "Time ran out."
            events = [json.loads(line) for line in Path(folder, "log").read_text().splitlines()]
        subprocess.run(["git", "clean", "-qfdx", "-e", "__pycache__"], cwd=self.root, check=True)
        started = [event[1] for event in events if event[0] == "started"]
        failed = [event[1] for event in events if event[0] == "failed"]
        if code != 0 and not failed:
            # The last test hung or crashed, or else a conftest.py could not be imported.
            failed = started[-1:] or ["."]
        reached = [(event[1], event[2]) for event in events if event[0] == "reached"]
        return Run(started, within(failed, tests or started), reached, output)


class Truth:
    """What is known of each fault. It is kept in `file`, so that no test is run twice for one."""

    def __init__(self, suite: Suite, count: int, seed: int, file: Path) -> None:
        self._suite, self._file = suite, file
        self._known = json.loads(file.read_text()) if file.exists() else self._survey(count, seed)
        self._save()
        self.tests: list[str] = self._known["tests"]
        """Those that pass here without a fault."""
        self._entries = {Fault(*entry["fault"]): entry for entry in self._known["faults"]}
        self.faults = list(self._entries)
        self._patience = 60 + 4 * self._known["seconds"]

    def catches(self, fault: Fault, targets: Collection[str]) -> bool:
        """Tells whether any test under `targets` fails with the fault, which is not yet planted."""
        entry = self._entries[fault]
        reaching = within(entry["reached_by"], self.tests)
        chosen = set(within(targets, reaching))
        # A test may fail through what its neighbours left, which counts if they are chosen too.
        whole_files = set(files_of(chosen)).difference(files_of(set(reaching) - chosen))
        chosen.update(within(targets, within(whole_files, self.tests)))
        while not chosen.intersection(entry["failed"]):
            if not (untried := chosen.difference(entry["passed"])):
                return False
            # Whole files are run, since a test may rely on those before it.
            self._try(fault, within(files_of(untried), self.tests))
        return True

    def screen(self) -> None:
        """Runs the suite once for all the faults that every test reaches, but few tests catch."""
        unsettled = [
            fault
            for fault, entry in self._entries.items()
            if "." in entry["reached_by"] and not entry["failed"]
            if len(entry["passed"]) < len(self.tests) / 2
        ]
        # A fault that breaks everything would hide the others, and one file is enough to show it.
        first_file = files_of(self.tests[:1])
        self._try_together([fault for fault in unsettled if not self.catches(fault, first_file)])

    def _try_together(self, faults: list[Fault]) -> None:
        """If so many tests fail that the run stops, each half of the faults is tried by itself."""
        if len(faults) < 2:
            return
        with planted(self._suite.root, *faults):
            run = self._suite.run(self.tests, self._patience)
        passed = set(run.started).difference(within(files_of(run.failed), self.tests))
        for entry in map(self._entries.__getitem__, faults):
            entry["passed"] = sorted(passed.union(entry["passed"]))
        self._save()
        if len(run.started) < len(self.tests):
            self._try_together(faults[: len(faults) // 2])
            self._try_together(faults[len(faults) // 2 :])

    def _try(self, fault: Fault, tests: list[str]) -> None:
        entry = self._entries[fault]
        with planted(self._suite.root, fault):
            run = self._suite.run(tests, self._patience)
        failed = set(run.failed)
        if failed:
            # With no test started, one file is enough to show that the fault is the cause.
            files = files_of(run.failed if run.started else run.failed[:1])
            control = self._suite.run(within(files, self.tests), self._patience)
            if not control.started:
                sys.exit(f"The tests do not start without the fault either:\n{control.output}")
            failed -= set(control.failed)
        elif not set(tests).issubset(run.started):
            sys.exit(f"Some of the tests did not run with {fault}:\n{run.output}")
        tried = {*run.started, *run.failed}
        entry["failed"] = sorted(failed.union(entry["failed"]))
        entry["passed"] = sorted((tried - failed).union(entry["passed"]))
        self._save()

    def _survey(self, count: int, seed: int) -> dict[str, Any]:
        """Runs the suite once with probes, and keeps the first `count` faults that it reaches."""
        root, started = self._suite.root, time.monotonic()
        faults = draw(root, self._suite.package, PROBES_A_FAULT * count, seed)
        probes = [f.as_probe(n, (root / f.path).read_bytes()) for n, f in enumerate(faults)]
        with planted(root, *probes):
            run = self._suite.run(None, 3600)
        tests = [test for test in run.started if test not in run.failed]
        if len(tests) <= 0.8 * len(run.started):
            sys.exit(f"The suite does not pass here:\n{run.output[-3000:]}")
        entries = []
        for number, fault in enumerate(faults):
            owners = sorted({owner for probe, owner in run.reached if probe == number})
            if within(owners, tests):
                entries.append({"fault": fault, "reached_by": owners, "failed": [], "passed": []})
        if len(entries) < count:
            sys.exit(f"The suite reaches only {len(entries)} of {len(faults)} faults.")
        seconds = time.monotonic() - started
        return {"tests": tests, "broken": run.failed, "seconds": seconds, "faults": entries[:count]}

    def _save(self) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        draft = self._file.with_suffix(".draft")
        draft.write_text(json.dumps(self._known))
        draft.replace(self._file)

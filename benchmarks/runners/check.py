"""Runs every sample project under its real test runner, and checks what run_tests says.

Usage: python benchmarks/runners/check.py [RUNNER ...], after sourcing .ci/toolchains.sh.
"""

import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import anyio
import psutil

import kodine

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from shell.samples import CASES, SAMPLES, check, check_targets
from support.command import write


def processes_in(root):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if Path(process.cwd()).is_relative_to(root):
                found.append(process.cmdline())
    return found


async def check_runner(name, scratch):
    """All cases share one folder, so each run meets the reports of the one before."""
    root, sample, wrong = scratch / name, SAMPLES[name], 0
    root.mkdir()
    for case in (*CASES, "targets", "hanging"):
        hang_limit = 30 if name in ("maven", "gradle") else 10
        write(scratch, {"limits.json": {"tests": {"timeout": hang_limit}}})
        config = scratch / "limits.json" if case == "hanging" else None
        started, verdict = time.monotonic(), "right"
        async with kodine.open_project(root, agent="build", config=config) as project:
            try:
                if case == "targets":
                    await check_targets(project, root, sample)
                else:
                    await check(project, root, sample, case)
                assert not (left := processes_in(root)), f"left running: {left}"
            except AssertionError as error:
                verdict, wrong = f"WRONG\n{error}", wrong + 1
        print(f"{name:8}{case:9}{time.monotonic() - started:5.1f} s  {verdict}", flush=True)
    return wrong


async def main():
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ("CONFIG", "DATA", "CACHE"):
            os.environ[f"XDG_{kind}_HOME"] = f"{scratch}/{kind.lower()}"
        names = sys.argv[1:] or SAMPLES
        return sum([await check_runner(name, Path(scratch).resolve()) for name in names])


if __name__ == "__main__":
    sys.exit(bool(anyio.run(main)))

"""Measures what `run_command` costs in a large git project, beside another release of Kodine.

usage: python benchmarks/commands.py PROJECT OTHER_KODINE

PROJECT is a git work tree that may be written to, and OTHER_KODINE is the other `kodine` program.
Every figure is CPU time, summed over the process tree, with background work included.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parent / "compare"))
from bench import Row, answer, cpu_seconds, memory_mb, served, settle

from support.command import KODINE

CALLS = 20
PAUSE_SECONDS = 1
"""Between calls, so that one call's background work is not merged with the next one's."""
SCRATCH_FILE = "benchmark-scratch.txt"


def spent(pid):
    total, process = 0.0, psutil.Process(pid)
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):
            total += sum(member.cpu_times()[:4])
    return total


def cost_of_each(client, commands):
    before = spent(client.process.pid)
    for command in commands:
        answer(client, "run_command", command=command)
        time.sleep(PAUSE_SECONDS)
    settle(client.process.pid)
    return (spent(client.process.pid) - before) / len(commands)


def measure(program, root):
    figures = {}
    cpu_seconds([program, "index"], root)
    with served(root, argv=[program, "mcp", "--agent", "build"]) as client:
        # The index and the watcher start a moment after the client has connected.
        time.sleep(5)
        settle(client.process.pid)
        figures["The first command of a session"] = cost_of_each(client, ["true"])
        figures["`run_command true`"] = cost_of_each(client, ["true"] * CALLS)
        writes = [f"echo {number} > {SCRATCH_FILE}" for number in range(CALLS // 2)]
        figures["A command that writes one file"] = cost_of_each(client, writes)
        figures["Memory after these"] = memory_mb(client.process.pid)
    (root / SCRATCH_FILE).unlink()
    call = [program, "call", "run_command", "command=true", "--agent", "build"]
    figures["`kodine call run_command`"] = statistics.median(
        cpu_seconds(call, root) for _ in range(5)
    )
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("project", type=Path)
    parser.add_argument("other_kodine", type=Path)
    options = parser.parse_args()
    results = []
    for program in (KODINE, str(options.other_kodine.absolute())):
        with tempfile.TemporaryDirectory() as home:
            path = os.environ["PATH"]
            os.environ.clear()
            os.environ.update(PATH=path, HOME=home, OLLAMA_HOST="")
            results.append(measure(program, options.project.resolve()))
    ours, theirs = results
    rows = [
        Row(
            name,
            "MB" if name.startswith("Memory") else "s",
            ours[name],
            "the other",
            theirs[name],
            0.1 if name == "`run_command true`" else None,
        )
        for name in ours
    ]
    print(*rows, sep="\n")
    return any(row.is_missed for row in rows)


if __name__ == "__main__":
    sys.exit(main())

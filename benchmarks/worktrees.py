"""Times what isolation adds to a task: making its worktree, finding its change and removing it.

Usage: python benchmarks/worktrees.py REPOSITORY
"""

import os
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import anyio

from kodine.agent.isolation.working import Isolation
from kodine.config.options import ConfigOptions
from kodine.events import Child, Origin
from kodine.host import open_host
from kodine.tools.user import Nobody

RUNS = 5
samples: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)


@contextmanager
def timed(step: str) -> Iterator[None]:
    """Notes the wall time, and the CPU time of this process and of git."""
    wall, cpu = time.monotonic(), sum(os.times()[:4])
    yield
    samples[step].append((time.monotonic() - wall, sum(os.times()[:4]) - cpu))


async def main(root: Path) -> None:
    async with open_host(ConfigOptions(root)) as host:
        ctx = await host.context(Origin("benchmark", "build"), host.new_caller(), Nobody())
        for _ in range(RUNS):
            with timed("set-up"):
                isolation = await Isolation.open(Child("benchmark", "", "general", ""), ctx)
            with timed("compare and remove"):
                await isolation.apply()
    print(f"{len(isolation.worktree.facts.base):,} files, median of {RUNS} runs")
    for step, times in samples.items():
        wall, cpu = map(statistics.median, zip(*times, strict=True))
        print(f"{step}: {wall:.2f} s, {cpu:.2f} s of CPU")


if __name__ == "__main__":
    anyio.run(main, Path(sys.argv[1]).resolve())

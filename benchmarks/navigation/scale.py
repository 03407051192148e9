"""Measure how the index grows: with ten copies of Django, and over 1,000 edits.

    python benchmarks/navigation/scale.py [copies|rounds]

Exit 0 means that every ratio is within its limit.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

import corpora
import psutil

from support.command import KODINE, eventually, write
from support.mcp_client import Mcp, text_of

COPIES, ROUNDS, REPEATS = 10, 1000, 200
LIMITS = {"index CPU s": 12, "index MB": 12, "memory MB": 12, "symbols ms": 2, "references ms": 2}
FLAT = 1.1
# A name that only one copy has, so that both sizes give the same hits.
PROBE = {"probe.py": "class Probe: ...\n", "probed.py": "from probe import Probe\nProbe()\n"}


def megabytes(server: Mcp) -> float:
    top = psutil.Process(server.process.pid)
    return float(sum(p.memory_info().rss for p in (top, *top.children(recursive=True))) / 1e6)


def warm_milliseconds(server: Mcp, tool: str, **arguments: str) -> float:
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        result = server.call(tool, **arguments)
        times.append(time.perf_counter() - started)
        assert text_of(result).startswith("probe"), result
    return median(times) * 1000


def measure(work: Path, copies: int) -> dict[str, float]:
    root, django = work / f"x{copies}", corpora.ensure("django")
    for number in range(copies):
        shutil.copytree(django, root / f"copy{number}")
    write(root, PROBE)
    os.environ["XDG_CACHE_HOME"] = str(cache := work / f"cache{copies}")
    before = sum(os.times()[2:4])
    subprocess.run([KODINE, "index"], cwd=root, check=True, capture_output=True)
    figures = {"index CPU s": sum(os.times()[2:4]) - before}
    figures["index MB"] = sum(file.stat().st_size for file in cache.rglob("*.sqlite*")) / 1e6
    with Mcp(root) as server:
        top = psutil.Process(server.process.pid)
        eventually(top.children)
        # It is warm once the watcher is up and the start-up checks are over.
        eventually(lambda: top.cpu_percent(3) < 3, seconds=300)
        figures["symbols ms"] = warm_milliseconds(server, "find_symbols", name="Probe")
        figures["references ms"] = warm_milliseconds(server, "find_references", symbol="Probe")
        figures["memory MB"] = megabytes(server)
    return figures


def copies(work: Path) -> bool:
    one, many = measure(work, 1), measure(work, COPIES)
    for name, limit in LIMITS.items():
        ratio = many[name] / one[name]
        print(f"{name}: {one[name]:.1f}, then {many[name]:.1f}: {ratio:.2f}x (limit {limit}x)")
    return all(many[name] <= one[name] * limit for name, limit in LIMITS.items())


def rounds(work: Path) -> bool:
    root = Path(shutil.copytree(corpora.ensure("rich"), work / "rich"))
    write(root, PROBE)
    os.environ["XDG_CACHE_HOME"] = str(work / "cache")
    padding = (root / "rich/panel.py").read_text(encoding="utf-8")
    sizes = []
    with Mcp(root, "--agent", "build") as server:
        for number in range(ROUNDS):
            content = f"{padding}\nfrom probe import Probe\ndef round{number}(): Probe()\n"
            server.call("write_file", path="probed.py", content=content)
            assert f"in round{number}:" in text_of(server.call("find_references", symbol="Probe"))
            sizes.append(megabytes(server))
    early, late = median(sizes[100:200]), median(sizes[-100:])
    print(f"memory MB: {early:.1f} in rounds 100-200, {late:.1f} in the last 100 (limit {FLAT}x)")
    return late <= early * FLAT


def main(*names: str) -> int:
    parts = {"copies": copies, "rounds": rounds}
    with tempfile.TemporaryDirectory() as work:
        os.environ["XDG_DATA_HOME"] = f"{work}/data"
        met = [parts[name](Path(work)) for name in names or parts]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

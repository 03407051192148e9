"""How the index grows: with ten copies of Django, and over 1,000 edits."""

import statistics
import time
from pathlib import Path

from bench import Row, answer, cpu_seconds, disk_mb, median_ms, memory_mb, served, settle

from support.command import KODINE, write

# A name that only one copy has, so that both sizes give the same hits.
PROBE = {"only/lone.py": "class Lonely: ...\n", "only/use.py": "from lone import Lonely\n"}


def at_size(bench, copies):
    bench.clear_cache()
    root = bench.tree(f"times{copies}", copies)
    write(root, PROBE)
    cpu, disk = cpu_seconds([KODINE, "index"], root), disk_mb(Path.home() / ".cache/kodine")
    with served(root) as client:
        answer(client, "find_symbols", name="Lonely")
        time.sleep(2)
        settle(client.process.pid)
        symbols = median_ms(lambda: answer(client, "find_symbols", name="Lonely"), 201)
        references = median_ms(lambda: answer(client, "find_references", symbol="Lonely"), 201)
        return cpu, disk, memory_mb(client.process.pid), symbols, references


def copies(bench):
    measures = [("index CPU", "s", 12), ("index disk", "MB", 12), ("memory", "MB", 12)]
    measures += [("`find_symbols`", "ms", 2), ("`find_references`", "ms", 2)]
    for (name, unit, share), one, ten in zip(
        measures, at_size(bench, 1), at_size(bench, 10), strict=True
    ):
        yield Row(f"Ten copies: {name}", unit, ten, "one copy", one, share)


def rounds(bench):
    root, sizes = bench.tree("times1"), []
    write(root, PROBE)
    padding = (root / "django/core/paginator.py").read_text()
    with served(root, "--agent", "build") as client:
        for number in range(1000):
            content = f"{padding}\nfrom lone import Lonely\ndef round{number}(): Lonely()\n"
            answer(client, "write_file", path="only/edited.py", content=content)
            assert f"in round{number}:" in answer(client, "find_references", symbol="Lonely")
            sizes.append(memory_mb(client.process.pid))
    early, late = statistics.median(sizes[100:200]), statistics.median(sizes[-100:])
    yield Row("Memory after 1,000 edits and queries", "MB", late, "after 200", early, 1.1)

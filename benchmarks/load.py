"""50 clients make 10,000 mixed calls to one server on loopback.

usage: python benchmarks/load.py [CALLS]

Half use the handshake era and half are stateless. Each edits its own line of one shared file, so a
lost edit shows in that line's final count.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import anyio
import mcp
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.command import write
from support.http_server import Hosted

CLIENTS = 50


def calls_of(client, count):
    for step in range(count):
        done = step // 5
        edit = {"old_string": f"c{client}={done};", "new_string": f"c{client}={done + 1};"}
        rare = ("run_command", {"command": "echo hi"}) if done % 4 == 0 else ("list_files", {})
        yield [
            ("edit_file", {"path": "counters.txt", **edit}),
            ("read_file", {"path": f"m{client}.py"}),
            ("find_symbols", {"name": f"Thing{client}"}),
            ("search_files", {"pattern": f"Thing{client}\\b"}),
            rare if done % 2 == 0 else ("find_references", {"symbol": f"Thing{client}"}),
        ][step % 5]


async def load(server, each):
    times, errors, memory = [], [], []
    process = psutil.Process(server.process.pid)

    async def work(number):
        mode = "legacy" if number % 2 else "auto"
        async with mcp.Client(f"{server.url}/mcp?client={number}", mode=mode) as client:
            for name, arguments in calls_of(number, each):
                started = time.perf_counter()
                result = await client.call_tool(name, arguments)
                times.append(time.perf_counter() - started)
                errors.extend(result.content if result.is_error else ())
                if len(times) % (CLIENTS * each // 10) == 0:
                    memory.append(round(process.memory_info().rss / 1e6))

    async with anyio.create_task_group() as clients:
        for number in range(CLIENTS):
            clients.start_soon(work, number)
    return times, errors, memory


def main(total="10000"):
    each = int(total) // CLIENTS // 5 * 5
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "project")
        os.environ.update({f"XDG_{kind}_HOME": scratch for kind in ("CONFIG", "DATA", "CACHE")})
        write(root, {f"m{n}.py": f"class Thing{n}: ...\n\nThing{n}()\n" for n in range(CLIENTS)})
        write(root, {"counters.txt": "".join(f"c{n}=0;\n" for n in range(CLIENTS))})
        with Hosted(root, "--agent", "build") as server:
            started = time.perf_counter()
            times, errors, memory = anyio.run(load, server, each)
            elapsed = time.perf_counter() - started
        counts = (root / "counters.txt").read_text().split()
    lost = sum(line != f"c{n}={each // 5};" for n, line in enumerate(counts))
    cuts = statistics.quantiles(times, n=100)
    print(f"{len(times)} calls in {elapsed:.0f} s: {len(errors)} errors, {lost} lines lost an edit")
    print(f"median {cuts[49] * 1000:.0f} ms, 99th percentile {cuts[98] * 1000:.0f} ms")
    print(f"server MB at each tenth: {memory}", *errors[:3], sep="\n")
    return int(bool(errors or lost))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""Checks that files near the size limit cost bounded memory and linear time, with no index.

usage: python benchmarks/big_files.py

Exits 1 if an answer is wrong, if the server needs half as much memory again for four large
modules as for one, or if a bundle of four times the size takes over six times as long.
"""

import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "compare"))
from answers import ask
from bench import Usage, isolate, served

from support.command import write

CACHE = "export class Cache { get(key) {} }\nnew Cache().get(1)\n"


def tables(count):
    """Returns modules of 1.9 MB, and one that calls a method of each."""
    rows = "".join(f"    'key{number}': {number},\n" for number in range(85_000))
    module = f"class Table:\n    def run(self): ...\nROWS = {{\n{rows}}}\n"
    calls = "".join(f"import table{n}\ntable{n}.Table().run()\n" for n in range(count))
    app = f"class A:\n    def run(self): ...\nA().run()\n{calls}"
    return {"app.py": app, **{f"table{n}.py": module for n in range(count)}}


def bundle(count):
    functions = "".join(f"function f{n}(e,t){{return e.get(t)+t.size}}" for n in range(count))
    return {"cache.js": CACHE, "bundle.js": functions}


def measure(root, files, symbol, total):
    """Returns the seconds and the server's own peak memory. It exits on a wrong answer."""
    write(root, files)
    with served(root, "--structured") as client, Usage(client.process.pid) as usage:
        answer = ask(client, "find_references", symbol=symbol)
        status = Path(f"/proc/{client.process.pid}/status").read_text()
    own_mb = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1000
    memory = f"{own_mb:.0f} MB, or {usage.peak_mb:.0f} MB with its workers"
    print(f"{root.name}: {answer.seconds:.2f} s, {memory}", flush=True)
    if answer.flaw or answer.data["total"] != total:
        sys.exit(answer.flaw or f"There are {answer.data['total']} hits, and should be {total}.")
    return answer.seconds, own_mb


def main():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        isolate(scratch := Path(folder))
        one, four = (measure(scratch / f"{n} tables", tables(n), "A.run", 1)[1] for n in (1, 4))
        small, large = (
            measure(scratch / f"{count} functions", bundle(count), "Cache.get", 1 + count)[0]
            for count in (5_000, 20_000)
        )
    return four > 1.5 * one or large > 6 * small


if __name__ == "__main__":
    sys.exit(main())

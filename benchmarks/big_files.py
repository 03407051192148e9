"""Checks that files near the size limit cost bounded memory and linear time, with no index.

usage: python benchmarks/big_files.py

Exits 1 if an answer is wrong, if four large modules take over 600 MB, or if a bundle of four times
the size takes over six times as long.
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "compare"))
from answers import ask
from bench import Usage, isolate, served

from support.command import write

LIMIT_MB = 600
CACHE = "export class Cache { get(key) {} }\nnew Cache().get(1)\n"


def tables():
    """Returns four modules of 1.9 MB, and one that calls a method of each."""
    rows = "".join(f"    'key{number}': {number},\n" for number in range(85_000))
    module = f"class Table:\n    def run(self): ...\nROWS = {{\n{rows}}}\n"
    calls = "".join(f"import table{n}\ntable{n}.Table().run()\n" for n in range(4))
    app = f"class A:\n    def run(self): ...\nA().run()\n{calls}"
    return {"app.py": app, **{f"table{n}.py": module for n in range(4)}}


def bundle(count):
    functions = "".join(f"function f{n}(e,t){{return e.get(t)+t.size}}" for n in range(count))
    return {"cache.js": CACHE, "bundle.js": functions}


def measure(root, files, symbol, total):
    """Returns the seconds and the peak memory of the first question. It exits if that is wrong."""
    write(root, files)
    with served(root, "--structured") as client, Usage(client.process.pid) as usage:
        answer = ask(client, "find_references", symbol=symbol)
    print(f"{root.name}: {answer.seconds:.2f} s, at most {usage.peak_mb:.0f} MB", flush=True)
    if answer.flaw or answer.data["total"] != total:
        sys.exit(answer.flaw or f"There are {answer.data['total']} hits, and should be {total}.")
    return answer.seconds, usage.peak_mb


def main():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        isolate(scratch := Path(folder))
        _, peak_mb = measure(scratch / "four tables", tables(), "A.run", 1)
        small, large = (
            measure(scratch / f"{count} functions", bundle(count), "Cache.get", 1 + count)[0]
            for count in (5_000, 20_000)
        )
    return peak_mb > LIMIT_MB or large > 6 * small


if __name__ == "__main__":
    sys.exit(main())

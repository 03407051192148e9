"""Asks change_impact about functions drawn with a seed from applications.

usage: python benchmarks/applications.py FOLDER ... [--count 4] [--seed 1] [--no-index]

The functions of each folder are in its main language: Python, Java or TypeScript. None is test
code, and Kodine has no part in the draw. Nothing is written to the folders.
Exits 1 if any answer is incomplete.
"""

import argparse
import ast
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "compare"))
from answers import PAGE, ask
from bench import isolate, served
from questions import FUNCTIONS

from support.command import KODINE

TEST_CODE = re.compile(r"(^|/)(tests?|__tests__|e2e|[\w-]+-tests)/|\.(test|spec)\.|(^|/)test_")
JAVA_METHOD = re.compile(r"^    (?:public|protected|private) [^=(;\n]*[\w>\]] ([a-z]\w*)\(", re.M)
TYPESCRIPT_FUNCTION = re.compile(
    r"^(?:export )?(?:(?:async )?function (\w+)|const (\w+) = (?:async )?\()", re.M
)


def python_functions(file):
    for node in ast.parse(file.read_bytes()).body:
        if isinstance(node, FUNCTIONS):
            yield node.name
        elif isinstance(node, ast.ClassDef):
            yield from (f"{node.name}.{m.name}" for m in node.body if isinstance(m, FUNCTIONS))


def java_functions(file):
    return [f"{file.stem}.{name}" for name in JAVA_METHOD.findall(file.read_text("utf-8"))]


def typescript_functions(file):
    return map("".join, TYPESCRIPT_FUNCTION.findall(file.read_text("utf-8")))


READERS = {
    ".py": python_functions,
    ".java": java_functions,
    ".ts": typescript_functions,
    ".tsx": typescript_functions,
}


def draw(root, count, seed):
    """Returns paths and qualified names. A name that is declared twice is never drawn."""
    listing = subprocess.run(
        ["rg", "--files"], cwd=root, capture_output=True, text=True, check=True
    )
    found = [
        (reader, path, symbol)
        for path in sorted(listing.stdout.splitlines())
        if (reader := READERS.get(Path(path).suffix))
        for symbol in reader(root / path)
    ]
    # A bare name also matches the methods that are so named.
    declared = Counter(name for *_, s in found for name in {s, s.rpartition(".")[2]})
    found = [entry for entry in found if not TEST_CODE.search(entry[1]) and declared[entry[2]] == 1]
    if not found:
        sys.exit(f"{root} has no functions in Python, Java or TypeScript.")
    ((main_reader, _),) = Counter(reader for reader, _, _ in found).most_common(1)
    functions = [(path, symbol) for reader, path, symbol in found if reader is main_reader]
    return random.Random(seed).sample(functions, count)


def report(client, root, path, symbol):
    """Prints one row, and returns whether the answer was complete."""
    answer = ask(client, "change_impact", symbol=symbol, limit=PAGE)
    flaw, tests = answer.flaw, answer.data.get("tests", [])
    if not flaw and [change["path"] for change in answer.data["changed"]] != [path]:
        flaw = f"it answered about {answer.data['changed']}"
    sure = sum(test["certainty"] != "possible" for test in tests)
    folders = [test["target"] for test in tests if (root / test["target"].split("::")[0]).is_dir()]
    callers = answer.data.get("totals", {}).get("callers", 0)
    cells = [root.name, f"`{symbol}`", f"**no**: {flaw}" if flaw else "yes"]
    cells += [f"{answer.seconds:.2f} s", callers, len(tests), sure, ", ".join(folders)]
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    return not flaw


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=lambda text: Path(os.path.abspath(text)))
    parser.add_argument("--count", type=int, default=4, help="functions from each folder")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-index", action="store_true", help="do not run `kodine index` first")
    options = parser.parse_args()
    print(
        "| Project | Function | Complete | Time | Callers | Test targets | Sure | Whole folders |"
    )
    print("|---" * 8 + "|")
    verdicts = []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        isolate(Path(scratch))
        for root in options.folders:
            functions = draw(root, options.count, options.seed)
            if not options.no_index:
                subprocess.run([KODINE, "index"], cwd=root, check=True, capture_output=True)
            with served(root, "--structured") as client:
                verdicts += [report(client, root, *function) for function in functions]
    print(f"\n{sum(verdicts)} of {len(verdicts)} answers are complete.")
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main())

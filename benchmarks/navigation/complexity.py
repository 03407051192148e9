"""Compare calculate_complexity with radon (Python) or checkstyle (Java) on one corpus.

    python benchmarks/navigation/complexity.py rich radon
    python benchmarks/navigation/complexity.py commons-io checkstyle

The last argument is the peer's program, which is not installed with Kodine. Differences go to
stderr. Exit 0 means that enough of the peer's functions got the same figure.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import anyio
import corpora

from kodine import open_project

TARGET = 0.995
_CHECKSTYLE_RULES = """<?xml version="1.0"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN"
  "https://checkstyle.org/dtds/configuration_1_3.dtd">
<module name="Checker"><module name="TreeWalker">
  <module name="CyclomaticComplexity"><property name="max" value="0"/></module>
</module></module>
"""

Figure = tuple[str, int, int]
"""Path, line and complexity."""


def radon(program: str, root: Path) -> Iterator[Figure]:
    def functions(blocks: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        for block in blocks:
            if block["type"] != "class":
                yield block
            yield from functions(block.get("closures", []))

    done = subprocess.run([program, "cc", "-j", "."], cwd=root, capture_output=True, check=True)
    for path, blocks in json.loads(done.stdout).items():
        for block in functions(blocks) if isinstance(blocks, list) else ():
            yield path, block["lineno"], block["complexity"]


def checkstyle(program: str, root: Path) -> Iterator[Figure]:
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as rules:
        rules.write(_CHECKSTYLE_RULES)
        rules.flush()
        done = subprocess.run([program, "-c", rules.name, root], capture_output=True, text=True)
    for path, line, figure in re.findall(r"\] (.+?):(\d+):.*Complexity is (\d+)", done.stdout):
        lines = Path(path).read_text(errors="replace").split("\n")
        at = int(line)
        # checkstyle points at the first annotation, and Kodine at the name.
        while re.fullmatch(r"\s*(@\w+(\(.*\))?\s*)*(//.*|/\*.*\*/)?\s*", lines[at - 1]):
            at += 1
        yield Path(path).relative_to(root).as_posix(), at, int(figure)


async def kodine(root: Path) -> dict[tuple[str, int], int]:
    figures: dict[tuple[str, int], int] = {}
    offset = 0
    async with open_project(root) as project:
        while True:
            arguments = {"file": ".", "limit": 5000, "offset": offset}
            page = (await project.call("calculate_complexity", arguments)).data
            figures |= {(f["path"], f["line"]): f["complexity"] for f in page["functions"]}
            if (offset := offset + len(page["functions"])) >= page["total"]:
                return figures


def main(corpus: str, program: str) -> int:
    root = corpora.ensure(corpus)
    expected = list((radon if "radon" in Path(program).name else checkstyle)(program, root))
    own = anyio.run(kodine, root)
    differing = [entry for entry in expected if own.get(entry[:2]) != entry[2]]
    for path, line, figure in differing:
        print(f"{path}:{line} peer {figure}, Kodine {own.get((path, line))}", file=sys.stderr)
    equal = len(expected) - len(differing)
    print(f"{equal} of {len(expected)} functions are equal")
    return int(not expected or equal < TARGET * len(expected))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

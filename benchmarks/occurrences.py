"""Checks on a real project that `find_references` accounts for every occurrence that `rg -w` finds.

    python benchmarks/occurrences.py FOLDER [--symbols 200] [--seed 1]

It draws symbols at random from the project's outlines, and asks the installed server for each one's
references. An occurrence is accounted for if it is listed, is named as text that is not read as
code, or is within the answer's count of declarations and of other symbols. One of those last is
then drawn for each symbol, and `find_definition` there must not lead to the symbol after all.
Exit 0 means that no occurrence is unaccounted for and that no answer contradicts another.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from kodine.index.languages import language_of
from kodine.index.syntax.scripts import in_project
from kodine.workspace.listing import ALWAYS_SKIPPED, program
from support.command import KODINE
from support.mcp_client import Mcp

PAGE = 5000
Position = tuple[str, int, int]
Data = dict[str, Any]


def ripgrep(root: Path, *arguments: str) -> list[str]:
    skipped = [f"--glob=!{name}" for name in ALWAYS_SKIPPED]
    command = [program(), "--no-config", "--hidden", *skipped, *arguments, "."]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, errors="replace")
    return done.stdout.split("\n")[:-1]


def occurrences(root: Path, word: str) -> set[Position]:
    """What `rg -w` finds, with columns in characters."""
    found = set()
    for row in map(json.loads, ripgrep(root, "--json", "-w", "-F", f"--regexp={word}")):
        if row["type"] == "match" and "text" in row["data"]["lines"]:
            match = row["data"]
            path, line = match["path"]["text"].removeprefix("./"), match["lines"]["text"].encode()
            columns = (len(line[: hit["start"]].decode()) + 1 for hit in match["submatches"])
            found.update((path, match["line_number"], column) for column in columns)
    return found


def draw(server: Mcp, root: Path, count: int, chance: random.Random) -> list[Data]:
    """Symbols with equal odds, from all outlines. A constructor goes by its class's name."""
    paths = sorted(path[2:] for path in ripgrep(root, "--files") if language_of(path))
    outlines = (server.call("document_symbols", file=path, limit=PAGE) for path in paths)
    symbols = [s for o in outlines if not o["isError"] for s in o["structuredContent"]["locations"]]
    return chance.sample([s for s in symbols if s["name"].replace("$", "_").isidentifier()], count)


def references(server: Mcp, symbol: Data) -> tuple[Data, float]:
    """The answer with all its pages joined, and the seconds that the first page took."""
    target = {"file": symbol["path"], "line": symbol["line"], "column": symbol["column"]}
    started = time.perf_counter()
    result = server.call("find_references", **target, limit=PAGE)
    seconds = time.perf_counter() - started
    if result["isError"]:
        return {"error": result["content"][0]["text"]}, seconds
    answer = result["structuredContent"]
    while len(answer["locations"]) < answer["total"]:
        page = server.call("find_references", **target, limit=PAGE, offset=len(answer["locations"]))
        answer["locations"] += page["structuredContent"]["locations"]
    return answer, seconds


def check(server: Mcp, root: Path, symbol: Data, answer: Data, chance: random.Random) -> Counter:
    name, counts = symbol["name"], answer["occurrences"]
    found = occurrences(root, name)
    listed = {(hit["path"], hit["line"], hit["column"]) for hit in answer["locations"]}
    named = {entry["path"] for entry in answer["unread"]}
    text = {(entry["path"], line) for entry in answer["unread"] for line in entry["lines"]}
    unnamed = [place for place in found if not language_of(place[0]) and place[0] not in named]
    if is_nested(server, symbol):
        unnamed = []
    tally = Counter(counts, found=len(found))
    tally["unaccounted"] = max(len(found) - sum(counts.values()), len(unnamed))

    rest = sorted(place for place in found - listed if language_of(place[0]))
    rest = [place for place in rest if place[:2] not in text]
    own = symbol["path"], symbol["line"], symbol["column"]
    for path, line, column in chance.sample(rest, min(1, len(rest))):
        result = server.call("find_definition", file=path, line=line, column=column)
        places = [] if result["isError"] else result["structuredContent"]["locations"]
        is_own = any(
            (place["path"], place["line"], place["column"]) == own and place["certainty"] == "exact"
            for place in places
        )
        tally["rechecked"] += 1
        if is_own and not is_declaration(server, (path, line, column)):
            tally["contradicted"] += 1
            print(f"{name}: {path}:{line}:{column} leads to it, but is unlisted", file=sys.stderr)
    if tally["unaccounted"]:
        print(f"{name} at {own}: rg finds {len(found)}, the answer {counts}", file=sys.stderr)
    return tally


def is_nested(server: Mcp, symbol: Data) -> bool:
    """Whether it is a function inside another, whose scope keeps it from all other files."""
    outline = server.call("document_symbols", file=symbol["path"], limit=PAGE)["structuredContent"]
    return symbol["kind"] == "function" and any(
        other["kind"] in ("function", "method")
        and other["start_line"] < symbol["line"] <= other["end_line"]
        for other in outline["locations"]
    )


def is_declaration(server: Mcp, place: Position) -> bool:
    outline = server.call("document_symbols", file=place[0], limit=PAGE)["structuredContent"]
    return place[1:] in {(symbol["line"], symbol["column"]) for symbol in outline["locations"]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--symbols", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    root, chance = options.folder.resolve(), random.Random(options.seed)
    subprocess.run([KODINE, "index"], cwd=root, check=True, stdout=subprocess.DEVNULL)
    tally: Counter[str] = Counter()
    times = []
    with in_project(root), Mcp(root, "--structured") as server:
        for symbol in draw(server, root, options.symbols, chance):
            answer, seconds = references(server, symbol)
            times.append(seconds)
            if "error" in answer:
                tally["refused"] += 1
                print(f"{symbol['path']}:{symbol['line']}: {answer['error']}", file=sys.stderr)
                continue
            tally["partial"] += any(note.startswith("Incomplete") for note in answer["notes"])
            tally.update(check(server, root, symbol, answer, chance))
    timing = {"median_ms": round(1000 * statistics.median(times)), "most_s": round(max(times), 1)}
    print(json.dumps({"symbols": options.symbols, **tally, **timing}))
    return int(bool(tally["unaccounted"] or tally["contradicted"] or tally["refused"]))


if __name__ == "__main__":
    sys.exit(main())

"""Asks a server that was started with `--structured`, and checks its answers."""

import re
import statistics
import subprocess
import sys
import time
from functools import cache, partial
from typing import NamedTuple

from bench import Row, seconds

PAGE = 5000
CUT_SHORT = re.compile(r"Incomplete|time ran out|unsearched|could not be searched")


class Answer(NamedTuple):
    """A tool's structured result, and what the tool itself says is wrong with it, if anything."""

    data: dict
    seconds: float
    flaw: str

    @property
    def hits(self):
        return self.data.get("locations", [])


def ask(client, tool, **arguments):
    started = time.perf_counter()
    result = client.begin("tools/call", {"name": tool, "arguments": arguments}).result(900)
    took, text = time.perf_counter() - started, result["content"][0]["text"]
    if result.get("isError"):
        return Answer({}, took, "refused: " + " ".join(text.split())[:200])
    data = result["structuredContent"]
    # A rename that leaves doubtful sites says so in its first line, and has still seen every file.
    remarks = [*data["notes"], text.partition("\n")[0]] if "unchanged" in data else data["notes"]
    flaw = next(filter(CUT_SHORT.search, remarks), "")
    if tool == "change_impact" and not data["complete"]:
        flaw = flaw or "not complete"
    return Answer(data, took, flaw[:200])


def all_pages(client, tool, **arguments):
    """Returns one answer with the hits of every page."""
    first = ask(client, tool, limit=PAGE, **arguments)
    offsets = range(PAGE, first.data.get("total", 0), PAGE)
    pages = [first, *(ask(client, tool, limit=PAGE, offset=n, **arguments) for n in offsets)]
    hits = [hit for page in pages for hit in page.hits]
    flaw = next((page.flaw for page in pages if page.flaw), "")
    if not flaw and any(page.data["total"] != len(hits) for page in pages):
        flaw = "the pages do not add up to their total"
    return Answer(first.data | {"locations": hits}, sum(page.seconds for page in pages), flaw)


def not_listed(expected, hits):
    """Describes the expected paths and lines that are not among the hits, if there are any."""
    missing = sorted(set(expected) - {(hit["path"], hit["line"]) for hit in hits})
    return f"{len(missing)} known sites are not listed, such as {missing[0]}" if missing else ""


def misplaced(root, hits):
    """Describes the first hit whose line does not hold its name, if there is one."""
    lines_of = cache(lambda path: (root / path).read_bytes().split(b"\n"))
    for hit in hits:
        line = b"".join(lines_of(hit["path"])[hit["line"] - 1 : hit["line"]])
        if hit["name"].encode() not in line:
            return f"{hit['path']}:{hit['line']} does not hold {hit['name']}"
    return ""


def flaw_in_references(client, root, name, first):
    """Describes what is wrong with the first page of a name's references, or with the rest."""
    if first.flaw:
        return first.flaw
    whole = all_pages(client, "find_references", **name.target)
    if not whole.flaw and not whole.hits:
        return "no references"
    is_same = whole.hits[: len(first.hits)] == first.hits and len(whole.hits) == first.data["total"]
    return (
        whole.flaw
        or ("" if is_same else "the first page is not the start of the whole list")
        or not_listed(name.uses, whole.hits)
        or misplaced(root, whole.hits)
    )


def ripgrep_seconds(root, word):
    argv = ["rg", "-n", "-w", word, "."]
    search = partial(subprocess.run, argv, cwd=root, capture_output=True, check=True)
    return statistics.median(seconds(search) for _ in range(3))


def flaws_row(title, flaws):
    """Counts the flaws among pairs of a question and its flaw, and prints each on stderr."""
    flawed = [(question, flaw) for question, flaw in flaws if flaw]
    for question, flaw in flawed:
        print(f"{title}: {question}: {flaw}", file=sys.stderr)
    return Row(f"{title}: wrong or incomplete", "answers", len(flawed), "of", len(flaws), 0)

"""Make an answer key from all that a compiler says of a library or an application.

    python benchmarks/navigation/oracles/compiler_key.py LANGUAGE PACKAGE VERSION FOLDER
    python benchmarks/navigation/oracles/compiler_key.py applications/NAME.json

The first form writes keys/PACKAGE.json for a library's sources under FOLDER. The second writes
keys/NAME.json for an application, as ../FORMAT.md describes.

Python needs `pyright-langserver` on PATH, Java a JDK, and TypeScript the `typescript` package on
NODE_PATH. Any other oracle says at its top what it needs. Nothing of Kodine takes part.

Each oracle prints one JSON object a line:
- a symbol: `id`, `kind`, `name`, `spots` (path, line, column), `above` (the ids of what it extends
  or overrides), and `minor` if it is an optional implementation;
- a use: `spot`, `name`, `targets` (null if the oracle does not know), `role` (`call`, `use` or
  `optional`), `within` (the innermost named function) and `around` (all such).
"""

from __future__ import annotations

import json
import random
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

import corpora  # noqa: E402

SEED = 20250101
COUNTS = {"definition": 300, "references": 150, "implementations": 40, "callees": 80}
LANGUAGES: dict[str, tuple[str, dict[str, Any], list[str]]] = {
    "python": (".py", {"kind": "wheel", "strip": 0}, [sys.executable, f"{HERE}/python_facts.py"]),
    "java": (
        ".java",
        {"kind": "debian", "suite": "bookworm", "strip": 1},
        ["java", f"{HERE}/JavaFacts.java"],
    ),
    "typescript": (".ts", {"kind": "npm", "strip": 1}, ["node", f"{HERE}/typescript_facts.cjs"]),
}

Fact = dict[str, Any]


def sites(spots: Iterable[Sequence[Any]]) -> dict[str, list[int]]:
    lines = defaultdict(list)
    for path, line in sorted({(spot[0], spot[1]) for spot in spots}):
        lines[path].append(line)
    return dict(lines)


class Drawing:
    def __init__(self, facts: list[Fact]) -> None:
        self._symbols = {fact["id"]: fact for fact in facts if "id" in fact}
        self._uses = [fact for fact in facts if "spot" in fact]
        self._ancestors = {key: self._above(key) for key in self._symbols}
        self._heirs: dict[str, set[str]] = defaultdict(set)
        self._named: dict[str, set[str]] = defaultdict(set)
        for key, symbol in self._symbols.items():
            self._named[symbol["name"]].add(key)
            for ancestor in self._ancestors[key]:
                self._heirs[ancestor].add(key)
        self._uses_of: dict[str, list[Fact]] = defaultdict(list)
        """By the id of a target, or by name where the oracle knows none."""
        self._uses_in: dict[str, list[Fact]] = defaultdict(list)
        for use in self._uses:
            for key in [use["name"]] if use["targets"] is None else use["targets"]:
                self._uses_of[key].append(use)
            for key in set(use["around"]):
                self._uses_in[key].append(use)

    def cases(self, kind: str) -> list[Fact]:
        """Each kind of symbol gets an equal share, as far as there are enough."""
        make: Callable[[Fact], Fact | None] = getattr(self, f"_{kind}")
        pool = self._uses if kind == "definition" else list(self._symbols.values())
        strata = defaultdict(list)
        for fact in random.Random(f"{SEED} {kind}").sample(pool, len(pool)):
            tag = fact.get("kind") or next((s["kind"] for s in self._targets(fact)), None)
            if len(strata[tag]) < COUNTS[kind] and (case := make(fact)):
                path, line, column = fact.get("spot") or fact["spots"][0]
                place = {"file": path, "line": line, "column": column, "name": fact["name"]}
                strata[tag].append({"tag": tag, **place, **case})
        drawn = [case for row in zip_longest(*strata.values()) for case in row if case]
        drawn = sorted(drawn[: COUNTS[kind]], key=lambda case: (case["file"], case["line"]))
        return [{"id": f"{kind[0]}{number:03}", **case} for number, case in enumerate(drawn, 1)]

    def _above(self, key: str) -> set[str]:
        found = dict.fromkeys(waiting := [key])
        for below in waiting:
            fresh = [
                k for k in self._symbols[below]["above"] if k in self._symbols and k not in found
            ]
            found |= dict.fromkeys(fresh)
            waiting += fresh
        return set(waiting[1:])

    def _targets(self, use: Fact) -> list[Fact]:
        return [self._symbols[key] for key in use["targets"] or () if key in self._symbols]

    def _spots(self, keys: Iterable[str]) -> list[Sequence[Any]]:
        return [
            spot for key in keys if key in self._symbols for spot in self._symbols[key]["spots"]
        ]

    def _definition(self, use: Fact) -> Fact | None:
        if use["role"] == "optional" or not self._targets(use):
            return None
        return {"accept": sites(self._spots(use["targets"]))}

    def _references(self, symbol: Fact) -> Fact | None:
        if symbol["kind"] in ("local", "constructor") or not symbol["name"]:
            return None
        key, name = symbol["id"], symbol["name"]
        kin = {key} if symbol["kind"] == "type" else {key} | self._ancestors[key] | self._heirs[key]
        if symbol["kind"] != "type":
            # What it overrides may be a library's, and so no symbol of the project.
            kin |= {
                above
                for other in (key, *self._ancestors[key])
                for above in self._symbols[other]["above"]
            }
        expected, optional = [], self._spots(kin)
        for use in (use for other in (name, *kin) for use in self._uses_of[other]):
            is_expected = key in (use["targets"] or ()) and use["role"] != "optional"
            (expected if is_expected else optional).append(use["spot"])
        return {"expected": sites(expected), "optional": sites(optional)} if expected else None

    def _implementations(self, symbol: Fact) -> Fact | None:
        below = sorted(self._heirs[symbol["id"]])
        expected = [key for key in below if not self._symbols[key]["minor"]]
        if symbol["kind"] not in ("type", "method") or not expected:
            return None
        groups = [sites(self._spots([key])) for key in expected]
        return {"expected": groups, "optional": sites(self._spots(set(below) - set(expected)))}

    def _callees(self, function: Fact) -> Fact | None:
        key = function["id"]
        if function["kind"] not in ("function", "method"):
            return None
        groups, optional = {}, {key}
        for use in self._uses_in[key]:
            if use["targets"] is None:
                optional |= self._named[use["name"]]
            targets = self._targets(use)
            optional.update(k for to in targets for k in (to["id"], *self._heirs[to["id"]]))
            kinds = {to["kind"] for to in targets}
            is_direct = use["role"] == "call" and use["within"] == key
            if is_direct and kinds and kinds <= {"function", "method", "type", "constructor"}:
                groups[tuple(use["targets"])] = sites(self._spots(use["targets"]))
        expected = [group for keys, group in groups.items() if key not in keys]
        return (
            {"expected": expected, "optional": sites(self._spots(optional))} if expected else None
        )


def library(language: str, package: str, version: str, folder: str) -> Fact:
    suffix, source, oracle = LANGUAGES[language]
    header = {"corpus": package, "version": version, "language": language, "suffix": suffix}
    return header | {"source": source | {"package": package, "keep": folder}, "command": oracle}


def main(*arguments: str) -> None:
    spec = library(*arguments) if arguments[1:] else json.loads(Path(arguments[0]).read_text())
    oracle = [word.format(oracles=HERE, python=sys.executable) for word in spec.pop("command")]
    header, package = {"format": 1, **spec, "seed": SEED}, spec["corpus"]
    root, folders = corpora.prepare(package, header), tuple(spec.get("folders", [""]))
    files = [file for file in corpora.own_files(package, header) if file.startswith(folders)]
    header["files"] = len(files)
    header["lines"] = sum((root / file).read_bytes().count(b"\n") for file in files)
    printed = subprocess.check_output([*oracle, *files], cwd=root, text=True)
    credit, *facts = map(json.loads, printed.splitlines())
    drawing = Drawing(facts)
    sections = [f'"header":{_compact(header | credit)}']
    for kind in COUNTS:
        cases = ",\n".join(map(_compact, drawing.cases(kind)))
        sections.append(f'"{kind}":[\n{cases}\n]')
    key = HERE.parent / "keys" / f"{package}.json"
    key.write_text("{" + ",\n".join(sections) + "}\n", encoding="utf-8")


def _compact(value: Fact) -> str:
    return json.dumps(value, separators=(",", ":"))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Make an answer key from a language server's answers about a Debian package.

    python benchmarks/navigation/oracles/lsp_key.py LANGUAGE NAME PACKAGE VERSION SUITE
    python benchmarks/navigation/oracles/lsp_key.py applications/NAME.json

It writes keys/NAME.json. The server must be on PATH; another language needs one more `Profile`.
Cases are drawn at random with a fixed seed, and nothing of Kodine takes part.
"""

from __future__ import annotations

import json
import random
import re
import subprocess
import sys
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import corpora
from lsp_client import LanguageServer, Spot
from pygments.lexers import get_lexer_by_name
from pygments.token import Name

SEED = 20250101
COUNTS = {"definition": 300, "references": 100, "implementations": 30, "callees": 60}
# By the protocol's numbers for the kinds of symbol.
TAGS = {5: "type", 10: "type", 23: "type", 26: "type", 11: "interface", 6: "method", 12: "function"}
TAGS |= {8: "field", 22: "field", 13: "variable", 14: "variable"}
_ARGUMENTS = re.compile(r"(?:::<.*?>)?\(")

Case = dict[str, Any]


class Profile(NamedTuple):
    suffix: str
    server: list[str]
    version: list[str]
    imports: str
    """A regex for import statements."""
    options: Callable[[Path], dict[str, Any]]
    environment: dict[str, str]
    answers_early: bool = False


def rust_options(root: Path) -> dict[str, Any]:
    """With no dependencies to resolve, the server would turn on none of the default features."""
    if (root / ".cargo/config.toml").exists():
        cargo = {"buildScripts": {"enable": False}}
        return {"cargo": cargo, "procMacro": {"enable": False}, "checkOnSave": False}
    features = tomllib.loads((root / "Cargo.toml").read_text("utf-8")).get("features", {})
    enabled = ["default"]
    for name in enabled:
        enabled += [implied for implied in features.get(name, ()) if implied not in enabled]
    cfgs = ["debug_assertions", *(f"feature={name}" for name in enabled)]
    cargo = {"noDeps": True, "buildScripts": {"enable": False}, "cfgs": cfgs}
    return {"cargo": cargo, "procMacro": {"enable": False}, "checkOnSave": False}


PROFILES = {
    "go": Profile(
        ".go",
        ["gopls"],
        ["gopls", "version"],
        r"^import (?:\([^)]*\)|.*)",
        lambda root: {},
        {"GOPROXY": "off", "GOTOOLCHAIN": "local", "GOTELEMETRY": "off", "CGO_ENABLED": "0"},
    ),
    "rust": Profile(
        ".rs",
        ["rust-analyzer"],
        ["rust-analyzer", "--version"],
        r"^[ \t]*(?:pub(?:\(.*?\))? )?(?:use [^;]*|mod \w+);",
        rust_options,
        {"CARGO_NET_OFFLINE": "true"},
        answers_early=True,
    ),
}


class Declared(NamedTuple):
    tag: str
    last_line: int
    in_interface: bool


def sites(spots: Iterable[Spot]) -> dict[str, list[int]]:
    lines: dict[str, list[int]] = {}
    for path, line in sorted({spot[:2] for spot in spots if spot.path}):
        lines.setdefault(path, []).append(line)
    return lines


class KeyMaker:
    def __init__(self, server: LanguageServer, language: str, texts: dict[str, str]) -> None:
        self._server, self._places = server, cache(server.places)
        self._names: dict[Spot, str] = {}
        self._called: set[Spot] = set()
        self._in_imports: set[tuple[str, int]] = set()
        self._declared: dict[Spot, Declared] = {}
        for path, text in texts.items():
            server.open(path, language, text)
            self._read_words(path, text, language)
        for path in texts:
            self._read_symbols(path, server.symbols(path), in_interface=False)
        self._called -= self._declared.keys()

    def cases(self, kind: str) -> list[Case]:
        make: Callable[[Spot], Case | None] = getattr(self, f"_{kind}")
        pool = sorted(self._names if kind == "definition" else self._declared)
        random.Random(f"{SEED} {kind}").shuffle(pool)
        made = ((spot, case) for spot in pool if (case := make(spot)))
        return [
            {"id": f"{kind[0]}{number:03}", "tag": case["tag"], "file": spot.path}
            | {"line": spot.line, "column": spot.column, "name": self._names[spot], **case}
            for number, (spot, case) in enumerate(sorted(islice(made, COUNTS[kind])), 1)
        ]

    def _read_words(self, path: str, text: str, language: str) -> None:
        line, line_start = 1, 0
        for offset, kind, word in get_lexer_by_name(language).get_tokens_unprocessed(text):
            if (name := re.fullmatch(r"(\w+)!?", word)) and kind in Name:
                self._names[spot := Spot(path, line, offset - line_start + 1)] = name[1]
                if _ARGUMENTS.match(text, offset + len(name[1])):
                    self._called.add(spot)
            if "\n" in word:
                line, line_start = line + word.count("\n"), offset + word.rindex("\n") + 1
        for statement in re.finditer(PROFILES[language].imports, text, re.MULTILINE):
            first = text.count("\n", 0, statement.start()) + 1
            self._in_imports |= {(path, first + n) for n in range(statement[0].count("\n") + 1)}

    def _read_symbols(self, path: str, symbols: list[Case], *, in_interface: bool) -> None:
        for symbol in symbols:
            spot = self._server.spot(path, symbol["selectionRange"]["start"])
            tag = TAGS.get(symbol["kind"])
            if tag and spot in self._names:
                last_line = symbol["range"]["end"]["line"] + 1
                self._declared[spot] = Declared(tag, last_line, in_interface)
            self._read_symbols(path, symbol.get("children") or [], in_interface=tag == "interface")

    def _definition(self, use: Spot) -> Case | None:
        if use[:2] in self._in_imports or self._names[use] in ("self", "Self"):
            return None
        targets = [to for to in self._places("definition", use) if to.path]
        if not targets or use in targets or any(self._is_import(to) for to in targets):
            return None
        tag = self._declared[targets[0]].tag if targets[0] in self._declared else "local"
        # Locals are most of all names, and the easiest.
        if tag == "local" and random.Random(f"{SEED} {use}").random() > 0.2:
            return None
        return {"tag": tag, "accept": sites(targets)}

    def _is_import(self, target: Spot) -> bool:
        return target[:2] in self._in_imports or self._names.get(target) is None

    def _references(self, symbol: Spot) -> Case | None:
        if symbol not in self._places("definition", symbol) and not self._relatives(symbol):
            return None
        context = {"includeDeclaration": False}
        reported = set(self._server.places("references", symbol, context=context))
        namesakes = {spot for spot, name in self._names.items() if name == self._names[symbol]}
        expected: set[Spot] = set()
        optional = {symbol}
        for use in sorted((reported | namesakes) - {symbol}):
            targets = self._places("definition", use) if use.path else []
            is_plain = use[:2] not in self._in_imports and use in self._names
            if symbol in targets and is_plain and self._names[use] != "Self":
                is_override = use in self._declared and self._declared[use].tag != "field"
                (optional if is_override else expected).add(use)
            elif symbol in targets or not targets or any(self._meets(symbol, t) for t in targets):
                optional.add(use)
        if not expected:
            return None
        tag = self._declared[symbol].tag
        return {"tag": tag, "expected": sites(expected), "optional": sites(optional)}

    def _relatives(self, member: Spot) -> list[Spot]:
        """What overrides it, or what it overrides."""
        declared = self._declared.get(member)
        if declared is None or declared.tag == "interface":
            return []
        found = self._places("implementation", member) + self._places("declaration", member)
        return [to for to in found if to != member and self._names.get(to) == self._names[member]]

    def _meets(self, symbol: Spot, other: Spot) -> bool:
        """Two overrides of one declaration are siblings, and do not."""
        pair = [self._declared.get(spot) for spot in (symbol, other)]
        if not any(declared and declared.in_interface for declared in pair):
            return False
        return other in self._relatives(symbol) or symbol in self._relatives(other)

    def _implementations(self, symbol: Spot) -> Case | None:
        tag, _, in_interface = self._declared[symbol]
        if tag != "interface" and not (in_interface and tag in ("method", "function")):
            return None
        found = {to for to in self._places("implementation", symbol) if to.path} - {symbol}
        abstract = {
            spot
            for spot, declared in self._declared.items()
            if declared.tag == "interface" or declared.in_interface
        }
        expected = sorted({to[:2]: to for to in found - abstract}.values())
        if not expected:
            return None
        # Servers differ on whether they list the interfaces that extend one.
        name = self._names[symbol]
        optional = {s for s in abstract if s in found or self._extends(s, symbol, name)}
        return {"tag": tag, "expected": [sites([s]) for s in expected], "optional": sites(optional)}

    def _extends(self, interface: Spot, base: Spot, name: str) -> bool:
        uses = (use for use in self._inside(interface) if self._names[use] == name)
        return any(base in self._places("definition", use) for use in uses)

    def _inside(self, symbol: Spot) -> Iterator[Spot]:
        end = Spot(symbol.path, self._declared[symbol].last_line + 1, 0)
        return (spot for spot in self._names if symbol < spot < end)

    def _callees(self, function: Spot) -> Case | None:
        tag = self._declared[function].tag
        if tag not in ("function", "method"):
            return None
        # Not the server's call hierarchy: gopls 0.20 crashes on a call of `error.Error`.
        calls = [use for use in self._inside(function) if use in self._called]
        called = {to for use in calls for to in self._places("definition", use)}
        expected = sorted(
            to
            for to in called - {function}
            if to in self._declared and self._declared[to].tag in ("function", "method")
        )
        if not expected:
            return None
        optional = {function, *called}
        for use in self._inside(function):
            targets = self._places("definition", use)
            unanswered = () if targets else self._declared
            optional.update(to for to in unanswered if self._names[to] == self._names[use])
            optional.update(targets)
        optional.update(other for to in expected for other in self._relatives(to))
        return {
            "tag": tag,
            "expected": [sites([to]) for to in expected],
            "optional": sites(optional.difference(expected)),
        }


def library(language: str, name: str, package: str, version: str, suite: str) -> Case:
    source = {"kind": "debian", "package": package, "suite": suite, "strip": 1, "keep": "*"}
    if package.startswith("librust-"):
        # A binary package, which holds the crate under usr/share/cargo/registry/NAME.
        source |= {"kind": "deb", "strip": 5}
    header = {"corpus": name, "version": version, "language": language, "source": source}
    return header | {"suffix": PROFILES[language].suffix}


def main(*arguments: str) -> None:
    spec = library(*arguments) if arguments[1:] else json.loads(Path(arguments[0]).read_text())
    name, language = spec["corpus"], spec["language"]
    profile = PROFILES[language]
    printed = subprocess.run(profile.version, capture_output=True, text=True, check=True).stdout
    header = {"format": 1, **spec, "seed": SEED}
    header |= {"oracle": profile.server[0], "oracle_version": printed.split()[1]}
    root, folders = corpora.prepare(name, header), tuple(spec.get("folders", [""]))
    files = [file for file in corpora.own_files(name, header) if file.startswith(folders)]
    texts = {file: (root / file).read_text("utf-8") for file in files}
    header |= {"files": len(texts), "lines": sum(text.count("\n") for text in texts.values())}
    server = LanguageServer(root, profile.server, profile.options(root), profile.environment)
    with closing(server):
        if profile.answers_early:
            server.wait_until_quiet()
        maker = KeyMaker(server, language, texts)
        sections = [f'"header":{_compact(header)}']
        for kind in COUNTS:
            cases = ",\n".join(map(_compact, maker.cases(kind)))
            sections.append(f'"{kind}":[\n{cases}\n]')
    key = Path(__file__).resolve().parents[1] / "keys" / f"{name}.json"
    key.write_text("{" + ",\n".join(sections) + "}\n", encoding="utf-8")


def _compact(value: Case) -> str:
    return json.dumps(value, separators=(",", ":"))


if __name__ == "__main__":
    main(*sys.argv[1:])

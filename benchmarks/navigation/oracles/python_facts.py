"""Prints what pyright knows of the files given, in the form that compiler_key.py describes.

Pyright places every name. Python's own parser says which declarations are one symbol.
"""

from __future__ import annotations

import ast
import json
import os
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from lsp_client import LanguageServer, Spot

Fact = dict[str, Any]
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Place(NamedTuple):
    scope: str
    kind: str = "module"
    owner: str = ""
    functions: tuple[str, ...] = ()


class Facts:
    def __init__(self) -> None:
        self.symbols: dict[str, Fact] = {}
        self.uses: list[Fact] = []
        self._bases: dict[str, list[Fact]] = {}
        self._fixtures: set[str] = set()
        self._path = ""
        self._lines: list[bytes] = []

    def read(self, path: str, text: str) -> None:
        self._path, self._lines = path, text.encode().split(b"\n")
        self._visit(ast.parse(text), Place(path))

    def resolve(self, server: LanguageServer) -> None:
        ids = {spot: key for key, symbol in self.symbols.items() for spot in symbol["spots"]}
        for use in self.uses:
            places = server.places("definition", use["spot"]) if use.pop("asks") else []
            use["targets"] = sorted({ids[to] for to in places if to in ids}) if places else None
            # Pyright does not know that pytest fills a parameter with the fixture of its name.
            if use["name"] in self._fixtures and use["targets"]:
                is_local = all(self.symbols[to]["kind"] == "local" for to in use["targets"])
                use["targets"] = None if is_local else use["targets"]
        for key, symbol in self.symbols.items():
            if symbol["kind"] == "type":
                symbol["above"] = self._lineage(key)[1:]
            elif symbol["owner"]:
                symbol["above"] = self._members(symbol["owner"], symbol["name"])[1:]
        for use in (use for use in self.uses if use["role"] == "call" and use["targets"]):
            use["targets"] += [
                m for to in use["targets"] for m in self._members(to, "__init__")[:1]
            ]

    def _lineage(self, key: str) -> list[str]:
        line = [key]
        for below in line:
            bases = (base for use in self._bases.get(below, ()) for base in use["targets"] or ())
            line += [base for base in bases if base not in line]
        return line

    def _members(self, key: str, name: str) -> list[str]:
        owners = self._lineage(key) if key in self._bases else []
        return [f"{owner} {name}" for owner in owners if f"{owner} {name}" in self.symbols]

    def _visit(self, node: ast.AST, at: Place, role: str = "use") -> Fact | None:
        """The use that the node's last name is."""
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._definition(node, at)
                return None
            case ast.Name(id=name, ctx=ast.Store()):
                kind = {"module": "variable", "class": "field"}.get(at.kind, "local")
                self._declare(name, self._spot(node.lineno, node.col_offset), kind, at)
            case ast.Name(id=name) if name not in ("self", "cls"):
                return self._use(name, self._spot(node.lineno, node.col_offset), role, at)
            case ast.arg(arg=name):
                self._declare(name, self._spot(node.lineno, node.col_offset), "local", at)
                self._use(
                    name, self._spot(node.lineno, node.col_offset), "optional", at, asks=False
                )
            case ast.Attribute(value=value, attr=name):
                spot = self._spot(node.end_lineno or 0, (node.end_col_offset or 0) - len(name))
                self._visit(value, at)
                is_own = isinstance(value, ast.Name) and value.id in ("self", "cls") and at.owner
                if is_own and isinstance(node.ctx, ast.Store):
                    self._declare(name, spot, "field", Place(at.owner, "class"))
                    role = "optional"
                return self._use(name, spot, role, at)
            case ast.Call(func=callee, args=arguments, keywords=keywords):
                self._visit(callee, at, "call")
                for argument in (*arguments, *keywords):
                    self._visit(argument, at)
                return None
            case ast.Subscript(value=value, slice=index):
                self._visit(index, at)
                return self._visit(value, at)
            case ast.keyword(arg=str(name)) | ast.alias(name=name):
                spot = self._spot(node.lineno, node.col_offset)
                self._use(name, spot, "optional" if isinstance(node, ast.alias) else "use", at)
            case ast.Constant(value=str(text)) if node.lineno == node.end_lineno:
                # It may be a quoted annotation.
                for word in re.findall(r"\w+", text):
                    self._use(word, self._spot(node.lineno, 0), "optional", at, asks=False)
            case (
                ast.Lambda() | ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp()
            ):
                at = at._replace(scope=f"{at.scope} {node.lineno}:{node.col_offset}", kind="block")
        for child in ast.iter_child_nodes(node):
            self._visit(child, at)
        return None

    def _definition(self, node: Definition, at: Place) -> None:
        word = re.compile(rb"(?:def|class)\s+").search(self._lines[node.lineno - 1])
        spot = self._spot(node.lineno, word.end() if word else 0)
        for decorator in node.decorator_list:
            self._visit(decorator, at)
            if "fixture" in ast.unparse(decorator):
                self._fixtures.add(node.name)
        if isinstance(node, ast.ClassDef):
            key = self._declare(node.name, spot, "type", at)
            self._bases[key] = [use for base in node.bases if (use := self._visit(base, at))]
            inner, parts = Place(key, "class", key, at.functions), [*node.keywords, *node.body]
        else:
            kind = "method" if at.kind == "class" else "function"
            if any("property" in ast.unparse(decorator) for decorator in node.decorator_list):
                kind = "field"
            key = self._declare(
                node.name, spot, "constructor" if node.name == "__init__" else kind, at
            )
            inner = Place(key, "function", at.owner, (*at.functions, key))
            parts = [node.args, *filter(None, [node.returns]), *node.body]
        for part in parts:
            self._visit(part, inner)

    def _spot(self, line: int, offset: int) -> Spot:
        return Spot(self._path, line, len(self._lines[line - 1][:offset].decode()) + 1)

    def _declare(self, name: str, spot: Spot, kind: str, at: Place) -> str:
        key, owner = f"{at.scope} {name}", at.scope if at.kind == "class" else ""
        symbol = {"id": key, "kind": kind, "name": name, "spots": [], "above": [], "owner": owner}
        symbol["minor"] = kind == "field"
        self.symbols.setdefault(key, symbol)["spots"].append(spot)
        return key

    def _use(self, name: str, spot: Spot, role: str, at: Place, *, asks: bool = True) -> Fact:
        use = {"spot": spot, "name": name, "role": role, "asks": asks, "around": at.functions}
        self.uses.append(use := use | {"within": at.functions[-1] if at.functions else None})
        return use


def main(*paths: str) -> None:
    version = subprocess.check_output(["pyright", "--version"], text=True).split()[1]
    facts = Facts()
    # Pyright takes its packages from the first Python on PATH.
    os.environ["PATH"] = f"{Path.cwd()}/.venv/bin:{os.environ['PATH']}"
    with closing(LanguageServer(Path.cwd(), ["pyright-langserver", "--stdio"], {}, {})) as server:
        for path in paths:
            text = Path(path).read_text("utf-8")
            server.open(path, "python", text)
            facts.read(path, text)
        facts.resolve(server)
    credit = {"oracle": "pyright (LSP textDocument/definition)", "oracle_version": version}
    for fact in (credit, *facts.symbols.values(), *facts.uses):
        print(json.dumps(fact))


if __name__ == "__main__":
    main(*sys.argv[1:])

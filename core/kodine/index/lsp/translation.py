"""Between the protocol's values and ours. It counts from 0 in UTF-16, we from 1 in characters."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from kodine.errors import ToolError
from kodine.index.facts import MAX_FILE_BYTES, DeclarationKind, Definition
from kodine.index.syntax.parsing import read_bytes
from kodine.workspace import text
from kodine.workspace.spelling import real_path
from kodine.workspace.system import pathnames
from kodine.workspace.system.file_urls import path_in_url

Severity = Literal["error", "warning", "information", "hint"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "information", "hint")
_KINDS: dict[int, DeclarationKind] = {
    2: "namespace",
    3: "namespace",
    4: "namespace",
    5: "class",
    6: "method",
    7: "field",
    8: "field",
    9: "constructor",
    10: "enum",
    11: "interface",
    12: "function",
    20: "field",
    22: "field",
    23: "class",
    24: "field",
    25: "method",
    26: "type",
}
_MAX_SIGNATURE = 160


class Site(NamedTuple):
    path: str
    """Relative to the root, or absolute for a file outside it."""
    line: int
    column: int


class Problem(NamedTuple):
    site: Site
    severity: Severity
    message: str
    code: str
    source: str


class Document:
    """A file's text as a server is given it."""

    def __init__(self, path: str, content: str) -> None:
        self.path = path
        # To a server, a carriage return by itself would end a line.
        self.text = re.sub(r"\r(?!\n)", " ", text.scrub(content))

    @classmethod
    def read(cls, root: Path, path: str) -> "Document":
        """Blocks. A file that is missing, binary or too large is empty."""
        data = read_bytes(pathnames.join(root, path)) or b""
        try:
            is_text = len(data) <= MAX_FILE_BYTES and not text.is_binary(data)
            return cls(path, text.decode(data) if is_text else "")
        except ToolError:
            return cls(path, "")

    @cached_property
    def lines(self) -> list[str]:
        return [line.removesuffix("\r") for line in self.text.split("\n")]

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""

    def position(self, line: int, column: int) -> dict[str, int]:
        units = len(self.line(line)[: column - 1].encode("utf-16-le")) // 2
        return {"line": line - 1, "character": units}

    def site(self, position: dict[str, int]) -> Site:
        line = position["line"] + 1
        before = self.line(line).encode("utf-16-le")[: 2 * position["character"]]
        return Site(self.path, line, len(before.decode("utf-16-le", "ignore")) + 1)

    def problem(self, diagnostic: dict[str, Any], server: str) -> Problem:
        severity = SEVERITIES[(diagnostic.get("severity") or 1) - 1]
        site, code = self.site(diagnostic["range"]["start"]), str(diagnostic.get("code") or "")
        return Problem(site, severity, str(diagnostic["message"]), code, server)

    def definitions(
        self, symbols: list[dict[str, Any]], container: str = ""
    ) -> Iterator[Definition]:
        """From either form of a reply to `documentSymbol`: nested, or flat with locations."""
        for symbol in sorted(symbols, key=lambda symbol: _order(_extent(symbol)["start"])):
            extent, name = _extent(symbol), str(symbol["name"])
            _, line, column = self.site(symbol.get("selectionRange", extent)["start"])
            if word := re.compile(rf"(?<!\w){re.escape(name)}(?!\w)").search(
                self.line(line), column - 1
            ):
                column = word.start() + 1
            found = Definition(
                name,
                container or symbol.get("containerName") or "",
                _KINDS.get(symbol["kind"], "variable"),
                line,
                column,
                extent["start"]["line"] + 1,
                max(line, extent["end"]["line"] + bool(extent["end"]["character"])),
                self.signature(line),
            )
            yield found
            yield from self.definitions(symbol.get("children") or [], found.qualified_name)

    def signature(self, line: int) -> str:
        return text.shorten(self.line(line).strip().rstrip("{:; "), _MAX_SIGNATURE)


def uri_of(root: Path, path: str) -> str:
    return (root / path).as_uri()


def path_of(root: Path, uri: str) -> str | None:
    """With links resolved, so that rules judge the real file. None if it names no file."""
    if not uri.lower().startswith("file:"):
        return None
    return real_path(path_in_url(uri)).as_posix().removeprefix(pathnames.join(root, ""))


def sites_of(root: Path, reply: Any) -> list[Site]:
    """From a location, a list of them, or a list of links. Blocks."""
    documents: dict[str, Document] = {}
    sites = []
    for place in [reply] if isinstance(reply, dict) else reply or []:
        if (path := path_of(root, place.get("targetUri") or place["uri"])) is not None:
            documents[path] = documents.get(path) or Document.read(root, path)
            sites.append(
                documents[path].site((place.get("targetSelectionRange") or place["range"])["start"])
            )
    return list(dict.fromkeys(sites))


def _extent(symbol: dict[str, Any]) -> Any:
    return symbol.get("range") or symbol["location"]["range"]


def _order(position: dict[str, int]) -> tuple[int, int]:
    return position["line"], position["character"]

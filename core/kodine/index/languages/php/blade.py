"""Shows the parser a Blade template as plain PHP, with every offset and line in its place.

Its expressions become statements, and the text between them becomes strings.
"""

import re
from collections.abc import Callable, Iterator

from tree_sitter import Tree

_PIECE = re.compile(
    rb"\{\{--.*?(?:--\}\}|\Z)|@verbatim\b.*?(?:@endverbatim|\Z)|@\{\{|@\{!!|@@\w+"
    rb"|\{\{(?P<echo>.*?)\}\}|\{!!(?P<raw>.*?)!!\}"
    rb"|<\?(?:php\b|=)(?P<plain>.*?)(?:\?>|\Z)|(?<!\w)@php\b(?![ \t]*\()(?P<block>.*?)@endphp"
    rb"|(?<!\w)@(?P<directive>\w+)[ \t]*(?=\()"
    rb"""|(?<=\s)(?::[\w.-]+="(?P<bound>[^"]*)"|:(?P<short>\$\w+))""",
    re.DOTALL,
)
_IN_ARGUMENTS = re.compile(rb"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[()]""", re.DOTALL)
_LOOPS = {b"foreach": b"foreach", b"forelse": b"foreach", b"for": b"for"}
_TAG = re.compile(rb"<([A-Za-z][\w-]*)")
_BLANK = bytes(code if code in b"\r\n" else 32 for code in range(256))
_VISIBLE = re.compile(rb"[^\r\n]")

_Code = tuple[int, bytes]
"""An offset, and what the parser is shown there."""


def is_blade(path: str) -> bool:
    return path.endswith(".blade.php")


def as_php(source: bytes) -> bytes:
    """The template as plain PHP, with no check that it can be parsed."""
    return _shown(source, list(_code(source)))


def parse_blade(source: bytes, parser: Callable[[bytes], Tree]) -> Tree:
    """What only looks like PHP, as CSS's `@media (...)` does, stays text and is no error."""
    pieces = list(_code(source))
    tree = parser(_shown(source, pieces))
    if tree.root_node.has_error:
        pieces = [piece for piece in pieces if not parser(piece[1] + b";").root_node.has_error]
        tree = parser(_shown(source, pieces))
    return parser(_shown(source, [])) if tree.root_node.has_error else tree


def _code(source: bytes) -> Iterator[_Code]:
    at = 0
    while found := _PIECE.search(source, at):
        at, group = found.end(), found.lastgroup
        if group == "directive":
            if (end := _closing(source, at)) is None:
                continue
            if keyword := _LOOPS.get(found[group]):
                yield found.start(group), keyword + source[found.end(group) : end]
            else:
                yield at, b"[" + source[at + 1 : end - 1] + b"]"
            at = end
        elif group in ("bound", "short") and not _is_in_component(source, found.start()):
            # Elsewhere it is an attribute of Vue or Alpine, and may hold an echo.
            at = found.start() + 1
        elif group is not None:
            yield found.start(group), found[group]


def _closing(source: bytes, opening: int) -> int | None:
    """The offset after the parenthesis that closes the one at `opening`."""
    depth = 0
    for token in _IN_ARGUMENTS.finditer(source, opening):
        depth += (token[0] == b"(") - (token[0] == b")")
        if not depth:
            return token.end()
    return None


def _is_in_component(source: bytes, offset: int) -> bool:
    tags = _TAG.findall(source, max(0, offset - 2000), offset)
    return bool(tags) and tags[-1].startswith((b"x-", b"livewire", b"flux"))


def _shown(source: bytes, pieces: list[_Code]) -> bytes:
    shown: list[bytes] = []
    at = 0
    for start, code in pieces:
        shown += _as_string(source[at:start]), code
        at = start + len(code)
    return b"".join([*shown, _as_string(source[at:])])


def _as_string(text: bytes) -> bytes:
    """`;'   ';` in the room of a text, or as much of that as there is room for."""
    blank = bytearray(text.translate(_BLANK))
    room = [found.start() for found in _VISIBLE.finditer(text)]
    places = [*room[:2], *room[-2:]] if room[3:] else room[:1]
    for place, mark in zip(places, b";'';", strict=False):
        blank[place] = mark
    return bytes(blank)

"""Reads a macro's arguments as Rust. The grammar leaves them as bare tokens.

They are parsed again between other brackets, with every offset kept. No macro is expanded.
"""

from __future__ import annotations

import tree_sitter_rust
from tree_sitter import Language, Node, Parser, Point, Range

from kodine.index.syntax.binder import first_part, part_of_type

_MAX_BYTES = 1 << 15
_MATCH = b"match"


def arguments_of(call: Node, source: bytes) -> Node | None:
    """An array of them, a block or a `match`. None if they are in a syntax of the macro's own."""
    tokens = part_of_type(call, "token_tree")
    if tokens is None or tokens.end_byte - tokens.start_byte > _MAX_BYTES:
        return None
    inner = source[tokens.start_byte + 1 : tokens.end_byte - 1]
    name = source[call.start_byte : tokens.start_byte]
    if name.endswith(b"matches!") and (comma := part_of_type(tokens, ",")):
        head = source[tokens.start_byte + 1 : comma.start_byte]
        pattern = inner[len(head) + 1 :].rstrip().removesuffix(b",")
        text = _MATCH.ljust(len(name) + 1) + head + b"{" + pattern + b"=>0};"
        return _parsed(text, call.start_byte, call.start_point)
    forms = [b"[" + inner + b"];", b"{" + inner + b"};"]
    if source[tokens.start_byte] == ord("{"):
        forms.reverse()
    parsed = (_parsed(text, tokens.start_byte, tokens.start_point) for text in forms)
    return next(filter(None, parsed), None)


def captured(text: Node, start: int, end: int, source: bytes) -> Node | None:
    """The name in `"{name}"` or `"{name:?}"`, in a macro's string."""
    holder = text.parent and text.parent.parent
    is_braced = source[start - 1 : start] == b"{" and source[end : end + 1] in (b"}", b":")
    if (
        not is_braced
        or source[start - 2 : start] == b"{{"
        or not holder
        or holder.type != "token_tree"
    ):
        return None
    if holder.parent is not None and holder.parent.type == "attribute":
        # There the name may be a field's, and only the macro knows.
        return None
    row = text.start_point[0] + source.count(b"\n", text.start_byte, start)
    point = Point(row, start - source.rfind(b"\n", 0, start) - 1)
    name = _parsed(source[start:end] + b";", start, point)
    return name if name and name.type == "identifier" else None


def _parsed(text: bytes, start: int, point: Point) -> Node | None:
    end = Point(point[0] + text.count(b"\n") + 1, 0)
    span = Range(point, end, start, start + len(text))
    parser = Parser(Language(tree_sitter_rust.language()), included_ranges=[span])
    root = parser.parse(
        lambda offset, _: text[offset - start :] if offset >= start else b" "
    ).root_node
    return None if root.has_error else first_part(first_part(root))

"""Parses all the code of a component as one TypeScript program, in its place in the file.

Each piece of the template becomes a statement, each scope a block, and all other text a comment.
"""

import html
import re
from collections.abc import Collection, Iterator
from typing import get_args

from tree_sitter import Tree

from kodine.index.languages.components.markup import Markup, NameKind, Piece, PieceKind
from kodine.index.languages.typescript import TYPESCRIPT
from kodine.index.syntax.excerpts import Excerpt
from kodine.index.syntax.parsing import parse_tree

NAME_KINDS = get_args(NameKind)

# The line breaks end a `//` comment. What follows a script cannot continue its last statement.
_EXPRESSION = b"void[", b"\n];"
_AROUND: dict[PieceKind, tuple[bytes, bytes]] = {
    "script": (b"", b"\nif(0){}"),
    "generics": (b"void function<", b"\n>(){};"),
    "statements": (b"{", b"\n}"),
    "constant": (b"let ", b"\n;"),
    "pattern": (b"void function(", b"\n){};"),
    "snippet": (b"function ", b"\n{"),
    "open": (b"{", b""),
    "close": (b"}", b""),
    "unread": (b"", b""),
}
_ENTITIES = re.compile(rb"(?:&(?:amp|lt|gt|quot|apos|#3[49]);)+")
_DOTTED_NAME = re.compile(rb"[\w$]+(?:\.[\w$]+)+")


class Program:
    """The code of one component."""

    def __init__(self, source: bytes, markup: Markup, *, has_entities: bool) -> None:
        self._source, self._pieces, self._has_entities = source, markup.pieces, has_entities
        has_jsx = not markup.is_typed or "tsx" in markup.languages
        self._file_name = "component.tsx" if has_jsx else "component.ts"

    def parse(self) -> Tree:
        """A piece of the template that cannot be parsed is left out, so that it harms no other."""
        excerpt = self._excerpt(())
        tree = self._parsed(excerpt.program)
        if tree.root_node.has_error and (broken := set(self.broken_pieces())):
            excerpt = self._excerpt(broken)
            tree = self._parsed(excerpt.program)
        return excerpt.placed(tree)

    def broken_pieces(self) -> Iterator[Piece]:
        """The pieces of the template that cannot be parsed."""
        for piece in self._pieces:
            if piece.kind not in ("script", "open", "close", "unread"):
                before, after = _AROUND.get(piece.kind, _EXPRESSION)
                body_end = b"}" if piece.kind == "snippet" else b""
                if self._parsed(before + self._shown(piece) + after + body_end).root_node.has_error:
                    yield piece

    def _parsed(self, program: bytes) -> Tree:
        return parse_tree(TYPESCRIPT, self._file_name, program)[1]

    def _excerpt(self, broken: Collection[Piece]) -> Excerpt:
        excerpt = Excerpt(self._source)
        for piece in self._pieces:
            excerpt.replace(piece.start, b"/**/")
            if piece.kind == "unread" or piece in broken:
                # A word that lies in no token is a possible use of anything.
                excerpt.replace(piece.end, b" ")
                excerpt.add(b"{" if piece.kind == "snippet" else b";")
                continue
            before, after = _AROUND.get(piece.kind, _EXPRESSION)
            excerpt.add(before)
            excerpt.copy(piece.end, self._shown(piece))
            excerpt.add(after)
        excerpt.replace(len(self._source), b"/**/")
        return excerpt

    def _shown(self, piece: Piece) -> bytes:
        text = self._source[piece.start : piece.end]
        if piece.kind in NAME_KINDS and not _DOTTED_NAME.fullmatch(text):
            # It may hold dashes, or be a keyword.
            return b"_" * len(text)
        if self._has_entities and piece.kind != "script":
            return _ENTITIES.sub(_decoded, text)
        return text


def _decoded(entities: re.Match[bytes]) -> bytes:
    """An operator goes last, since it may be the start of one such as `<=`."""
    return html.unescape(entities[0].decode()).encode().rjust(len(entities[0]))

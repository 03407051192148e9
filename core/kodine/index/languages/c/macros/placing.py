"""Adds to a file's outline what its own macros declare, each at the word that gives its name."""

from __future__ import annotations

from collections.abc import Sequence

from kodine.index.languages.c import facts
from kodine.index.languages.c.fragments import Fragments, Invocation
from kodine.index.languages.c.macros.expansion import Expansion
from kodine.index.languages.c.macros.preprocessor import (
    Macro,
    Token,
    expand,
    fullest,
    in_force,
    tokens_of,
)
from kodine.index.languages.c.parsing.text import BODY
from kodine.index.syntax.declarations import CLASS_KINDS, UNLISTED, Declaration, Scope


def place_declarations(binder: Fragments, use: Invocation, homes: Sequence[Scope]) -> bool:
    """Returns whether that leaves nothing for the macros of other files to add.

    The declarations belong to the last of `homes`, and can be found in each.
    """
    unit = binder.unit

    def find(name: str) -> Macro | None:
        named = unit.scope.names.get(name, ())
        return fullest(in_force([*filter(facts.is_macro, named)], use.offset)) if named else None

    given = tokens_of(use.text, unit, use.offset)
    callee = next(
        (a for a, b in zip(given, [*given[1:], None], strict=True) if not b or b.text == "("), None
    )
    if callee is None or use.text.startswith(b"#") or find(callee.text) is None:
        return False
    expansion = _OwnExpansion(binder, use, expand(given, find), homes[-1])
    if (parsed := expansion.parsed) is None:
        return True
    unexpanded = facts.fragments_of(parsed).invocations
    is_complete = not unexpanded and not parsed.root.has_error
    for made in expansion.made():
        if made in unexpanded or not expansion.has_room_for(made):
            is_complete = False
        elif made.name or made.kind in CLASS_KINDS:
            copy = expansion.copy(made, homes[-1])
            _enter(copy, homes)
            if use.sequel == BODY and made.kind == "function" and copy.offset >= use.offset:
                copy.end = unit.scope_at(use.offset).end
    return is_complete


def _enter(copy: Declaration, homes: Sequence[Scope]) -> None:
    continues = copy.unit.syntax.continues
    earlier = homes[-1].names.get(copy.name, ()) if copy.name else ()
    copy.first = copy.first or next((other for other in earlier if continues(other, copy)), None)
    for home in homes:
        home.names.setdefault(copy.name, []).append(copy)


class _OwnExpansion(Expansion):
    """Its copies are declarations of the parsed file, and go into its summary."""

    def __init__(
        self, binder: Fragments, use: Invocation, tokens: Sequence[Token], home: Scope
    ) -> None:
        super().__init__(binder.unit, use, tokens)
        self._binder, self.home = binder, home

    def has_room_for(self, made: Declaration) -> bool:
        """A word can name only one declaration of the outline."""
        if self.use.sequel == BODY and made.kind != "function":
            return False
        token = self.token_of(made)
        return (
            not made.name
            or self.is_copied(made)
            or (token is not None and self._free_offset(token) is not None)
        )

    def _free_offset(self, token: Token) -> int | None:
        """A name that `##` builds is placed inside its word, which keeps its own meaning."""
        if (word := self._binder.word_at(token.offset)) is None:
            return None
        self.unit.scope_at(token.offset)
        start, end = word.byte_range
        is_ascii = self._binder.code[start:end].isascii()
        offsets = range(start + 1, end + 1 if is_ascii else 0) if token.is_pasted else [start]
        return next((offset for offset in offsets if offset not in self.unit.declared), None)

    def blank(self, made: Declaration, parent: Scope) -> Declaration:
        token = self.token_of(made)
        word = token and self._binder.word_at(token.offset)
        node = word or self._binder.word_at(self.use.offset) or self.unit.root
        copy = Declaration(made.name, made.kind, self.unit, parent, node, node)
        offset = token and self._free_offset(token)
        if token is not None and offset is not None:
            copy.offset, self.unit.declared[offset] = offset, copy
            if token.is_pasted:
                self._binder.pasted_words.add(token.offset)
        elif made.name:
            copy.traits = UNLISTED
            written = self.unit.declared.get(copy.offset)
            copy.first = written.symbol if written and written.name == made.name else None
        return copy

    def new_scope(self, owner: Declaration) -> Scope:
        return Scope("class", owner.parent, self.use.offset, self.use.offset, owner)

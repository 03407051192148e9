"""Parses what a macro's use expands to, and copies what is found there to the place of the use."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import fields, is_dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

from tree_sitter import Node

from kodine.index.languages.c import facts
from kodine.index.languages.c.fragments import Invocation
from kodine.index.languages.c.macros.preprocessor import Token
from kodine.index.languages.c.parsing.text import BODY, NAME
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import (
    CALLABLE_KINDS,
    CLASS_KINDS,
    DECORATED,
    Declaration,
    Parameter,
    Scope,
)
from kodine.index.syntax.language import Language
from kodine.index.syntax.parsing import UnparsableError, parse
from kodine.index.syntax.unit import SourceUnit

_OPENINGS = {"module": "", "class": "struct _ {", "enum": "enum _ {", "block": "void _() {"}
_COPIED_FIELDS = ("type", "value", "alias", "bases", "parameters", "receiver")


class Expanded(Declaration):
    """What a macro of another file declares. It is in no summary, and is made when needed."""

    __slots__ = ()

    @property
    def token(self) -> Node:
        word = facts.fragments_of(self.unit).word_at(self.offset)
        return word or super().token

    @property
    def node(self) -> Node:
        return self.token


class Expansion:
    """One use of a macro, with the tokens that it stands for."""

    def __init__(self, unit: SourceUnit, use: Invocation, tokens: Sequence[Token]) -> None:
        self.unit, self.use = unit, use
        self.tokens = _without_empty_entries(tokens) if use.context == "enum" else tokens
        self._copies: dict[int, Any] = {}
        """By the id of an object of the parsed expansion, itself and its copy."""
        self._starts: list[int] = []

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(token.text for token in self.tokens)

    @cached_property
    def parsed(self) -> SourceUnit | None:
        context, pieces = self.use.context, []
        at, before = len(_OPENINGS[context]), "("
        for token in self.tokens:
            text = token.text.replace("__builtin_offsetof", "offsetof")
            is_close = before in ("(", "[", "::", "~") or text in ("(", ")", ",", ";")
            pieces.append(text if is_close else f" {text}")
            at += len(pieces[-1].encode())
            self._starts.append(at - len(text.encode()))
            before = text
        ending = {"module": ";", "enum": "};"}.get(context, ";};")
        source = f"{_OPENINGS[context]}{''.join(pieces)} {self.use.sequel}{ending}"
        suffix = posixpath.splitext(self.unit.path)[1]
        return _parse(self.unit.syntax.language, f"_{suffix}", source) if pieces else None

    def made(self) -> list[Declaration]:
        """The declarations of the parsed expansion that belong to the scope of the use."""
        if (parsed := self.parsed) is None:
            return []
        is_inner = self.use.context != "module"
        scope = parsed.scope_at(len(_OPENINGS[self.use.context]) - 1) if is_inner else parsed.scope
        return [d for named in scope.names.values() for d in named if d.name != NAME]

    def declarations(self, name: str) -> list[Declaration]:
        """What it declares under a name, in the scope of the use."""
        made = self.made() if name in self.words else ()
        return [self.copy(found, self.home) for found in made if found.name == name]

    def locals(self, name: str) -> list[Declaration]:
        """Like `declarations`, but for the head of a function it gives the parameters."""
        if self.use.sequel != BODY:
            return self.declarations(name)
        scopes = [made.opened().scope for made in self.made()[-1:]] if name in self.words else []
        named = [found for scope in scopes if scope for found in scope.names.get(name, ())]
        return [self.copy(found, self.unit.scope_at(self.use.offset)) for found in named]

    def declared_at(self, offset: int) -> Declaration | None:
        """What one of its arguments declares, be it in a class that the macro defines."""
        for place in self.places_of(offset):
            made = self.parsed and self.parsed.declaration_at(self._starts[place])
            if made and made.is_listed:
                return self._moved_declaration(made)
        return None

    def local_at(self, offset: int) -> Declaration | None:
        """The variable that one of its arguments declares, be it in the head of a loop."""
        for place in self.places_of(offset):
            made = self.parsed and self.parsed.declaration_at(self._starts[place])
            if made and made.kind == "local":
                return self.copy(made, self.home)
        return None

    def places_of(self, offset: int) -> Iterator[int]:
        """Where among its tokens the word at an offset of the using file turns up unchanged."""
        for place, token in enumerate(self.tokens):
            if token.offset == offset and token.unit is self.unit and not token.is_pasted:
                yield place

    def reference_at(self, place: int) -> e.Expr:
        """What one of its tokens refers to."""
        if (parsed := self.parsed) is None:
            return None
        start = self._starts[place]
        word = parsed.identifier_at(start, start + len(self.tokens[place].text.encode()))
        use = word and parsed.binder.use(word)
        moved: e.Expr = self.moved(use.expression) if use else None
        return moved

    @cached_property
    def home(self) -> Scope:
        """The scope that gets what it declares. The constants of a plain enum go further out."""
        scope = self.unit.scope_at(self.use.offset)
        is_outside = self.use.sequel == BODY and scope.kind == "function"
        is_outside |= scope.owner is not None and facts.is_plain_enum(scope.owner)
        return scope.parent if is_outside and scope.parent else scope

    def token_of(self, made: Declaration) -> Token | None:
        """The token that is a declaration's name."""
        return self._by_start.get(made.offset) if made.name else None

    @cached_property
    def _by_start(self) -> dict[int, Token]:
        return dict(zip(self._starts, self.tokens, strict=False))

    def blank(self, made: Declaration, parent: Scope) -> Declaration:
        """The start of a declaration's copy: its name and its place."""
        token = self.token_of(made)
        is_written = token is not None and not token.is_pasted
        unit, offset = (
            (token.unit, token.offset) if token and is_written else (self.unit, self.use.offset)
        )
        copy = Expanded(made.name, made.kind, unit, parent, None, None)
        copy.offset = copy.start = offset
        copy.end, copy.visible_from = offset + len(made.name), self.use.offset
        return copy

    def new_scope(self, owner: Declaration) -> Scope:
        """An empty scope for a class's members. The scope around it must not be changed."""
        scope = Scope("class", None, self.use.offset, self.use.offset, owner)
        scope.parent = owner.parent
        return scope

    def is_copied(self, made: Declaration) -> bool:
        return id(made) in self._copies

    def copy(self, made: Declaration, parent: Scope) -> Declaration:
        if self.is_copied(made):
            known: Declaration = self._copies[id(made)][1]
            return known
        copy, token = self.blank(made, parent), self.token_of(made)
        self._copies[id(made)] = made, copy
        # The macro may put it to any use, so it is never dead code.
        copy.space, copy.traits = made.space, copy.traits | made.traits | DECORATED
        copy.node_type, copy.base_names = made.node_type, made.base_names
        copy.facts = {
            **{fact.name: fact(made.opened()) for fact in made.unit.syntax.declaration_facts},
            facts.invocations.name: [],
            facts.expanded_signature.name: made.unit.binder.signature(made),
            facts.is_pasted.name: bool(token and token.is_pasted),
        }
        if made.kind in CLASS_KINDS and made.scope is not None:
            copy.scope = scope = self.new_scope(copy)
            for name, members in made.scope.fill().names.items():
                homes = (scope if member.parent is made.scope else parent for member in members)
                scope.names[name] = list(map(self.copy, members, homes))
        elif made.kind in CALLABLE_KINDS:
            copy.scope = Scope("function", None, self.use.offset, self.use.offset, copy)
            copy.scope.parent = parent
        if self.use.context == "enum":
            copy.type = e.This(owner) if (owner := self.enum) and owner.name else None
            copy.kind = "field" if parent.kind == "class" else "variable"
            return copy
        for name in _COPIED_FIELDS:
            setattr(copy, name, self.moved(getattr(made, name)))
        return copy

    @property
    def enum(self) -> Declaration | None:
        """The enum whose constants it declares."""
        return self.unit.scope_at(self.use.offset).owner

    def moved(self, value: Any) -> Any:
        """A part of an expression, with its names looked up from the place of the use."""
        if isinstance(value, e.Lazy):
            return e.Lazy(lambda: self.moved(value.make()))
        if isinstance(value, Parameter):
            return value._replace(type=self.moved(value.type))
        if isinstance(value, list | tuple):
            return [self.moved(item) for item in value] or ()
        if isinstance(value, partial):
            return partial(value.func, *map(self.moved, value.args))
        if isinstance(value, Declaration):
            return self._moved_declaration(value)
        if isinstance(value, SourceUnit):
            return self.unit
        if not is_dataclass(value):
            return value
        if isinstance(value, e.Name) and (local := _local(value)) is not None:
            return self.moved(local.type or local.value)
        if id(value) not in self._copies:
            # It is known before it is filled in, since a call and its callee's site form a cycle.
            self._copies[id(value)] = value, (copy := object.__new__(type(value)))
            for field in fields(value):
                own = getattr(value, field.name)
                setattr(
                    copy, field.name, self.use.offset if field.name == "offset" else self.moved(own)
                )
            if isinstance(value, e.Site) and isinstance(copy, e.Site):
                copy.facts = {fact.name: fact(value) for fact in facts.SITE_FACTS}
        return self._copies[id(value)][1]

    def _moved_declaration(self, made: Declaration) -> Declaration:
        owner = made.owner
        if owner is not None and owner.name != NAME and not self.is_copied(made):
            self._moved_declaration(owner)
        return self.copy(made, self.home)


@lru_cache(maxsize=128)
def _parse(language: Language, path: str, source: str) -> SourceUnit | None:
    try:
        return parse(language, path, source.encode()).read_whole()
    except UnparsableError:
        return None


def _local(name: e.Name) -> Declaration | None:
    """The variable of that name, if the expansion itself declares it."""
    for scope in name.unit.scope_at(name.offset).outwards():
        for found in scope.names.get(name.name, ()):
            if found.kind in ("local", "parameter") and found.space & name.space:
                return found
    return None


def _without_empty_entries(tokens: Sequence[Token]) -> list[Token]:
    before = [",", *(token.text for token in tokens)]
    return [t for t, previous in zip(tokens, before, strict=False) if not t.text == previous == ","]

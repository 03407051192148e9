"""Replaces macros as the preprocessor does, and keeps where each token is written."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from kodine.index.languages.c.facts import is_undone, replacement
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import SourceUnit

_TOKEN = re.compile(
    rb'\.?\d(?:[eEpP][-+]|[\w.])*|[\w$\x80-\xff]+|"+|\.\.\.|##|->|::|<<=?|>>=?|[-+*/%&|^<>=!]=|\+\+|--|&&|\|\||[^\s\\]'
)
_MAX_TOKENS = 50_000
_FEW_TOKENS = 2000
_MAX_DEPTH = 40
_MAX_NAME = 1000
_REST = "__VA_ARGS__"


class Token(NamedTuple):
    """One word or sign, and where it is written."""

    text: str
    unit: SourceUnit
    offset: int
    is_argument: bool = False
    """It took the place of a parameter."""
    is_pasted: bool = False
    """`##` built it, and its place is that of the last argument among its pieces."""
    spent: frozenset[str] = frozenset()
    """The macros that gave it, which are not replaced again."""


class Macro(NamedTuple):
    parameters: Sequence[str] | None
    """None if it takes no arguments. The last may be `...`, or a name that ends so."""
    body: Sequence[Token]


class _TooLargeError(Exception):
    pass


def tokens_of(text: bytes, unit: SourceUnit, offset: int) -> list[Token]:
    """The tokens of code that stands at an offset of a file."""
    return [Token(word, unit, offset + at) for word, at in _split(text)]


@lru_cache(maxsize=1024)
def _split(text: bytes) -> list[tuple[str, int]]:
    found = _TOKEN.finditer(text)
    return [('""' if t[0][0] == ord('"') else t[0].decode(), t.start()) for t in found]


def definition_of(macro: Declaration) -> Macro | None:
    if (text := replacement(macro)) is None:
        return None
    offset = macro.offset + len(macro.name.encode())
    if not text.startswith(b"("):
        return Macro(None, tokens_of(text, macro.unit, offset))
    listed, _, body = text[1:].partition(b")")
    names = ["".join(name.split()) for name in listed.decode().split(",") if name.strip()]
    return Macro(names, tokens_of(body, macro.unit, offset + len(listed) + 2))


def expand(tokens: Sequence[Token], find: Callable[[str], Macro | None]) -> list[Token]:
    """`find` gives the macro of a name. The result is empty if it would be too large."""
    try:
        return _Preprocessor(find).expand(tokens, 0)
    except _TooLargeError:
        return []


class _Preprocessor:
    def __init__(self, find: Callable[[str], Macro | None]) -> None:
        self._find, self._budget = find, _MAX_TOKENS
        self._macros: dict[str, Macro | None] = {}
        self._sizes: dict[str, int] = {}

    def _macro(self, name: str) -> Macro | None:
        if name not in self._macros:
            self._macros[name] = self._find(name) if name.isidentifier() else None
        return self._macros[name]

    def _size(self, name: str, depth: int = 0) -> int:
        """About how many tokens a macro gives, its arguments aside. It takes no expanding."""
        if name not in self._sizes:
            self._sizes[name] = 1
            if depth < _MAX_DEPTH and (macro := self._macro(name)):
                words = (t.text for t in macro.body if t.text not in (macro.parameters or ()))
                self._sizes[name] += sum(self._size(word, depth + 1) for word in words)
        return self._sizes[name]

    def expand(self, tokens: Sequence[Token], depth: int) -> list[Token]:
        done, waiting = [], list(reversed(tokens))
        while waiting:
            name = (token := waiting.pop()).text
            macro = None if name in token.spent else self._macro(name)
            arguments = {} if macro is None else _take_arguments(macro, waiting)
            if macro is None or arguments is None:
                done.append(token)
                continue
            made, spent = self._substitute(macro, arguments, depth), token.spent | {name}
            self._budget -= len(made) + 1
            # A file may use a huge macro many times, and must not spend the budget on each.
            is_huge = self._budget < _MAX_TOKENS - _FEW_TOKENS and any(
                self._size(outer) > _MAX_TOKENS for outer in spent
            )
            if is_huge or self._budget < 0 or depth > _MAX_DEPTH:
                raise _TooLargeError
            waiting += (Token(*t[:5], spent | t.spent if t.spent else spent) for t in made[::-1])
        return done

    def _substitute(
        self, macro: Macro, arguments: dict[str, list[Token]], depth: int
    ) -> list[Token]:
        body, made = _with_options(macro.body, arguments), list[Token]()
        expanded: dict[str, list[Token]] = {}
        is_left_empty = False
        for at, token in enumerate(body):
            name, before = token.text, body[at - 1].text if at else ""
            if name in ("#", "##"):
                continue
            pieces = [token]
            if name in arguments and before == "#":
                pieces = [token._replace(text='""')]
            elif name in arguments:
                is_glued = "##" in (before, *(after.text for after in body[at + 1 : at + 2]))
                if not is_glued and name not in expanded:
                    expanded[name] = self.expand(arguments[name], depth + 1)
                pieces = arguments[name] if is_glued else expanded[name]
            if before != "##" or is_left_empty or not made:
                made += pieces
            elif made[-1].text == ",":
                # In `, ## __VA_ARGS__`, the comma goes if nothing follows it.
                made[-1:] = [made[-1], *pieces] if pieces else []
            elif pieces:
                made[-1:] = [_pasted(made[-1], pieces[0]), *pieces[1:]]
            if len(made) > self._budget:
                raise _TooLargeError
            is_left_empty = not pieces and (is_left_empty or before != "##")
        return made


def _pasted(left: Token, right: Token) -> Token:
    if len(left.text) + len(right.text) > _MAX_NAME:
        raise _TooLargeError
    origin = right if right.is_argument or not left.is_argument else left
    return origin._replace(text=left.text + right.text, is_pasted=True, spent=frozenset())


def _with_options(body: Sequence[Token], arguments: dict[str, list[Token]]) -> Sequence[Token]:
    """Keeps or drops what `__VA_OPT__( )` holds."""
    if _REST not in arguments:
        return body
    kept, waiting = [], list(reversed(body))
    while waiting:
        if (token := waiting.pop()).text != "__VA_OPT__":
            kept.append(token)
        elif (option := _take_arguments(Macro(["..."], ()), waiting)) and arguments[_REST]:
            kept += option[_REST]
    return kept


def _take_arguments(macro: Macro, waiting: list[Token]) -> dict[str, list[Token]] | None:
    """Takes them off the end of `waiting`, by parameter. None if they are not there."""
    if (names := macro.parameters) is None:
        return {}
    if not waiting or waiting[-1].text != "(":
        return None
    given: list[list[Token]] = [[]]
    depth = 0
    for at in range(len(waiting) - 2, -1, -1):
        token = waiting[at]
        depth += (token.text == "(") - (token.text == ")")
        if depth < 0:
            del waiting[at:]
            given += [[] for _ in names[len(given) :]]
            return dict(zip(parameter_names(names), given, strict=False))
        if token.text == "," and not depth and len(given) < len(names):
            given.append([])
        else:
            given[-1].append(token._replace(is_argument=True))
    return None


def parameter_names(parameters: Iterable[str]) -> list[str]:
    """The words by which a body names them."""
    return [name.removesuffix("...") or _REST for name in parameters]


def in_force(defined: Sequence[Declaration], offset: int) -> list[Declaration]:
    """Of one file's definitions of a macro, those that may hold at an offset.

    There are several where a conditional chooses between them.
    """
    from_last = [macro for macro in reversed(defined) if macro.offset < offset]
    ended = (at for at, macro in enumerate(from_last) if at and is_undone(macro))
    return from_last[: next(ended, None)][::-1]


def fullest(macros: Iterable[Declaration]) -> Macro | None:
    """The first that stands for anything, since a build that turns a feature off declares less."""
    natives = sorted(macros, key=lambda macro: macro.first is not None)
    found = [definition for macro in natives if (definition := definition_of(macro))]
    return next((macro for macro in found if macro.body), found[0] if found else None)

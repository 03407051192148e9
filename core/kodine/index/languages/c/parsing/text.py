"""A file's text while it is being prepared for the parser. No offset and no line changes."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from kodine.index.syntax.scoped_binder import blanked

Span = tuple[int, int]
Context = Literal["module", "class", "enum", "block"]
BODY, NAME = "{}", "_"

WORD = rb"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*+"
MACRO_LIKE = rb"(?:[A-Z][A-Z0-9_]{2,}+|__\w++|_[A-Z]\w++|\w+?_[A-Z][A-Z0-9_]{2,}+)\b"
"""How macros are commonly named."""
TYPEOF = re.compile(rb"\b(?:typeof|typeof_unqual|__typeof|__typeof__)\b")

_NOT_CODE = re.compile(
    rb"""//.*|/\*[\s\S]*?(?:\*/|\Z)|R"(\w{0,16})\([\s\S]*?(?:\)\1"|\Z)"""
    rb"""|"(?:\\\r?[\s\S]|[^"\\\n])*+"?|(?<![0-9a-fA-F])'(?:\\.|[^'\\\n]){1,8}'"""
)
_CONTINUATION = re.compile(rb"\\(?=\r?\n)")
_MACRO_LIKE = re.compile(MACRO_LIKE)
_BRACKET = re.compile(rb"[()\[\]{}]")
_OPENERS = {b")": b"(", b"]": b"[", b"}": b"{"}
_SEPARATOR = re.compile(rb"[(\[{,]")


def code_only(source: bytes) -> bytes:
    """With spaces for comments, and for all of a literal but one opening quote."""

    def hide(match: re.Match[bytes]) -> bytes:
        text = match[0]
        hidden = blanked(text)
        if b"\n" in text and b"\\" in text:
            kept = bytearray(hidden)
            for backslash in _CONTINUATION.finditer(text):
                kept[backslash.start() : backslash.end() + 1] = text[backslash.start() :][:2]
            hidden = bytes(kept)
        return hidden if text.startswith(b"/") else b'"' + hidden[1:]

    return _NOT_CODE.sub(hide, source)


def may_be_macro(name: str) -> bool:
    return _MACRO_LIKE.fullmatch(name.encode()) is not None


def on_one_line(text: bytes) -> bytes:
    """With spaces for the backslashes that join its lines."""
    return _CONTINUATION.sub(b" ", text)


class MacroUse(NamedTuple):
    """A macro, with its arguments, that stands where the grammar has no place for it."""

    start: int
    end: int
    context: Context
    sequel: str = ""
    """What completes it: BODY if it heads a function, and NAME if it is a declaration's type."""


class Text:
    """What the parser is shown, and the code alone, by which the repairs find their way."""

    def __init__(self, source: bytes, code: bytes, *, is_c: bool) -> None:
        self.is_c, self.shown, self.code = is_c, bytearray(source), bytearray(code)
        self.defined: frozenset[bytes] = frozenset()
        """The macros of this very file, but for those that are a literal or wrap their name."""
        self.macro_uses: list[MacroUse] = []
        self.bodies: list[Span] = []
        """Those of functions, and the initial values of variables."""
        self.closers: dict[int, int] = {}
        """By the offset of an opening bracket, the offset after its partner."""
        self.is_balanced = True

    def match_brackets(self) -> None:
        waiting: list[re.Match[bytes]] = []
        for bracket in _BRACKET.finditer(bytes(self.code)):
            if (opener := _OPENERS.get(bracket[0])) is None:
                waiting.append(bracket)
            elif waiting and waiting[-1][0] == opener:
                self.closers[waiting.pop().start()] = bracket.end()
            else:
                self.is_balanced = False
        self.is_balanced &= not waiting

    def hide(self, start: int, end: int) -> None:
        """Comments stay, so that the words in them are still known to be no code."""
        text = bytes(self.shown[start:end])
        self.code[start:end] = self.shown[start:end] = blanked(text)
        for match in _NOT_CODE.finditer(text) if b"/" in text else ():
            if match[0].startswith(b"/"):
                self.shown[start + match.start() : start + match.end()] = match[0]

    def may_be_macro(self, word: bytes) -> bool:
        return word in self.defined or _MACRO_LIKE.fullmatch(word) is not None

    def arguments(self, opener: int, code: bytes | None = None) -> Iterator[Span]:
        """What stands between the commas of a list in brackets. `code` shows what is hidden."""
        start = at = opener + 1
        end = self.closers.get(opener, start + 1) - 1
        while found := _SEPARATOR.search(code or self.code, at, end):
            at = self.closers.get(found.start(), found.end())
            if found[0] == b",":
                yield start, found.start()
                start = at
        yield start, end

    def spans_lines(self, start: int, end: int) -> bool:
        return self.code.find(b"\n", start, end) >= 0

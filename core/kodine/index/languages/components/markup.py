"""Finds the code in a component: what the scanners of Vue and Svelte share."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Span = tuple[int, int]
CodeKind = Literal[
    "script", "generics", "expression", "statements", "constant", "pattern", "snippet"
]
NameKind = Literal["tag", "end_tag", "attribute", "shorthand", "name", "ref"]
"""A `shorthand` is an attribute that also names its value, and a `name` is a directive's."""
PieceKind = CodeKind | NameKind | Literal["open", "close", "unread"]
"""`open` and `close` bound a scope. `unread` is code in a language that is not read."""

START_TAG = re.compile(rb"<([A-Za-z][^\s/>{]*)")
_END_TAG = re.compile(rb"</([A-Za-z][^\s/>]*)\s*>")
_VOID = frozenset(
    {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param"}
    | {"source", "track", "wbr"}
)
_END_IS_OPTIONAL = frozenset(
    {"body", "caption", "colgroup", "dd", "dt", "head", "html", "li", "optgroup", "option", "p"}
    | {"rp", "rt", "tbody", "td", "tfoot", "th", "thead", "tr"}
)
_MAX_TESTS = 30
_SCRIPT_LANGUAGES = ("", "js", "jsx", "ts", "tsx", "javascript", "typescript")


@dataclass(slots=True, eq=False)
class Piece:
    """A stretch of a component that is more than text."""

    kind: PieceKind
    start: int
    end: int
    tag: Piece | None = None
    """The component that it is passed to."""
    key: str = ""
    """The prop that it fills. Empty if it is spread over all of them."""
    source: Piece | None = None
    """For a pattern, the expression that its value comes from."""
    takes: Literal["", "item", "result"] = ""
    """For a pattern, whether it takes each item of its source or awaits it."""
    hidden_in: Span = (0, 0)
    """For a pattern, the part of its scope that does not see its names."""
    whole: Span | None = None
    """For a name that stands for a key and a value at once, the attribute around it."""


Tests = tuple[tuple[Piece, bool], ...]
"""Conditions, each with how it came out."""


@dataclass
class Markup:
    """What a scanner has found in one file."""

    pieces: list[Piece] = field(default_factory=list)
    """In the order of the text. They do not overlap."""
    faults: list[tuple[int, str]] = field(default_factory=list)
    """The offset and the message of each error in the markup itself."""
    branches: list[tuple[Span, Tests]] = field(default_factory=list)
    """Each part of the template that is shown only under some conditions."""
    languages: set[str] = field(default_factory=set)
    """The `lang` of each script."""
    has_setup: bool = False
    """One script is a `<script setup>`."""

    @property
    def is_typed(self) -> bool:
        return not self.languages.isdisjoint(("ts", "tsx", "typescript"))


class Attribute(NamedTuple):
    name: str
    start: int
    end: int
    """Of its name."""
    value: Span | None
    """Without its quotes."""
    expressions: tuple[Span, ...] = ()
    """In Svelte, what stands between braces in it."""


class StartTag(NamedTuple):
    name: str
    start: int
    end: int
    attributes: list[Attribute]
    is_self_closing: bool

    @property
    def name_span(self) -> Span:
        return self.start + 1, self.start + 1 + len(self.name.encode())

    def get(self, name: str) -> Attribute | None:
        return next((found for found in self.attributes if found.name == name), None)


class Opened(NamedTuple):
    """An element or a block whose end has not come yet."""

    name: str
    start: int
    has_scope: bool
    tag: Piece | None = None
    source: Piece | None = None
    """What an `{#await}` block waits for."""
    tests: Tests = ()


class Scanner(ABC):
    """Goes through one file once. It accepts any text, and notes what is wrong with it."""

    def __init__(self, source: bytes) -> None:
        self.source, self.markup = source, Markup()
        self.opened: list[Opened] = []

    def run(self) -> Markup:
        self.scan()
        self.close_down_to(0, len(self.source))
        return self.markup

    @abstractmethod
    def scan(self) -> None: ...

    @abstractmethod
    def attribute_at(self, offset: int) -> tuple[Attribute | None, int]:
        """The attribute that starts there, and where it ends. None if it is only a comment."""

    def text(self, span: Span | None) -> str:
        return self.source[span[0] : span[1]].decode(errors="replace") if span else ""

    def value_of(self, tag: StartTag, name: str) -> str:
        return self.text(found.value) if (found := tag.get(name)) else ""

    def add(self, kind: PieceKind, span: Span, tag: Piece | None = None, key: str = "") -> Piece:
        """Notes a piece, without the white space around it."""
        text = self.source[span[0] : span[1]]
        start = span[1] - len(text.lstrip())
        piece = Piece(kind, start, start + len(text.strip()), tag, key)
        if text.strip() or kind in ("open", "close"):
            self.markup.pieces.append(piece)
        return piece

    def fault(self, offset: int, message: str) -> None:
        self.markup.faults.append((offset, message))

    def give_up(self, offset: int, message: str) -> int:
        """For an error after which code cannot be told from text. Returns the file's end."""
        self.fault(offset, message)
        self.add("unread", (offset, len(self.source)))
        return len(self.source)

    def skip_comment(self, start: int) -> int:
        end = self.source.find(b"-->", start + 2)
        return end + 3 if end >= 0 else self.give_up(start, "a comment is not closed")

    def start_tag(self, opening: re.Match[bytes]) -> StartTag | None:
        """None if it never ends, in which case the scan is over."""
        source, at = self.source, opening.end()
        attributes: list[Attribute] = []
        name = opening[1].decode(errors="replace")
        while at < len(source):
            if source.startswith((b">", b"/>"), at):
                end = source.index(b">", at) + 1
                return StartTag(name, opening.start(), end, attributes, end - at == 2)
            if source[at : at + 1].isspace():
                at += 1
                continue
            attribute, at = self.attribute_at(at)
            if attribute is not None:
                attributes.append(attribute)
        self.give_up(opening.start(), f"the tag `<{name}` is not closed; check its quotes")
        return None

    def raw_content(self, tag: StartTag) -> tuple[Span, int]:
        """What an element such as `<style>` holds, and where its end tag ends."""
        if tag.is_self_closing:
            return (tag.end, tag.end), tag.end
        ending = re.compile(rb"</%s\s*>" % re.escape(tag.name.encode()))
        if (found := ending.search(self.source, tag.end)) is None:
            self.fault(tag.start, f"`<{tag.name}>` is not closed")
            return (tag.end, len(self.source)), len(self.source)
        return (tag.end, found.start()), found.end()

    def script(self, tag: StartTag, generics: str) -> int:
        """Notes a script of the component, and returns its end."""
        content, end = self.raw_content(tag)
        language = self.value_of(tag, "lang")
        if (generic := tag.get(generics)) and generic.value:
            self.add("generics", generic.value)
        self.markup.languages.add(language)
        self.markup.has_setup |= tag.get("setup") is not None
        self.add("script" if language in _SCRIPT_LANGUAGES else "unread", content)
        return end

    def open_scope(self, offset: int) -> None:
        self.add("open", (offset, offset))

    def enter(
        self, tag: StartTag, component: Piece | None, *, has_scope: bool, tests: Tests = ()
    ) -> None:
        """Call it once the pieces of a start tag are noted."""
        self.opened.append(Opened(tag.name, tag.start, has_scope, component, tests=tests))
        if tag.is_self_closing or tag.name in _VOID:
            self.leave(tag.end)

    def leave(self, end: int) -> Opened:
        """Ends the innermost element or block."""
        left = self.opened.pop()
        if left.has_scope:
            self.add("close", (end, end))
        if left.tests:
            self.markup.branches.append(((left.start, end), left.tests))
        return left

    def end_tag(self, start: int) -> int:
        """Takes what starts with `</`, and returns its end."""
        if (found := _END_TAG.match(self.source, start)) is None:
            return start + 2
        name = found[1].decode(errors="replace")
        if (depth := self.depth_of(name)) is None:
            if name not in _VOID and name != "p":
                self.fault(start, f"`</{name}>` has no start tag")
            return found.end()
        self.close_down_to(depth + 1, start)
        if (tag := self.opened[-1].tag) is not None and tag.end > tag.start:
            self.add("end_tag", found.span(1))
        self.leave(found.end())
        return found.end()

    def depth_of(self, name: str) -> int | None:
        """The place of the innermost open element or block of this name."""
        places = reversed(range(len(self.opened)))
        return next((at for at in places if self.opened[at].name.lower() == name.lower()), None)

    def close_down_to(self, depth: int, offset: int) -> None:
        """Ends the elements and blocks that are still open, but for the outer `depth`."""
        while len(self.opened) > depth:
            name, start, *_ = self.leave(offset)
            if name not in _END_IS_OPTIONAL:
                shown = f"{{{name}}}" if name.startswith("#") else f"<{name}>"
                self.fault(start, f"`{shown}` is not closed")


def otherwise(tests: Tests) -> Tests:
    """What holds in the branch that follows the one with these tests."""
    return tuple((test, False) for test, _ in tests[-_MAX_TESTS:])

"""Parses the tags of a PHPDoc comment, with the type syntax of PHPStan and Psalm."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

_NAME = rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*"
_TAG = re.compile(
    rb"(?:^/\*\*?|^[ \t]*\*?|\{)[ \t]*@(phpstan-|psalm-|phan-)?([\w\\-]+)", re.MULTILINE
)
_WORD = re.compile(_NAME)
_TYPE_NAME = re.compile(rb"\\?%s(?:[\\-][\w\x80-\xff]+)*" % _NAME)
_VARIABLE = re.compile(rb"&?\s*(?:\.\.\.)?\$(%s)" % _NAME)
_CONSTANT = re.compile(rb"[\w*]+")
_LITERAL = re.compile(rb"""-?\d[\w.]*|'[^'\n]*'|"[^"\n]*"|\*(?!/)|\.\.\.""")
_KEY = re.compile(rb"""(?:([\w-]+)|'([^'\n]*)'|"([^"\n]*)")\??\s*:(?!:)""")
_CONDITION = re.compile(rb"is\s+(?:not\s+)?")
_VARIANCE = re.compile(rb"(?:co|contra)variant\s")
_BOUND = re.compile(rb"(?:of|as)\s")
_STATIC = re.compile(rb"static\s+(?!%s\s*\()" % _NAME)
_METHOD = re.compile(rb"(%s)(?:<[^>\n]*>)?\s*\(" % _NAME)
_DEFAULT = re.compile(rb"=(?:[^,()\[\]\n]|\([^()\n]*\)|\[[^\]\n]*\])*")
_BLANKS = re.compile(rb"[ \t]*")
_BLANKS_AND_LINES = re.compile(rb"(?:[ \t\r]|\n[ \t]*(?:\*(?!/))?)*")
_SYNONYMS = {
    **dict.fromkeys(("property-read", "property-write"), "property"),
    **dict.fromkeys(("template-covariant", "template-contravariant"), "template"),
    **dict.fromkeys(("implements", "use", "template-extends"), "extends"),
    **dict.fromkeys(("template-implements", "template-use"), "extends"),
    **dict.fromkeys(("link", "uses", "covers", "coversDefaultClass"), "see"),
    **dict.fromkeys(("dataProvider", "depends"), "provider"),
    **dict.fromkeys(("require-extends", "require-implements"), "mixin"),
    **dict.fromkeys(("param-out", "self-out", "this-out", "assert"), "throws"),
    **dict.fromkeys(("assert-if-true", "assert-if-false", "expectedException"), "throws"),
}
_CALLABLES = ("callable", "closure", "pure-callable", "pure-closure")


class Word(NamedTuple):
    """A name, with its offsets in the file."""

    text: str
    start: int
    end: int


@dataclass
class DocType:
    """A type as it is written."""

    form: Literal["name", "constant", "union", "list", "shape", "callable", "literal", "this"]
    """A `list` is `T[]`. The last argument of a `callable` is its result."""
    word: Word | None = None
    arguments: list[DocType] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    """Of a shape, one for each argument."""
    member: Word | None = None
    """What follows `::`."""

    def walk(self) -> Iterator[DocType]:
        """Itself, and all the types inside it."""
        yield self
        for argument in self.arguments:
            yield from argument.walk()


@dataclass
class Tag:
    """One tag. Whatever could not be parsed is left out."""

    name: str
    """Without a tool's prefix. Tags that are read alike have one name."""
    start: int
    end: int = 0
    type: DocType | None = None
    word: Word | None = None
    """The variable, member or type parameter that it is about."""
    parameters: list[DocType] = field(default_factory=list)
    """The types of those of a `@method`."""
    is_static: bool = False


def parse_tags(comment: bytes, offset: int) -> list[Tag]:
    """The tags of a comment at `offset`. Those with a tool's prefix come first, being exacter."""
    tags = []
    for found in sorted(_TAG.finditer(comment), key=lambda found: not found[1]):
        name = found[2].decode()
        tag = Tag(_SYNONYMS.get(name, name), offset + comment.rindex(b"@", 0, found.end()))
        parser = _Parser(comment, offset, found.end())
        if name[0].isupper() or name[0] == "\\":
            tag.name = "annotation"
            tag.type = DocType("name", Word(name, offset + found.start(2), offset + found.end(2)))
        else:
            with suppress(_MalformedError, RecursionError):
                parser.fill(tag)
        tag.end = offset + len(comment[: parser.at].rstrip())
        tags.append(tag)
    return tags


class _MalformedError(Exception):
    pass


class _Parser:
    def __init__(self, text: bytes, offset: int, at: int) -> None:
        self._text, self._offset, self.at = text, offset, at
        self._depth = 0
        """How many brackets are open. Only inside one can a type go on in the next line."""

    def fill(self, tag: Tag) -> None:
        match tag.name:
            case "param" | "var" | "property":
                is_this = self._sees(b"$this") and tag.name != "var"
                tag.word = None if is_this else self._word(_VARIABLE, 1)
                if tag.word is None or tag.name == "var":
                    tag.type = self._union()
                tag.word = tag.word or self._word(_VARIABLE, 1)
            case "return" | "throws" | "mixin" | "extends":
                tag.type = self._union()
            case "template":
                tag.word = self._word(_WORD)
                tag.type = self._union() if self._match(_BOUND) else None
            case "type" | "import-type":
                word = self._word(_WORD)
                self._take(b"=" if tag.name == "type" else b"from")
                tag.type, tag.word = self._union(), word
            case "method":
                self._method(tag)
            case "provider":
                tag.word = self._word(_WORD)
            case "see":
                self._reference(tag)

    def _method(self, tag: Tag) -> None:
        tag.is_static = self._match(_STATIC) is not None
        before = self.at
        name = self._word(_METHOD, 1)
        if name is None or name.text.lower() in _CALLABLES:
            self.at = before
            tag.type = self._union()
            name = self._word(_METHOD, 1)
        tag.word = name
        self._depth += 1
        while name is not None and not self._take(b")"):
            if not self._match(_VARIABLE):
                tag.parameters.append(self._union())
                self._match(_VARIABLE)
            self._match(_DEFAULT)
            self._take(b",")

    def _reference(self, tag: Tag) -> None:
        """`Foo`, `Foo::bar()`, `Foo::$bar` or `bar()`, but no address and no sentence."""
        if (word := self._word(_TYPE_NAME)) is None:
            return
        if self._take(b"::"):
            member = self._word(_VARIABLE, 1) or self._word(_WORD)
            tag.type = DocType("constant", word, member=member)
        elif self._text.startswith(b"(", self.at):
            tag.word = word
        elif word.text.rpartition("\\")[2][0].isupper() and not self._sees(b"."):
            tag.type = DocType("name", word)

    def _union(self) -> DocType:
        choices = [self._postfix()]
        while not self._sees(b"&$", b"&...", b"& $") and (self._take(b"|") or self._take(b"&")):
            choices.append(self._postfix())
        return choices[0] if len(choices) == 1 else DocType("union", arguments=choices)

    def _postfix(self) -> DocType:
        self._take(b"?")
        found = self._atom()
        while self._text.startswith(b"[]", self.at):
            self.at += 2
            found = DocType("list", arguments=[found])
        return found

    def _atom(self) -> DocType:
        if self._take(b"("):
            self._depth += 1
            inner = self._conditional()
            self._close(b")")
            return inner
        if self._take(b"$this"):
            return DocType("this")
        if self._match(_LITERAL):
            return DocType("literal")
        if (word := self._word(_TYPE_NAME)) is None:
            raise _MalformedError
        found, following = DocType("name", word), self._text[self.at : self.at + 1]
        if self._text.startswith(b"::", self.at):
            self.at += 2
            found.form, found.member = "constant", self._word(_CONSTANT)
        elif following == b"<":
            self._arguments(found, b">")
        elif following == b"{":
            found.form = "shape"
            self._arguments(found, b"}")
        elif following == b"(" and word.text.lower().lstrip("\\") in _CALLABLES:
            found.form = "callable"
            self._arguments(found, b")")
            found.arguments.append(self._postfix() if self._take(b":") else DocType("name"))
        return found

    def _conditional(self) -> DocType:
        """`$x is A ? B : C` is read as `B|C`. The names in its test are kept as arguments."""
        subject = [] if not self._sees(b"$this") and self._match(_VARIABLE) else [self._union()]
        if not self._match(_CONDITION):
            return DocType("union", arguments=subject)
        test = DocType("literal", arguments=[*subject, self._union()])
        self._take(b"?")
        if_true = self._union()
        self._take(b":")
        return DocType("union", arguments=[test, if_true, self._conditional()])

    def _arguments(self, of: DocType, closing: bytes) -> None:
        self.at += 1
        self._depth += 1
        while not self._sees(closing):
            if of.form == "shape":
                key = self._match(_KEY)
                written = key[key.lastindex or 0].decode() if key else str(len(of.keys))
                of.keys.append(written)
            self._match(_VARIANCE)
            of.arguments.append(self._union())
            if of.form == "callable":
                self._match(_VARIABLE)
                self._take(b"...")
                self._take(b"=")
            if not self._take(b","):
                break
        self._close(closing)

    def _close(self, closing: bytes) -> None:
        if not self._take(closing):
            raise _MalformedError
        self._depth -= 1

    def _next(self) -> int:
        blanks = (_BLANKS_AND_LINES if self._depth else _BLANKS).match(self._text, self.at)
        return blanks.end() if blanks else self.at

    def _sees(self, *tokens: bytes) -> bool:
        return self._text.startswith(tokens, self._next())

    def _take(self, token: bytes) -> bool:
        if is_there := self._sees(token):
            self.at = self._next() + len(token)
        return is_there

    def _match(self, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        if found := pattern.match(self._text, self._next()):
            self.at = found.end()
        return found

    def _word(self, pattern: re.Pattern[bytes], group: int = 0) -> Word | None:
        if (found := self._match(pattern)) is None:
            return None
        start, end = found.span(group)
        return Word(found[group].decode(), self._offset + start, self._offset + end)

"""Hides from the parser what only a preprocessor could make sense of. No offset changes.

The hidden words are still found by a search, and `fragments.py` reads them.
"""

import re
from collections.abc import Callable, Iterator
from copy import copy
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node, Tree

from kodine.index.languages.c.parsing.conditionals import Conditionals
from kodine.index.languages.c.parsing.gaps import bridge_gaps
from kodine.index.languages.c.parsing.heads import Heads
from kodine.index.languages.c.parsing.statements import KEYWORDS, hide_arguments
from kodine.index.languages.c.parsing.text import (
    NAME,
    TYPEOF,
    WORD,
    MacroUse,
    Span,
    Text,
    code_only,
)
from kodine.index.syntax.scoped_binder import blanked

_DIRECTIVE = re.compile(rb"^[ \t]*#[ \t]*(\w*)((?:.*\\\r?\n)*+.*)", re.MULTILINE)
_DEFINED = re.compile(rb"[ \t]+(%s)(?!\s.*?\b\1\b)(?:\s*$|[^A-Za-z_]*(?<!\w)[A-Za-z_])" % WORD)
_BEFORE_LIST = re.compile(rb"(?:[=,{]|\benum\b[^;{}()]*)\s*\{\Z")
_KEYWORD_AS_NAME = re.compile(
    rb"\b(?:new|class|template|private|namespace)(?=\s*(?:[;,)=.]|->))(?!\s*(?:\.\.\.|=\s*\w+\s*[,>]))"
)
_CPP_WORD = (
    rb"(?:this|new|delete|class|template|typename|namespace|using|operator|public|protected"
    rb"|private|virtual|friend|explicit|export|mutable|try|catch|throw|and|or|not|xor)\b"
)
_ANY_CPP_WORD = re.compile(rb"\b" + _CPP_WORD)
_ONLY_IN_C = re.compile(
    rb"\b(?!(?:return|co_\w+|else|do|%s)\b)\w++[ \t*]++%s[ \t]*[;,)]|#\s*define\s+\w+\(this\b"
    % (_CPP_WORD, _CPP_WORD)
)
"""A keyword of C++ that is declared as a name."""
_NAMED_REST = re.compile(rb"(\A[^()]*\w\([\w\s,\\]*\w\s*)\.\.\.")
"""As in `#define LOG(args...)`, which the grammars lack."""
_WRAPPED_PARAMETERS = re.compile(rb"\(\s*\*\s*\w+\s*\)\s*([A-Z_]+\s*\()\(")
"""As in `int (*compare) PROTOTYPE((int a, int b))`."""
_TYPEOF = re.compile(rb"%s\s*\(" % TYPEOF.pattern)
_STATEMENT = re.compile(
    rb"(?<=[;{}])\s*+(?!(?=%s)(?!const|void|int|char|bool|long|unsigned))[^;{}]+" % KEYWORDS
)
_LOOK_BACK = 300
_MAX_ERRORS = 200


class Directive(NamedTuple):
    """A line that starts with `#`, and the lines that go on from it."""

    word: bytes
    start: int
    rest: int
    """The offset after its word."""
    end: int


class Repaired(NamedTuple):
    """What was made of a file before the parser saw it."""

    text: Text
    code: bytes
    """The file's code with nothing hidden. See `code_only`."""
    directives: list[Directive]
    left_out: list[Span]
    """The branches of conditionals that the parser is not shown."""
    foreign: list[Span]
    """See `Conditionals.foreign`."""


def parse(source: bytes, is_c: bool, parser: Callable[[bytes], Tree], base: int = 0) -> Tree:
    """Where the first repairs leave errors, it tries bolder ones around those.

    `base` is the offset at which the parser's trees place the source.
    """
    text = repaired(source, is_c).text
    tree = parser(bytes(text.shown))
    for is_thorough in (False, True):
        if not tree.root_node.has_error or not text.is_balanced:
            break
        text, before = _copied(text), text.shown
        for span in _around_errors(tree.root_node, text, base):
            _repair_again(text, span, is_thorough)
        if text.shown != before:
            again = parser(bytes(text.shown))
            tree = again if _damage(again) < _damage(tree) else tree
    return tree


@lru_cache(maxsize=1)
def repaired(source: bytes, is_c: bool) -> Repaired:
    """The latest is kept, since the binder needs it right after the parser."""
    code = code_only(source)
    text, found = Text(source, code, is_c=is_c), list(_DIRECTIVE.finditer(code))
    directives = [Directive(d[1], d.start(), d.end(1), d.end()) for d in found]
    defines = (_DEFINED.match(d[2]) for d in found if d[1] == b"define")
    text.defined = frozenset(define[1] for define in defines if define)
    for directive in directives:
        _, start, _, end = directive
        text.code[start:end] = blanked(code[start:end])
        if directive.word == b"define":
            # A comment would end its body, and so would a string that seems to hold one.
            end = start + len(code[start:end].rstrip())
            text.shown[start:end] = _NAMED_REST.sub(rb"\1   ", code[start:end], count=1)
    conditionals = Conditionals(found, bytes(text.code))
    hidden = conditionals.hidden
    left_out = [(start, end) for start, end in hidden if text.code[start:end].strip()]
    for start, end in hidden:
        text.hide(start, end)
    text.match_brackets()
    _hide_operands_of_typeof(text)
    for wrapper in list(_WRAPPED_PARAMETERS.finditer(text.code)):
        if after := text.closers.get(wrapper.end(1) - 1):
            text.hide(*wrapper.span(1))
            text.hide(after - 1, after)
    Heads(text).read(0, len(source))
    _hide_inside_expressions(text, directives)
    for match in _KEYWORD_AS_NAME.finditer(text.code) if not is_c else ():
        text.shown[match.start()] = ord("_")
    if not is_c and b"::" not in code and _ONLY_IN_C.search(code):
        for match in _ANY_CPP_WORD.finditer(text.code):
            text.shown[match.start()] = ord("_")
    return Repaired(text, code, directives, left_out, conditionals.foreign)


def _hide_operands_of_typeof(text: Text) -> None:
    """The grammars lack it, so it is shown as a plain name of a type."""
    at = 0
    while found := _TYPEOF.search(text.code, at):
        start, opener = found.start(), found.end() - 1
        at = text.closers.get(opener, found.end())
        if opener in text.closers:
            text.macro_uses.append(MacroUse(start, at, "block", NAME))
            text.hide(opener, at)


def _hide_inside_expressions(text: Text, directives: list[Directive]) -> None:
    """The grammar takes a directive only where a statement or a member may start."""
    before, at = b"", 0
    for _, start, _, end in directives:
        before, at = (before + text.code[at:start].rstrip())[-_LOOK_BACK:], end
        is_listed = before.endswith(b"{") and _BEFORE_LIST.search(before) is not None
        if is_listed or before[-1:] not in b";}:{":
            text.hide(start, end)


def errors_in(root: Node) -> Iterator[Node]:
    """The nodes that are wrong or missing, in their order."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        inner = [child for child in node.children if child.has_error]
        if node.is_error or not inner:
            yield node
        waiting += reversed(inner)


def _damage(tree: Tree) -> int:
    errors = errors_in(tree.root_node) if tree.root_node.has_error else ()
    return sum(1 + node.end_byte - node.start_byte for node in errors)


def _copied(text: Text) -> Text:
    other = copy(text)
    other.shown, other.code, other.macro_uses = text.shown[:], text.code[:], []
    return other


def _around_errors(root: Node, text: Text, base: int) -> list[Span]:
    """The statements that have errors, each with the one before it."""
    spans: list[Span] = []
    for node in errors_in(root):
        start = node.start_byte - base
        for _ in range(2):
            floor = max(0, start - 8 * _LOOK_BACK)
            start = max(floor, *(text.code.rfind(sign, floor, start) for sign in b";{}"))
        end = text.code.find(b";", node.end_byte - base) + 1 or len(text.code)
        if spans and start <= spans[-1][1]:
            start, end = spans[-1][0], max(end, spans.pop()[1])
        spans.append((start, end))
    return spans[:_MAX_ERRORS]


def _repair_again(text: Text, span: Span, is_thorough: bool) -> None:
    for start, end in text.bodies:
        if (start := max(start, span[0])) < (end := min(end, span[1])):
            for statement in list(_STATEMENT.finditer(text.code, start, end)):
                Heads(text).variable(*statement.span())
            hide_arguments(text, (start, end), is_thorough=is_thorough)
    bridge_gaps(text, span)

"""Reads the code that the file's own tree leaves out: macros' bodies, and what was hidden."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from tree_sitter import Language, Node, Parser, Range, Tree

from kodine.index.languages.c.parsing import repair
from kodine.index.languages.c.parsing.text import WORD, Context, Span, on_one_line
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.scoped_binder import ScopedBinder, blanked
from kodine.index.syntax.unit import SourceUnit

_IN_CALLS = re.compile(rb"(%s)\s*\(|[(){}\[\],]" % WORD)
_WORD = re.compile(WORD)
_SPACE = re.compile(rb"[\s\\]*")
_ONE_WORD = re.compile(rb"\s*\w*\s*")
_DIRECTIVE = re.compile(rb"^[ \t]*#.*", re.MULTILINE)
_NO_NAMES = (b"include", b"import", b"error", b"warning")


class Invocation(NamedTuple):
    """A use of a macro that may declare something, as a summary keeps it."""

    text: bytes
    offset: int
    context: Context
    sequel: str = ""
    """See `MacroUse.sequel`."""


class MacroBody(NamedTuple):
    """The text that a macro stands for."""

    name: str
    start: int
    end: int
    parameters: frozenset[str]


class WrittenCall(NamedTuple):
    """A name with arguments, be it that of a function or of a macro."""

    name: str
    start: int
    end: int


def written_calls(code: bytes) -> tuple[dict[int, tuple[str, int]], dict[int, int]]:
    """By the start of each argument its call's name and start, and by that start its end."""
    calls: dict[int, tuple[str, int]] = {}
    ends: dict[int, int] = {}
    waiting: list[tuple[str, int]] = []
    for sign in _IN_CALLS.finditer(code):
        if sign[0] in b")]}":
            ends[waiting.pop()[1] if waiting else -1] = sign.end()
            continue
        if sign[0] != b",":
            waiting.append(((sign[1] or b"").decode(), sign.start()))
        if waiting and waiting[-1][0] and (space := _SPACE.match(code, sign.end())):
            calls[space.end()] = waiting[-1]
    return calls, ends


class Fragments(ScopedBinder):
    """Parses such code piece by piece, where it stands, so that its nodes have true offsets."""

    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self.is_c = unit.path.endswith(".c")
        self.repaired = repair.repaired(unit.source.data, self.is_c)
        self.code = self.repaired.code
        self.macro_uses = {use.start: use for use in self.repaired.text.macro_uses}
        self.macro_bodies: list[MacroBody] = []
        self.body_trees: dict[int, Node] = {}
        """By the start of a macro's body, its tree, if it can be parsed."""
        self.invocations: dict[object, list[Invocation]] = {}
        """By the file's module, a class or a block, those that only resolution can expand."""
        self.replacements: dict[Declaration, bytes] = {}
        """By macro, all that follows its name."""
        self.undone: set[Declaration] = set()
        """The macros that an `#undef` ends."""
        self.pasted_words: set[int] = set()
        """The offsets of the arguments that `##` makes a declared name of."""
        self._hidden_trees: dict[int, Node | None] = {}

    def embedded(self, node: Node, start: int, end: int) -> Node | None:
        if not (node.child_count or node.type in ("preproc_arg", "ERROR", "translation_unit")):
            return None
        data = self.unit.source.data
        if self.code[start:end] != data[start:end]:
            is_whole_string = data[start - 1 : start] == data[end : end + 1] == b'"'
            return None if is_whole_string else self.loose_word(node, start, end)
        tree = self._tree_around(start)
        word = tree and tree.descendant_for_byte_range(start, end)
        if word and word.byte_range == (start, end) and word.type in self.identifiers:
            return word
        return self.loose_word(node, start, end)

    def is_loose(self, word: Node) -> bool:
        """Whether it was parsed by itself, with nothing around it."""
        return self.loose_words.get(word.start_byte) == word

    def is_prose(self, word: Node) -> bool:
        """Whether it stands in a hidden string or comment, or in the path of an include."""
        start, directives = word.start_byte, self.repaired.directives
        at = bisect_right(directives, start, key=attrgetter("start")) - 1
        if at >= 0 and start < directives[at].end and directives[at].word in _NO_NAMES:
            return True
        return self.code[start] != self.unit.source.data[start]

    def foreign_depth(self, offset: int) -> int:
        """In how many branches it stands that a plain build on Linux is likely to leave out."""
        starts, ends = self._foreign_edges
        return bisect_right(starts, offset) - bisect_right(ends, offset)

    @cached_property
    def _foreign_edges(self) -> tuple[list[int], list[int]]:
        foreign = self.repaired.foreign
        return sorted(start for start, _ in foreign), sorted(end for _, end in foreign)

    def word_at(self, offset: int) -> Node | None:
        """The identifier that starts there, parsed by itself."""
        word = _WORD.match(self.code, offset)
        around = word and self.unit.root.descendant_for_byte_range(*word.span())
        return self.loose_word(around or self.unit.root, *word.span()) if word else None

    def macro_body_at(self, offset: int) -> MacroBody | None:
        at = bisect_right(self.macro_bodies, offset, key=attrgetter("start")) - 1
        return self.macro_bodies[at] if at >= 0 and offset < self.macro_bodies[at].end else None

    def is_placeholder(self, word: Node) -> bool:
        """Whether it is a macro's parameter, or a name that the macro builds from one."""
        if not self.macro_bodies or (body := self.macro_body_at(word.start_byte)) is None:
            return False
        text = self.text(word)
        return text in body.parameters or "#" in text or text == "__VA_ARGS__"

    def call_with_argument(self, offset: int) -> WrittenCall | None:
        """The call that has an argument which starts at this offset."""
        calls, ends = self._written_calls
        name, start = calls.get(offset, ("", 0))
        end = ends.get(start)
        return WrittenCall(name, start, end) if name and end else None

    def invocation_at(self, offset: int) -> Invocation:
        """The name that starts at an offset, with its arguments if it has any."""
        word = _WORD.match(self.code, offset)
        end = self._written_calls[1].get(offset, word.end() if word else offset)
        hidden = self.macro_uses.get(offset)
        place = (hidden.context, hidden.sequel) if hidden else ("block", "")
        return Invocation(self.plain_code(offset, end), offset, *place)

    def hidden_expression(self, start: int) -> Node | None:
        """The hidden argument that starts at an offset, unless it is only a word."""
        return first_part(first_part(self._hidden_tree(start)))

    def parse_in_place(self, start: int, text: bytes, *, with_repairs: bool = True) -> Node:
        """Parses a text as though it stood at an offset of the file."""
        row = self.unit.source.lines_at([start])[0] - 1
        column = start - self.code.rfind(b"\n", 0, start) - 1
        last = row + text.count(b"\n"), column + len(text)
        place = Range((row, column), last, start, start + len(text))
        parser = Parser(self._grammar, included_ranges=[place])

        def parse(shown: bytes) -> Tree:
            return parser.parse(lambda offset, _: shown[max(0, offset - start) :])

        tree = repair.parse(text, self.is_c, parse, start) if with_repairs else parse(text)
        return tree.root_node

    def plain_code(self, start: int, end: int) -> bytes:
        """The code on one logical line, with each literal an empty string."""
        code = on_one_line(self.code[start:end])
        return code.replace(b'" ', b'""')

    @cached_property
    def _grammar(self) -> Language:
        return Language(self.unit.syntax.grammar(self.unit.path))

    @cached_property
    def _written_calls(self) -> tuple[dict[int, tuple[str, int]], dict[int, int]]:
        return written_calls(self.code)

    @cached_property
    def _hidden_spans(self) -> list[Span]:
        """The arguments of hidden macros, and the branches of conditionals that are left out."""
        text, found = self.repaired.text, list(self.repaired.left_out)
        for use in self.macro_uses.values():
            if (opener := self.code.find(b"(", use.start, use.end)) >= 0:
                found += text.arguments(opener, self.code)
        return sorted(found)

    def _tree_around(self, offset: int) -> Node | None:
        if body := self.macro_body_at(offset):
            self.unit.scope_at(offset)
            return self.body_trees.get(body.start)
        return self._hidden_tree(offset)

    def _hidden_tree(self, offset: int) -> Node | None:
        at = bisect_right(self._hidden_spans, (offset, len(self.code) + 1)) - 1
        if at < 0 or offset >= self._hidden_spans[at][1]:
            return None
        start, end = self._hidden_spans[at]
        if start not in self._hidden_trees:
            is_branch = (start, end) in self.repaired.left_out
            read = self._branch_tree if is_branch else self._argument_tree
            self._hidden_trees[start] = read(start, end)
        return self._hidden_trees[start]

    def _branch_tree(self, start: int, end: int) -> Node | None:
        """What a branch declares is left unread, so its names mean what the first branch's do."""
        code = _DIRECTIVE.sub(lambda line: blanked(line[0]), self.plain_code(start, end))
        closers = (code.count(b"(") - code.count(b")")) * b")" + b";"
        closers += (code.count(b"{") - code.count(b"}")) * b"}"
        root = self.parse_in_place(start, code + closers, with_repairs=False)
        return None if root.has_error else root

    def _argument_tree(self, start: int, end: int) -> Node | None:
        """None for an argument that is no expression."""
        if _ONE_WORD.fullmatch(self.code, start, end):
            return None
        text = b"(" + self.plain_code(start, end) + b");"
        root = self.parse_in_place(start - 1, text, with_repairs=False)
        if root.has_error or [part.type for part in parts(root)] != ["expression_statement"]:
            return None
        if b"{" in text:
            self.inside(root, self.unit.scope_at(start))
        return root

    def wrapped(self, start: int, body: MacroBody, opening: bytes, closing: bytes) -> bytes:
        """A macro's body between two texts, the first of which takes the place of `#define`."""
        code = self.plain_code(body.start, body.end)
        code = re.sub(rb"(?<=\w)[ \t]*##[ \t]*(?=\w)", lambda paste: b"_" * len(paste[0]), code)
        gap = blanked(self.code[start + len(opening) : body.start])
        return opening + gap + code.replace(b"#", b" ") + closing

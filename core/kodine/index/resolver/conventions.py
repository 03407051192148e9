"""What editing must know of a language beyond its names. The defaults come from the grammar."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import tree_sitter
from tree_sitter import Node

from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.expressions import Expr
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.text import shorten

if TYPE_CHECKING:
    from kodine.index.resolver.project import Project
    from kodine.index.resolver.support import LanguageSupport

# Grammars give these node types of their own, and so do not list them among their keywords.
_LITERAL_WORDS = frozenset({"true", "false", "null", "nil", "this", "self", "super", "void"})
_OVERRIDE = re.compile(r"(?:^|[\s@.])[Oo]verride\s")
_MAX_FAULTS = 200


class Fault(NamedTuple):
    line: int
    message: str


class DefaultImport(NamedTuple):
    """An import that may take a module's default export."""

    module: Expr
    is_dynamic: bool


class Conventions:
    """The editing strategy: reserved words, names in strings, and syntax errors."""

    contextual_words: frozenset[str] = frozenset()
    """Keywords of the grammar that are good names all the same."""
    unlisted_keywords: frozenset[str] = frozenset()
    """Reserved words that the grammar has no token for."""
    names_its_file = False
    """A top-level class that is called like its file must stay so."""
    empty_body = ""
    """What a body must hold when nothing else is left in it."""
    code_opener = ""
    """What must stand before a piece of code, on its first line, for it to be parsed as code."""
    matches_by_shape = False
    """A value may be passed as any type whose members it has. See `passed_values`."""
    shorthand = "{key}: {value}"
    """The long form of an entry that names a member and a variable at once."""

    def __init__(self, support: LanguageSupport) -> None:
        self.support = support

    def is_reserved(self, name: str, symbol: Declaration) -> bool:
        grammar = tree_sitter.Language(self.support.grammar(symbol.unit.path))
        is_token = bool(grammar.id_for_node_kind(name, False))
        is_unlisted = name in _LITERAL_WORDS or name in self.unlisted_keywords
        return is_unlisted or (is_token and name not in self.contextual_words)

    def name_obstacle(self, symbol: Declaration, new: str, project: Project) -> str:
        """Why a name would clash where no declaration shows it, as in "is a macro"."""
        return ""

    def is_called_by_name(self, symbol: Declaration) -> bool:
        """Whether the language itself finds it by its name."""
        return symbol.name == self.support.constructor_name

    def must_override(self, member: Declaration) -> bool:
        """Whether it is an error for this member to override nothing."""
        source, body = member.unit.source, member.node.child_by_field_name("body")
        before = source.between(member.start, member.offset)
        end = body.start_byte if body else member.token.end_byte
        after = source.between(member.token.end_byte, end).rpartition(")")[2]
        return _OVERRIDE.search(f"{before} {after} ") is not None

    def checks_arguments(self, unit: SourceUnit) -> bool:
        """Whether a call that seems not to fit a function of this file is surely an error."""
        return False

    def is_shape(self, owner: Declaration) -> bool:
        """Whether a class can fit this one without saying so."""
        return self.support.open_classes and (owner.kind == "interface" or not owner.name)

    def is_handed_over(self, owner: Declaration) -> bool:
        """Whether it is a literal whose keys are chosen by the type that its place asks for."""
        return False

    def passed_values(self, unit: SourceUnit) -> Iterable[tuple[Node, Expr, Expr]]:
        """Each value that is passed on, with its expression and the type that is wanted there."""
        return ()

    def named_by_string(self, unit: SourceUnit, content: Node) -> Expr:
        """What a string that holds one name surely refers to, if anything."""
        frameworks = self.support.frameworks_with("named_by_string")
        return next(filter(None, (f.named_by_string(unit, content) for f in frameworks)), None)

    def default_import(self, unit: SourceUnit, content: Node) -> DefaultImport | None:
        """The import whose path is this string, if it may take the default export."""
        return None

    def quoted_imports(self, unit: SourceUnit) -> Iterable[Expr]:
        """The modules that a file loads by a path in quotes, which no identifier stands for."""
        return ()

    def respelled(self, symbol: Declaration, word: str, new: str, project: Project) -> str | None:
        """What one of the symbol's other names becomes if it is renamed. None leaves it listed."""
        words = (f.respelled(symbol, word, new, project) for f in self.support.frameworks)
        return next(filter(None, words), None)

    def long_form(
        self, unit: SourceUnit, span: tuple[int, int], key: str, value: str
    ) -> tuple[int, int, str]:
        """The offsets and the new text that write the shorthand at `span` with these names."""
        return *span, key if key == value else self.shorthand.format(key=key, value=value)

    def edit_obstacle(self, symbol: Declaration) -> str:
        """Why code cannot be put in its place or beside it, as in "is in a notebook"."""
        return ""

    def faults(self, unit: SourceUnit, changed: tuple[int, int]) -> list[Fault]:
        """Its syntax errors, and at least those that an edit between these offsets has made."""
        found: list[Fault] = []
        waiting = [unit.root]
        while waiting and len(found) < _MAX_FAULTS:
            node = waiting.pop()
            line = node.start_point[0] + 1
            inner = [child for child in node.children if child.has_error]
            if node.is_missing:
                found.append(Fault(line, f"missing `{node.type}`"))
            elif inner:
                waiting += reversed(inner)
            elif node.is_error and node.end_point[0] > line:
                # Recovery can swallow a whole file, so the edit is the better place to point at.
                at = min(max(changed[0], node.start_byte), node.end_byte)
                line = unit.source.data.count(b"\n", 0, at) + 1
                found.append(Fault(line, "cannot be parsed; check the brackets and quotes"))
            elif node.is_error:
                text = unit.source.text(node).partition("\n")[0].strip()
                found.append(Fault(line, f"unexpected `{shorten(text, 40)}`"))
            elif node.has_error and not self.is_validly_unended(unit, node):
                found.append(Fault(node.end_point[0] + 1, "a statement is not ended"))
        return found

    def is_validly_unended(self, unit: SourceUnit, node: Node) -> bool:
        """Whether the language does without a terminator that the grammar misses in this node."""
        return False

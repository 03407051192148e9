"""Which errors of the grammar are syntax errors in C and C++, and what cannot be renamed."""

import re

from tree_sitter import Node

from kodine.errors import ToolError
from kodine.index.languages.c import facts
from kodine.index.languages.c.fragments import Fragments
from kodine.index.languages.c.macros import captures, spellings
from kodine.index.languages.c.macros.uses import macros_at
from kodine.index.languages.c.parsing.repair import errors_in
from kodine.index.resolver.conventions import Conventions, Fault
from kodine.index.resolver.project import Project
from kodine.index.syntax.declarations import CALLABLE_KINDS, Declaration
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.recipient import mention

_TOKEN = re.compile(rb"\w+|\S")
_VALUES = frozenset({b"NULL", b"EOF", b"TRUE", b"FALSE", b"FILE"})
_LOOK_AROUND = 2000
_THREE_WORDS = re.compile(
    rb"\b(?!(?:return|else|const|static|unsigned|struct|enum|long|extern|typedef)\b)\w+[ \t*]+"
    rb"[A-Za-z_]\w*[ \t]+[A-Za-z_]\w*[ \t]*[;=,()\[]"
)
"""One of three words in a row is a macro, whatever it is called."""
_RARE = re.compile(
    rb"\b(?:template|typename|decltype|operator|requires|new)\b|\.\.\.|[(?]\s*\(\w+ = "
)
"""The parts of C++ for which the grammar lacks some rules."""


class CConventions(Conventions):
    def is_called_by_name(self, symbol: Declaration) -> bool:
        """Raises ToolError for a name that is written nowhere, since no edit could change it."""
        if facts.is_pasted(symbol):
            raise ToolError(
                f"`{symbol.name}` cannot be renamed: a macro builds that name with `##`. "
                f"Change the macro's argument and the uses with {mention('edit_file')}."
            )
        return super().is_called_by_name(symbol)

    def name_obstacle(self, symbol: Declaration, new: str, project: Project) -> str:
        if symbol.kind in ("local", "parameter") and captures.macros_naming(new, symbol, project):
            return "is in the body of a macro that is expanded there"
        # A macro with parameters replaces a name only before a bracket.
        for macro in macros_at(project, symbol.unit, new, symbol.offset):
            is_expanded = macro.kind != "function" or symbol.kind in CALLABLE_KINDS
            if is_expanded and not facts.is_undone(macro):
                return "is a macro"
        return ""

    def respelled(self, symbol: Declaration, word: str, new: str, project: Project) -> str | None:
        """An alias keeps its name. A piece for `##` is left to the caller."""
        return word if word in spellings.aliases(symbol, project) else None

    def faults(self, unit: SourceUnit, changed: tuple[int, int]) -> list[Fault]:
        """Only those that no macro can account for."""
        found, binder = super().faults(unit, changed), facts.fragments_of(unit)
        if not found:
            return []
        errors = list(errors_in(unit.root))
        if not binder.repaired.text.is_balanced:
            return [] if _has_unbalanced_macro(binder) else found
        sure = [node for node in errors if not _is_beside_macro(node, binder)]
        return [
            fault
            for fault in found
            if any(node.start_point[0] < fault.line <= node.end_point[0] + 1 for node in sure)
        ]


def _has_unbalanced_macro(binder: Fragments) -> bool:
    bodies = binder.replacements.values()
    return any(body.count(b"{") != body.count(b"}") for body in bodies)


def _is_beside_macro(error: Node, binder: Fragments) -> bool:
    """Whether what may be a macro stands in the error, next to it, or has it as an argument."""
    code, text, (start, end) = binder.code, binder.repaired.text, error.byte_range
    before = _TOKEN.findall(code, max(0, start - _LOOK_AROUND), start)
    near = [*before[-1:], *_TOKEN.findall(code, start, end)]
    if following := _TOKEN.search(code, end):
        # After a missing semicolon, the next line starts a statement of its own.
        near += [following[0]] if b"\n" not in code[end : following.start()] else []
    depth = 0
    for at in range(len(before) - 1, 0, -1):
        depth += (before[at] == b")") - (before[at] == b"(")
        is_just_closed = depth == 0 and before[-1] == b")" and len(near) < _LOOK_AROUND
        if before[at] == b"(" and (depth < 0 or is_just_closed):
            near.append(before[at - 1])
            depth = 0
        elif before[at] in b";{}" and not depth:
            break
    line = code[code.rfind(b"\n", 0, start) + 1 : code.find(b"\n", end) % (len(code) + 1)]
    if _THREE_WORDS.search(line) or (error.is_error and not binder.is_c and _RARE.search(line)):
        return True
    return any(text.may_be_macro(word) and word not in _VALUES for word in near)

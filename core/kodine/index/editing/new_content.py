"""Refuses content that is a function's body, where a definition belongs."""

import re

from kodine.errors import ToolError
from kodine.index.editing.edits import Action
from kodine.index.syntax.declarations import CALLABLE_KINDS, CLASS_KINDS, Declaration
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.recipient import mention

_KINDS_WITH_BODY = CALLABLE_KINDS | CLASS_KINDS
_KINDS_IN_A_BODY = frozenset({"variable", "field", "local", "import"})
_RETURN = re.compile(rb"([ \t]*)return\b(?!\s*[:=?])")
_CALL = re.compile(r"[\w$]+\s*\(.*\)\s*;?", re.DOTALL)
_CONTROL_WORDS = frozenset({"if", "for", "while", "switch"})


def check_content(
    symbol: Declaration, action: Action, edited: SourceUnit, span: tuple[int, int]
) -> None:
    """Raises ToolError unless the new text, at `span` of the edited file, can stand there.

    A replacement must define something. An insertion may also be a comment or a statement.
    """
    start, end = span
    edited.scope_at(start)
    known = [*edited.definitions(), *edited.declared.values()]
    declared = [found for found in known if found.name and start <= found.offset < end]
    if not _may_return_beside(symbol) and _has_stray_return(edited, span, declared):
        problem = "has a `return` outside any function"
    elif action == "replace" and not any(_can_replace(new, symbol) for new in declared):
        problem = f"holds no definition that can stand in place of `{symbol.name}`"
    else:
        return
    raise ToolError(
        f"`content` {problem}, so nothing was changed. Give a whole definition, with its first "
        f"line and in valid syntax, or use {mention('edit_file')} to change a part of one."
    )


def _can_replace(new: Declaration, old: Declaration) -> bool:
    if new.kind in ("parameter", "type_parameter"):
        return False
    if old.kind not in _KINDS_WITH_BODY:
        return True
    if new.name == old.name:
        return True
    # In a class, some grammars read `save(x);` and `if (x) {}` as methods.
    has_braces = old.unit.source.between(old.start, old.end).endswith("}")
    is_call = has_braces and _CALL.fullmatch(new.unit.source.between(new.start, new.end))
    return not (is_call or new.name in _CONTROL_WORDS or new.kind in _KINDS_IN_A_BODY)


def _may_return_beside(symbol: Declaration) -> bool:
    """Whether it stands in a function, or at the top of a script that may return."""
    language = symbol.unit.syntax.language
    if (language.is_read_by_name or language.name == "PHP") and not symbol.container:
        return True
    scopes = symbol.unit.scope_at(symbol.start).outwards()
    return any(scope.kind == "function" and scope.start < symbol.start for scope in scopes)


def _has_stray_return(
    edited: SourceUnit, span: tuple[int, int], declared: list[Declaration]
) -> bool:
    """Whether one of the least indented lines of the new text returns from no function in it."""
    data = edited.source.data
    first_line = line_start = data.rfind(b"\n", 0, span[0]) + 1
    if data[first_line : span[0]].strip():
        line_start = span[0]
    lines = data[line_start : span[1]].splitlines(keepends=True)
    margin = min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=0)
    for line in lines:
        found = _RETURN.match(line)
        if found and len(found[1]) == margin:
            offset = line_start + margin
            token = edited.root.descendant_for_byte_range(offset, line_start + found.end())
            is_code = token is not None and (token.start_byte == offset or token.is_error)
            is_name = any(d.offset == offset and d.kind == "method" for d in declared)
            is_inside = any(span[0] <= d.start < offset < d.end for d in declared) or any(
                scope.kind == "function" and span[0] <= scope.start < offset
                for scope in edited.scope_at(offset).outwards()
            )
            if is_code and not is_name and not is_inside:
                return True
        line_start += len(line)
    return False

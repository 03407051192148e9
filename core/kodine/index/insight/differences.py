"""Which symbols differ between two versions of a file. Comments and blank lines do not count."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tree_sitter import Node

from kodine.index.facts import Definition
from kodine.index.syntax.binder import first_part
from kodine.index.syntax.declarations import CLASS_KINDS
from kodine.index.syntax.language import Language
from kodine.index.syntax.parsing import UnparsableError, parse
from kodine.index.syntax.unit import SourceUnit

TOP_LEVEL = ""
"""In place of a name: the code of a file that is in no definition."""
_WORD = re.compile(r"[\w$]+")
_HOLDERS = CLASS_KINDS | {"namespace"}

Status = Literal["added", "changed", "removed"]


class Difference(NamedTuple):
    path: str
    name: str
    """Qualified."""
    kind: str
    status: Status


class _Version:
    def __init__(self, unit: SourceUnit | None) -> None:
        self.texts: dict[str, list[str]] = defaultdict(list)
        """By name, the lines that are its own and no member's."""
        self.kinds = {TOP_LEVEL: "module"}
        self.imports: dict[str, set[str]] = defaultdict(set)
        """By the name that it binds, the other words of each import."""
        if unit is not None:
            self._read(unit)
            unit.close()

    def mentioning(self, word: str) -> list[str]:
        return [
            name
            for name, lines in self.texts.items()
            if any(word in line and word in _WORD.findall(line) for line in lines)
        ]

    def _read(self, unit: SourceUnit) -> None:
        lines = dict(_code_lines(unit))
        free = set(lines) - self._read_imports(unit) - _file_docstring(unit)
        fields: dict[str, list[str]] = defaultdict(list)
        # Members come first, and leave the rest to their class.
        for found in reversed(list(_outer_definitions(unit))):
            name, span = found.qualified_name, range(found.start_line, found.end_line + 1)
            is_holder = found.kind in _HOLDERS
            own = [
                n for n in span if n in lines and (not is_holder or n in free or n == found.line)
            ]
            self.texts[name] += [lines[number] for number in own]
            self.kinds[name] = found.kind
            free.difference_update(span)
            if found.kind == "field":
                fields[found.container].append(found.name)
        for name, order in fields.items():
            # The order of fields is that of an enum's values, or of a record's arguments.
            if name in self.texts:
                self.texts[name].append(" ".join(order))
        self.texts[TOP_LEVEL] += [lines[number] for number in sorted(free)]

    def _read_imports(self, unit: SourceUnit) -> set[int]:
        """Returns the lines of those that bind a name and stand alone."""
        bound: dict[Node, dict[str, str]] = defaultdict(dict)
        for declared in (d for same in unit.scope.names.values() for d in same):
            statement = declared.node
            while statement.parent is not None and statement.parent != unit.root:
                statement = statement.parent
            if declared.kind == "import" and re.search("import|^us(e|ing)_", statement.type):
                bound[statement][declared.name] = declared.original
        lines: set[int] = set()
        for statement, names in bound.items():
            words = set(re.findall(r"[\w$./]+", unit.source.text(statement)))
            words -= {*names, *names.values()}
            for name, original in names.items():
                self.imports[name] |= {*words, f"as {original}"}
            lines.update(range(statement.start_point[0] + 1, statement.end_point[0] + 2))
        return lines


def differences(
    language: Language, path: str, before: bytes | None, after: bytes | None
) -> list[Difference]:
    try:
        old, new = (
            _Version(None if data is None else parse(language, path, data))
            for data in (before, after)
        )
    except (UnparsableError, RecursionError):
        return [Difference(path, TOP_LEVEL, "module", "removed" if after is None else "changed")]
    statuses: dict[str, Status] = {}
    for name in (*reversed(new.texts), *reversed(old.texts)):
        if name not in old.texts or name not in new.texts:
            statuses[name] = "added" if name in new.texts else "removed"
        elif old.texts[name] != new.texts[name]:
            statuses[name] = "changed"
    kinds = old.kinds | new.kinds
    for word in sorted(old.imports.keys() | new.imports.keys()):
        if old.imports.get(word) == new.imports.get(word):
            continue
        for name in new.mentioning(word):
            statuses.setdefault(name, "changed")
        if word not in old.imports:
            # An import that nothing uses is there for what loading the module does.
            if language.testing.needs_import and not new.mentioning(word):
                statuses.setdefault(TOP_LEVEL, "changed")
            continue
        # Other files may take the name from this one, which is sure if it does not use it itself.
        is_passed_on = not set(old.mentioning(word)) - {"__all__"}
        is_redirected = word in new.imports and language.testing.needs_import
        if word not in kinds and (is_passed_on or is_redirected):
            statuses[word], kinds[word] = "changed" if word in new.imports else "removed", "import"
    return [Difference(path, name, kinds[name], status) for name, status in statuses.items()]


def _outer_definitions(unit: SourceUnit) -> Iterator[Definition]:
    """What is declared inside a function counts as part of it."""
    for found in unit.definitions():
        is_inner = any(scope.kind == "function" for scope in found.parent.outwards())
        if found.is_listed and not is_inner and not is_loop_variable(found.node_type):
            yield unit.describe(found)


def is_loop_variable(node_type: str) -> bool:
    """Such a declaration spans a whole statement, which does more than give it a value."""
    return node_type.startswith(("for_", "with_"))


def _code_lines(unit: SourceUnit) -> Iterator[tuple[int, str]]:
    offset, directive = 0, unit.syntax.language.testing.directive
    for number, line in enumerate(unit.source.data.split(b"\n"), 1):
        start, code = offset + len(line) - len(line.lstrip()), line.strip()
        node = unit.root.descendant_for_byte_range(start, start + len(code))
        kind = node.type if node else ""
        is_comment = "comment" in kind and not (directive and code.startswith(directive))
        if not is_comment and (code or "string" in kind):
            yield number, line.removesuffix(b"\r").decode()
        offset += len(line) + 1


def _file_docstring(unit: SourceUnit) -> set[int]:
    statement = first_part(unit.root)
    if statement is None or not unit.source.text(statement).startswith(('"""', "'''")):
        return set()
    return set(range(statement.start_point[0] + 1, statement.end_point[0] + 2))

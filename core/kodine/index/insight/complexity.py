"""Cyclomatic complexity: one, plus the decisions that a language's rules count."""

from contextlib import closing

from tree_sitter import Node

from kodine.index.languages import LANGUAGES
from kodine.index.navigation.answers import Measure
from kodine.index.syntax.parsing import UnparsableError, parse, read_bytes
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.system import pathnames


def measure_file(root: str, path: str) -> tuple[list[Measure], str]:
    """With what kept the file from being measured in full, if anything did."""
    data = read_bytes(pathnames.join(root, path))
    language = LANGUAGES.of_content(path, data)
    if language is None or data is None:
        return [], "unreadable"
    try:
        with closing(parse(language, path, data)) as unit:
            return _measure(unit), language.parse_problem if unit.root.has_error else ""
    except UnparsableError as error:
        return [], str(error)
    except RecursionError:
        return [], "too complex"


def _measure(unit: SourceUnit) -> list[Measure]:
    """Of every function, in the order of the source. A nested one counts by itself."""
    syntax = unit.syntax
    totals: dict[Node, int] = {}
    waiting: list[tuple[Node, Node | None]] = [(unit.root, None)]
    while waiting:
        node, function = waiting.pop()
        if node.type in syntax.function_nodes and node.is_named and syntax.is_measured(node):
            function = node
            totals[node] = 1
        elif function is not None:
            totals[function] += syntax.decisions(node)
            if syntax.stops_counting(node):
                function = None
        if node.child_count:
            waiting += [(child, function) for child in reversed(node.children)]
    return [_describe(unit, function, total) for function, total in totals.items()]


def _describe(unit: SourceUnit, function: Node, complexity: int) -> Measure:
    start, end_line = function.start_byte, function.end_point[0] + 1
    scopes = list(unit.scope_at(function.end_byte - 1).outwards())
    own = [scope.owner for scope in scopes if scope.kind == "function" and scope.start >= start]
    if own and (declaration := own[-1]) is not None and declaration.name:
        line = declaration.token.start_point[0] + 1
        return Measure(line, end_line, declaration.qualified_name, complexity)
    name = f"{unit.scope_at(start).qualified_name}.(anonymous)".lstrip(".")
    return Measure(function.start_point[0] + 1, end_line, name, complexity)

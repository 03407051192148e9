"""Moves new code to the indentation of its place, leaving the inside of strings alone."""

import re

from kodine.index.resolver.support import support_of
from kodine.index.syntax.parsing import UnparsableError, parse_tree
from kodine.index.syntax.unit import SourceUnit

_FIRST_INDENT = re.compile(rb"^(\t|  +)[^\s*]", re.MULTILINE)


def indented(content: str, indent: str, unit: SourceUnit) -> str:
    """Its lines end in line feeds, and the last in nothing."""
    lines = re.sub(r"\A\s*\n", "", content.replace("\r\n", "\n")).rstrip().split("\n")
    literal = _lines_in_strings("\n".join(lines), unit)
    code = [line for at, line in enumerate(lines) if line.strip() and at not in literal]
    if _lacks_only_first_indent(code, indent):
        return indent + "\n".join(lines)
    margin = _indent_of(code[0])
    inner = {_indent_of(line).removeprefix(margin) for line in code if line.lstrip()[0] != "*"}
    step = min(filter(None, inner), key=len, default="")
    usual = found[1].decode() if (found := _FIRST_INDENT.search(unit.source.data)) else step
    converts = step and usual[0] != step[0]
    for at, line in enumerate(lines):
        if at not in literal:
            line = line[min(len(margin), len(_indent_of(line))) :]
            own = _indent_of(line)
            line = (own.replace(step, usual) if converts else own) + line[len(own) :]
            lines[at] = indent + line if line.strip() else ""
    return "\n".join(lines)


def _indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _lacks_only_first_indent(code: list[str], indent: str) -> bool:
    """Code that is copied from its first word on has the file's indentation on the other lines."""
    first, rest = code[0], code[1:]
    if not indent or not rest or _indent_of(first) or not all(r.startswith(indent) for r in rest):
        return False
    level = [line for line in rest if _indent_of(line) == indent]
    # A header is followed by its body, which is deeper than the header itself.
    return not first.rstrip().endswith(":") or rest[0] not in level


def _lines_in_strings(text: str, unit: SourceUnit) -> set[int]:
    """Those that begin inside a string whose value matters, which a docstring's does not."""
    rules = support_of(unit).rules
    source = (rules.conventions().code_opener + text).encode()
    try:
        tree = parse_tree(rules.language, unit.path, source)[1]
    except UnparsableError:
        return set()
    found: set[int] = set()
    waiting = [tree.root_node]
    while waiting:
        node = waiting.pop()
        first, last = node.start_point[0], node.end_point[0]
        if first == last:
            continue
        if node.type == "heredoc_body":
            found.update(range(first + (node.start_point[1] > 0), last + 1))
        elif node.type in ("heredoc", "nowdoc"):
            # The indentation of its last line is taken off all the others, so that line counts.
            found.update(range(first + 1, last + 1))
        elif "string" not in node.type or "concatenated" in node.type:
            waiting += node.named_children
        elif node.parent is None or node.parent.type != "expression_statement":
            found.update(range(first + 1, last + 1))
    return found

"""Finds the declarations around a line of source, from which a test's name is made."""

from pathlib import Path

from tree_sitter import Language, Node, Parser

from kodine.index.languages import language_of
from kodine.tools.shell.runners.tree import Tree


def nodes_around(tree: Tree, file: Path, line: int) -> list[Node]:
    """The syntax nodes that span a line, outermost first. Of siblings, the last one counts."""
    if (language := language_of(file.as_posix())) is None:
        return []
    parser = Parser(Language(language.syntax.grammar(file.as_posix())))
    node: Node | None = parser.parse(tree.text(file).encode()).root_node
    found = []
    while node is not None:
        found.append(node)
        inner = [c for c in node.named_children if c.start_point[0] < line <= c.end_point[0] + 1]
        node = next((child for child in reversed(inner) if "comment" not in child.type), None)
    return found


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def name_of(node: Node) -> str:
    return text_of(node.child_by_field_name("name"))

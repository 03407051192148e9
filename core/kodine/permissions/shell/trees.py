"""Runs tree-sitter-bash, within a budget and around the text that it is known to misread."""

import re
from collections import deque
from collections.abc import Container, Sequence
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Point

from kodine.permissions.shell.limits import Budget, TooMuch

# The parser needs quadratic time and memory for an unfinished pipeline, and cannot be stopped.
_MAX_PIPES = 1000
_CHUNK = 256
TIMED_GROUP = r"time(?:[ \t]+-p)?(?=[ \t]*\(|[ \t]+(?:if|for|while|until|case|\{|\[\[|!)[ \t\n])"
# Every stand-in is as long as what it hides, so that places in the tree are places in the text.
_STAND_INS = (
    (r"[^\t\n -~]|\\[^\w\n'\"]", "_"),
    (r"(?<![^\s;&|(])(?:\[(?=\s)|\{(?=\w))", "_"),  # `[` is a command, and `{a,b}` a word.
    (r"(?<=\s=)=(?=[\s;)])", " "),  # After `==`, the parser reads on as if in a pattern.
    (r"(?<=<)(?:<<|>)", " "),
    (rf"(?<![\w-]){TIMED_GROUP}", " "),
)


def parse_tree(text: str, budget: Budget) -> Node:
    if text.count("|") > _MAX_PIPES:
        raise TooMuch(f"it holds more than {_MAX_PIPES:,} `|` characters")
    for pattern, filler in _STAND_INS:
        text = _hidden(text, pattern, filler)
    source = text.encode("ascii") + b"\n"

    def read(offset: int, _: Point) -> bytes:
        # Error recovery can read the same text over and over.
        budget.left -= 1
        return source[offset : offset + _CHUNK] if budget.left >= 0 else b""

    tree = Parser(_language()).parse(read)
    budget.spend(1 + tree.root_node.descendant_count // 10)
    return tree.root_node


def flattened(nodes: Sequence[Node], whole: Container[str]) -> deque[Node]:
    """The leaves in order, except that nodes of the `whole` types are not opened."""
    found: deque[Node] = deque()
    pending = list(reversed(nodes))
    while pending:
        node = pending.pop()
        if node.child_count and node.type not in whole:
            pending += reversed(node.children)
        elif node.end_byte > node.start_byte:
            found.append(node)
    return found


def substitution_at(root: Node, position: int) -> Node | None:
    """The `$( )`, `<( )` or `>( )` that starts there."""
    opener = root.descendant_for_byte_range(position + 1, position + 2)
    node = opener.parent if opener and opener.type in ("$(", "<(", ">(") else None
    return node if node and node.type.endswith("_substitution") else None


def _hidden(text: str, pattern: str, filler: str) -> str:
    return re.sub(pattern, lambda found: filler * len(found[0]), text, flags=re.ASCII)


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())

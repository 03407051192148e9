"""Turns a test's name, or a line in its source, into a pattern for its full title."""

import re
from dataclasses import replace

from tree_sitter import Node

from kodine.tools.shell.runners.enclosing import nodes_around, text_of
from kodine.tools.shell.runners.targets import Target, escaped, is_meant_as_pattern
from kodine.tools.shell.runners.tree import Tree
from kodine.workspace.system import IS_WINDOWS

GAP = r"\s+"
"""What patterns have between two words, and between a suite's title and its test's."""
_DECLARES = re.compile(r"[fx]?(describe|context|suite|it|test|specify)\b|t\.test$")
_COMPUTED = r"\$\{[^}]*\}"
_FORMATTED = r"%[sdifjop#$]|\$[\w.]+"


def exact_pattern(name: str) -> str:
    return rf"^\s?{_literal(name)}\s?$"


def loose_pattern(name: str) -> str:
    """Matches any title that contains the name."""
    return name if is_meant_as_pattern(name) else _literal(name)


def test_at(tree: Tree, target: Target) -> Target | None:
    assert target.path is not None and target.line is not None
    calls = list(filter(_declares, nodes_around(tree, target.path, target.line)))
    # Node cannot select a subtest without the test that starts it.
    calls = [call for call in calls if not text_of(call).startswith("t.test")]
    if not calls:
        return None
    titles = [_title(call) for call in calls]
    is_suite = re.match(r"[fx]?(describe|context|suite)", text_of(calls[-1]))
    pattern = GAP.join(".*".join(map(_literal, pieces)) for pieces in titles)
    name = " ".join("…".join(pieces) for pieces in titles)
    return replace(target, name=name, pattern=rf"^\s?{pattern}" + (r"(\s|$)" if is_suite else "$"))


def _literal(name: str) -> str:
    pattern = GAP.join(map(escaped, re.split(r"\s+(?:›\s+)?", name)))
    if not IS_WINDOWS:
        return pattern
    # The package manager passes it through cmd.exe once more, and not each one quotes it well.
    return re.sub(r'["%&<>!]', lambda found: f"\\x{ord(found[0]):02x}", pattern)


def _declares(node: Node) -> bool:
    if node.type != "call_expression":
        return False
    arguments = node.child_by_field_name("arguments")
    has_body = arguments is not None and arguments.named_child_count > 1
    return has_body and _DECLARES.match(text_of(node.child_by_field_name("function"))) is not None


def _title(call: Node) -> list[str]:
    """The fixed pieces of a title, between which anything may stand."""
    arguments = call.child_by_field_name("arguments")
    assert arguments is not None
    title = arguments.named_children[0]
    if title.type not in ("string", "template_string"):
        return ["", ""]
    text = re.sub(r"\\([\\'\"`])", r"\1", text_of(title)[1:-1])
    is_table = re.search(r"\.(each|for)\b", text_of(call.child_by_field_name("function")))
    return re.split(f"{_COMPUTED}|{_FORMATTED}" if is_table else _COMPUTED, text)

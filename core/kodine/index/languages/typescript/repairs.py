"""Rewrites valid TypeScript that the grammar refuses, and keeps every offset as it is.

Only the parser sees the result. The binder reads all names from the real text.
"""

import re
from collections.abc import Callable

from tree_sitter import Node, Tree

from kodine.index.syntax.scoped_binder import blanked

IMPORT_TYPE = re.compile(rb"""import\(\s?(?:"[^"\n]*"|'[^'\n]*')\s?\)""")
_COMMENT = rb"(?://.*|/\*(?:[^*]|\*(?!/))*+\*/)"
_MODIFIER = rb"(?:static|override|abstract|declare|public|private|protected)"

_Filler = Callable[[bytes], bytes]


def _name(text: bytes) -> bytes:
    return b"_" * len(text)


def _as(word: bytes) -> _Filler:
    return lambda text: word.ljust(len(text))


_REPAIRS: list[tuple[re.Pattern[bytes], _Filler]] = [
    (re.compile(pattern, re.MULTILINE), filler)
    for pattern, filler in (
        (rb"[<,]\s*+(in out|in|out) (?=[A-Z])", blanked),
        (rb"export (type) \*", blanked),
        (rb"import (defer) \*", blanked),
        (rb"export import (type) ", blanked),
        (rb"import (type) from\s*+[\"']", _name),
        (rb"\((any|string|number|boolean|symbol|object)\) =>", _name),
        (rb"[:<|&] ?(any|string|number|boolean|symbol|object)\.[A-Za-z]", _name),
        # A type may go on from `import("a")`, which the grammar takes only for a call.
        (rb"(%s)\.(?!then\b|catch\b|finally\b)" % IMPORT_TYPE.pattern, _name),
        (rb"typeof (%s)" % IMPORT_TYPE.pattern, _name),
        (rb"from\s*+[\"'][^\"'\n]*+[\"'][ \t]*+((?:with|assert)\s*+\{[^{}]*+\})", blanked),
        (rb"^[ \t]*+(global)[ \t]*+\{", blanked),
        # A tagged template may hold any escape.
        (rb"\\(u(?![0-9a-fA-F]{4}|\{[0-9a-fA-F]+\})|x(?![0-9a-fA-F]{2}))", _name),
        (rb"for\s*+(?:await\s*+)?\(((?:await )?using) \w+ of\b", _as(b"const")),
        (rb"%s (accessor) (?=[\w#\[])" % _MODIFIER, blanked),
        (rb"\b(abstract) override ", blanked),
        (rb"\babstract (?:readonly )?(override) ", blanked),
        (rb"@[\w$.]+(!)", blanked),
    )
]
# With no semicolon before it, a generic call signature reads as type arguments.
_SIGNATURE = re.compile(rb"[\w>\])}](?:[ \t\r]*%s?\n)++[ \t]*([ \t])<\w" % _COMMENT)
_DEFAULT_SIGNATURE = re.compile(
    rb"^[ \t]*+(export default (?:async )?function ?)(?=[(<].*;[ \t\r]*$)(?!.*\)\s*\{)",
    re.MULTILINE,
)
_AMPERSAND = re.compile(rb"&")
_TYPED_TAG = re.compile(rb"(?<!=)>(`)(\r?\n[ \t]|[^`$\\\r\n\x80-\xff])?")
_ANGLE = re.compile(rb"<|(?<!=)>")
_MAX_TYPE_ARGUMENTS = 2000


def parse_leniently(source: bytes, has_markup: bool, parser: Callable[[bytes], Tree]) -> Tree:
    """The tree of the source, or that of its repaired text if that has fewer errors."""
    tree = parser(source)
    shown = bytearray(source)
    _mend_typed_tags(shown, tree.root_node)
    if shown != source:
        tree = parser(source := bytes(shown))
    if not tree.root_node.has_error:
        return tree
    repairs = [*_REPAIRS, (_DEFAULT_SIGNATURE, _nameless_signature)]
    for pattern, filler in repairs if has_markup else [*repairs, (_SIGNATURE, _as(b";"))]:
        for found in pattern.finditer(source):
            shown[found.start(1) : found.end(1)] = filler(found[1])
    if has_markup and b"&" in source:
        _hide_ampersands_in_text(shown, parser)
    if shown == source:
        return tree
    second = parser(bytes(shown))
    return second if _damage(second.root_node) < _damage(tree.root_node) else tree


def _mend_typed_tags(shown: bytearray, root: Node) -> None:
    """The grammar takes the type arguments in ``styled.a<Props>`...` `` only with a `!` after them.

    The template gives up its first character for that. If it has none to spare, the type arguments
    are hidden, and the names in them are `possible`.
    """
    for found in list(_TYPED_TAG.finditer(bytes(shown))):
        start, end = found.start(1), found.end()
        quote = root.descendant_for_byte_range(start, start + 1)
        template = quote and quote.parent
        if not template or template.type != "template_string" or template.start_byte != start:
            continue
        if found[2]:
            shown[start], shown[end - 1] = b"!`"
            continue
        depth = 0
        angles = _ANGLE.finditer(bytes(shown[:start]), max(0, start - _MAX_TYPE_ARGUMENTS))
        for angle in reversed(list(angles)):
            depth += 1 if angle[0] == b">" else -1
            if not depth:
                shown[angle.start() : start] = blanked(bytes(shown[angle.start() : start]))
                break


def _nameless_signature(text: bytes) -> bytes:
    """The grammar wants a name for a function with no body. The binder sees what it stands for."""
    start = text.index(b"default")
    return b"export" + b" " * (start - 6) + b"function _".ljust(len(text) - start)


def _hide_ampersands_in_text(shown: bytearray, parser: Callable[[bytes], Tree]) -> None:
    """The grammar wants each `&` in JSX text to start an entity.

    A `|` is valid wherever `&` is an operator, so a parse with all of them swapped finds the text.
    """
    root = parser(bytes(shown).replace(b"&", b"|")).root_node
    for offset in [found.start() for found in _AMPERSAND.finditer(shown)]:
        token = root.descendant_for_byte_range(offset, offset + 1)
        if token is not None and token.type in ("jsx_text", "string_fragment"):
            shown[offset] = ord("|")


def _damage(root: Node) -> int:
    """How much of a tree could not be parsed, in bytes."""
    total, waiting = 0, [root]
    while waiting:
        node = waiting.pop()
        inner = [child for child in node.children if child.has_error]
        if node.is_error or (node.has_error and not inner):
            total += 1 + (node.end_byte - node.start_byte) * node.is_error
        else:
            waiting += inner
    return total

"""Keeps an edit from guessing at the text of a definition in a language that is read by name."""

import re

from kodine.errors import ToolError
from kodine.index.editing.extents import extent_of
from kodine.index.navigation.navigator import Navigator, anchor_of
from kodine.index.syntax.declarations import Declaration
from kodine.workspace.recipient import mention

_AFTER_STATEMENT = re.compile(rb"[ \t]*(?:[\r\n;,)}#]|//|/\*|--|end\b|\Z)")
_HEREDOC_STARTS = ("heredoc_beginning", "heredoc_start")
_HEREDOC_END = "heredoc_end"


def check_extent(navigator: Navigator, symbol: Declaration) -> None:
    """Raises ToolError unless the grammar shows where the definition begins and ends."""
    parsed = navigator.parsed_declaration(anchor_of(symbol))
    if parsed is None:
        return
    if _is_misread(parsed) or not _is_whole_statement(parsed) or _has_open_heredoc(parsed):
        raise ToolError(
            f"It is not certain where `{symbol.name}` begins and ends, so nothing was changed. "
            f"Use {mention('edit_file')}."
        )


def _is_misread(symbol: Declaration) -> bool:
    """Whether the grammar failed in it, in a body that stands beside it, or right around it."""
    node, around = symbol.node, symbol.node.parent
    while node.end_byte < symbol.end and not node.has_error and node.next_sibling is not None:
        node = node.next_sibling
    return node.has_error or (around is not None and around.is_error)


def _is_whole_statement(symbol: Declaration) -> bool:
    """Whether the text that an edit would take is all of the definition, and nothing else."""
    extent, data = extent_of(symbol), symbol.unit.source.data
    starts_right = extent.start == symbol.start or bool(extent.decorators)
    # A condition may follow it, as in `LIMIT = 1 if small`.
    is_ended = data[extent.end - 1] == ord(";") or _AFTER_STATEMENT.match(data, extent.end)
    ends_right = bool(is_ended) and not data[extent.end : symbol.end].strip()
    # A grammar may leave the type and the keywords of a variable outside its node.
    lead = data[data.rfind(b"\n", 0, symbol.start) + 1 : symbol.start].strip()
    is_cut = symbol.kind == "variable" and bool(lead) and not lead.endswith((b";", b",", b"{"))
    return starts_right and ends_right and not is_cut


def _has_open_heredoc(symbol: Declaration) -> bool:
    """Whether a heredoc starts in it, and has its text after the definition's end."""
    count, waiting = 0, [extent_of(symbol).node]
    while waiting:
        node = waiting.pop()
        count += (node.type in _HEREDOC_STARTS) - (node.type == _HEREDOC_END)
        waiting += node.children
    return count > 0

"""Keeps an edit from guessing at the text of a definition in a language that is read by name."""

from kodine.errors import ToolError
from kodine.index.editing.extents import extent_of
from kodine.index.navigation.navigator import Navigator, anchor_of
from kodine.index.syntax.declarations import Declaration


def check_extent(navigator: Navigator, symbol: Declaration) -> None:
    """Raises ToolError unless the grammar shows where the definition begins and ends."""
    parsed = navigator.parsed_declaration(anchor_of(symbol))
    if parsed is not None and (_is_misread(parsed) or not _is_whole_statement(parsed)):
        raise ToolError(
            f"It is not certain where `{symbol.name}` begins and ends, so nothing was changed. "
            "Use edit_file."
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
    ends_right = not data[extent.end : symbol.end].strip()
    # A grammar may leave the type and the keywords of a variable outside its node.
    lead = data[data.rfind(b"\n", 0, symbol.start) + 1 : symbol.start].strip()
    is_cut = symbol.kind == "variable" and bool(lead) and not lead.endswith((b";", b",", b"{"))
    return starts_right and ends_right and not is_cut

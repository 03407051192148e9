"""Replaces or deletes one declaration, or puts new code beside it."""

import re
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from kodine.errors import ToolError
from kodine.index.editing import groups
from kodine.index.editing.edits import Action, Splice
from kodine.index.editing.extents import (
    Extent,
    extent_of,
    extent_of_group,
    parts_of,
    shares_statement,
)
from kodine.index.editing.indenting import indented
from kodine.index.editing.new_content import check_content
from kodine.index.editing.users import Users, users_of
from kodine.index.navigation.navigator import Navigator, anchor_of
from kodine.index.resolver.support import support_of
from kodine.index.syntax.binder import parts
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.parsing import UnparsableError, parse
from kodine.workspace.recipient import mention

_COMMA = re.compile(rb"[ \t]*,")
_BLANK_LINES = re.compile(rb"(?:[ \t]*\r?\n)*")


class SymbolEdit(NamedTuple):
    """One edit of a definition, before it is written."""

    path: str
    title: str
    splice: Splice
    """Its text has line feeds only."""
    notes: Sequence[str]
    users: Users | None
    """What still names the symbol, if the edit deletes the whole of it."""


def edit_symbol(
    navigator: Navigator,
    symbol: Declaration,
    line: int | None,
    action: Action,
    content: str,
) -> SymbolEdit:
    """Works out the edit. `line` is one of the symbol's own file."""
    title = f"{symbol.kind.replace('_', ' ')} {symbol.qualified_name}"
    summarized, symbol = symbol, navigator.parsed_declaration(anchor_of(symbol)) or symbol
    if summarized.kind == "module":
        symbol = summarized
    is_bare = symbol.node == symbol.token and symbol.kind != "field"
    if is_bare or symbol.kind in ("module", "parameter", "type_parameter"):
        raise ToolError(f"The {title} is no statement of its own. Use {mention('edit_file')}.")
    if obstacle := support_of(symbol.unit).conventions().edit_obstacle(symbol):
        raise ToolError(
            f"The {title} {obstacle}, which this tool cannot edit. Use {mention('edit_file')}."
        )
    chosen, is_whole = parts_of(symbol, line)
    first, last = extent_of(chosen[0]), extent_of(chosen[-1])
    extent = first._replace(end=last.end, node=last.node)
    if action in ("replace", "delete") and (other := shares_statement(chosen[0], first)):
        raise ToolError(
            f"One statement declares `{symbol.name}` and `{other.name}`. "
            f"Use {mention('edit_file')}."
        )
    users = None
    if action == "delete":
        if is_whole:
            users = users_of(navigator, summarized, extent._replace(start=extent.doc_start))
        splice, notes = _deletion(symbol, extent)
    else:
        splice, notes = _addition(symbol, extent, action, content)
    if len(chosen) > 1 and action in ("replace", "delete"):
        notes.append(f"This covers all its {len(chosen)} declarations. `line` singles one out.")
    return SymbolEdit(symbol.unit.path, title, splice, list(filter(None, notes)), users)


def _deletion(symbol: Declaration, extent: Extent) -> tuple[Splice, list[str]]:
    """The splice that removes the symbol, and the notes on it."""
    place = _Place(symbol, extent)
    if groups.gives_later_values(extent.node, symbol.unit):
        note = "`_` takes its place, so that the constants after it keep their values."
        return place.blank_name(), [note]
    return place.deletion(), [groups.renumbering_note(extent.node.next_named_sibling, symbol.unit)]


def _addition(
    symbol: Declaration, extent: Extent, action: Action, content: str
) -> tuple[Splice, list[str]]:
    """The splice that puts the content in the symbol's place or beside it, and the notes on it."""
    unit, notes = symbol.unit, []
    if group := groups.group_of(extent.node, unit):
        if (members := groups.as_members(content, group, unit)) is not None:
            content = members
        elif action != "replace":
            extent = extent_of_group(group, unit)
            notes.append("The content cannot be part of the group, so it stands outside it.")
        else:
            raise ToolError(
                f"`{symbol.name}` is part of a `{group.children[0].type}` group, which this "
                f"content cannot be. Delete the symbol and insert the content, "
                f"or use {mention('edit_file')}."
            )
    place = _Place(symbol, extent)
    if action == "replace":
        splice = place.replacement(content)
        names = [decorator.partition("(")[0] for decorator in extent.decorators]
        if dropped := [name for name in names if name not in content]:
            notes.append(f"The new text has no {', '.join(dropped)}.")
    else:
        is_before = action == "insert_before"
        splice = place.insertion(content, is_before=is_before)
        following = extent.node if is_before else extent.node.next_named_sibling
        notes.append(groups.renumbering_note(following, unit))
    data, text = unit.source.data, splice.text.encode()
    try:
        edited = parse(
            unit.syntax.language, unit.path, data[: splice.start] + text + data[splice.end :]
        )
    except UnparsableError as error:
        return splice, [*notes, f"The content was not checked: the new file is {error}."]
    with closing(edited):
        check_content(symbol, action, edited, (splice.start, splice.start + len(text)))
        notes.append(groups.changed_values_note(extent.node, unit, edited))
    return splice, notes


class _Place:
    def __init__(self, symbol: Declaration, extent: Extent) -> None:
        self._symbol, self.extent, self._unit = symbol, extent, symbol.unit
        data = self._data = symbol.unit.source.data
        line_start = data.rfind(b"\n", 0, extent.start) + 1
        head = data[line_start : extent.start]
        self._indent = head[: len(head) - len(head.lstrip())].decode()
        self._starts_line = not head.strip()
        comma = _COMMA.match(data, extent.end)
        self._after_comma = comma.end() if comma else extent.end
        feed = data.find(b"\n", extent.end)
        self._next_line = feed + 1 or len(data)
        rest = data[self._after_comma : self._next_line]
        self._line_end = self._after_comma + len(rest.rstrip(b"\r\n"))
        is_remark = rest.strip().startswith(self._unit.binder.line_comment)
        self._has_own_lines = self._starts_line and (is_remark or not rest.strip())
        self._top = min(line_start, extent.doc_start) if self._starts_line else extent.start
        before = extent.node.prev_sibling
        self._follows_comma = before is not None and before.type == ","
        # The only member of an object literal has no comma yet, but needs one beside another.
        is_entry = extent.node.parent is not None and extent.node.parent.type == "object"
        self._is_in_list = comma is not None or self._follows_comma or is_entry

    def replacement(self, content: str) -> Splice:
        text = self._without_header(self._fitted(content))
        has_doc = text.lstrip().encode().startswith((self._unit.binder.line_comment, b"/*"))
        if self._after_comma > self.extent.end:
            text = text.removesuffix(",")
        end = self.extent.end
        if self._follows_comma and end > self.extent.node.end_byte:
            # The semicolon after the last member ends the whole list.
            text, end = text.removesuffix(";"), self.extent.node.end_byte
        if has_doc and self._starts_line:
            return Splice(self._top, end, text)
        return Splice(self.extent.start, end, text.lstrip())

    def insertion(self, content: str, *, is_before: bool) -> Splice:
        text, end = self._fitted(content), self.extent.end
        if self._is_in_list:
            text, gap = text.removesuffix(","), f"\n{self._indent}" if self._starts_line else " "
            if is_before:
                at = self._top + len(self._indent) * self._starts_line
                return Splice(at, at, f"{text.lstrip()},{gap}")
            if not (self._has_own_lines and self._after_comma > end):
                at = end - (self._data[end - 1 : end] == b";")
                return Splice(at, at, f",{gap}{text.lstrip()}")
            return Splice(self._line_end, self._line_end, f"\n{text},")
        gap = "\n" * (1 + self._usual_gap(text))
        if is_before and self._starts_line:
            return Splice(self._top, self._top, text + gap)
        if is_before:
            return Splice(self._top, self._top, f"{text.lstrip()}\n{self._indent}")
        if self._has_own_lines:
            return Splice(self._line_end, self._line_end, gap + text)
        return Splice(end, end, f"\n{text}\n{self._indent}")

    def blank_name(self) -> Splice:
        """Puts `_` in place of the name, and removes the comments that were about it."""
        rest = self._data[self._symbol.token.end_byte : self.extent.end].decode()
        if self._has_own_lines:
            return Splice(self._top, self._line_end, f"{self._indent}_{rest}")
        return Splice(self.extent.start, self.extent.end, f"_{rest}")

    def deletion(self) -> Splice:
        extent, data = self.extent, self._data
        filler = support_of(self._unit).conventions().empty_body
        holder = extent.node.parent
        others = [p for p in parts(holder) if not extent.start <= p.start_byte < extent.end]
        if filler and not others and holder is not None and holder.parent is not None:
            start = self._top + len(self._indent) if self._starts_line else extent.start
            return Splice(start, extent.end, filler)
        comma = extent.node.prev_sibling
        if self._follows_comma and self._after_comma == extent.end and comma is not None:
            return Splice(comma.start_byte, extent.node.end_byte, "")
        if not self._has_own_lines:
            end = self._after_comma
            rest = data[end : self._line_end]
            return Splice(extent.start, end + len(rest) - len(rest.lstrip()), "")
        above, below = self._blank_above(), self._blank_below()
        is_last = extent.node.next_named_sibling is None
        is_first = holder is not None and parts(holder)[0].start_byte >= extent.start
        # One of the two gaps stays: the outer one at either end of a body, or else the wider.
        keeps_below = is_last or (below.count(b"\n") > above.count(b"\n") and not is_first)
        if keeps_below or extent.follows_header:
            return Splice(self._top - len(above), self._next_line, "")
        return Splice(self._top, self._next_line + len(below), "")

    def _fitted(self, content: str) -> str:
        return indented(content, self._indent, self._unit)

    def _without_header(self, text: str) -> str:
        """Content that was copied from the top of the file repeats the header, which stays."""
        if not self.extent.follows_header:
            return text
        above = self._data[: self._top].decode().replace("\r\n", "\n").splitlines(keepends=True)
        for first in range(len(above)):
            header = "".join(above[first:])
            if text.startswith(header) and text != header:
                return text.removeprefix(header)
        return text

    def _blank_above(self) -> bytes:
        last_word = len(self._data[: self._top].rstrip())
        start = self._data.find(b"\n", last_word, self._top) + 1 if last_word else 0
        return self._data[start : self._top] if start or not last_word else b""

    def _blank_below(self) -> bytes:
        found = _BLANK_LINES.match(self._data, self._next_line)
        return found[0] if found else b""

    def _usual_gap(self, text: str) -> int:
        """How many blank lines set new code apart."""
        if self._symbol.scope is None and "\n" not in text:
            return 0
        is_wide = not self._indent and re.search(rb"\n\r?\n\r?\n\S", self._data)
        return 2 if is_wide else 1

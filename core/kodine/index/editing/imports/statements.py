"""A file's imports as a list that can be edited. Each language says how to read and word them."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from tree_sitter import Node

from kodine.index.editing.edits import Splice
from kodine.index.syntax.source import Source
from kodine.index.syntax.unit import SourceUnit

WILDCARD = "*"
Form = Literal["import", "export", "require", "static"]

_REST_OF_LINE = re.compile(rb"[ \t]*[,;]?[ \t]*(?:(?:#|//)[^\r\n]*)?(?P<ending>\r?\n|\Z)")
_BLANK_LINES = re.compile(rb"(?:[ \t]*\r?\n)*")


class Imported(NamedTuple):
    """One thing that an import brings in."""

    module: str
    """As it is written."""
    name: str = ""
    """Empty for the module itself."""
    alias: str = ""
    is_type: bool = False
    """Only a type checker needs it."""
    form: Form = "import"
    attributes: str = ""
    """What follows the module, such as `with { type: "json" }`."""

    @property
    def local(self) -> str:
        """The name that it binds. That of a Go package is only a guess."""
        if self.alias or self.name:
            return self.alias or self.name
        return self.module.rpartition("/")[2].partition(".")[0]

    @property
    def is_named(self) -> bool:
        """Whether it can stand in a list of names."""
        return self.name not in ("", WILDCARD, "default")

    @property
    def head(self) -> "Imported":
        """What the names of one statement have in common."""
        return self._replace(name="", alias="")


class Entry(NamedTuple):
    """Where a file imports one thing."""

    imported: Imported
    node: Node
    statement: Node
    module_node: Node
    is_top_level: bool = True


class ImportList(ABC):
    """The imports of one parsed file. It collects changes, and `splices` gives their text."""

    empty_body = ""
    """What takes the place of a block's only statement."""
    joins_names = False
    """Whether one statement can import several names."""

    def __init__(self, unit: SourceUnit) -> None:
        self.unit, self.source = unit, unit.source
        self.entries = list(self._read())
        self._dropped: set[Entry] = set()
        self._added: dict[Imported, None] = {}
        self._starts_group: set[Imported] = set()
        self._before: dict[Node, list[Imported]] = {}
        self._after: dict[Node, list[Imported]] = {}

    @abstractmethod
    def _read(self) -> Iterator[Entry]: ...

    @abstractmethod
    def word(self, imports: Sequence[Imported]) -> str:
        """The statement for one import, or for several names with the same head."""

    @abstractmethod
    def header_end(self) -> int:
        """The end of what must stay above all imports, or 0."""

    def rank(self, imported: Imported) -> int:
        """The group that it belongs in, where groups are set apart by blank lines."""
        return 0

    def add(self, imported: Imported, beside: Entry | None = None) -> None:
        """Imports it at the top of the file, or else after the statement of `beside`."""
        kept = (entry for entry in self.entries if entry not in self._dropped)
        if any(entry.imported == imported and entry.is_top_level for entry in kept):
            return
        if beside is None:
            self._added[imported] = None
        elif imported not in self._after.setdefault(beside.statement, []):
            self._after[beside.statement].append(imported)

    def drop(self, entry: Entry) -> None:
        self._dropped.add(entry)

    def replace(self, entry: Entry, imported: Imported) -> None:
        self.drop(entry)
        self.add(imported, beside=entry)

    def splices(self) -> list[Splice]:
        """Call it once, after all changes. Their text has line feeds only."""
        statements: dict[Node, list[Entry]] = {}
        for entry in self.entries:
            statements.setdefault(entry.statement, []).append(entry)
        splices = self._join_existing(statements) if self.joins_names else []
        leading = self._leading()
        if self._added and not leading:
            splices.append(self._first_imports(list(self._added)))
        for imported in sorted(self._added) if leading else ():
            self._place(imported, leading)
        removed = []
        for statement, entries in statements.items():
            is_replaced = self._before.get(statement) or self._after.get(statement)
            if self._dropped.issuperset(entries) and not is_replaced:
                removed.append(statement)
            else:
                splices += self._rewritten(statement, entries)
        return splices + self._removals(removed)

    def _join_existing(self, statements: dict[Node, list[Entry]]) -> list[Splice]:
        """Puts new names into the statements that import others from their modules."""
        hosts = {
            entry.imported.head: statements[entry.statement]
            for entry in self._leading()
            if all(other.imported.is_named for other in statements[entry.statement])
            if self._dropped.isdisjoint(statements[entry.statement])
            if not entry.imported.is_type
        }
        joining = [new for new in self._added if new.is_named and new.head in hosts]
        self._added = {new: None for new in self._added if new not in joining}
        for statement in {entry.statement for entry in self._leading()} & self._after.keys():
            after = self._after[statement]
            joining += [new for new in after if new.is_named and new.head in hosts]
            after[:] = [new for new in after if new not in joining]
        return [self._joined(new, hosts[new.head]) for new in sorted(set(joining))]

    def _joined(self, new: Imported, entries: Sequence[Entry]) -> Splice:
        later = next((entry for entry in entries if entry.imported.name > new.name), None)
        node = (later or entries[-1]).node
        indent = indent_of(self.source, node)
        gap = ", " if indent is None else f",\n{indent}"
        if later:
            return Splice(node.start_byte, node.start_byte, self._item(new) + gap)
        return Splice(node.end_byte, node.end_byte, gap + self._item(new))

    def _item(self, imported: Imported) -> str:
        """One name, as it stands in a list."""
        link = ": " if imported.form == "require" else " as "
        return f"{imported.name}{link}{imported.alias}" if imported.alias else imported.name

    def _leading(self) -> list[Entry]:
        """The imports at the top of the file, before any other code."""
        entries = [e for e in self.entries if e.is_top_level and e.imported.form != "export"]
        statements = {entry.statement for entry in self.entries}
        for node in self.unit.root.named_children:
            is_code = not (node in statements or node.is_extra or "import" in node.type)
            if is_code and node.start_byte >= self.header_end():
                return [entry for entry in entries if entry.node.start_byte < node.start_byte]
        return entries

    def _place(self, new: Imported, leading: Sequence[Entry]) -> None:
        """Chooses the statement beside which a sorted list would have it."""
        rank = self.rank(new)
        group = [entry for entry in leading if self.rank(entry.imported) == rank]

        def likeness(entry: Entry) -> int:
            return len(posixpath.commonprefix([entry.imported.module, new.module]))

        best = max(map(likeness, group), default=0)
        nearest = [entry for entry in group if likeness(entry) == best]
        earlier = [entry for entry in nearest if entry.imported[:2] <= new[:2]]
        if not group:
            earlier = [entry for entry in leading if self.rank(entry.imported) < rank]
        if not group:
            self._starts_group.add(new)
        if earlier:
            self._after.setdefault(earlier[-1].statement, []).append(new)
        else:
            self._before.setdefault((nearest or leading)[0].statement, []).append(new)

    def _first_imports(self, imports: Sequence[Imported]) -> Splice:
        at, text = self.header_end(), self._block(imports)
        if at:
            at = line_end(self.source, at)
            return Splice(at, at, f"\n\n{text}")
        return Splice(0, 0, text + "\n" * self._line_feeds_after_imports())

    def _line_feeds_after_imports(self) -> int:
        return 2

    def _block(self, imports: Sequence[Imported]) -> str:
        """All the imports of a file that had none."""
        groups: dict[int, list[Imported]] = {}
        for imported in sorted(imports, key=lambda each: (self.rank(each), each)):
            groups.setdefault(self.rank(imported), []).append(imported)
        return "\n\n".join("\n".join(self._lines(group)) for group in groups.values())

    def _lines(self, imports: Iterable[Imported], beside: Node | None = None) -> list[str]:
        """Their statements, as they are written next to the statement `beside`."""
        groups: dict[tuple[Imported, bool], list[Imported]] = {}
        for imported in imports:
            is_joined = self.joins_names and imported.is_named
            key = imported.head if is_joined else imported
            groups.setdefault((key, is_joined), []).append(imported)
        return [self.word(group) for group in groups.values()]

    def _rewritten(self, statement: Node, entries: Sequence[Entry]) -> list[Splice]:
        before, after = self._before.get(statement, []), self._after.get(statement, [])
        kept = [entry for entry in entries if entry not in self._dropped]
        indent = indent_of(self.source, statement)
        gap = "; " if indent is None else f"\n{indent}"
        start, end = statement.start_byte, statement.end_byte
        if not (kept or before) and self.joins_names and _differ_only_in_module(entries, after):
            return [Splice(*entries[0].module_node.byte_range, after[0].module)]
        is_one_list = len({entry.node.parent for entry in entries}) == 1
        if not kept or (len(kept) < len(entries) and not is_one_list):
            imports = [*before, *(entry.imported for entry in kept), *after]
            return [Splice(start, end, gap.join(self._lines(imports, statement)))]
        dropped = [entry.node for entry in entries if entry in self._dropped]
        splices = without_items(self.source, [entry.node for entry in entries], dropped)
        if before:
            blank = "\n" * (before[-1] in self._starts_group and indent is not None)
            text = gap.join(self._lines(before, statement))
            splices.append(Splice(start, start, text + blank + gap))
        if after:
            blank = "\n" * (after[0] in self._starts_group and indent is not None)
            end = end if indent is None else line_end(self.source, end)
            splices.append(Splice(end, end, blank + gap + gap.join(self._lines(after, statement))))
        return splices

    def _removals(self, statements: Sequence[Node]) -> list[Splice]:
        splices: list[Splice] = []
        for statement in statements:
            block = statement.parent
            is_inner = block is not None and block.parent is not None
            siblings = [n for n in block.named_children if not n.is_extra] if block else []
            is_emptied = is_inner and siblings[-1] == statement and set(siblings) <= set(statements)
            lines = own_lines(self.source, statement)
            if lines is None or (is_emptied and self.empty_body):
                splices.append(Splice(*statement.byte_range, self.empty_body))
            elif splices and splices[-1].end == lines[0]:
                splices[-1] = splices[-1]._replace(end=lines[1])
            else:
                splices.append(Splice(*lines, ""))
        return _with_spare_blank_lines(self.source, splices)


def _differ_only_in_module(entries: Sequence[Entry], imports: Sequence[Imported]) -> bool:
    return [entry.imported._replace(module=imports[0].module) for entry in entries] == imports


def _with_spare_blank_lines(source: Source, removals: Sequence[Splice]) -> list[Splice]:
    """Where a whole group of lines goes, one of the gaps around it goes too."""
    widened: list[Splice] = []
    for start, end, text in removals:
        blank = _BLANK_LINES.match(source.data, end)
        floor = widened[-1].end if widened else 0
        if blank and blank[0] and not text:
            above = source.data[max(0, start - 3) : start]
            if start == floor:
                end = blank.end()
            elif above.endswith((b"\n\n", b"\n\r\n")):
                start -= 2 if above.endswith(b"\r\n") else 1
        widened.append(Splice(start, end, text))
    return widened


def indent_of(source: Source, node: Node) -> str | None:
    """None if the node does not start its line."""
    head = source.data[source.data.rfind(b"\n", 0, node.start_byte) + 1 : node.start_byte]
    return None if head.strip() else head.decode()


def line_end(source: Source, offset: int) -> int:
    """The end of the line, if only a comment follows `offset` there. Otherwise `offset`."""
    rest = _REST_OF_LINE.match(source.data, offset)
    return rest.start("ending") if rest else offset


def own_lines(source: Source, node: Node) -> tuple[int, int] | None:
    """The offsets around the lines of a node, unless it shares one with other code."""
    indent, rest = indent_of(source, node), _REST_OF_LINE.match(source.data, node.end_byte)
    return None if indent is None or rest is None else (node.start_byte - len(indent), rest.end())


def without_items(source: Source, items: Sequence[Node], dropped: Collection[Node]) -> list[Splice]:
    """Removes some items of a list that commas separate. At least one must stay."""
    last_kept = max(at for at, item in enumerate(items) if item not in dropped)
    splices = []
    for at, item in enumerate(items):
        if item not in dropped:
            continue
        if lines := own_lines(source, item):
            splices.append(Splice(*lines, ""))
        elif at < last_kept:
            splices.append(Splice(item.start_byte, items[at + 1].start_byte, ""))
        else:
            start = max(items[at - 1].end_byte, splices[-1].end if splices else 0)
            splices.append(Splice(start, item.end_byte, ""))
    return splices


def comments_end(unit: SourceUnit) -> int:
    """The end of the comments that open a file and belong to no definition, such as a licence."""
    end = 0
    for node in unit.root.children:
        if "comment" not in node.type and node.type not in ("hash_bang_line", "shebang"):
            break
        following = node.next_sibling
        is_apart = following is None or following.start_point[0] > node.end_point[0] + 1
        if is_apart or re.match(r"#!|#.*coding[:=]|///|// *@(?:ts-no|jsx)", unit.source.text(node)):
            end = node.start_byte + len(unit.source.text(node).rstrip().encode())
    return end

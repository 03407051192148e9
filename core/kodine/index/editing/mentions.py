"""Every place where a word stands, with what it means there, as plain data."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from kodine.index.editing.edits import Site
from kodine.index.navigation.answers import Anchor, Role
from kodine.index.navigation.navigator import Navigator, anchor_of
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import ASSIGNED, Declaration
from kodine.index.syntax.unit import LIBRARY, Unit
from kodine.workspace.text import shorten

_MAX_CODE = 120
_NOTHING: frozenset[Anchor] = frozenset()


class Mention(NamedTuple):
    site: Site
    offset: int
    role: Role
    targets: frozenset[Anchor] = _NOTHING
    declares: Anchor | None = None
    variable: frozenset[Anchor] | None = None
    """In a shorthand such as `{x}`, those of its targets that are not the member."""
    is_open: bool = False
    is_guess: bool = False
    """Its one target was chosen by name alone."""
    is_member: bool = False
    is_keyword: bool = False
    """It names an argument."""
    is_bound: bool = False
    """A scope around it declares or imports the name."""
    is_prose: bool = False
    """It stands in a comment, or in a string that is more than a name."""

    @property
    def anchor(self) -> Anchor:
        return Anchor(self.site.path, self.offset)

    @property
    def project_targets(self) -> frozenset[Anchor]:
        return frozenset(target for target in self.targets if target.path != LIBRARY)


def reach(navigator: Navigator, symbol: Declaration) -> list[str]:
    """The files that may name it."""
    if is_local(symbol):
        return [symbol.unit.path]
    return sorted({symbol.unit.path, *navigator.project.finder.mentioning(symbol.name)})


def other_spellings(navigator: Navigator, symbol: Declaration) -> list[tuple[str, list[str]]]:
    project, own = navigator.project, symbol.unit.rules.language
    return [
        (name, sorted(paths))
        for language in (own, *project.siblings(own))
        for name, paths in language.rules.other_names(symbol, project)
        if name != symbol.name
    ]


def is_local(symbol: Declaration) -> bool:
    if symbol.kind == "parameter":
        return not symbol.unit.rules.named_arguments
    return symbol.kind in ("local", "type_parameter")


def mentions(navigator: Navigator, name: str, paths: Iterable[str], like: Unit) -> list[Mention]:
    return [m for unit in navigator.scan(paths, like) for m in mentions_in(navigator, unit, name)]


def mentions_in(navigator: Navigator, unit: Unit, name: str) -> Iterator[Mention]:
    source, length = unit.source, len(name.encode())
    for offset in source.occurrences(name):
        span = offset, offset + length
        node = unit.identifier_at(*span)
        declared = unit.declaration_at(offset) if node or unit.string_at(offset) else None
        if node is None and declared is not None and declared.token.byte_range == span:
            node = declared.token
        if (holder := node or unit.root.descendant_for_byte_range(*span)) is None:
            continue
        code = shorten(source.line_around(offset), _MAX_CODE)
        found = Mention(
            Site(unit.path, *source.position_inside(holder, offset), code), offset, "text"
        )
        if node is not None:
            yield _in_code(navigator, unit, node, declared, found)
        elif "comment" in holder.type or ("string" in holder.type and not _names_a_file(holder)):
            yield _in_text(navigator, unit, holder, span, found)


def _names_a_file(content: Node) -> bool:
    statement = content.parent and content.parent.parent
    return statement is not None and statement.child_by_field_name("source") == content.parent


def _in_code(
    navigator: Navigator, unit: Unit, node: Node, declared: Declaration | None, found: Mention
) -> Mention:
    if (reading := navigator.read(unit, node)) is None:
        return found._replace(role="declaration")
    name, symbols, is_open = unit.source.text(node), reading.symbols, reading.is_open
    use = None if declared else unit.reader.use(node)
    is_keyword = use is not None and isinstance(use.expression, e.Keyword)
    if is_keyword and not all(_takes_keyword(navigator, symbol) for symbol in symbols):
        symbols, is_open = (), True
    variable = None
    kinds = node.type + (node.parent.type if node.parent else "")
    if "shorthand" in kinds and not (declared and declared.kind == "import"):
        variable = _meant_by(navigator, unit, e.Name(name, unit, found.offset, e.VALUE))
        if declared is not None and declared.owner is None:
            variable = frozenset({anchor_of(declared.symbol)})
    scopes = unit.scope_at(found.offset).outwards()
    return found._replace(
        role=reading.role,
        targets=frozenset(map(anchor_of, symbols)) | (variable or _NOTHING),
        declares=anchor_of(declared.symbol) if declared else None,
        variable=variable,
        is_open=is_open or reading.is_ambiguous,
        is_guess=reading.is_ambiguous and len(symbols) == 1,
        is_member=reading.is_member,
        is_keyword=is_keyword,
        is_bound=not reading.is_member and any(name in scope.names for scope in scopes),
    )


def _takes_keyword(navigator: Navigator, symbol: Declaration) -> bool:
    """A field gives its name to an argument only if one declaration makes both."""
    if symbol.owner is None or symbol.kind != "field":
        return True
    constructors = navigator.resolver(symbol.unit).classes.constructors(symbol.owner)
    if any(p.name == symbol.name for found in constructors for p in found.opened().parameters):
        return True
    return not symbol.traits & ASSIGNED and all(found.unit.is_library for found in constructors)


def _in_text(
    navigator: Navigator, unit: Unit, holder: Node, span: tuple[int, int], found: Mention
) -> Mention:
    if holder.byte_range == span and (
        meant := unit.rules.conventions().named_by_string(unit, holder)
    ):
        return found._replace(role="use", targets=_meant_by(navigator, unit, meant))
    return found._replace(is_prose=not unit.is_named_by_string(*span))


def _meant_by(navigator: Navigator, unit: Unit, expression: e.Expr) -> frozenset[Anchor]:
    meaning = navigator.resolver(unit).names.meaning(expression)
    return frozenset(anchor_of(d.symbol) for found in meaning.found for d in found.declarations)

"""From a position or a name to the declarations that are meant."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kodine.errors import ToolError
from kodine.index.facts import Symbol
from kodine.index.languages import language_of
from kodine.index.lookup import MAX_NAME_LENGTH, Name
from kodine.index.navigation.aliases import exported_as
from kodine.index.navigation.answers import InstalledSymbolError, NotDefinedError, Request
from kodine.index.navigation.callees import WORD
from kodine.index.navigation.library_names import installed_named
from kodine.index.navigation.navigator import Navigator, symbol_of
from kodine.index.references.occurrences import Occurrence
from kodine.index.references.resolved_names import ResolvedName
from kodine.index.resolver.values import Instance, Static
from kodine.index.syntax.declarations import CLASS_KINDS, Declaration
from kodine.index.syntax.expressions import ANY, VALUE
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.paths import display_path
from kodine.workspace.recipient import mention
from kodine.workspace.system import pathnames
from kodine.workspace.text import printable

_MAX_CANDIDATES = 20
_MAX_WORDS = 200
_DASHED_WORD = re.compile(rb"%s(?:-\w+)*" % WORD.pattern)


class Target(NamedTuple):
    name: str
    symbols: Sequence[Declaration]
    """Empty for something unknown, or known only from a stub."""
    resolved: ResolvedName | None = None
    position: tuple[int, int] | None = None


def locate(navigator: Navigator, request: Request) -> Target:
    if request.path is None:
        assert request.name is not None
        return _by_name(navigator, request.name, request.matches, request.holders)
    path = _admitted(navigator, request.path)
    unit = navigator.unit(path) if request.line is None else navigator.files.parse(path)
    if unit is None:
        raise ToolError(
            f"{display_path(request.path)} cannot be parsed. "
            f"Use {mention('search_files')} or {mention('read_file')}."
        )
    request = request._replace(name=request.name and request.name.spelled_in(path))
    if request.line is not None:
        return _on_line(navigator, unit, request)
    assert request.name is not None
    name = request.name
    named = [d for d in unit.definitions_named(name.last) if name.qualifies(symbol_of(d))]
    if named:
        return _best_fit(navigator, name, named)
    holders = [d for d in unit.definitions() if (d.name,) == name.qualifiers[-1:]]
    if inherited := members_of(navigator, holders, name.last):
        return _best_fit(navigator, name, inherited)
    return _first_use(navigator, navigator.files.parsed(unit.path), name)


def _admitted(navigator: Navigator, path: str) -> str:
    """The path under which the resolver knows a file that a caller has named."""
    files, language = navigator.files, language_of(path)
    if path not in files.layout.paths and language and language.is_library_path(path):
        return pathnames.join(files.layout.root, path)
    files.admit(path)
    return path


def _first_use(navigator: Navigator, unit: SourceUnit, name: Name) -> Target:
    """The file's first use of the name that agrees with its qualifier, if it has one."""
    is_used = False
    for offset in unit.source.occurrences(name.last):
        found = navigator.occurrence(unit, offset, offset + len(name.last.encode()))
        if found.resolved is not None:
            is_used, target = True, _target(navigator, unit, found)
            written = unit.source.between(max(0, found.offset - MAX_NAME_LENGTH), found.offset)
            is_as_written = re.findall(r"[\w$]+", written)[-1:] == list(name.qualifiers[-1:])
            is_its_symbol = any(name.qualifies(symbol_of(symbol)) for symbol in target.symbols)
            if not name.qualifiers or is_as_written or is_its_symbol:
                return target
    problem = "is not known to be used" if is_used else "does not appear"
    raise ToolError(f"`{name.dotted}` {problem} in {display_path(unit.path)}. Leave out `file`.")


def only_symbol(
    target: Target, admits: Callable[[str], bool], *, with_installed: bool = False
) -> Declaration:
    """Raises ToolError, with the candidates, unless one symbol of the project is meant."""
    own = [symbol for symbol in target.symbols if not symbol.unit.is_installed]
    if target.symbols and not (own or with_installed):
        raise InstalledSymbolError(target.name)
    symbols = [symbol for symbol in own or target.symbols if admits(symbol.unit.path)]
    resolved = target.resolved
    # A name that both declares and refers, as in `{x}`, gives what it refers to first.
    if len(symbols) == 1 or (symbols and resolved and not resolved.is_ambiguous):
        return symbols[0]
    if symbols:
        raise ambiguous(target.name, [symbol_of(symbol) for symbol in symbols])
    why = "it is from a library, or from an import that leads nowhere"
    if resolved and (resolved.is_incomplete or resolved.library_receiver):
        why = "the type before it is unknown"
    if target.symbols:
        why = "the permission rules protect its file"
    raise ToolError(
        f"`{target.name}` here is no known symbol of this project: {why}. "
        f"Try {mention('find_definition')}, or {mention('search_files')} for its text."
    )


def ambiguous(name: str, candidates: Sequence[Symbol]) -> ToolError:
    names = Counter(found.qualified_name for _, found in candidates)
    lines = [
        printable(f"{display_path(path)}:{found.line} {found.kind} {found.qualified_name}")
        + printable(f": {found.signature}") * (names[found.qualified_name] > 1)
        for path, found in candidates[:_MAX_CANDIDATES]
    ]
    if len(candidates) > _MAX_CANDIDATES:
        lines.append(
            f"[{len(candidates) - _MAX_CANDIDATES} more; {mention('find_symbols')} lists them]"
        )
    are_overloads = len(names) == len({path for path, _ in candidates}) == 1
    fuller = f"its parameter types, as in `{name}(A, B)`" if are_overloads else "a qualified name"
    head = f"`{name}` is ambiguous. Give `file` and `line` of one, or {fuller}:"
    return ToolError("\n".join([head, *lines]))


def declaration_of(navigator: Navigator, symbol: Symbol) -> Declaration | None:
    path, definition = symbol
    unit = navigator.unit(path)
    if unit is not None and definition.kind == "module":
        return unit.module
    if unit is None or (line := unit.source.line(definition.line)) is None:
        return None
    return unit.declaration_at(line[0] + len(line[1][: definition.column - 1].encode()))


def members_of(
    navigator: Navigator, holders: Sequence[Declaration | None], name: str
) -> list[Declaration]:
    """What those of `holders` that are classes declare or inherit under this name."""
    return _distinct(
        navigator,
        [
            member
            for holder in holders
            if holder is not None and holder.kind in CLASS_KINDS
            for receiver in (Instance(holder), Static(holder))
            for group in navigator.resolver(holder.unit).names.member(receiver, name, ANY).found
            for member in group.declarations
            if not member.unit.is_stub
        ],
    )


def _by_name(
    navigator: Navigator, name: Name, matches: Sequence[Symbol], holders: Sequence[Symbol]
) -> Target:
    found = [declaration_of(navigator, symbol) for symbol in matches]
    found += members_of(navigator, [declaration_of(navigator, h) for h in holders], name.last)
    named = [d for d in found if d and not d.unit.is_stub]
    if not named and not name.qualifiers:
        named = exported_as(navigator, name.last)
    if not (named := named or installed_named(navigator, name)):
        raise NotDefinedError(name)
    return _best_fit(navigator, name.spelled_in(named[0].unit.path), named)


def _best_fit(navigator: Navigator, name: Name, named: Sequence[Declaration]) -> Target:
    constructors = [d for d in named if d.kind == "constructor"] if name.parameters else []
    symbols = _distinct(navigator, constructors or named)
    # What a function keeps to itself, or a field that is named after a class, gives way.
    symbols = [s for s in symbols if s.parent.nearest("function") is None] or symbols
    if any(symbol.kind in CLASS_KINDS for symbol in symbols):
        symbols = [symbol for symbol in symbols if symbol.kind != "field"]
    symbols = [symbol for symbol in symbols if not _is_other_sort(name, symbol, symbols)]
    described = {symbol_of(symbol): symbol for symbol in symbols}
    return Target(name.last, [described[found] for found in name.pick_overloads(list(described))])


def _is_other_sort(name: Name, symbol: Declaration, rivals: Sequence[Declaration]) -> bool:
    """Of a property and a method of one name, `Cart::$total` means one, `Cart::total` the other."""
    sigil, is_variable = symbol.unit.syntax.language.sigil, bool(symbol.space & VALUE)
    if not sigil or is_variable == (sigil in name.written):
        return False
    twins = (rival for rival in rivals if rival.qualified_name == symbol.qualified_name)
    return any(bool(twin.space & VALUE) != is_variable for twin in twins)


def _distinct(navigator: Navigator, declarations: Sequence[Declaration]) -> list[Declaration]:
    """A class stands for its constructors too."""
    symbols = dict.fromkeys(s for d in declarations for s in navigator.resolver(d.unit).symbols(d))
    return [
        s
        for s in symbols
        if s.kind != "constructor" or navigator.resolver(s.unit).classes.owner_of(s) not in symbols
    ]


def _on_line(navigator: Navigator, unit: SourceUnit, request: Request) -> Target:
    assert request.line is not None
    if (line := unit.source.line(request.line)) is None:
        raise ToolError(f"{display_path(unit.path)} has only {unit.source.line_count} lines.")
    start, text = line
    where = f"{display_path(unit.path)}:{request.line}"
    sigil = unit.syntax.language.sigil.encode()
    # A sigil also ends the word before it, as in the template "a$b".
    shown = text.encode().replace(sigil, b" " * len(sigil))
    spans = [
        _whole_name(unit, start + word.start(), start + word.end())
        for word in WORD.finditer(shown)
        if not request.name or word[0] == request.name.last.encode()
    ]
    if request.column is not None:
        offset = start + len(text[: request.column - 1].encode())
        near = [span for span in spans if span[0] - len(sigil) <= offset <= span[1]]
        if at_column := _names(navigator, unit, near):
            return at_column[0]
    targets = _names(navigator, unit, spans[:_MAX_WORDS])
    # With a name beside it, a column that is slightly off cannot lead to another symbol.
    if targets and request.column is not None and request.name is None:
        raise ToolError(
            f"{where} has no name that is known at column {request.column}. "
            f"Give the column of one of these, or `symbol`: {_choices(targets)}."
        )
    declared = [
        target
        for target in targets
        if target.resolved and target.resolved.role == "declaration" and target.symbols[0].is_listed
    ]
    listed = [target for target in targets if any(s.is_listed for s in target.symbols)]
    distinct = {(t.name, *t.symbols): t for t in reversed(declared[:1] or listed or targets)}
    if len(distinct) == 1:
        return next(iter(distinct.values()))
    if not distinct:
        wanted = f"`{request.name.last}`" if request.name else "a symbol"
        raise ToolError(
            f"{where} does not name {wanted}. It reads: {printable(text.strip()[:160])}"
        )
    choices = _choices(list(distinct.values())[::-1])
    raise ToolError(f"{where} is ambiguous: {choices}. Give `symbol` or `column`.")


def _whole_name(unit: SourceUnit, start: int, end: int) -> tuple[int, int]:
    """A word may be only a part of a name, as `busy` is of the attribute `is-busy`."""
    token = unit.root.descendant_for_byte_range(start, end)
    is_name = token is not None and token.type in unit.binder.identifiers and not token.child_count
    return token.byte_range if token and is_name else (start, end)


def _choices(targets: Sequence[Target]) -> str:
    choices = [f"{t.name} (column {t.position[1]})" for t in targets if t.position]
    return ", ".join(choices[:_MAX_CANDIDATES])


def _names(
    navigator: Navigator, unit: SourceUnit, spans: Sequence[tuple[int, int]]
) -> list[Target]:
    """Those of the words at these offsets that name something."""
    found = (navigator.occurrence(unit, *span) for span in spans)
    return [_target(navigator, unit, each) for each in found if each.resolved is not None]


def _target(navigator: Navigator, unit: SourceUnit, found: Occurrence) -> Target:
    assert found.resolved is not None
    word = _DASHED_WORD.match(unit.source.data, found.offset, found.node.end_byte)
    symbols = [symbol for symbol in found.resolved.symbols if not symbol.unit.is_stub]
    if not symbols and found.resolved.symbols:
        symbols = list(navigator.resolver(unit).modules.installed_for(found.resolved.symbols[0]))
    position = unit.source.position(found.offset)
    return Target(word[0].decode() if word else "", symbols, found.resolved, position)

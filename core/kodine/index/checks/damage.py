"""Compares two versions of one source file: its new syntax errors, and what needs a closer look.

It needs no index, and no other file.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field

from kodine.index.checks.differences import changed_lines, shared_ends
from kodine.index.checks.findings import Span
from kodine.index.languages import LANGUAGES
from kodine.index.navigation.callees import WORD
from kodine.index.resolver.conventions import Fault
from kodine.index.resolver.support import support_of
from kodine.index.syntax.declarations import (
    ABSTRACT,
    CALLABLE_KINDS,
    CLASS_KINDS,
    DECORATED,
    PRIVATE,
    PUBLIC,
    Declaration,
)
from kodine.index.syntax.language import Language
from kodine.index.syntax.parsing import TOO_COMPLEX, UnparsableError, parse, source_of
from kodine.index.syntax.unit import SourceUnit

_SMALL_EDIT_BYTES = 4096
_QUICKLY_COMPARED = ("Python", "TypeScript", "JavaScript", "Java", "Go")
"""The languages in which `_DEFINES` finds each way to define something inside a function."""
_BODIES = ("module", "program", "source_file", "block", "class_body", "statement_block")
_DEFINES = re.compile(
    rb"\b(?:def|class|function|interface|enum|record|type|import|global|exports|prototype)\b"
    rb"|\b(?:self|this|cls)\.\w+\s*(?:[,:]|=[^=])|@Override"
)
_SPACE = re.compile(rb"\s+")


@dataclass
class Damage:
    """What a change to one file has broken in it, and may have broken elsewhere."""

    faults: list[Fault] = field(default_factory=list)
    unit: SourceUnit | None = None
    """The new version, unless it is absent or cannot be parsed."""
    spans: list[Span] = field(default_factory=list)
    """The lines of the new version that differ. Where lines were only deleted, it is empty."""
    undeclared: set[str] = field(default_factory=set)
    """At least the names that the lost lines declared, locals included."""
    removed: set[str] = field(default_factory=set)
    """The names that it no longer defines or exports."""
    unimported: set[str] = field(default_factory=set)
    """The names that it no longer imports."""
    narrowed: set[str] = field(default_factory=set)
    """The names whose calls may no longer fit."""
    private: set[str] = field(default_factory=set)
    """The names that no other file could use."""
    reshaped: dict[str, set[str]] = field(default_factory=dict)
    """The classes that may demand more or offer less than they did, with the members concerned."""


def damage_to(
    path: str, before: bytes | None, after: bytes | None, origin: bytes | None = None
) -> Damage:
    """None stands for a file that does not exist. It raises UnparsableError for the new version.

    `origin` is what a new file held under its old name. The syntax errors of that are not new.
    """
    language = LANGUAGES.of_content(path, before if after is None else after)
    assert language is not None
    new = parse(language, path, after or b"")
    with suppress(UnparsableError, RecursionError):
        if before and after and (damage := _without_old_version(source_of(before), new)):
            return damage
    try:
        with closing(_parsed_or_empty(language, path, before)) as old:
            damage = _compare(old, new)
        if origin is not None and damage.faults:
            with closing(_parsed_or_empty(language, path, origin)) as old:
                ends = shared_ends(old.source.data, new.source.data)
                damage.faults = _new_faults(old, new, *ends)
    except RecursionError as error:
        raise UnparsableError(TOO_COMPLEX) from error
    if after is None:
        damage.unit, damage.faults = None, []
    return damage


def _parsed_or_empty(language: Language, path: str, data: bytes | None) -> SourceUnit:
    try:
        return parse(language, path, data or b"")
    except UnparsableError:
        return parse(language, path, b"")


def _without_old_version(before: bytes, new: SourceUnit) -> Damage | None:
    """Most edits only add, or stay inside functions. They need no parse of the old version."""
    after = new.source.data
    if new.has_error or new.syntax.language.name not in _QUICKLY_COMPARED:
        return None
    head, tail = shared_ends(before, after)
    old_spans, spans = changed_lines(before, after, head, tail)
    lost_words: set[bytes] = set()
    for (start, end), span in zip(old_spans, spans, strict=True):
        if not before[start:end].strip() and _adds_whole_statements(new, span):
            continue
        function = new.scope_at(span[0]).nearest("function")
        if function is None or not _is_in_body(new, span) or _DEFINES.search(before, start, end):
            return None
        line_start = after.rfind(b"\n", 0, function.start) + 1
        depth = _indentation(after[line_start : function.start + 1])
        lines = before[start:end].splitlines()
        if any(line.strip() and _indentation(line) <= depth for line in lines):
            return None
        lost_words.update(WORD.findall(before, start, end))
    if any(map(_may_concern_others, _declared_in(new, spans))):
        return None
    if support_of(new).conventions().faults(new, (head, len(after) - tail)):
        return None
    return Damage(unit=new, spans=spans, undeclared={word.decode() for word in lost_words})


def _adds_whole_statements(unit: SourceUnit, span: Span) -> bool:
    """Whether these lines hold some statements or members, and no part of any other."""
    text = unit.source.data[span[0] : span[1]]
    start, end = span[1] - len(text.lstrip()), span[0] + len(text.rstrip())
    if start >= end:
        return True
    node = unit.root.descendant_for_byte_range(start, end)
    while node is not None and node.byte_range == (start, end) and node.type not in _BODIES:
        node = node.parent
    if node is None or node.type not in _BODIES:
        return False
    inside = [part for part in node.children if part.start_byte < end and start < part.end_byte]
    return bool(inside) and start <= inside[0].start_byte and inside[-1].end_byte <= end


def _may_concern_others(added: Declaration) -> bool:
    """Whether a new definition can break a class or a call that it does not hold itself."""
    if not added.is_listed:
        return False
    is_second = added.kind in CALLABLE_KINDS and len(added.parent.names.get(added.name, ())) > 1
    is_demanded = added.owner is not None and _is_demanded(added, added.owner)
    return is_second or is_demanded or _shapes_constructor(added)


def _indentation(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _compare(old: SourceUnit, new: SourceUnit) -> Damage:
    head, tail = shared_ends(old.source.data, new.source.data)
    damage = Damage(faults=_new_faults(old, new, head, tail))
    # Half-parsed code seems to lose definitions that are still there.
    if damage.faults and new.has_error:
        return damage
    damage.unit = new
    old_spans, damage.spans = changed_lines(old.source.data, new.source.data, head, tail)
    lost, gained = list(_declared_in(old, old_spans)), list(_declared_in(new, damage.spans))
    kept = {(found.container, found.name) for found in gained}
    damage.undeclared = {found.name for found in lost if (found.container, found.name) not in kept}
    if _lost_unspelt_names(old, new):
        damage.spans = [(0, len(new.source.data))]
    is_in_bodies = all(_is_in_body(old, span) for span in old_spans) and all(
        _is_in_body(new, span) for span in damage.spans
    )
    if not is_in_bodies or any(found.is_listed for found in (*lost, *gained)):
        _compare_definitions(old, new, damage)
    return damage


def _lost_unspelt_names(old: SourceUnit, new: SourceUnit) -> bool:
    """Whether a wildcard import has gone, or a Go package that was not named after its path."""
    if len(new.scope.wildcards) < len(old.scope.wildcards):
        return True
    if new.syntax.language.name != "Go":
        return False
    lost = old.scope.names.keys() - new.scope.names.keys()
    imports = (name for name in lost if old.scope.names[name][0].kind == "import")
    return any(f"{name}.".encode() not in old.source.data for name in imports)


def _declared_in(unit: SourceUnit, spans: Sequence[Span]) -> Iterator[Declaration]:
    for start, end in spans:
        for word in WORD.finditer(unit.source.data, start, end):
            if (found := unit.declaration_at(word.start())) is not None:
                yield found


def _is_in_body(unit: SourceUnit, span: Span) -> bool:
    """True for most edits inside a function, which spares reading all the others."""
    start, end = span
    function = unit.scope_at(start).nearest("function")
    if function is None or function.node.end_byte + 2 < end or end - start > _SMALL_EDIT_BYTES:
        return False
    header = unit.binder.header(function)
    return header is None or header[1] <= start


def _compare_definitions(old: SourceUnit, new: SourceUnit, damage: Damage) -> None:
    earlier, present = _definitions(old), _definitions(new)
    damage.removed = {name for _, name in earlier.keys() - present.keys()}
    damage.private = {name for _, name in earlier}
    damage.private -= {
        name for (_, name), same in earlier.items() if not all(map(_is_private, same))
    }
    damage.private -= old.exports.names.keys()
    # A definition that an import has replaced is still there for its users.
    imported = {name for name, named in new.scope.names.items() if named[0].kind == "import"}
    damage.removed -= imported - {name for container, name in earlier if container}
    if old.exports is not old.scope:
        exported = new.exports.names if new.exports is not new.scope else {}
        damage.removed |= _plain_names(old.exports.names.keys() - exported.keys())
    damage.unimported = _plain_names(old.scope.names.keys() - new.scope.names.keys())
    damage.unimported -= damage.removed
    for key in earlier.keys() | present.keys():
        was, now = earlier.get(key, []), present.get(key, [])
        if was and now and list(map(_header, was)) == list(map(_header, now)):
            continue
        changed = (now or was)[0]
        owner = changed.receiver_name or (changed.owner.name if changed.owner else "")
        if changed.kind in CLASS_KINDS:
            if was and now:
                damage.reshaped.setdefault(changed.name, set())
            continue
        is_demanded = changed.owner is not None and _is_demanded(changed, changed.owner)
        if owner and (was or is_demanded):
            damage.reshaped.setdefault(owner, set()).add(changed.name)
        if _shapes_constructor(changed):
            if not _takes_as_much(now, was) and (changed.owner and _has(earlier, changed.owner)):
                damage.narrowed |= {owner, changed.name}
        elif was and now and not _takes_as_much(now, was):
            damage.narrowed.add(changed.name)


_Definitions = dict[tuple[str, str], list[Declaration]]
"""By container and name."""


def _definitions(unit: SourceUnit) -> _Definitions:
    found: _Definitions = {}
    for definition in unit.definitions():
        # A test that is named by its title has no uses.
        if definition.is_listed and "(" not in definition.name:
            found.setdefault((definition.container, definition.name), []).append(definition)
    return found


def _is_private(definition: Declaration) -> bool:
    unit = definition.unit
    if not support_of(unit).private_to_file:
        return False
    is_in_module = unit.exports is not unit.scope and definition.parent is unit.scope
    is_exported = definition.traits & PUBLIC or definition.name in _exported_names(unit)
    return bool(definition.traits & PRIVATE) or (is_in_module and not is_exported)


def _exported_names(unit: SourceUnit) -> Iterator[str]:
    return (found.original for named in unit.exports.names.values() for found in named)


def _has(definitions: _Definitions, wanted: Declaration) -> bool:
    return (wanted.container, wanted.name) in definitions


def _plain_names(names: set[str]) -> set[str]:
    return {name for name in names if name and " " not in name}


def _header(definition: Declaration) -> bytes:
    """All that stands before its body, decorators included, without the spaces."""
    unit = definition.unit
    header = unit.binder.header(definition)
    if header is not None:
        end = header[1]
    else:
        # A field's value does not matter, though it matters whether there is one.
        end = unit.source.data.find(b"=", definition.offset, definition.end) + 1 or definition.end
    return _SPACE.sub(b"", unit.source.data[definition.start : end])


def _is_demanded(member: Declaration, owner: Declaration) -> bool:
    """Whether a class that extends the owner may have to supply this member."""
    is_shape = support_of(owner.unit).conventions().is_shape(owner)
    return is_shape or owner.kind == "interface" or bool(member.traits & ABSTRACT)


def _shapes_constructor(member: Declaration) -> bool:
    """A decorator such as `dataclass` makes a constructor of the fields."""
    if member.owner is None:
        return False
    if member.kind == "field":
        return bool(member.owner.traits & DECORATED) and support_of(member.unit).calls_construct
    return member.kind == "constructor" or member.name == support_of(member.unit).constructor_name


def _takes_as_much(present: Sequence[Declaration], earlier: Sequence[Declaration]) -> bool:
    """Whether each call that suited one of the earlier overloads surely suits a present one."""
    if not earlier or any(was.kind not in CALLABLE_KINDS for was in earlier):
        return bool(earlier) and not _shapes_constructor(earlier[0])
    return all(any(_accepts_calls_of(now, was) for now in present) for was in earlier)


def _accepts_calls_of(now: Declaration, was: Declaration) -> bool:
    headers = _header(now), _header(was)
    if was.unit.syntax.has_overloads:
        return now.unit.binder.signature(now) == was.unit.binder.signature(was)
    # Python marks with these which parameters may be given by place, and which by name.
    if support_of(was.unit).named_arguments and any(b"*" in h or b"/" in h for h in headers):
        return headers[0] == headers[1]
    own, earlier = now.opened().parameters, was.opened().parameters
    if len(own) < len(earlier) or now.traits != was.traits:
        return False
    for parameter, old in zip(own, earlier, strict=False):
        is_renamed = parameter.name != old.name and support_of(was.unit).named_arguments
        if is_renamed or parameter.is_variadic != old.is_variadic:
            return False
        if old.is_optional and not parameter.is_optional:
            return False
    return all(added.is_optional or added.is_variadic for added in own[len(earlier) :])


def _new_faults(old: SourceUnit, new: SourceUnit, head: int, tail: int) -> list[Fault]:
    """`head` and `tail` count the bytes that the two share at either end."""
    before, after = old.source.data, new.source.data
    conventions = support_of(new).conventions()
    if not (faults := conventions.faults(new, (head, len(after) - tail))):
        return []
    if not (earlier := conventions.faults(old, (head, len(before) - tail))):
        return faults
    old_lines, lines = before.split(b"\n"), after.split(b"\n")
    known = {line.strip() for line in old_lines}
    faulty = {b"".join(old_lines[fault.line - 1 : fault.line]).strip() for fault in earlier}
    # In a file that was broken already, mending one error can bring another to light.
    excused = faulty if len(faults) > len(earlier) else known
    return [f for f in faults if b"".join(lines[f.line - 1 : f.line]).strip() not in excused]

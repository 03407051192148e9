"""Resolves the words of one parsed file, and writes down what each does as plain data."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from tree_sitter import Node

from kodine.index.references import records as r
from kodine.index.references.doubts import MayBe
from kodine.index.references.keys import key_of
from kodine.index.references.occurrences import Occurrence, occurrence_at
from kodine.index.references.reading import Reading
from kodine.index.references.records import Group, Key, Subclass, Target, Usage, Used
from kodine.index.resolver.files import Files
from kodine.index.resolver.memory import Memory
from kodine.index.resolver.project import Project
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import Instance, Module, Static, options
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import (
    ABSTRACT,
    CLASS_KINDS,
    DECORATED,
    PROPERTY,
    STATIC,
    Declaration,
)
from kodine.index.syntax.unit import LIBRARY, Unit

_LOCAL_KINDS = ("local", "parameter", "type_parameter")
_ANNOTATIONS = ("type", "type_annotation")
_LAST_WORD = re.compile(r"(\w+)\W*$")
_LOOK_BACK = 60
_LOCAL = Usage("local", "use")
_SYNTAX = Usage("syntax")
_COMMENT = Usage("comment", "comment")

_Places = dict[Usage, list[int]]


class Recorder:
    """Resolves one file against the summaries of all others, starting from an empty memory."""

    def __init__(self, files: Files, unit: Unit, *, with_locals: bool = False) -> None:
        """`with_locals` gives locals their targets too, which is more than is ever stored."""
        self._files, self._unit, self._with_locals = files, unit, with_locals
        self.resolver = Resolver(Project(files, unit), Memory(), unit.rules)
        self._conventions = unit.rules.conventions()
        self._targets: dict[Declaration, Target] = {}

    def whole_file(self) -> dict[str, Any]:
        """By word, its groups. The file's classes and uses stand among the words."""
        found: dict[str, _Places] = {}
        for word, offset, line in self._unit.source.words():
            usage = self._usage_at(word, offset)
            found.setdefault(word, {}).setdefault(usage, []).extend((offset, line))
        words: dict[str, Any] = {word: list(places.items()) for word, places in found.items()}
        return words | {r.CLASSES: self.subclasses(), r.USES: self._uses(found.values())}

    def word(self, word: str) -> list[Group]:
        places: _Places = {}
        source = self._unit.source
        for offset in source.occurrences(word):
            line = source.position(offset)[0]
            places.setdefault(self._usage_at(word, offset), []).extend((offset, line))
        return list(places.items())

    def subclasses(self) -> list[Subclass]:
        classes, found = self.resolver.classes, []
        for heir in (d for d in self._unit.definitions() if d.base_names):
            try:
                bases = [base.of for base in classes.bases(heir) if isinstance(base, Instance)]
                written = classes.written_bases(heir)
                lineage = classes.lineage(heir)[1:] if len(classes.bases(heir)) > 1 else ()
            except RecursionError:
                continue
            is_local = heir.parent.nearest("function") is not None
            related = self._keys(bases), self._keys(written), self._keys(lineage)
            for symbol in self.resolver.symbols(heir):
                found.append(Subclass(self._key(symbol), symbol.name, is_local, *related))
        return found

    def _uses(self, words: Iterable[_Places]) -> list[Used]:
        sure = {
            target.key
            for places in words
            for usage in places
            if not usage.flags & r.IS_AMBIGUOUS
            for target in usage.targets
        }
        used = {
            Used(symbol.unit.path, symbol.qualified_name if symbol.is_listed else "")
            for symbol, target in self._targets.items()
            if target.key in sure and symbol.kind != "namespace"
            if symbol.is_listed or symbol.kind == "module"
        }
        for imported in self._conventions.quoted_imports(self._unit):
            used.update(Used(path, "") for path in self._module_paths(imported))
        return sorted(use for use in used if use.path not in (self._unit.path, LIBRARY))

    def _module_paths(self, imported: e.Expr) -> list[str]:
        modules = options(self.resolver.evaluate(imported))
        return [path for module in modules if isinstance(module, Module) for path in module.paths]

    def _usage_at(self, word: str, offset: int) -> Usage:
        self._files.finder.deadline.check_in_thread()
        occurrence = occurrence_at(self.resolver, self._unit, offset, offset + len(word.encode()))
        if (reading := occurrence.reading) is None:
            return self._text(occurrence)
        try:
            return self._name(word, occurrence, reading)
        except RecursionError:
            return Usage("name", "use", r.IS_OPEN | r.IS_MEMBER, may_be=MayBe.ANYTHING.value)

    def _text(self, occurrence: Occurrence) -> Usage:
        offset, node, form, _ = occurrence
        if form in ("syntax", "comment"):
            return _SYNTAX if form == "syntax" else _COMMENT
        if "string" not in node.type or len(self._unit.source.text(node).split()) > 1:
            return Usage(form)
        flags = r.IN_ONE_WORD_STRING | self._place_flags(offset)
        return Usage(form, flags=flags, imported=self._imported(node))

    def _imported(self, path: Node) -> tuple[str, ...] | None:
        if (taken := self._conventions.default_import(self._unit, path)) is None:
            return None
        paths = self._module_paths(taken.module)
        # A static import that resolves is found under the name that it declares.
        return tuple(paths) if taken.is_dynamic or not paths else None

    def _name(self, word: str, occurrence: Occurrence, reading: Reading) -> Usage:
        unit, (offset, node, _, _), symbols = self._unit, occurrence, reading.symbols
        is_plain = symbols and not (reading.may_be or reading.constructors or self._with_locals)
        if is_plain and all(s.kind in _LOCAL_KINDS and s.unit is unit for s in symbols):
            return _LOCAL
        flags = self._place_flags(offset)
        flags |= r.IS_OPEN if reading.is_open else 0
        flags |= r.IS_MEMBER if reading.is_member else 0
        flags |= r.IS_AMBIGUOUS if reading.is_ambiguous else 0
        may_be_type = not symbols or symbols[0].kind in (*CLASS_KINDS, "type", "variable")
        if reading.role == "use" and may_be_type and self._is_in_annotation(node):
            flags |= r.IN_ANNOTATION
        receivers: tuple[tuple[Key, bool], ...] = ()
        if isinstance(reading.expression, e.Member) and any(s.kind == "method" for s in symbols):
            receivers = self._receivers(reading.expression)
            if not reading.is_virtual or self._names_its_class(reading, offset):
                flags |= r.IS_NOT_VIRTUAL
        declared, foreign = unit.declared.get(offset), reading.library_receiver
        is_in_doubt = reading.may_be or reading.is_ambiguous
        return Usage(
            "name",
            reading.role,
            flags,
            tuple(map(self._target, symbols)),
            tuple(map(self._key, reading.constructors)),
            reading.may_be.value,
            self._word_before(offset) if is_in_doubt else "",
            (foreign.name, foreign.is_instance) if foreign else None,
            receivers,
            self._key(declared.symbol) if declared else None,
            self._variable(word, occurrence, declared),
        )

    def _target(self, symbol: Declaration) -> Target:
        if (target := self._targets.get(symbol)) is None:
            target = self._targets[symbol] = self._describe_target(symbol)
        return target

    def _describe_target(self, symbol: Declaration) -> Target:
        key, owner, rules = self._key(symbol), symbol.owner, symbol.unit.rules
        if symbol.unit.is_library or (owner is None and symbol.receiver is None):
            return Target(key)
        classes = self.resolver.for_rules(rules).classes
        overridden = self._keys(classes.overridden(symbol)) if classes.is_nominal else None
        if owner is None:
            return Target(key, None, overridden)
        is_abstract = owner.kind == "interface" or bool(symbol.traits & ABSTRACT)
        is_in_shape = rules.conventions().is_shape(owner)
        owner_key = self._key(classes.owner_of(symbol) or owner)
        return Target(key, owner_key, overridden, is_in_shape, is_abstract or rules.open_classes)

    def _key(self, declaration: Declaration) -> Key:
        return key_of(self._files, declaration)

    def _keys(self, declarations: Iterable[Declaration]) -> tuple[Key, ...]:
        return tuple(self._key(found) for found in declarations if not found.unit.is_library)

    def _receivers(self, member: e.Member) -> tuple[tuple[Key, bool], ...]:
        found = []
        for receiver in options(self.resolver.evaluate(member.of)):
            if not isinstance(receiver, Instance) or receiver.of.kind != "class":
                return ()
            found.append((self._key(receiver.of), receiver.is_super))
        return tuple(found)

    def _names_its_class(self, reading: Reading, offset: int) -> bool:
        """Whether it is written as `Base.method(self)`, which runs that very method."""
        assert isinstance(reading.expression, e.Member)
        if not self._unit.rules.rebinds_names or reading.symbols[0].traits & STATIC:
            return False
        receivers = options(self.resolver.evaluate(reading.expression.of))
        classes = (receiver.of.name for receiver in receivers if isinstance(receiver, Static))
        return any(self._unit.source.data.endswith(f"{c}.".encode(), 0, offset) for c in classes)

    def _word_before(self, offset: int) -> str:
        found = _LAST_WORD.search(self._unit.source.between(max(0, offset - _LOOK_BACK), offset))
        return found[1] if found else ""

    def _variable(
        self, word: str, occurrence: Occurrence, declared: Declaration | None
    ) -> tuple[Key, ...] | None:
        if not self._unit.reader.is_shorthand(occurrence.node):
            return None
        if declared is not None and declared.owner is None:
            return None if declared.kind == "import" else (self._key(declared.symbol),)
        meaning = self.resolver.names.meaning(e.Name(word, self._unit, occurrence.offset, e.VALUE))
        return tuple(self._key(d.symbol) for found in meaning.found for d in found.declarations)

    def _is_in_annotation(self, name: Node) -> bool:
        function = self._unit.scope_at(name.start_byte).nearest("function")
        # A decorator may read the annotations of its function.
        if function is None or (function.traits & DECORATED and not function.traits & PROPERTY):
            return False
        return any(node.type in _ANNOTATIONS for node in _nodes_down_to(function.node, name))

    def _place_flags(self, offset: int) -> int:
        for start, end in self._program_spans:
            if start <= offset < end:
                return r.IN_PROGRAM_ONLY
        return 0

    @cached_property
    def _program_spans(self) -> list[tuple[int, int]]:
        guard, data = self._unit.rules.program_guard, self._unit.source.data
        statements = self._unit.root.named_children if guard and guard.search(data) else ()
        return [
            node.byte_range for node in statements if guard and guard.match(data, node.start_byte)
        ]


def _nodes_down_to(top: Node, name: Node) -> Iterator[Node]:
    node: Node | None = top
    while node is not None and node.child_count and node.start_byte <= name.start_byte:
        yield node
        node = node.first_child_for_byte(name.start_byte)

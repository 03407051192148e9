"""Resolves the words of one parsed file, and writes down what each does as plain data."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import Any

from tree_sitter import Node

from kodine.index.references import records as r
from kodine.index.references.doubts import MayBe
from kodine.index.references.keys import key_of
from kodine.index.references.occurrences import Occurrence, occurrence_at
from kodine.index.references.records import Group, Key, Subclass, Target, Usage, Used
from kodine.index.references.resolved_names import ResolvedName
from kodine.index.references.text_tokens import TextToken
from kodine.index.references.walk import Places, Walk
from kodine.index.resolver.files import Files
from kodine.index.resolver.memo import Memo
from kodine.index.resolver.project import Project
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.support import support_of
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
from kodine.index.syntax.unit import STUB, SourceUnit

_LOCAL_KINDS = ("local", "parameter", "type_parameter")
_ANNOTATIONS = ("type", "type_annotation")
_STRING, _PROSE = Usage("string"), Usage("prose")


class Recorder:
    """Resolves one file against the summaries of all others, starting from an empty memory."""

    def __init__(self, files: Files, unit: SourceUnit, *, with_locals: bool = False) -> None:
        """`with_locals` gives locals their targets too, which is more than is ever stored."""
        self._files, self._unit, self._with_locals = files, unit, with_locals
        self.resolver = Resolver(Project(files, unit), Memo(), support_of(unit))
        self._conventions = support_of(unit).conventions()
        self._check_deadline = files.finder.deadline.check_in_thread
        self._plain_parameters: dict[Declaration, bool] = {}
        self._targets: dict[Declaration, Target] = {}

    def whole_file(self) -> dict[str, Any]:
        """By word, its groups. The file's classes and uses stand among the words."""
        unit = self._unit
        found = Walk(unit, self, unit.syntax.repeats(unit)).run()
        words: dict[str, Any] = {r.CLASSES: self.subclasses(), r.USES: self._uses(found)}
        for (word, usage), offsets in found.items():
            words.setdefault(word, []).append(self._group(usage, offsets))
        return words

    def word(self, word: str) -> list[Group]:
        found: dict[Usage, list[int]] = {}
        for offset in self._unit.source.occurrences(word):
            found.setdefault(self.usage_at(offset, offset + len(word.encode())), []).append(offset)
        return [self._group(usage, offsets) for usage, offsets in found.items()]

    def subclasses(self) -> list[Subclass]:
        classes, found = self.resolver.classes, []
        for subclass in (d for d in self._unit.definitions() if d.base_names):
            try:
                bases = [base.of for base in classes.bases(subclass) if isinstance(base, Instance)]
                written = classes.written_bases(subclass)
                lineage = classes.lineage(subclass)[1:] if len(classes.bases(subclass)) > 1 else ()
            except RecursionError:
                continue
            is_local = subclass.parent.nearest("function") is not None
            related = self._keys(bases), self._keys(written), self._keys(lineage)
            for symbol in self.resolver.symbols(subclass):
                found.append(Subclass(self._key(symbol), symbol.name, is_local, *related))
        return found

    def _group(self, usage: Usage, offsets: list[int]) -> Group:
        if usage.form in ("local", "syntax"):
            # Only their number matters, and zeros take no room once they are compressed.
            return usage, [0] * (2 * len(offsets))
        places = offsets * 2
        places[::2], places[1::2] = offsets, self._unit.source.lines_at(offsets)
        return usage, places

    def _uses(self, found: Places) -> list[Used]:
        sure = {
            target.key
            for _, usage in found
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
        own = (use for use in used if use.path not in (self._unit.path, STUB))
        return sorted(use for use in own if not self._files.is_installed(use.path))

    def _module_paths(self, imported: e.Expr) -> list[str]:
        modules = self.resolver.names.resolution(imported).values
        return [path for module in modules if isinstance(module, Module) for path in module.paths]

    def usage_at(self, start: int, end: int) -> Usage:
        self._check_deadline()
        occurrence = occurrence_at(self.resolver, self._unit, start, end)
        _, node, form, resolved = occurrence
        if resolved is not None:
            try:
                return self._name(occurrence, resolved)
            except RecursionError:
                return Usage(
                    "name", "use", r.IS_INCOMPLETE | r.IS_MEMBER, may_be=MayBe.ANYTHING.value
                )
        if form in ("syntax", "comment"):
            return r.SYNTAX if form == "syntax" else r.COMMENT
        return self.text_usage(TextToken(self._unit, node), start, end)

    def text_usage(self, token: TextToken, start: int, end: int) -> Usage:
        form = token.form_at(start, end)
        if not token.is_one_word:
            return _STRING if form == "string" else _PROSE
        flags = r.IN_ONE_WORD_STRING | self._place_flags(start)
        if support_of(self._unit).modules.default_export:
            return Usage(form, "text", flags, imported=self._imported(token.node))
        return _text_usage(form, flags)

    def is_plain_local(self, local: Declaration) -> bool:
        """Whether a variable or a parameter stands for nothing but itself."""
        symbol = local.symbol
        if (
            local.also is not None
            or local.kind not in _LOCAL_KINDS
            or symbol.kind not in _LOCAL_KINDS
        ):
            return False
        if symbol.kind != "parameter":
            return True
        if symbol not in self._plain_parameters:
            resolver = self.resolver
            is_own = symbol in resolver.symbols(symbol)
            is_plain = is_own and not support_of(self._unit).may_stand_for_other(symbol, resolver)
            self._plain_parameters[symbol] = is_plain
        return self._plain_parameters[symbol]

    def _imported(self, path: Node) -> tuple[str, ...] | None:
        if (taken := self._conventions.default_import(self._unit, path)) is None:
            return None
        paths = self._module_paths(taken.module)
        # A static import that resolves is found under the name that it declares.
        return tuple(paths) if taken.is_dynamic or not paths else None

    def _name(self, occurrence: Occurrence, resolved: ResolvedName) -> Usage:
        unit, (offset, node, _, _), symbols = self._unit, occurrence, resolved.symbols
        is_plain = symbols and not (resolved.may_be or resolved.constructors or self._with_locals)
        if is_plain and all(s.kind in _LOCAL_KINDS and s.unit is unit for s in symbols):
            return r.LOCAL
        flags = self._place_flags(offset)
        flags |= r.IS_INCOMPLETE if resolved.is_incomplete else 0
        flags |= r.IS_MEMBER if resolved.is_member else 0
        flags |= r.IS_AMBIGUOUS if resolved.is_ambiguous else 0
        may_be_type = not symbols or symbols[0].kind in (*CLASS_KINDS, "type", "variable")
        if resolved.role == "use" and may_be_type and self._is_in_annotation(node):
            flags |= r.IN_ANNOTATION
        receivers: tuple[tuple[Key, bool], ...] = ()
        if isinstance(resolved.expression, e.Member) and any(s.kind == "method" for s in symbols):
            receivers = self._receivers(resolved.expression)
            if not resolved.is_virtual or self._names_its_class(resolved, offset):
                flags |= r.IS_NOT_VIRTUAL
        declared, external = unit.declared.get(offset), resolved.library_receiver
        is_in_doubt = resolved.may_be or resolved.is_ambiguous
        return Usage(
            "name",
            resolved.role,
            flags,
            tuple(map(self._target, symbols)),
            tuple(map(self._key, resolved.constructors)),
            resolved.may_be.value,
            _receiver_word(resolved.expression) if is_in_doubt else "",
            (external.name, external.is_instance) if external else None,
            receivers,
            self._key(declared.symbol) if declared else None,
            self._variable(occurrence, declared),
        )

    def _target(self, symbol: Declaration) -> Target:
        if (target := self._targets.get(symbol)) is None:
            target = self._targets[symbol] = self._describe_target(symbol)
        return target

    def _describe_target(self, symbol: Declaration) -> Target:
        key, owner, support = self._key(symbol), symbol.owner, support_of(symbol.unit)
        if symbol.unit.is_stub or (owner is None and symbol.receiver is None):
            return Target(key)
        classes = self.resolver.for_unit(symbol.unit).classes
        overridden: tuple[Key, ...] | None = ()
        if not symbol.unit.is_installed:
            overridden = self._keys(classes.overridden(symbol)) if classes.is_nominal else None
        if owner is None:
            return Target(key, None, overridden)
        is_abstract = owner.kind == "interface" or bool(symbol.traits & ABSTRACT)
        is_in_shape = support.conventions().is_shape(owner)
        owner_key = self._key(classes.owner_of(symbol) or owner)
        return Target(key, owner_key, overridden, is_in_shape, is_abstract or support.open_classes)

    def _key(self, declaration: Declaration) -> Key:
        return key_of(self._files, declaration)

    def _keys(self, declarations: Iterable[Declaration]) -> tuple[Key, ...]:
        return tuple(self._key(found) for found in declarations if not found.unit.is_stub)

    def _receivers(self, member: e.Member) -> tuple[tuple[Key, bool], ...]:
        found = []
        for receiver in options(self.resolver.evaluate(member.of)):
            if not isinstance(receiver, Instance) or receiver.of.kind != "class":
                return ()
            found.append((self._key(receiver.of), receiver.is_super))
        return tuple(found)

    def _names_its_class(self, resolved: ResolvedName, offset: int) -> bool:
        """Whether it is written as `Base.method(self)`, which runs that very method."""
        assert isinstance(resolved.expression, e.Member)
        if (
            not support_of(self._unit).classes.has_explicit_self
            or resolved.symbols[0].traits & STATIC
        ):
            return False
        receivers = options(self.resolver.evaluate(resolved.expression.of))
        classes = (receiver.of.name for receiver in receivers if isinstance(receiver, Static))
        return any(self._unit.source.data.endswith(f"{c}.".encode(), 0, offset) for c in classes)

    def _variable(
        self, occurrence: Occurrence, declared: Declaration | None
    ) -> tuple[Key, ...] | None:
        if not self._unit.binder.is_shorthand(occurrence.node):
            return None
        if declared is not None and declared.owner is None:
            return None if declared.kind == "import" else (self._key(declared.symbol),)
        word = self._unit.source.text(occurrence.node)
        resolution = self.resolver.names.resolution(
            e.Name(word, self._unit, occurrence.offset, e.VALUE)
        )
        return tuple(self._key(d.symbol) for found in resolution.found for d in found.declarations)

    def _is_in_annotation(self, name: Node) -> bool:
        function = self._unit.scope_at(name.start_byte).nearest("function")
        # A decorator may read the annotations of its function.
        if function is None or (function.traits & DECORATED and not function.traits & PROPERTY):
            return False
        if function.scope and function.scope.start < function.scope.body_start <= name.start_byte:
            return False
        return any(node.type in _ANNOTATIONS for node in _nodes_down_to(function.node, name))

    def _place_flags(self, offset: int) -> int:
        for start, end in self._program_spans:
            if start <= offset < end:
                return r.IN_PROGRAM_ONLY
        return 0

    @cached_property
    def _program_spans(self) -> list[tuple[int, int]]:
        guard, data = self._unit.syntax.program_guard, self._unit.source.data
        statements = self._unit.root.named_children if guard and guard.search(data) else ()
        guarded = (node for node in statements if guard and guard.match(data, node.start_byte))
        # What follows `else` runs when the file is imported.
        return [(node.child_by_field_name("consequence") or node).byte_range for node in guarded]


@cache
def _text_usage(form: r.Form, flags: int) -> Usage:
    return Usage(form, "text", flags)


def _receiver_word(expression: e.Expr) -> str:
    """The last name before a member, as `cart` is in `self.cart.total` and in `cart().total`."""
    receiver = expression.of if isinstance(expression, e.Member) else None
    while isinstance(receiver, e.Call | e.Lazy | e.First):
        if isinstance(receiver, e.First):
            receiver = receiver.options[-1]
        else:
            receiver = receiver.callee if isinstance(receiver, e.Call) else receiver.make()
    return receiver.name if isinstance(receiver, e.Name | e.Member) else ""


def _nodes_down_to(top: Node, name: Node) -> Iterator[Node]:
    node: Node | None = top
    while node is not None and node.child_count and node.start_byte <= name.start_byte:
        yield node
        node = node.first_child_for_byte(name.start_byte)

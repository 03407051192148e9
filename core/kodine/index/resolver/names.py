"""Finds the declarations of a name: through scopes, imports, modules and classes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from kodine.index.resolver.stubs import package_stub
from kodine.index.resolver.values import (
    NULL,
    UNKNOWN,
    Bindings,
    Foreign,
    Found,
    Function,
    Instance,
    Meaning,
    Module,
    Static,
    Tuple,
    Value,
    Variable,
    merge,
    options,
)
from kodine.index.syntax.declarations import (
    ASSIGNED,
    CLASS_KINDS,
    OVERLOAD,
    Declaration,
    Scope,
)
from kodine.index.syntax.expressions import (
    TYPE,
    Either,
    Expr,
    First,
    Import,
    Keyword,
    Later,
    Member,
    Name,
)
from kodine.index.syntax.unit import LIBRARY, Unit

if TYPE_CHECKING:
    from kodine.index.languages.rules import Rules
    from kodine.index.resolver.resolver import Resolver

_NOTHING = Meaning()


class Names:
    def __init__(self, resolver: Resolver, rules: Rules) -> None:
        self._resolver, self._rules, self._project = resolver, rules, resolver.project
        self._recall = resolver.memory.recall

    def meaning(self, expression: Expr) -> Meaning:
        return self._recall(self._meaning, expression, UNKNOWN)

    def member(self, value: Value, name: str, space: int) -> Meaning:
        return merge(self._member(option, name, space) for option in options(value))

    def library_class(self, name: str) -> Declaration | None:
        declared = self._project.library(self._rules).scope.names.get(name, ())
        return next((found for found in declared if found.space & TYPE), None)

    def follow(self, declarations: Sequence[Declaration], bindings: Bindings) -> Meaning:
        """With imports replaced by what they import."""
        own = tuple(found for found in declarations if found.kind != "import")
        meaning = Meaning((Found(own, bindings),)) if own else _NOTHING
        if len(own) == len(declarations):
            return meaning
        imported = [self.meaning(found.value) for found in declarations if found.kind == "import"]
        return merge([*imported, meaning])

    def _meaning(self, expression: Expr) -> Meaning:
        resolver = self._resolver
        match expression:
            case Name(site=site) | Member(site=site) if site is not None:
                return site.unit.rules.look_up(expression, resolver.for_rules(site.unit.rules))
            case Name(unit=unit) | Import(unit=unit) if type(unit.rules) is not type(self._rules):
                return resolver.for_rules(unit.rules).names.meaning(expression)
            case Name():
                return _within(self._name(expression), expression.space)
            case Member(of, name, space):
                return _within(self.member(resolver.evaluate(of), name, space), space)
            case Import(name, unit):
                return self._import(name, unit)
            case Keyword(call, name):
                return resolver.calls.keyword(call, name)
            case Later(make):
                return self.meaning(make())
            case Either(choices):
                return merge(map(self.meaning, choices))
            case First(choices):
                return next((m for m in map(self.meaning, choices) if m.found), UNKNOWN)
        value = resolver.evaluate(expression)
        if isinstance(value, Static):
            return Meaning((Found((value.of,)),))
        return Meaning((Found(value.overloads),)) if isinstance(value, Function) else UNKNOWN

    def _import(self, name: str, unit: Unit) -> Meaning:
        module = self._rules.find_module(name, unit, self._project)
        if module is None and package_stub(self._rules, name):
            module = Module(name, (LIBRARY,))
        if module is None:
            is_standard = self._rules.language.is_standard_module(name)
            return Meaning(values=(Foreign(name, is_module=True, is_standard=is_standard),))
        whole = self._rules.whole_export
        if whole and (meaning := self._export(module, whole, ~0)).found:
            return meaning._replace(values=(module,))
        return Meaning(values=(module,))

    def _name(self, use: Name) -> Meaning:
        rules, name, offset, space = self._rules, use.name, use.offset, use.space
        is_direct = True
        for scope in use.unit.scope_at(offset).outwards():
            in_body = offset >= scope.body_start
            declared = [found for found in scope.names.get(name, ()) if found.space & space]
            if scope.kind == "class" and in_body and rules.members_in_scope:
                if (meaning := self._inherited(scope, name, space)).found:
                    return meaning
                declared = [found for found in declared if found.kind == "type_parameter"]
            elif declared:
                declared = self._visible(declared, scope, offset, in_body, is_direct)
            if declared:
                return self._with_other_imports(self.follow(declared, {}), scope, use)
            if scope.kind == "module":
                for unit in rules.global_files(name, use.unit, self._project):
                    if declared := _own(unit.exports, name, space):
                        return self.follow(declared, {})
            if (meaning := self._through_wildcards(scope, name, space)).found or meaning.values:
                return meaning
            is_direct &= not in_body or scope.kind == "block"
        built_in = self._project.library(rules).scope.names.get(name, ())
        if declared := [found for found in built_in if found.space & space]:
            return self.follow(declared, {})
        return Meaning(values=(Foreign(name),), is_open=rules.open_classes)

    def _with_other_imports(self, meaning: Meaning, scope: Scope, use: Name) -> Meaning:
        """An import of a method's name does not hide a type of that name, nor the reverse."""
        if meaning.found and not _within(meaning, use.space).found:
            return self._through_wildcards(scope, use.name, use.space)
        return meaning

    def _inherited(self, scope: Scope, name: str, space: int) -> Meaning:
        assert scope.owner is not None
        return self._member(self._resolver.classes.own_instance(scope.owner), name, space)

    def _visible(
        self, declared: list[Declaration], scope: Scope, offset: int, in_body: bool, is_direct: bool
    ) -> list[Declaration]:
        rebinds = self._rules.rebinds_names
        if not in_body or (scope.kind == "class" and not (rebinds and is_direct)):
            return [found for found in declared if found.kind == "type_parameter"]
        if self._rules.ordered_locals and scope.kind != "module":
            return [found for found in declared if found.visible_from <= offset][-1:]
        if not rebinds:
            return declared
        if not is_direct:
            return _reaching(declared, scope.end - 1) if scope.kind == "module" else declared
        reaching = _reaching([found for found in declared if not found.traits & ASSIGNED], offset)
        return reaching if reaching or scope.kind == "class" else declared

    def _through_wildcards(self, scope: Scope, name: str, space: int) -> Meaning:
        return self._recall(self._wildcard_member, (scope, name, space), _NOTHING)

    def _wildcard_member(self, key: tuple[Scope, str, int]) -> Meaning:
        scope, name, space = key
        hits = []
        for wildcard in scope.wildcards:
            for source in options(self._resolver.evaluate(wildcard)):
                if isinstance(source, Module):
                    hits.append(self._export(source, name, space))
                elif isinstance(source, Static):
                    hits.append(self._member(source, name, space))
        if found := [hit for hit in hits if hit.found]:
            return found[-1 if self._rules.rebinds_names else 0]
        modules = [hit for hit in hits if any(isinstance(v, Module) for v in hit.values)]
        return modules[0] if modules else _NOTHING

    def _export(self, module: Module, name: str, space: int) -> Meaning:
        if module.is_file and len(module.paths) > 1:
            # The platform decides which of the files is imported.
            choices = (Module(path, (path,), is_file=True) for path in module.paths)
            meaning = merge(self._export(choice, name, space) for choice in choices)
            return meaning._replace(is_guess=len(meaning.found) > 1)
        if module.paths == (LIBRARY,):
            units: Sequence[Unit] = [self._project.library(self._rules, module.name)]
        else:
            units = self._rules.module_files(module, name, self._project)
            units = units or self._project.in_sibling_package(module.name, name, self._rules)
        for unit in units:
            if declared := [d for d in unit.exports.names.get(name, ()) if d.space & space]:
                if self._rules.rebinds_names:
                    declared = _reaching(declared, unit.scope.end - 1)
                return self.follow(declared, {})
        for unit in units:
            if unit.exports is unit.scope and not self._rules.rebinds_names:
                continue
            meaning = self._through_wildcards(unit.exports, name, space)
            if (meaning.found or meaning.values) and name != self._rules.default_export:
                return meaning
        return _NOTHING

    def _member(self, value: Value, name: str, space: int) -> Meaning:
        resolver, rules = self._resolver, self._rules
        match value:
            case Instance() | Static():
                return self._recall(resolver.classes.member, (value, name, space), UNKNOWN)
            case Module():
                meaning = self._export(value, name, space)
                if meaning.found or meaning.values:
                    return meaning
                if submodule := rules.submodule(value, name, self._project):
                    return Meaning(values=(submodule,))
                if name == rules.default_export:
                    return self._whole(value, space)
                is_in_stub = value.paths == (LIBRARY,)
                is_standard = is_in_stub and rules.language.is_standard_module(value.name)
                missing = Foreign(name, is_standard=is_standard)
                return Meaning(values=(missing,), is_open=rules.open_classes and not is_in_stub)
            case Variable(of) if of.kind in CLASS_KINDS:
                return self._member(resolver.classes.own_instance(of), name, space)
            case Variable(of):
                bound = resolver.evaluate(of.type)
                return UNKNOWN if value in options(bound) else self.member(bound, name, space)
            case Tuple():
                return self._member(resolver.classes.widen(value), name, space)
            case Foreign() if value != NULL:
                # A field of an object may hold anything, the project's own objects included.
                is_standard = value.is_standard and not value.is_instance
                return Meaning(values=(Foreign(name, is_standard=is_standard),))
        return UNKNOWN

    def _whole(self, module: Module, space: int) -> Meaning:
        """A module with no default export stands in for it."""
        whole = self._export(module, self._rules.whole_export, space)
        return whole if whole.found else Meaning(values=(module,))


def _own(scope: Scope, name: str, space: int) -> list[Declaration]:
    return [d for d in scope.names.get(name, ()) if d.space & space and d.kind != "import"]


def _within(meaning: Meaning, space: int) -> Meaning:
    """An import brings every name space along, but a use wants only its own."""
    if all(d.space & space for found in meaning.found for d in found.declarations):
        return meaning
    kept = [
        Found(declarations, found.bindings)
        for found in meaning.found
        if (declarations := tuple(d for d in found.declarations if d.space & space))
    ]
    return meaning._replace(found=tuple(kept))


def _reaching(declared: list[Declaration], offset: int) -> list[Declaration]:
    """The last assignment that surely ran before `offset`, and the later ones that may have."""
    reaching: list[Declaration] = []
    is_settled = False
    for found in reversed(declared):
        if found.visible_from > offset:
            continue
        if found.traits & OVERLOAD or not is_settled:
            reaching.append(found)
            is_settled |= offset <= found.certain_until
    return reaching[::-1]

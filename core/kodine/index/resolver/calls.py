"""Calls: which overload runs, what its type parameters stand for, and what it returns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from kodine.index.resolver.overloads import is_lambda, parameter_at
from kodine.index.resolver.values import (
    NULL,
    Bindings,
    Candidates,
    External,
    Function,
    Instance,
    Resolution,
    Static,
    Tuple,
    Union,
    Value,
    Variable,
    merge,
    options,
    substitute,
    union,
)
from kodine.index.syntax.declarations import ABSTRACT, ASSIGNED, OVERLOAD, UNNAMEABLE, Declaration
from kodine.index.syntax.expressions import ANY, Call, Expr, Keyword

if TYPE_CHECKING:
    from kodine.index.resolver.resolver import Resolver

_MAX_DEPTH = 4
_MAX_COMPARED_MEMBERS = 8


class Calls:
    """Works out what calls return, and which types they expect of their arguments."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver, self._support = resolver, resolver.support
        self.overloads = resolver.overloads
        self._frameworks = resolver.support.frameworks_with("result")

    def result(self, call: Call) -> Value:
        """What a call returns."""
        for framework in self._frameworks:
            if (known := framework.result(call, self._resolver)) is not None:
                return known
        return self.declared_result(call)

    def declared_result(self, call: Call) -> Value:
        """What a call returns by the rules of the language alone."""
        return union([self._result(call, callee) for callee in self._callees(call)])

    def expected(self, call: Call, place: int | str) -> Value:
        wanted = []
        for overload, bindings in self._targets(call):
            if (parameter := parameter_at(overload, place)) is not None:
                inferred = self._infer(call, overload, bindings, with_lambdas=False, without=place)
                wanted.append(substitute(self._resolver.evaluate(parameter.type), inferred))
        return union(wanted)

    def bind(self, wanted: Value, given: Value) -> Bindings:
        """What the type parameters in `wanted` stand for, if `given` is to fit it."""
        inferred: dict[Declaration, Value] = {}
        self._unify(wanted, given, inferred, 0)
        self._unify_parameters(wanted, given, inferred)
        return inferred

    def keyword(self, argument: Keyword) -> Resolution:
        """The parameter or the field that a named argument fills."""
        resolver, call, name = self._resolver, argument.call, argument.name
        for framework in self._support.frameworks_with("keyword"):
            if (known := framework.keyword(argument, resolver)) is not None:
                return known
        resolutions: list[Resolution] = []
        for callee in options(resolver.evaluate(call.callee)):
            function = self._function(callee)
            overloads: Sequence[Declaration] = function.overloads if function else ()
            groups = [overloads]
            if function and self._support.has_overloads:
                chosen = self.overloads.choose(overloads, dict(function.bindings), call)
                groups = [[overload] for overload in chosen] or groups
            resolutions += filter(None, (self._filled(callee, group, name) for group in groups))
        # An unknown function's keyword is no use of anything that merely shares its name.
        return merge(resolutions)._replace(is_incomplete=False) if resolutions else Resolution()

    def signature_part(self, value: Value, index: int | str) -> Value:
        found = []
        for option in options(value):
            if function := self.as_function(option):
                signature = function.overloads[0].opened()
                if index == "result":
                    part = self._resolver.result_of(signature)
                elif index == "receiver":
                    part = self._resolver.evaluate(signature.this_type)
                else:
                    parameter = parameter_at(signature, index)
                    part = parameter and self._resolver.evaluate(parameter.type)
                found.append(substitute(part, dict(function.bindings)))
        return union(found)

    def as_function(self, value: Value) -> Function | None:
        """The signature that a lambda must have to be of this type."""
        resolver = self._resolver
        if isinstance(value, Variable):
            value = resolver.evaluate(value.of.type)
        if not (isinstance(value, Instance) and self.overloads.single_method_lambdas):
            return None if isinstance(value, Static) else self._function(value)
        classes, concrete = resolver.classes, set()
        for owner in classes.lineage(value.of) if value.of.kind == "interface" else ():
            for members in owner.scope.fill().names.values() if owner.scope else ():
                for method in (member for member in members if member.kind == "method"):
                    shape = method.name, len(method.opened().parameters)
                    if method.traits & ABSTRACT and shape not in concrete:
                        return Function((method,), tuple(classes.bindings(value).items()))
                    concrete.add(shape)
        return None

    def _filled(
        self, callee: Value, overloads: Sequence[Declaration], name: str
    ) -> Resolution | None:
        """The parameters of these overloads with a name, or else that field of a class."""
        declared = [
            found
            for overload in overloads
            if (scope := overload.opened().scope) is not None
            for found in scope.names.get(name, ())
            if found.kind == "parameter" and not found.traits & UNNAMEABLE
        ]
        if declared:
            return Resolution((Candidates(tuple(declared)),))
        if not isinstance(callee, Static):
            return None
        member = self._resolver.names.member(Instance(callee.of), name, ANY)
        is_sure = all(map(self._takes_keyword, member.declarations))
        return member._replace(is_guess=member.is_guess or not is_sure)

    def _takes_keyword(self, field: Declaration) -> bool:
        """A field surely gives its name to an argument only if one declaration makes both."""
        field = field.symbol
        if field.owner is None or field.kind != "field":
            return True
        classes = self._resolver.for_unit(field.unit).classes
        constructors = classes.constructors(field.owner)
        if any(p.name == field.name for found in constructors for p in found.opened().parameters):
            return True
        # A constructor that takes any name passes it on to a library's base, as a model's does.
        is_passed_on = classes.has_foreign_ancestor(field.owner)
        is_made = is_passed_on or all(found.unit.is_library for found in constructors)
        return is_made and not field.traits & ASSIGNED

    def _callees(self, call: Call) -> Sequence[Value]:
        resolver, maker = self._resolver, self._resolver.classes.construct_member
        callees = options(resolver.evaluate(call.callee))
        if not (call.constructs and maker):
            return callees
        return [
            resolver.value_of(resolver.names.member(callee, maker, ANY))
            if isinstance(callee, Instance)
            else callee
            for callee in callees
        ]

    def _function(self, callee: Value) -> Function | None:
        """What runs when `callee` is called."""
        resolver = self._resolver
        match callee:
            case Function():
                return callee
            case Static(of) if constructors := resolver.classes.constructors(of):
                signatures = [c for c in constructors if c.traits & OVERLOAD] or constructors
                bindings = resolver.classes.bindings(resolver.classes.own_instance(of))
                inherited = [(p, v) for p, v in bindings.items() if v != Variable(p)]
                return Function(tuple(signatures), tuple(inherited))
            case Instance() | Variable() if name := resolver.classes.call_member:
                member = resolver.value_of(resolver.names.member(callee, name, ANY))
                return member if isinstance(member, Function) else None
        return None

    def _targets(self, call: Call) -> Iterator[tuple[Declaration, Bindings]]:
        for callee in self._callees(call):
            if function := self._function(callee):
                bindings = dict(function.bindings)
                if isinstance(callee, Static):
                    bindings |= self._explicit(call, callee.of)
                for overload in self.overloads.choose(function.overloads, bindings, call):
                    yield overload, bindings

    def _result(self, call: Call, callee: Value) -> Value:
        resolver = self._resolver
        if callee is None:
            return None
        if not resolver.classes.call_member and _is_object(callee):
            # Where objects cannot be called, this is the implied accessor of a field.
            return callee
        if isinstance(callee, External):
            is_class = self._support.calls_construct and callee.name[:1].isupper()
            constructs = (call.constructs or is_class) and not callee.is_instance
            made = External(callee.name, is_instance=True, is_standard=callee.is_standard)
            return made if constructs else None
        if isinstance(callee, Static):
            return self._construct(call, callee)
        if call.constructs and isinstance(callee, Function):
            maker = callee.overloads[0]
            if maker.name and maker.kind == "function":
                return Instance(maker.symbol)
        if (function := self._function(callee)) is None:
            return None
        results, bindings = [], dict(function.bindings)
        for overload in self.overloads.choose(function.overloads, bindings, call):
            result = resolver.result_of(overload)
            if _is_generic(result):
                inferred = dict.fromkeys(overload.type_parameters) | dict(
                    self._infer(call, overload, bindings, with_lambdas=True)
                )
                result = substitute(result, inferred)
            results.append(result)
        return None if self._support.has_overloads and len(set(results)) > 1 else union(results)

    def _construct(self, call: Call, callee: Static) -> Value:
        parameters = self._resolver.classes.type_parameters(callee.of)
        inferred: Bindings = self._explicit(call, callee.of)
        if parameters and not inferred:
            for overload, bindings in self._targets(call):
                inferred = self._infer(call, overload, bindings, with_lambdas=False)
        return Instance(callee.of, tuple(inferred.get(parameter) for parameter in parameters))

    def _explicit(self, call: Call, generic: Declaration) -> dict[Declaration, Value]:
        arguments = map(self._resolver.evaluate, call.type_arguments)
        return dict(zip(self._resolver.classes.type_parameters(generic), arguments, strict=False))

    def _infer(
        self,
        call: Call,
        overload: Declaration,
        bindings: Bindings,
        *,
        with_lambdas: bool,
        without: int | str | None = None,
    ) -> Bindings:
        """What the type parameters stand for, going by every argument but the one at `without`."""
        evaluate = self._resolver.evaluate
        inferred: dict[Declaration, Value] = {}
        accepted: dict[Declaration, Value] = {}
        places: list[tuple[int | str, Expr]] = [*enumerate(call.arguments), *call.keywords.items()]
        for place, argument in places:
            parameter = None if place == without else parameter_at(overload, place)
            if parameter is not None and _is_generic(wanted := evaluate(parameter.type)):
                if with_lambdas or not is_lambda(argument):
                    self._unify(wanted, evaluate(argument), inferred, 0)
                self._unify_parameters(wanted, evaluate(argument), accepted)
        # What a function accepts may be wider than what it is given, so that counts last.
        inferred = accepted | inferred
        own = {p: v for p, v in inferred.items() if p in overload.type_parameters}
        return {**inferred, **bindings, **own, **self._explicit(call, overload)}

    def _unify_parameters(
        self, wanted: Value, given: Value, inferred: dict[Declaration, Value]
    ) -> None:
        """Learns from the declared parameter types of a function or a class that is passed."""
        if self._support.has_overloads or isinstance(wanted, Variable):
            return
        function = self._function(given)
        if function is None or len(function.overloads) > 1:
            return
        for place in range(len(function.overloads[0].opened().parameters)):
            declared = self.signature_part(function, place)
            self._unify(self.signature_part(wanted, place), declared, inferred, 1)

    def _unify(
        self, wanted: Value, given: Value, inferred: dict[Declaration, Value], depth: int
    ) -> None:
        if given is None or given == NULL or depth > _MAX_DEPTH:
            return
        classes = self._resolver.classes
        pairs: list[tuple[Value, Value]] = []
        match wanted:
            case Variable(of):
                inferred.setdefault(of, given)
            case Union(choices):
                pairs = [(c, given) for c in sorted(choices, key=lambda c: isinstance(c, Variable))]
            case _ if isinstance(given, Union):
                pairs = [(wanted, option) for option in given.options]
            case Tuple(items) if isinstance(given, Tuple):
                pairs = list(zip(items, given.items, strict=False))
            case Function() | Instance() if isinstance(given, Function):
                pairs = [
                    (self.signature_part(wanted, "result"), self.signature_part(given, "result"))
                ]
            case Function() if isinstance(given, Static):
                pairs = [(self.signature_part(wanted, "result"), Instance(given.of))]
            case Instance(of, (argument,)) if isinstance(given, Static) and of.unit.is_stub:
                pairs = [(argument, Instance(given.of))]
            case Instance(of, arguments) if isinstance(whole := classes.widen(given), Instance):
                if seen := classes.seen_as(whole, of):
                    pairs = list(zip(arguments, seen.arguments, strict=False))
                elif depth < 2 and _is_generic(wanted) and self._support.conventions().is_shape(of):
                    pairs = self._same_members(of, wanted, whole)
        for inner_wanted, inner_given in pairs:
            self._unify(inner_wanted, inner_given, inferred, depth + 1)

    def _same_members(
        self, shape: Declaration, wanted: Value, given: Value
    ) -> list[tuple[Value, Value]]:
        """Pairs the members of a protocol with those of a class that fits it without saying so."""
        resolver = self._resolver
        owners = [c for c in resolver.classes.lineage(shape) if c.name != self._support.root_class]
        names = [name for owner in owners if owner.scope for name in owner.scope.fill().names]

        def member(holder: Value, name: str) -> Value:
            return resolver.value_of(resolver.names.member(holder, name, ANY))

        return [(member(wanted, n), member(given, n)) for n in names[:_MAX_COMPARED_MEMBERS]]


def _is_object(value: Value) -> bool:
    """Whether it is an instance, as opposed to a class, a module or a function."""
    if isinstance(value, External):
        return value.is_instance
    return isinstance(value, (Instance, Variable))


def _is_generic(value: Value) -> bool:
    if isinstance(value, Instance):
        return any(map(_is_generic, value.arguments))
    if isinstance(value, Tuple):
        return any(map(_is_generic, value.items))
    if isinstance(value, Union):
        return any(map(_is_generic, value.options))
    return isinstance(value, (Variable, Function))

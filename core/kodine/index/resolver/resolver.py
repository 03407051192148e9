"""Evaluates expressions for one language, with the help of its names, classes and calls."""

from collections.abc import Sequence

from kodine.index.resolver.memo import Memo
from kodine.index.resolver.mutation import after_writes
from kodine.index.resolver.names import Names
from kodine.index.resolver.project import Project
from kodine.index.resolver.support import LanguageSupport, support_of
from kodine.index.resolver.types import Types
from kodine.index.resolver.values import (
    NULL,
    Candidates,
    External,
    Function,
    Instance,
    Resolution,
    Retyped,
    Static,
    Tuple,
    Value,
    Variable,
    options,
    substitute,
    union,
    variables_in,
)
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import (
    CALLABLE_KINDS,
    CLASS_KINDS,
    OVERLOAD,
    PROPERTY,
    STANDS_FOR_TYPES,
    Declaration,
)
from kodine.index.syntax.unit import SourceUnit


class Resolver:
    """Evaluates expressions, and holds one language's strategies for one view of the project."""

    def __init__(self, project: Project, memo: Memo, support: LanguageSupport) -> None:
        support = support.rules
        self.project, self.memo, self.support = project, memo, support
        self.names = Names(self)
        self.modules = support.modules(self)
        self.classes = support.classes(self)
        self.overloads = support.overloads(self)
        self.calls = support.calls(self)
        self.types = support.types(self)
        is_plain = support.types is Types
        self._evaluate = self.evaluate_by_shared_rules if is_plain else self.types.evaluate
        self._written = self.evaluate if is_plain else self.types.written
        self._member_frameworks = support.frameworks_with("member_value")
        self._peers: dict[type, Resolver] = {type(support): self}
        self._annotations: dict[Declaration, Declaration | None] = {}

    def for_unit(self, unit: SourceUnit) -> "Resolver":
        """The resolver for a file that may be in another language of the family."""
        if (peer := self._peers.get(kind := type(support_of(unit).rules))) is None:
            peer = self._peers[kind] = Resolver(self.project, self.memo, support_of(unit))
            peer._peers = self._peers
        return peer

    def symbols(self, declaration: Declaration) -> Sequence[Declaration]:
        """What a declaration stands for: one symbol, unless that is unsure."""
        return support_of(declaration.unit).stands_for(declaration, self)

    def evaluate(self, expression: e.Expr) -> Value:
        """The value of an expression. For a type, that is an instance of it."""
        return None if expression is None else self.memo.memoize(self._evaluate, expression, None)

    def value_of(self, resolution: Resolution) -> Value:
        """The value of a name that has this resolution."""
        found, others, is_incomplete, _ = resolution
        if not (is_incomplete or others) and len(found) == 1:
            return self._found_value(found[0])
        values = [*map(self._found_value, found), *others]
        if is_incomplete:
            return union([*[value for value in values if not isinstance(value, External)], None])
        return self.types.merged(values) if found and others else union(values)

    def result_of(self, function: Declaration) -> Value:
        """As declared, or else as its return statements have it."""
        if function.opened().type is not None:
            return self._written(function.type)
        return self.memo.memoize(self._inferred_result, function, None)

    def _inferred_result(self, function: Declaration) -> Value:
        waiting = list(function.scope.children) if function.scope else []
        while waiting:
            if (scope := waiting.pop()).kind == "block":
                waiting += scope.fill().children
        return union(map(self.evaluate, function.returned or ()))

    def evaluate_by_shared_rules(self, expression: e.Expr) -> Value:
        """One step of `evaluate`, which is not memoized."""
        # These make up nine in ten expressions, and a plain test is quicker than a pattern.
        if isinstance(expression, e.Name):
            return self._name(expression)
        if isinstance(expression, e.Member):
            value = self.classes.member_value(expression)
            for framework in self._member_frameworks:
                value = framework.member_value(expression, value, self)
            return value
        if isinstance(expression, e.Lazy):
            return self.evaluate(expression.make())
        if isinstance(expression, e.Call):
            return self.calls.result(expression)
        if isinstance(expression, e.Import):
            return self.value_of(self.names.imported(expression))
        if isinstance(expression, e.Type):
            resolution = self.names.resolution(expression.of)
            return self._instantiate(resolution, tuple(map(self.evaluate, expression.arguments)))
        return self._evaluate_other(expression)

    def _evaluate_other(self, expression: e.Expr) -> Value:
        evaluate = self.evaluate
        match expression:
            case e.Keyword():
                return self.value_of(self.names.resolution(expression))
            case e.Inferred():
                return evaluate(self.project.inferred(expression))
            case e.Computed(work):
                computed: Value | Resolution = work(self)
                return self.value_of(computed) if isinstance(computed, Resolution) else computed
            case e.Builtin(name, arguments):
                owner = self.names.library_class(name)
                values = tuple(map(evaluate, arguments))
                return Instance(owner, values) if owner else External(name, is_instance=True)
            case e.Null():
                return NULL
            case e.Declared(declaration):
                return self._found_value(Candidates((declaration,)))
            case e.This(owner, is_type):
                return Variable(owner.symbol) if is_type else self.classes.own_instance(owner)
            case e.Super(owner):
                own = self.classes.own_instance(owner)
                return Instance(own.of, own.arguments, is_super=True)
            case e.ClassOf(instance):
                return union(map(self.class_of, options(evaluate(instance))))
            case e.Either(choices):
                return union(map(evaluate, choices))
            case e.First(choices):
                known = (value for value in map(evaluate, choices) if _is_known(value))
                return next(known, None) or evaluate(choices[-1])
            case e.Promoted():
                return self._promote(expression)
            case e.Items(items):
                return Tuple(tuple(map(evaluate, items)))
            case e.Item(of, index, otherwise):
                return union(self._item(v, index, otherwise) for v in options(evaluate(of)))
            case e.Expected(call, place):
                return self.calls.expected(call, place)
            case e.SignaturePart(function, index):
                return self.calls.signature_part(evaluate(function), index)
        return None

    def _item(self, value: Value, index: int, otherwise: e.Expr) -> Value:
        if isinstance(value, Instance) and (fields := self.classes.positional_fields(value.of)):
            value = Tuple(tuple(self.evaluate(field.type) for field in fields))
        if isinstance(value, Tuple) and -len(value.items) <= index < len(value.items):
            return value.items[index]
        return self.evaluate(otherwise)

    def _promote(self, arithmetic: e.Promoted) -> Value:
        operands = [option for o in arithmetic.operands for option in options(self.evaluate(o))]
        names = {value.of.name if isinstance(value, Instance) else "" for value in operands}
        for place, (name, result) in enumerate(arithmetic.ladder.items()):
            # An unknown operand may be of any class, so only the topmost is certain then.
            if name in names and (place == 0 or "" not in names):
                owner = self.names.library_class(result)
                return Instance(owner) if owner else None
        return None

    def _name(self, name: e.Name) -> Value:
        """Its declared value, narrowed by the innermost test of its type that still holds."""
        resolution = self.names.resolution(name)
        for scope in name.unit.scope_at(name.offset).outwards():
            for test in reversed(scope.narrowings):
                if test.name != name.name or not test.start <= name.offset < test.end:
                    continue
                own = [d.visible_from for d in resolution.declarations if d.unit is name.unit]
                is_outdated = test.start < max(own, default=0) <= name.offset
                if not is_outdated and (narrowed := self.evaluate(test.type)) is not None:
                    return self._narrow(self.value_of(resolution), narrowed)
        return self.value_of(resolution)

    def _narrow(self, declared: Value, tested: Value) -> Value:
        """What is declared stays where it is the more exact."""
        wanted = [value.of for value in options(tested) if isinstance(value, Instance)]
        if any(not base.name for base in wanted):
            # A test for a shape adds to what is known.
            return union([declared, tested])
        kept = [
            value
            for value in options(declared)
            if isinstance(value, Instance)
            and any(self.classes.seen_as(value, base) for base in wanted)
        ]
        return union(kept) if len(kept) >= len(options(tested)) else union([*kept, tested])

    def class_of(self, value: Value) -> Value:
        """The class of an instance. For a type parameter, that of its bound."""
        if isinstance(value, Variable):
            bound = Instance(value.of) if value.of.scope else self.evaluate(value.of.type)
            return Static(bound.of) if isinstance(bound, Instance) else None
        return Static(value.of) if isinstance(value, Instance) else None

    def _found_value(self, found: Candidates) -> Value:
        declarations, bindings = found
        if type(bindings) is Retyped:
            return bindings.value
        values: list[Value] = []
        functions, variables = [], []
        for declared in declarations:
            if declared.kind in CALLABLE_KINDS:
                functions.append(declared)
                continue
            if declared.kind in CLASS_KINDS or declared.kind == "namespace":
                values.append(Static(declared.symbol if declared.symbol.scope else declared))
            if declared.scope is None and declared.kind != "type":
                variables.append(declared)
        if functions:
            if getters := [d for d in functions if d.traits & PROPERTY]:
                getter = min(getters, key=lambda d: len(d.opened().parameters))
                return substitute(self.result_of(getter), bindings)
            signatures = [d for d in functions if d.traits & OVERLOAD] or functions
            values.insert(0, Function(tuple(signatures), tuple(bindings.items())))
        if variables:
            values.append(substitute(self._variable_value(variables), bindings))
        return values[0] if len(values) == 1 else self.types.merged(values)

    def _annotation(self, variable: Declaration) -> Declaration | None:
        """The first of all a variable's declarations that gives it a type."""
        if variable.symbol not in self._annotations:
            typed = (other for other in _same_variable(variable) if other.type is not None)
            self._annotations[variable.symbol] = next(typed, None)
        return self._annotations[variable.symbol]

    def _variable_value(self, assignments: Sequence[Declaration]) -> Value:
        first = assignments[0]
        typed = [assignment for assignment in assignments if assignment.type is not None]
        annotated = typed[0] if typed else self._annotation(first)
        if annotated is None:
            held = union([self._assigned(assignment) for assignment in assignments])
            if held == NULL:
                # What starts out empty gets its value elsewhere, as in a loop's later round.
                held = union([self.evaluate(d.value) for d in _same_variable(first)])
            return after_writes(first, held) if self.support.open_classes else held
        declared = self._written(annotated.type)
        if not self.support.assignment_declares or first.owner or first.parent.kind == "module":
            return declared
        # An assignment narrows what a local is declared to be.
        assigned = union(self.evaluate(d.value) if d.value else declared for d in assignments)
        is_exact = all(isinstance(v, Instance) and not v.arguments for v in options(assigned))
        if not is_exact or isinstance(declared, Tuple):
            return declared
        allowed = [value.of for value in options(declared) if isinstance(value, Instance)]
        fitting = [
            value
            for value in options(assigned)
            if isinstance(value, Instance) and any(self.classes.seen_as(value, a) for a in allowed)
        ]
        return union(fitting) if fitting and len(allowed) == len(options(declared)) else assigned

    def _assigned(self, variable: Declaration) -> Value:
        """What one declaration puts into a variable. A framework may know it for a parameter."""
        if variable.value is None and variable.kind == "parameter":
            for framework in self.support.frameworks_with("parameter_value"):
                if (passed := framework.parameter_value(variable, self)) is not None:
                    return passed
        return self.evaluate(variable.value)

    def _instantiate(self, resolution: Resolution, arguments: tuple[Value, ...]) -> Value:
        values: list[Value] = [
            # A generic type may stand for its argument, as a proxy or a smart pointer does.
            External(value.name, is_instance=True, is_standard=value.is_standard and not arguments)
            for value in resolution.values
            if isinstance(value, External) and not resolution.found
        ]
        for found in resolution.found:
            for named in found.declarations:
                # An alias inside a class may use the class's type parameters.
                outer = found.bindings if named.kind == "type" else {}
                values.append(substitute(self._instance_of(named, arguments), outer))
        known = [value for value in values if value is not None]
        return union(known)

    def _instance_of(self, named: Declaration, arguments: tuple[Value, ...]) -> Value:
        if named.kind == "type_parameter" or named.traits & STANDS_FOR_TYPES:
            return Variable(named)
        if named.kind in CLASS_KINDS:
            return Instance(named.symbol if named.symbol.scope else named, arguments)
        if named.opened().alias is not None:
            parameters = named.type_parameters
            if arguments and not parameters:
                # An alias that lists no parameters has those that it uses, in their order.
                parameters = variables_in(self.evaluate(named.alias))
            bindings = dict(zip(parameters, arguments, strict=False))
            return substitute(self.evaluate(named.alias), bindings)
        if named.kind in CALLABLE_KINDS:
            return None
        held = self._found_value(Candidates((named,)))
        return union(Instance(v.of, arguments) for v in options(held) if isinstance(v, Static))


def _same_variable(variable: Declaration) -> list[Declaration]:
    named = variable.parent.names.get(variable.name, ())
    return [other for other in named if other.symbol is variable.symbol]


def _is_known(value: Value) -> bool:
    return any(v.is_instance if isinstance(v, External) else v for v in options(value))

"""Infers what type parameters stand for, from the types that are given in their place."""

from collections.abc import Collection

from kodine.index.languages.typescript.types.algebra import NO, YES
from kodine.index.languages.typescript.types.fitting import Fitting, split_by_template
from kodine.index.languages.typescript.types.operators import (
    ALL,
    AWAITED,
    ITEM,
    KEYS,
    ONE_OF,
    STRING_INDEX,
    Conditional,
    Mapped,
    Rest,
)
from kodine.index.languages.typescript.types.signatures import Signature
from kodine.index.languages.typescript.types.values import (
    ANYTHING,
    NEVER,
    TOP,
    Literal,
    Operation,
    Pattern,
    Spread,
    Texts,
    either,
    free_variables,
    operands_of,
)
from kodine.index.resolver.values import (
    NULL,
    Function,
    Instance,
    Module,
    Tuple,
    Union,
    Value,
    Variable,
    options,
    substitute,
)
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import Declaration

_MAX_STEPS = 600
_MAX_DEPTH = 5
_MAX_MEMBERS = 48
# What is added to the rank of a candidate. The candidates of the lowest rank win.
_ACCEPTED = 1
"""What a function accepts may be wider than what it is given."""
_LITERAL = 2
"""An object literal says less than a type that it fits."""
_INDIRECT = 3
_UNKNOWN = 20


def written_in_place(expression: e.Expr) -> Declaration | None:
    """The function or the object literal that an expression consists of."""
    while isinstance(expression, e.Lazy):
        expression = expression.make()
    if isinstance(expression, e.Declared):
        return expression.declaration
    is_literal = isinstance(expression, e.This) and expression.owner.node_type == "object"
    return expression.owner if is_literal and isinstance(expression, e.This) else None


class Inference:
    """Collects the candidates for some type parameters.

    `horizon` is the function or object literal whose own type is being sought. Whatever depends
    on that is passed over: itself, what holds it, and the later lambdas with untyped parameters.
    """

    def __init__(
        self, types: Fitting, targets: Collection[Declaration], horizon: Declaration | None = None
    ) -> None:
        self._types, self._targets, self._horizon = types, frozenset(targets), horizon
        self._erased = dict.fromkeys(targets, ANYTHING)
        self._candidates: dict[Declaration, tuple[tuple[int, int], list[Value]]] = {}
        self._seen: set[tuple[Value, Value]] = set()
        self._source = 0
        self._item: Operation | None = None

    @property
    def found(self) -> dict[Declaration, Value]:
        """None for a parameter that stands for something unknown."""
        return {name: either(values) for name, (_, values) in self._candidates.items()}

    def learn(self, wanted: Value, given: Value) -> "Inference":
        """Among candidates of one rank, those of the first source win."""
        self._source += 1
        self._unify(wanted, given, 0, 0)
        return self

    def match(self, pattern: Pattern, given: Value) -> Value:
        """What `Source[Key]` is, where the template of a mapped type gives this type."""
        self._item = pattern.item
        return self.learn(pattern.template, given).found.get(pattern.source)

    def is_open(self, wanted: Value) -> bool:
        return not self._targets.isdisjoint(free_variables(wanted))

    def _offer(self, parameter: Declaration, value: Value, rank: int) -> None:
        is_literal = isinstance(value, Instance) and value.of.node_type == "object"
        order = rank + _LITERAL * is_literal + (_UNKNOWN if _is_vague(value) else 0), self._source
        best, values = self._candidates.get(parameter, (order, []))
        are_constants = all(isinstance(each, Literal) for each in (value, *values))
        if order == best or (are_constants and order[0] == best[0]):
            self._candidates[parameter] = best, [*values, value]
        elif order < best:
            self._candidates[parameter] = order, [value]

    def _unify(self, wanted: Value, given: Value, rank: int, depth: int) -> None:
        if self._item is not None and wanted == self._item:
            wanted = self._item.operands[0]
        if isinstance(wanted, Variable):
            if wanted.of in self._targets and not self._is_horizon(given):
                self._offer(wanted.of, given, rank)
            return
        if not self.is_open(wanted) or (wanted, given) in self._seen:
            return
        if given is None or given is ANYTHING or len(self._seen) > _MAX_STEPS:
            for parameter in self._targets & free_variables(wanted):
                self._offer(parameter, ANYTHING if given is ANYTHING else None, rank + _UNKNOWN)
            return
        self._seen.add((wanted, given))
        if isinstance(wanted, Operation):
            self._unify_operation(wanted, given, rank, depth)
        elif isinstance(wanted, Union):
            self._unify_union(wanted, self._types.reduce(given), rank, depth)
        elif depth <= _MAX_DEPTH and self._types.reduce(given) is not TOP:
            for choice in self._types.choices(given):
                self._unify_object(wanted, choice, rank, depth + 1)

    def _is_horizon(self, given: Value) -> bool:
        """An object literal or a lambda must not be its own context."""
        if isinstance(given, Function):
            return given.overloads[0] is self._horizon
        if not isinstance(given, Instance) or given.of.node_type != "object":
            return False
        return self._holds_horizon(given.of)

    def _holds_horizon(self, declaration: Declaration) -> bool:
        horizon = self._horizon
        return bool(
            horizon and declaration.unit is horizon.unit and declaration.spans(horizon.offset)
        )

    def _unify_operation(self, wanted: Operation, given: Value, rank: int, depth: int) -> None:
        types, rule = self._types, wanted.rule
        pairs: list[tuple[Value, Value]] = []
        if isinstance(given, Operation) and given.rule == rule and rule != ALL:
            pairs = list(zip(wanted.operands, given.operands, strict=False))
        elif isinstance(rule, Declaration):
            pairs = [] if rule.name == "NoInfer" else [(types.expanded(wanted), given)]
        elif rule in (ALL, AWAITED, ONE_OF):
            pairs = [(part, given) for part in wanted.operands]
        elif (rule == ITEM or isinstance(rule, Conditional)) and types.reduce(wanted) != wanted:
            pairs = [(types.reduce(wanted), given)]
        elif isinstance(rule, Conditional) and depth < _MAX_DEPTH:
            branches = (types.filled(each, wanted.bindings) for each in (rule.then, rule.otherwise))
            pairs, rank, depth = [(each, given) for each in branches], rank + _INDIRECT, depth + 1
        elif isinstance(rule, Mapped) and depth < _MAX_DEPTH:
            self._unify_mapped(wanted, rule, given, rank, depth + 1)
        elif isinstance(rule, Texts) and isinstance(text := types.reduce(given), Literal):
            pieces = map(types.string, split_by_template(rule, text.text) or ())
            pairs = list(zip(wanted.operands, pieces, strict=False))
        elif isinstance(rule, Spread) and isinstance(items := types.reduce(given), Tuple):
            pairs = types.paired_items(wanted, items) or []
        elif isinstance(rule, Spread) and len(wanted.operands) == 1:
            pairs = [(wanted.operands[0], given)]
        for inner_wanted, inner_given in pairs:
            self._unify(inner_wanted, inner_given, rank, depth)

    def _unify_mapped(
        self, wanted: Operation, rule: Mapped, given: Value, rank: int, depth: int
    ) -> None:
        types, bindings = self._types, wanted.bindings
        keys = types.filled(rule.keys, bindings)
        template = types.filled(rule.template, bindings)
        source = substitute(types.source_of(rule), bindings)
        if isinstance(source, Variable) and source.of in self._targets:
            # Where the members keep their types, the source is much like what is given.
            is_copy = Operation(ITEM, (source, Variable(rule.key))) in self._outcomes(template)
            if not is_copy and not self._is_horizon(given):
                pattern = Pattern(
                    template, source.of, Operation(ITEM, (source, Variable(rule.key)))
                )
                alias = types.resolver.names.library_class("$Unmapped")
                given = Operation(alias, (given, pattern))
            self._unify(source, given, rank + _INDIRECT, depth)
        elif source is not None:
            for choice in types.choices(given):
                self._unify_members(wanted, choice, rank, depth)
        else:
            self._unify(keys, Operation(KEYS, [given]), rank, depth)
            self._unify_items(template, given, rank, depth)

    def _outcomes(self, template: Value, depth: int = 0) -> list[Value]:
        """The types that a template may give, as far as its text tells."""
        if isinstance(template, Operation) and isinstance(rule := template.rule, Conditional):
            branches = [
                self._types.filled(b, template.bindings) for b in (rule.then, rule.otherwise)
            ]
        elif isinstance(template, Union):
            branches = list(template.options)
        else:
            return [template]
        return [o for b in branches if depth < _MAX_DEPTH for o in self._outcomes(b, depth + 1)]

    def _unify_items(self, wanted: Value, given: Value, rank: int, depth: int) -> None:
        """Learns from all the members of a type at once."""
        if self.is_open(wanted) and not self._is_horizon(given):
            items = Operation(ITEM, (given, Operation(KEYS, [given])))
            self._unify(wanted, items, rank, depth)

    def _unify_union(self, wanted: Union, given: Value, rank: int, depth: int) -> None:
        choices = self._flattened(wanted, 0)
        bare = [c for c in choices if isinstance(c, Variable) and c.of in self._targets]
        others = [choice for choice in choices if choice not in bare]
        for value in options(given):
            verdicts = [(c, self._fits(value, c)) for c in others]
            likely = [choice for choice, verdict in verdicts if verdict != NO]
            for choice in likely if likely or bare else others:
                self._unify(choice, value, rank, depth)
            if not any(verdict == YES for _, verdict in verdicts):
                for variable in bare:
                    self._unify(variable, value, rank + bool(likely), depth)

    def _fits(self, given: Value, wanted: Value) -> object:
        # The members of a literal may depend on what is being inferred, so only their names count.
        is_literal = isinstance(given, Instance) and given.of.node_type == "object"
        depth = _MAX_DEPTH if is_literal or isinstance(given, Function) else 1
        return self._types.fits(given, substitute(wanted, self._erased), depth)

    def _flattened(self, value: Value, depth: int) -> list[Value]:
        """The options of a union, and of the aliases among them."""
        if isinstance(value, Operation) and isinstance(value.rule, Declaration):
            expanded = self._types.expanded(value) if value.rule.name != "NoInfer" else None
            if isinstance(expanded, Union | Variable) and depth < _MAX_DEPTH:
                return self._flattened(expanded, depth + 1)
        if isinstance(value, Union):
            return [inner for choice in value.options for inner in self._flattened(choice, depth)]
        return [value]

    def _unify_object(self, wanted: Value, given: Value, rank: int, depth: int) -> None:
        types = self._types
        if given is None:
            self._unify(wanted, None, rank, depth)
        elif isinstance(wanted, Tuple):
            for place, item in enumerate(wanted.items):
                self._unify(item, types.item_at(given, place), rank, depth)
        elif isinstance(wanted, Function):
            self._unify_callable(wanted, given, rank, depth)
        elif isinstance(wanted, Instance) and not self._unify_class(wanted, given, rank, depth):
            self._unify_callable(wanted, given, rank, depth)
            if types.classes.library_name(wanted) in ("Iterable", "AsyncIterable", "ArrayLike"):
                self._unify(wanted.arguments[0], types.element_of(given), rank, depth)
            elif not (wanted.of.unit.is_stub and wanted.of.kind == "class"):
                self._unify_members(wanted, given, rank, depth)
                self._unify_items(types.member_type(wanted, STRING_INDEX), given, rank, depth)

    def _unify_class(self, wanted: Instance, given: Value, rank: int, depth: int) -> bool:
        """Learns from type arguments, if what is given is of the wanted class."""
        classes = self._types.classes
        for part in map(classes.widen, operands_of(given, ALL) or (given,)):
            if isinstance(part, Instance) and (seen := classes.seen_as(part, wanted.of)):
                for own, other in zip(wanted.arguments, seen.arguments, strict=False):
                    self._unify(own, other, rank, depth)
                return True
        return False

    def _unify_members(self, wanted: Value, given: Value, rank: int, depth: int) -> None:
        types = self._types
        if not isinstance(given, Instance | Operation | Module) or types.primitive(given):
            return
        is_literal = isinstance(given, Instance) and given.of.node_type == "object"
        if is_literal and isinstance(given, Instance) and given.of is self._horizon:
            return
        source = self._source
        for name in types.names_of(given if is_literal else wanted)[:_MAX_MEMBERS]:
            if not self.is_open(needed := types.member_type(wanted, name)):
                continue
            member = types.member(given, name)
            if member.found and not any(map(self._must_wait, member.declarations)):
                self._source += 1
                self._unify(needed, types.resolver.value_of(member), rank, depth)
        self._source = source if is_literal and depth > 1 else self._source

    def _must_wait(self, member: Declaration) -> bool:
        is_plain = member.kind == "field" and self._holds_horizon(member)
        return is_plain and written_in_place(member.value) is None

    def _unify_callable(self, wanted: Value, given: Value, rank: int, depth: int) -> None:
        types = self._types
        for constructs in (False, True):
            needed = types.signatures(wanted, constructs)
            offered = needed and types.signatures(given, constructs)
            if needed and not offered and wanted_by_stub(needed[-1]):
                offered = types.signatures(given, not constructs)
            if offered:
                self._unify_signature(needed[-1], offered[-1], rank, depth)

    def _unify_signature(self, wanted: Signature, given: Signature, rank: int, depth: int) -> None:
        types, is_generic = self._types, bool(given.type_parameters)
        if is_generic:
            given = self._as_called(given, wanted)
        for place, parameter in enumerate(wanted.parameters):
            if isinstance(parameter.type, Rest):
                needed = types.filled(parameter.type.of, wanted.bindings)
                declared = types.parameter_tuple(given, place)
            else:
                needed = types.parameter_type(wanted, place)
                declared = types.parameter_type(given, place)
            if declared is not None and not (is_generic and self.is_open(declared)):
                self._unify(needed, declared, rank + _ACCEPTED, depth)
        needed = types.result_type(wanted)
        if self.is_open(needed) and not (
            given.function and self._depends_on_horizon(given.function)
        ):
            result = types.result_type(given)
            # A generic function that gives back what it was given tells nothing new.
            if not (is_generic and self.is_open(result)):
                self._unify(needed, result, rank, depth)

    def _as_called(self, generic: Signature, wanted: Signature) -> Signature:
        """A generic function, as it is when it gets the arguments of the wanted signature."""
        types, inference = self._types, Inference(self._types, generic.type_parameters)
        # If both are generic, as two methods often are, neither says what the other is given.
        for place in range(len(wanted.parameters) if not wanted.type_parameters else 0):
            passed = types.parameter_type(wanted, place)
            inference.learn(types.parameter_type(generic, place), passed)
        found = inference.found
        return generic.bound(
            {p: found.get(p) or types.written(p.type) for p in generic.type_parameters}
        )

    def _depends_on_horizon(self, function: Declaration) -> bool:
        horizon = self._horizon
        if horizon is None or function.unit is not horizon.unit or function.type is not None:
            return False
        is_untyped = any(parameter.type is None for parameter in function.parameters)
        is_later = function.offset >= horizon.offset and function.value is not None
        return function.spans(horizon.offset) or (is_untyped and is_later)


def wanted_by_stub(signature: Signature) -> bool:
    """The stub of React lets a class stand for a function, to spare it a second signature."""
    return signature.function is not None and signature.function.unit.is_stub


def _is_vague(value: Value) -> bool:
    """Whether any other candidate would say more, as it does beside `null` or `[]`."""
    if isinstance(value, Instance) and value.of.unit.is_stub:
        return value.arguments in ((None,), (NEVER,))
    return value is None or value == NULL or value == Tuple(())

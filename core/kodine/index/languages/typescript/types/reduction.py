"""Works out aliases, conditional types, mapped types and the other operations on types."""

from collections.abc import Callable
from itertools import product
from math import prod

from kodine.index.languages.typescript.types.algebra import MAX_COMBINATIONS, NO, UNSURE, YES
from kodine.index.languages.typescript.types.fitting import Fitting
from kodine.index.languages.typescript.types.inference import Inference
from kodine.index.languages.typescript.types.members import is_present, mapping_of
from kodine.index.languages.typescript.types.operators import (
    ALL,
    AWAITED,
    ELEMENT,
    INDEX,
    ITEM,
    KEYS,
    ONE_OF,
    STRING_INDEX,
    WIDENED,
    Conditional,
    Mapped,
)
from kodine.index.languages.typescript.types.values import (
    ANYTHING,
    NEVER,
    TOP,
    Hint,
    Keyword,
    Literal,
    Operation,
    Pattern,
    Spread,
    Texts,
    either,
    operands_of,
    widened,
)
from kodine.index.resolver.overloads import Fit
from kodine.index.resolver.values import (
    NULL,
    Function,
    Instance,
    Tuple,
    Union,
    Value,
    Variable,
    options,
    substitute,
)
from kodine.index.syntax.declarations import Declaration

_CHANGES_OF_CASE: dict[str, Callable[[str], str]] = {
    "Uppercase": str.upper,
    "Lowercase": str.lower,
    "Capitalize": lambda text: text[:1].upper() + text[1:],
    "Uncapitalize": lambda text: text[:1].lower() + text[1:],
}


class Reduction(Fitting):
    def work_out(self, operation: Operation) -> Value:
        rule = operation.rule
        if isinstance(rule, Declaration):
            return self._alias(operation, rule)
        if isinstance(rule, Conditional):
            return self._conditional(operation, rule)
        if isinstance(rule, Mapped):
            return self._mapped(operation, rule)
        if isinstance(rule, Hint):
            wanted = self.resolver.evaluate(rule.context)
            found = Inference(self, [rule.parameter]).learn(rule.result, wanted).found
            return self.reduce(found.get(rule.parameter) or operation.operands[0])
        if isinstance(rule, Spread):
            return self._spread(operation, rule)
        if rule == ITEM:
            return self._item(operation)
        operands = [self.reduce(operand) for operand in operation.operands]
        if isinstance(rule, Texts):
            return self._template(rule, operands)
        if rule in (ALL, ONE_OF):
            return self.intersection(operands) if rule == ALL else self.one_of(operands)
        (operand,) = operands
        if rule == WIDENED:
            return widened(operand)
        if rule != KEYS and isinstance(operand, Union):
            return either(self.reduce(Operation(rule, [choice])) for choice in operand.options)
        if parts := operands_of(operand, ONE_OF):
            return self.one_of(self.reduce(Operation(rule, [part])) for part in parts)
        if self.is_generic(operand):
            return Operation(rule, operands)
        if rule == KEYS:
            return self.keys_of(operand)
        return self._awaited(operand) if rule == AWAITED else self._element(operand)

    def apparent(self, value: Value) -> Value:
        value = self.reduce(value)
        if isinstance(value, Variable | Operation | Union):
            return self.bounded(self._apparent, value, None)
        return None if isinstance(value, Keyword) and value is not NEVER else value

    def _apparent(self, value: Variable | Operation | Union) -> Value:
        if isinstance(value, Union):
            return either(map(self.apparent, value.options))
        if isinstance(value, Variable):
            return self.apparent(self.constraint(value))
        rule, operands = value.rule, value.operands
        if isinstance(rule, Mapped) or rule == ALL:
            return value
        if rule == ONE_OF:
            return self.one_of(map(self.apparent, operands))
        if isinstance(rule, Texts) or rule == KEYS:
            return self.built_in("String")
        if isinstance(rule, Spread):
            items = [
                Operation(ELEMENT, [o]) if at in rule.places else o for at, o in enumerate(operands)
            ]
            return self.built_in("Array", either(items))
        if isinstance(rule, Conditional):
            bindings = value.bindings
            subject = self.apparent(self.filled(rule.checked, bindings))
            inferred = self._inferred(rule, self.filled(rule.pattern, bindings), subject)
            branches = (
                self.filled(rule.then, bindings | inferred),
                self.filled(rule.otherwise, bindings),
            )
            return self.one_of(map(self.apparent, branches))
        known = Operation(rule, map(self._bound_of_operand, operands))
        return None if known == value else self.apparent(known)

    def _bound_of_operand(self, operand: Value) -> Value:
        """Like `apparent`, but the keys of a type stay the names that its constraint has."""
        operand = self.reduce(operand)
        if isinstance(operand, Variable):
            operand = self.reduce(self.constraint(operand))
        if source := operands_of(operand, KEYS):
            return Operation(KEYS, [self.apparent(source[0])])
        return self.apparent(operand)

    def _alias(self, operation: Operation, alias: Declaration) -> Value:
        if alias.name == "$Matched" and isinstance(pattern := operation.operands[1], Pattern):
            matched = Inference(self, [pattern.source]).match(pattern, operation.operands[0])
            return self.reduce(matched)
        if not (alias.unit.is_stub and alias.name in (*_CHANGES_OF_CASE, "Awaited")):
            return self.reduce(self.expanded(operation))
        if alias.name == "Awaited":
            return self.reduce(Operation(AWAITED, operation.operands))
        change = _CHANGES_OF_CASE[alias.name]
        return either(
            self.string(change(text.text)) if isinstance(text, Literal) else text
            for text in options(self.reduce(operation.operands[0]))
        )

    def _conditional(self, operation: Operation, rule: Conditional) -> Value:
        bindings, subject = operation.bindings, self.written(rule.checked)
        checked = self.reduce(substitute(subject, bindings))
        if isinstance(subject, Variable) and subject.of in bindings:
            # A condition on a bare type parameter is decided for each option by itself.
            if checked is NEVER:
                return NEVER
            if len(cases := self.cases(checked)) > 1:
                return either(self.reduce(operation.rebound(subject.of, case)) for case in cases)
            bindings[subject.of] = checked
        if self.is_generic(checked) and not operands_of(checked, ONE_OF):
            return operation
        pattern = self.filled(rule.pattern, bindings)
        erased = substitute(pattern, dict.fromkeys(rule.inferred, ANYTHING))
        verdict = self.fits(checked, erased)
        if checked is ANYTHING and self.reduce(erased) not in (ANYTHING, TOP):
            verdict = UNSURE
        inferred = self._inferred(rule, pattern, checked) if verdict != NO else {}
        verdict = max([verdict, *(self._meets_bound(*pair, bindings) for pair in inferred.items())])
        if verdict == NO:
            return self.reduce(self.filled(rule.otherwise, bindings))
        then = self.filled(rule.then, bindings | inferred)
        if verdict == YES:
            return self.reduce(then)
        if checked is None and isinstance(subject, Variable):
            # Following both branches for an unknown type would unfold all of a recursive one.
            return None
        if operation.variables:
            return operation
        return self.one_of(map(self.reduce, (then, self.filled(rule.otherwise, bindings))))

    def _inferred(
        self, rule: Conditional, pattern: Value, given: Value
    ) -> dict[Declaration, Value]:
        found = Inference(self, rule.inferred).learn(pattern, given).found if rule.inferred else {}
        return {parameter: found.get(parameter) for parameter in rule.inferred}

    def _meets_bound(
        self, parameter: Declaration, value: Value, bindings: dict[Declaration, Value]
    ) -> Fit:
        """Whether what is inferred for `infer A extends B` is a B."""
        if parameter.type is None or value is None:
            return YES
        return self.fits(value, self.filled(parameter.type, bindings))

    def _mapped(self, operation: Operation, rule: Mapped) -> Value:
        """A mapping over the keys of a bare type parameter goes into unions, arrays and tuples."""
        bindings, (source, *_) = (
            operation.bindings,
            operands_of(self.written(rule.keys), KEYS) or [None],
        )
        if not isinstance(source, Variable) or source.of not in bindings:
            return operation
        given = self.reduce(bindings[source.of])
        if isinstance(given, Union):
            return either(self.reduce(operation.rebound(source.of, each)) for each in given.options)
        if given in (None, NULL, NEVER) or self.primitive(given) or isinstance(given, Literal):
            return given

        def item(key: Value) -> Value:
            return self.filled(rule.template, bindings | {rule.key: key})

        if isinstance(given, Tuple) and rule.name is None:
            return Tuple(tuple(item(self.string(str(at))) for at in range(len(given.items))))
        if self.classes.library_name(given) == "Array" and rule.name is None:
            return self.built_in("Array", item(self.built_in("Number")))
        return operation

    def _item(self, operation: Operation) -> Value:
        """`Owner[Key]`."""
        owner, keys = map(self.reduce, operation.operands)
        if keys is NEVER or owner in (ANYTHING, NEVER, None):
            return NEVER if keys is NEVER else owner
        if parts := operands_of(owner, ONE_OF):
            return self.one_of(self.reduce(Operation(ITEM, (part, keys))) for part in parts)
        if parts := operands_of(keys, ONE_OF):
            return self.one_of(self.reduce(Operation(ITEM, (owner, part))) for part in parts)
        if self.is_generic(owner) or self.is_generic(keys):
            return Operation(ITEM, (owner, keys))
        return either(
            self.reduce(self._item_at_key(choice, key))
            for choice in options(owner)
            for key in self.cases(keys)
        )

    def _item_at_key(self, owner: Value, key: Value) -> Value:
        if isinstance(key, Literal) and self.primitive(key):
            if is_present(member := self.member(owner, key.text)):
                return self.resolver.value_of(member)
            if not key.text.isdecimal():
                return NULL if self.has_member(owner, key.text) == NO else None
        if (rule := mapping_of(owner)) and key is not None and isinstance(owner, Operation):
            return self.filled(rule.template, owner.bindings | {rule.key: key})
        is_text = self.primitive(key) == "String" and not isinstance(key, Literal)
        if isinstance(owner, Instance) and owner.of.node_type == "object":
            # A table whose keys are computed, as in `{ [Kind.A]: a }`, may give any of its values.
            computed = [name for name in self.declared_members(owner.of) if name.startswith("[")]
            if computed:
                return either(self.member_type(owner, name) for name in computed)
        return self.member_type(owner, STRING_INDEX if is_text else INDEX)

    def _spread(self, operation: Operation, rule: Spread) -> Value:
        items: list[Value] = []
        places: list[int] = []
        for at, operand in enumerate(operation.operands):
            inner = self.reduce(operand) if at in rule.places else operand
            if at in rule.places and isinstance(inner, Tuple):
                items += inner.items
                continue
            places += [len(items)] if at in rule.places else []
            items.append(inner)
        if not places:
            return Tuple(tuple(items))
        return items[0] if len(items) == 1 else Operation(Spread(tuple(places)), items)

    def _template(self, rule: Texts, operands: list[Value]) -> Value:
        if NEVER in operands:
            return NEVER
        choices = [self.cases(operand) for operand in operands]
        if prod(map(len, choices)) > MAX_COMBINATIONS:
            return None
        found: list[Value] = []
        for parts in product(*choices):
            texts = [part.text for part in parts if isinstance(part, Literal)]
            if len(texts) < len(parts):
                found.append(None if None in parts else Operation(rule, parts))
            else:
                pairs = zip(rule.around, [*texts, ""], strict=True)
                found.append(self.string("".join(before + text for before, text in pairs)))
        return either(found)

    def _awaited(self, value: Value) -> Value:
        if not isinstance(value, Instance) and not operands_of(value, ALL):
            return value
        if (promised := self.member(value, "$awaited")).found:
            return self.reduce(Operation(AWAITED, [self.resolver.value_of(promised)]))
        then = self.member(value, "then")
        for signature in self.signatures(self.resolver.value_of(then)) if then.found else ():
            for callback in self.choices(self.parameter_type(signature, 0)):
                for taking in self.signatures(callback):
                    return self.reduce(self.parameter_type(taking, 0))
        return value

    def _element(self, value: Value) -> Value:
        if isinstance(value, Keyword | Function):
            return value if value in (ANYTHING, NEVER) else None
        if self.primitive(value) == "String":
            return self.built_in("String")
        holders: list[Value] = [value]
        for name in ("[Symbol.iterator]", "[Symbol.asyncIterator]"):
            if (
                not self.member(value, "$element").found
                and (maker := self.member(value, name)).found
            ):
                holders += map(self.result_type, self.signatures(self.resolver.value_of(maker)))
        members = (self.member(holder, "$element") for holder in holders)
        found = next((member for member in members if member.found), None)
        if found is None and not (found := self.member(value, INDEX)).found:
            return None
        return self.reduce(self.resolver.value_of(found))

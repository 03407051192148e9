"""The members and keys of any type, mapped types and intersections among them."""

from collections.abc import Iterator, Sequence

from kodine.index.languages.typescript.types.algebra import NO, UNSURE, YES, Algebra, every, some
from kodine.index.languages.typescript.types.operators import (
    ALL,
    CALL,
    CONSTRUCT,
    INDEX,
    ITEM,
    KEYS,
    ONE_OF,
    STRING_INDEX,
    Conditional,
    Mapped,
    Spreading,
)
from kodine.index.languages.typescript.types.values import (
    ANYTHING,
    NEVER,
    NON_PRIMITIVE,
    TOP,
    Literal,
    Operation,
    either,
    operands_of,
)
from kodine.index.resolver.overloads import Fit
from kodine.index.resolver.values import (
    NULL,
    UNKNOWN,
    Candidates,
    External,
    Function,
    Instance,
    Module,
    Resolution,
    Retyped,
    Tuple,
    Union,
    Value,
    Variable,
    merge,
    options,
    substitute,
)
from kodine.index.syntax.declarations import OPTIONAL, PRIVATE, STATIC, Declaration
from kodine.index.syntax.expressions import VALUE

_ABSENT = Resolution(values=(External(""),), is_incomplete=True)
_KEYLESS = (TOP, NON_PRIMITIVE, NULL)
_SIGNATURES = (CALL, CONSTRUCT, INDEX, STRING_INDEX, "constructor", "")


def is_present(member: Resolution) -> bool:
    """Whether a lookup found something, be it only a type with no declaration."""
    return bool(member.found) or any(not isinstance(v, External) for v in member.values)


def undeclared(value: Value) -> Resolution:
    """A member that has a type but no declaration, so that nothing proves which symbol it is."""
    return Resolution(values=(value,), is_guess=True)


def mapping_of(value: Value) -> Mapped | None:
    return value.rule if isinstance(value, Operation) and isinstance(value.rule, Mapped) else None


class Members(Algebra):
    def member(self, value: Value, name: str, space: int = VALUE) -> Resolution:
        return self.resolver.names.member(value, name, space)

    def member_type(self, value: Value, name: str) -> Value:
        """It is not reduced. None if there is no such member."""
        member = self.member(value, name)
        return self.resolver.value_of(member) if is_present(member) else None

    def special_member(self, key: tuple[Value, str, int]) -> Resolution:
        """A member of a value that is no class, instance, module or union."""
        value, name, space = key
        if (apparent := self.apparent(value)) != value:
            return self.member(apparent, name, space)
        if isinstance(value, Literal):
            return self.member(value.base, name, space)
        if isinstance(value, Tuple):
            return self._tuple_member(value, name, space)
        if isinstance(value, Function):
            function = value.overloads[0]
            added = function.parent.names.get(f"{function.name}.{name}", ())
            if added or name not in ("call", "apply", "bind"):
                return self.resolver.names.follow(added, {}) if added else UNKNOWN
            return self.member(self.built_in("$Callable", value), name)
        if not isinstance(value, Operation):
            return UNKNOWN
        if isinstance(value.rule, Mapped):
            return self._mapped_member(value, value.rule, name)
        members = [self.member(part, name, space) for part in value.operands]
        if value.rule == ALL:
            members = [
                _with_this(m, p, value) for m, p in zip(members, value.operands, strict=True)
            ]
        return self._joined_member(value.rule, members) if value.rule in (ALL, ONE_OF) else UNKNOWN

    def spread_member(self, literal: Instance, name: str) -> Resolution | None:
        """A member of an object literal that has spreads. None if none of them gives it.

        The last one wins, unless its member may be absent, as in `{ ...all, ...changes }`.
        """
        found: list[Resolution] = []
        own = self.classes.declared_in(literal.of, name)
        bindings = dict(zip(literal.of.type_parameters, literal.arguments, strict=False))
        for spread in reversed(literal.of.bases):
            if own and not (isinstance(spread, Spreading) and name in spread.earlier_keys):
                break
            is_certain = True
            for choice in self.choices(substitute(self.resolver.evaluate(spread), bindings)):
                member = self.member(choice, name)
                if is_present(member) or (choice is None and not own):
                    found.append(member)
                is_certain &= bool(member.found) and not self.is_optional(choice, name)
            if is_certain and found:
                return merge(found)
        if not any(member.found for member in found):
            return None
        return merge([*found, self.resolver.names.follow(own, bindings)] if own else found)

    def _tuple_member(self, value: Tuple, name: str, space: int) -> Resolution:
        if name.isdecimal():
            is_inside = len(name) < 4 and int(name) < len(value.items)
            return undeclared(value.items[int(name)]) if is_inside else _ABSENT
        member = self.member(self.classes.widen(value), name, space)
        length = Literal(self.built_in("Number"), str(len(value.items)))
        return _retyped(member, length) if name == "length" else member

    def _joined_member(self, rule: object, members: list[Resolution]) -> Resolution:
        present = [member for member in members if is_present(member)]
        if not present:
            return UNKNOWN if UNKNOWN in members else _ABSENT
        if len(present) == 1:
            return present[0]
        types = [self.resolver.value_of(m._replace(is_incomplete=False)) for m in present]
        declaring = [member for member in present if member.found]
        if rule == ALL and len(declaring) == 1 and not any(m.is_incomplete for m in present):
            # What an index signature says gives way to a member of that very name.
            own = self.resolver.value_of(declaring[0])
            if self.reduce(own) not in (TOP, None):
                return declaring[0]
        value = Operation(rule, types)
        if not declaring:
            return undeclared(value)
        joined = merge(declaring)
        is_unsure = rule == ONE_OF or joined.is_incomplete
        has_rivals = len({frozenset(member.declarations) for member in declaring}) > 1
        return _retyped(joined, value)._replace(
            is_guess=joined.is_guess or (is_unsure and has_rivals)
        )

    def _mapped_member(self, mapped: Operation, rule: Mapped, name: str) -> Resolution:
        bindings = mapped.bindings
        if name in (INDEX, STRING_INDEX):
            keys = self.filled(rule.keys, bindings)
            return undeclared(self.filled(rule.template, bindings | {rule.key: keys}))
        if name in _SIGNATURES or name in ("$element", "$awaited"):
            return _ABSENT
        key, verdict = self._key_for(mapped, rule, name)
        if verdict == NO:
            return _ABSENT
        value = self.filled(rule.template, bindings | {rule.key: key})
        source = self.source_of(rule) if key == self.string(name) else None
        original = self.member(substitute(source, bindings), name) if source else UNKNOWN
        if not original.found:
            return undeclared(value)._replace(
                is_incomplete=verdict == UNSURE and source is not None
            )
        return _retyped(original, value)._replace(is_incomplete=verdict == UNSURE)

    def source_of(self, rule: Mapped) -> Value:
        """The type whose members a mapped type is made from, in terms of its type parameters."""
        keys = self.written(rule.keys)
        bound = self.written(keys.of.type) if isinstance(keys, Variable) else None
        for listed in (keys, bound, *operands_of(keys, ALL)):
            if source := operands_of(listed, KEYS):
                return source[0]
        for choice in options(self.written(rule.template)):
            if (item := operands_of(choice, ITEM)) and item[1] == Variable(rule.key):
                return item[0]
        return None

    def _key_for(self, mapped: Operation, rule: Mapped, name: str) -> tuple[Value, Fit]:
        """The key from which a mapped type makes a member, and whether it makes that at all."""
        bindings, literal = mapped.bindings, self.string(name)
        keys = self.filled(rule.keys, bindings)

        def is_named_so(key: Value) -> Fit:
            return self.has_key(self.filled(rule.name, bindings | {rule.key: key}), name)

        verdict = self.has_key(keys, name)
        if rule.name is not None and verdict != NO:
            verdict = max(verdict, is_named_so(literal))
        if verdict != NO or rule.keeps_names:
            return literal, verdict
        verdicts = ((key, is_named_so(key)) for key in options(self.reduce(keys)))
        return min(verdicts, key=lambda pair: pair[1])

    def has_key(self, keys: Value, name: str) -> Fit:
        """Whether a name is among some keys. It avoids listing them, as they can be hundreds."""
        if isinstance(keys, Union):
            return some(self.has_key(choice, name) for choice in keys.options)
        if isinstance(keys, Operation):
            return self.bounded(self._has_computed_key, (keys, name), UNSURE)
        if isinstance(keys, Literal):
            is_enum = not self.primitive(keys)
            return UNSURE if is_enum else YES if keys.text == name else NO
        if isinstance(keys, Instance) and keys.of.kind == "enum":
            return UNSURE
        if self.primitive(keys) == "Number":
            return YES if name.isdecimal() else NO
        return self.fits(self.string(name), keys)

    def _has_computed_key(self, question: tuple[Operation, str]) -> Fit:
        keys, name = question
        rule, operands = keys.rule, keys.operands
        if rule == KEYS:
            return self.has_member(operands[0], name)
        if rule == ALL:
            return every(self.has_key(part, name) for part in operands)
        if isinstance(rule, Declaration):
            return self.has_key(self.expanded(keys), name)
        one: Value = None
        if isinstance(rule, Conditional) and rule.is_filter:
            if isinstance(subject := self.written(rule.checked), Variable):
                offered, one = (
                    keys.bindings.get(subject.of),
                    keys.rebound(subject.of, self.string(name)),
                )
        elif rule == ITEM and (mapping := mapping_of(operands[0])) and mapping.is_filter:
            offered, one = operands[1], Operation(ITEM, (operands[0], self.string(name)))
        if one is not None and (is_offered := self.has_key(offered, name)) == NO:
            return NO
        reduced = self.reduce(one or keys)
        verdict = some(
            self.fits_reduced_key(name, choice)
            if isinstance(choice, Operation)
            else self.has_key(choice, name)
            for choice in options(reduced)
        )
        return verdict if one is None else max(verdict, is_offered)

    def fits_reduced_key(self, name: str, keys: Operation) -> Fit:
        """Like `has_key`, for an operation that cannot be reduced."""
        return UNSURE

    def has_member(self, value: Value, name: str) -> Fit:
        """Whether a name is in `keyof` a type."""
        value = self.reduce(value)
        if value is ANYTHING or value is NEVER:
            return YES
        if isinstance(value, Union):
            return every(self.has_member(choice, name) for choice in value.options)
        if parts := operands_of(value, ALL):
            return some(self.has_member(part, name) for part in parts)
        if isinstance(value, Operation) and isinstance(value.rule, Mapped):
            return self._key_for(value, value.rule, name)[1]
        if value in _KEYLESS or isinstance(value, Function):
            return NO
        member = self.member(value, name)
        if is_present(member):
            return UNSURE if member.is_incomplete else YES
        if isinstance(value, Literal | Tuple):
            return NO
        if not isinstance(value, Instance):
            return UNSURE
        return some(self.has_member(base, name) for base in self.opaque_bases(value))

    def opaque_bases(self, instance: Instance) -> list[Value]:
        """Its ancestors that are no classes, such as `Omit<Base, "id">`."""
        others = [a for a in self.classes.ancestors(instance.of) if not isinstance(a, Instance)]
        return [substitute(other, self.classes.bindings(instance)) for other in others]

    def declared_members(self, owner: Declaration) -> dict[str, Declaration]:
        """By name, what a class and the classes above it give their instances."""
        return self.memoize(self._declared_members, owner, {})

    def _declared_members(self, owner: Declaration) -> dict[str, Declaration]:
        found: dict[str, Declaration] = {}
        for member in self._members_in(self.classes.lineage(owner)):
            is_own = member.kind in ("field", "method") and not member.traits & STATIC
            if is_own and member.name not in _SIGNATURES:
                found.setdefault(member.name, member)
        return found

    def _members_in(self, owners: Sequence[Declaration]) -> Iterator[Declaration]:
        for owner in owners:
            if owner.unit.is_stub and owner.name == "Object":
                continue
            for part in self.classes.parts(owner):
                if part.scope is not None and part.scope.kind == "class":
                    yield from (named[0] for named in part.scope.fill().names.values())

    def keys_of(self, value: Value) -> Value:
        """`keyof` a reduced type that is not generic."""
        if value is ANYTHING or value is NEVER:
            return either(map(self.built_in, ("String", "Number")))
        if isinstance(value, Union):
            first, *others = (self.reduce(Operation(KEYS, [choice])) for choice in value.options)
            for other in others:
                first = either(self._common_key(key, other) for key in options(first))
            return first
        if parts := operands_of(value, ALL):
            return either(self.reduce(Operation(KEYS, [part])) for part in parts)
        if isinstance(value, Operation) and isinstance(rule := value.rule, Mapped):
            keys = self.reduce(self.filled(rule.keys, value.bindings))
            if rule.name is None:
                return keys
            names = (self.filled(rule.name, value.bindings | {rule.key: k}) for k in options(keys))
            return NEVER if keys is NEVER else either(map(self.reduce, names))
        if isinstance(value, Tuple):
            own = [*map(str, range(len(value.items))), "length"]
            return either([*map(self.string, own), self.built_in("Number")])
        if isinstance(value, Instance):
            return either(self._keys_of_instance(value))
        if isinstance(value, Module):
            return either(self._keys_of_module(value))
        return NEVER if value in _KEYLESS or isinstance(value, Function) else None

    def _common_key(self, key: Value, others: Value) -> Value:
        verdict = self.fits(key, others)
        return key if verdict == YES else NEVER if verdict == NO else None

    def _keys_of_instance(self, instance: Instance) -> Iterator[Value]:
        for name, member in self.declared_members(instance.of).items():
            if not member.traits & PRIVATE and not (member.unit.is_stub and name[0] == "$"):
                yield self.string(name)
        for base in self.opaque_bases(instance):
            yield self.reduce(Operation(KEYS, [base]))
        if self.member(instance, STRING_INDEX).found:
            yield self.built_in("String")
        elif self.member(instance, INDEX).found:
            yield self.built_in("Number")

    def _keys_of_module(self, module: Module) -> Iterator[Value]:
        for unit in self.resolver.modules.files(module, "") if module.is_file else ():
            for name, exported in unit.exports.names.items():
                if any(found.space & VALUE for found in exported):
                    yield self.string(name)
            for source in self.resolver.modules.wildcard_sources(unit.exports):
                yield self.reduce(Operation(KEYS, [source]))
        if not module.is_file:
            yield None

    def names_of(self, value: Value) -> list[str]:
        """The names of those of a type's members that are known."""
        keys = options(self.reduce(Operation(KEYS, [value])))
        return [key.text for key in keys if isinstance(key, Literal)]

    def is_optional(self, value: Value, name: str) -> bool:
        """Whether a value of this type may lack a member that the type has."""
        value = self.reduce(value)
        if parts := operands_of(value, ALL):
            having = [part for part in parts if self.has_member(part, name) != NO]
            return all(self.is_optional(part, name) for part in having)
        if isinstance(value, Operation) and isinstance(rule := value.rule, Mapped):
            if rule.optionality or (source := self.source_of(rule)) is None:
                return rule.optionality == "+"
            return self.is_optional(substitute(source, value.bindings), name)
        if isinstance(value, Instance) and name not in self.declared_members(value.of):
            having = [
                base for base in self.opaque_bases(value) if self.has_member(base, name) != NO
            ]
            return all(self.is_optional(base, name) for base in having)
        return any(found.traits & OPTIONAL for found in self.member(value, name).declarations)


def _retyped(member: Resolution, value: Value) -> Resolution:
    declarations = tuple(dict.fromkeys(member.declarations))
    return member._replace(found=(Candidates(declarations, Retyped(value)),), values=())


def _with_this(member: Resolution, part: Value, whole: Value) -> Resolution:
    """In a member of one part of an intersection, the type `this` is all of it."""
    if not isinstance(part, Instance) or len(member.found) != 1:
        return member
    declarations, bindings = member.found[0]
    receivers = {owner: whole for owner, bound in bindings.items() if bound == part}
    if not receivers:
        return member
    return member._replace(found=(Candidates(declarations, {**bindings, **receivers}),))

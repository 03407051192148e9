"""Whether a value of one type can be assigned to another. It decides conditions and overloads."""

import re
from collections.abc import Iterator

from kodine.index.languages.typescript.types.algebra import NO, UNSURE, YES, every, some
from kodine.index.languages.typescript.types.members import mapping_of
from kodine.index.languages.typescript.types.operators import (
    ALL,
    ELEMENT,
    ONE_OF,
    STRING_INDEX,
    Conditional,
)
from kodine.index.languages.typescript.types.signatures import Signature, Signatures
from kodine.index.languages.typescript.types.values import (
    ANYTHING,
    NEVER,
    NON_PRIMITIVE,
    TOP,
    Literal,
    Operation,
    Spread,
    Texts,
    operands_of,
)
from kodine.index.resolver.overloads import Fit
from kodine.index.resolver.values import (
    NULL,
    External,
    Function,
    Instance,
    Module,
    Static,
    Tuple,
    Union,
    Value,
    Variable,
)
from kodine.index.syntax.declarations import OPTIONAL

_MAX_DEPTH = 3
"""Below this many members or type arguments, a type fits if it has the members by name."""
_MAX_COMPARED_MEMBERS = 24
_SAMPLED_MEMBERS = 2
_FITTED_BY_SHAPE = {"Iterable": "[Symbol.iterator]", "PromiseLike": "then", "ArrayLike": "length"}
_GUARDS = ("$Guard", "$ReceiverGuard")


def split_by_template(texts: Texts, text: str) -> tuple[str, ...] | None:
    """What each operand of a template literal type stands for in a string, if that fits."""
    pattern = re.escape(texts.around[0])
    for at, after in enumerate(texts.around[1:], 2):
        is_one_letter = not after and at < len(texts.around)
        pattern += ("(.)" if is_one_letter else "(.*?)") + re.escape(after)
    found = re.fullmatch(pattern, text, re.DOTALL)
    return found and found.groups()


class Fitting(Signatures):
    def fits(self, given: Value, wanted: Value, depth: int = 0) -> Fit:
        if wanted is ANYTHING or wanted is TOP or given is NEVER:
            return YES
        if given is None or wanted is None:
            return YES if self.reduce(wanted) in (ANYTHING, TOP) else UNSURE
        return YES if given == wanted else self.bounded(self._fits, (given, wanted, depth), UNSURE)

    def fits_reduced_key(self, name: str, keys: Operation) -> Fit:
        if isinstance(keys.rule, Texts):
            return NO if split_by_template(keys.rule, name) is None else YES
        if parts := operands_of(keys, ONE_OF):
            return _agreed({self.has_key(part, name) for part in parts})
        return UNSURE

    def _fits(self, question: tuple[Value, Value, int]) -> Fit:
        given, wanted, depth = question
        given = self.reduce(given)
        is_name = isinstance(given, Literal) and self.primitive(given) == "String"
        if is_name and isinstance(wanted, Operation | Union):
            assert isinstance(given, Literal)
            return self.has_key(wanted, given.text)
        wanted = self.reduce(wanted)
        if wanted in (ANYTHING, TOP) or given is NEVER:
            return YES
        if given is None or wanted is None:
            return UNSURE
        if given == wanted or given is ANYTHING:
            return NO if wanted is NEVER and given is ANYTHING else YES
        if isinstance(given, Union):
            return every(self.fits(choice, wanted, depth) for choice in given.options)
        if parts := operands_of(given, ONE_OF):
            return _agreed({self.fits(part, wanted, depth) for part in parts})
        if isinstance(wanted, Union):
            cases = self.cases(given)
            return every(some(self.fits(c, w, depth) for w in wanted.options) for c in cases)
        if parts := operands_of(wanted, ALL):
            return every(self._part_fits(given, part, depth) for part in parts)
        if parts := operands_of(wanted, ONE_OF):
            return _agreed({self.fits(given, part, depth) for part in parts})
        if self.is_generic(given) or self.is_generic(wanted):
            return self._generic_fits(given, wanted, depth)
        return self._plain_fits(given, wanted, depth)

    def is_generic(self, value: Value) -> bool:
        """Whether a reduced type waits for a type parameter, or for something that is unknown."""
        if not isinstance(value, Operation):
            return isinstance(value, Variable)
        if value.rule == ALL:
            return any(map(self.is_generic, value.operands))
        return not (mapping_of(value) or isinstance(value.rule, Texts | Spread))

    def _generic_fits(self, given: Value, wanted: Value, depth: int) -> Fit:
        if isinstance(given, Operation) and isinstance(wanted, Operation):
            one, other = given.rule, wanted.rule
            if isinstance(one, Conditional) and isinstance(other, Conditional) and depth:
                # Libraries compare two such types to tell whether their patterns are the same.
                left = self.reduce(self.filled(one.pattern, given.bindings))
                right = self.reduce(self.filled(other.pattern, wanted.bindings))
                if left is not None and right is not None:
                    return YES if left == right else UNSURE if given.variables else NO
        if self.is_generic(wanted):
            return YES if wanted in operands_of(given, ALL) else UNSURE
        apparent = self.apparent(given)
        is_sure = apparent != given and self.fits(apparent, wanted, depth + 1) == YES
        return YES if is_sure else UNSURE

    def _plain_fits(self, given: Value, wanted: Value, depth: int) -> Fit:
        if wanted is NEVER or wanted == NULL or given == NULL or given is TOP:
            return UNSURE if None in operands_of(given, ALL) else NO
        if isinstance(given, External) or isinstance(wanted, External):
            is_apart = self.primitive(given) or self.primitive(wanted)
            return NO if is_apart and _is_standard(given, wanted) else UNSURE
        if wanted is NON_PRIMITIVE:
            return NO if self.primitive(given) or isinstance(given, Literal) else YES
        parts = operands_of(given, ALL)
        if isinstance(wanted, Literal | Static | Module) or _has_rule(wanted, Texts):
            if isinstance(given, Literal) and isinstance(wanted, Operation):
                return self.fits_reduced_key(given.text, wanted)
            return some(self.fits(part, wanted, depth) for part in parts)
        if isinstance(wanted, Tuple) or _has_rule(wanted, Spread):
            if parts:
                return some(self.fits(part, wanted, depth) for part in parts)
            return self._tuple_fits(given, wanted, depth)
        if isinstance(wanted, Function):
            return self._callable_fits(given, wanted, depth)
        if isinstance(wanted, Instance):
            verdicts = [self._nominal_fits(part, wanted, depth) for part in parts or (given,)]
            if YES in verdicts or None not in verdicts:
                return some(verdict for verdict in verdicts if verdict is not None)
        return every(self._shape_verdicts(given, wanted, depth, is_whole=True))

    def _part_fits(self, given: Value, part: Value, depth: int) -> Fit:
        """Like `fits`, for a base or a part of an intersection, which need share no member."""
        part = self.reduce(part)
        if parts := operands_of(part, ALL):
            return every(self._part_fits(given, inner, depth) for inner in parts)
        verdict = self.fits(given, part, depth)
        is_shape = mapping_of(part) or (isinstance(part, Instance) and not part.of.unit.is_stub)
        if verdict != NO or not is_shape or given == NULL or self.primitive(given):
            return verdict
        return every(self._shape_verdicts(given, part, depth, is_whole=False))

    def _nominal_fits(self, given: Value, wanted: Instance, depth: int) -> Fit | None:
        """None if their classes do not decide it."""
        name = self.classes.library_name(wanted)
        if isinstance(given, Literal):
            given = given.base
        given = self.classes.widen(self.apparent(given))
        if name == "Object" or given is None:
            return UNSURE if given is None else YES
        if name == "Function":
            return YES if self.signatures(given) or self.signatures(given, True) else NO
        if isinstance(given, Instance) and (seen := self.classes.seen_as(given, wanted.of)):
            pairs = (
                zip(seen.arguments, wanted.arguments, strict=False) if depth < _MAX_DEPTH else ()
            )
            return every(self._argument_fits(own, other, depth + 1) for own, other in pairs)
        if isinstance(given, Instance) and given.of.kind == "enum" and self.primitive(wanted):
            return YES if name in ("String", "Number") else NO
        if name in _FITTED_BY_SHAPE:
            return self.has_member(given, _FITTED_BY_SHAPE[name])
        if wanted.of.kind == "enum" or (name and wanted.of.kind == "class"):
            is_open = isinstance(given, Instance) and None in self.classes.ancestors(given.of)
            return UNSURE if is_open else NO
        return None

    def _argument_fits(self, given: Value, wanted: Value, depth: int) -> Fit:
        """It is not known in which direction a type parameter varies, so either will do."""
        if given is None or wanted is None:
            return YES
        verdict = self.fits(given, wanted, depth)
        return UNSURE if verdict == NO and self.fits(wanted, given, depth) == YES else verdict

    def _tuple_fits(self, given: Value, wanted: Value, depth: int) -> Fit:
        if not isinstance(given, Tuple):
            return UNSURE if _has_rule(given, Spread) else NO
        if (pairs := self.paired_items(wanted, given)) is None:
            return NO
        return every(self.fits(own, other, depth) for other, own in pairs)

    def paired_items(self, wanted: Value, given: Tuple) -> list[tuple[Value, Value]] | None:
        """Each item of a tuple type with what a tuple has there. None if their lengths differ."""
        if isinstance(wanted, Tuple):
            is_as_long = len(wanted.items) == len(given.items)
            return list(zip(wanted.items, given.items, strict=True)) if is_as_long else None
        assert isinstance(wanted, Operation) and isinstance(wanted.rule, Spread)
        first, last, items = wanted.rule.places[0], wanted.rule.places[-1], given.items
        end = len(items) - len(wanted.operands[last + 1 :])
        if end < first:
            return None
        middle = [(wanted.operands[first], Tuple(items[first:end]))] if first == last else []
        before = zip(wanted.operands[:first], items, strict=False)
        return [*before, *middle, *zip(wanted.operands[last + 1 :], items[end:], strict=True)]

    def _callable_fits(self, given: Value, wanted: Value, depth: int) -> Fit:
        for constructs in (False, True):
            if needed := self.signatures(wanted, constructs):
                offered = self.signatures(given, constructs)
                if not offered and None in operands_of(given, ALL):
                    return UNSURE
                return some(self._signature_fits(each, needed[-1], depth) for each in offered)
        return YES

    def _signature_fits(self, given: Signature, wanted: Signature, depth: int) -> Fit:
        required = [p for p in given.parameters if not (p.is_optional or p.is_variadic)]
        gathers = any(parameter.is_variadic for parameter in wanted.parameters)
        if len(required) > len(wanted.parameters) and not gathers:
            return NO
        if depth >= _MAX_DEPTH or (result := self.reduce(self.result_type(wanted))) in (NULL, None):
            return YES
        is_guard = self.classes.library_name(result) in _GUARDS
        if given.made is None and given.function and given.function.type is None:
            # A lambda's result may depend on the very overload that is being chosen.
            return NO if is_guard else YES
        own = self.reduce(self.result_type(given))
        if given.type_parameters and not self.is_generic(result):
            own = self.result_type(given.bound(dict.fromkeys(given.type_parameters, ANYTHING)))
        return self.fits(own, result, depth + 1)

    def _shape_verdicts(
        self, given: Value, wanted: Value, depth: int, is_whole: bool
    ) -> Iterator[Fit]:
        """The verdicts on the parts of an object type, the cheapest first."""
        is_object = not self.primitive(given) and not isinstance(given, Literal)
        if isinstance(wanted, Instance):
            members = self.declared_members(wanted.of)
            names = list(members)
            required = [name for name in names if not members[name].traits & OPTIONAL]
            is_indexed = bool(self.member(wanted, STRING_INDEX).found)
        else:
            names = self.names_of(wanted)
            required = [name for name in names if not self.is_optional(wanted, name)]
            is_indexed = not names and self.has_member(wanted, " ") == YES
        takes_any_key = bool(required) and self.has_member(given, " ") == YES
        for name in required:
            # An index signature does not promise that any one member is there.
            yield NO if takes_any_key and not self.member(given, name).found else YES
            yield self.has_member(given, name)
            yield NO if self.is_optional(given, name) else YES
        yield self._callable_fits(given, wanted, depth)
        if is_indexed:
            yield self._items_fit(given, wanted, depth) if is_object else NO
        for base in self.opaque_bases(wanted) if isinstance(wanted, Instance) else ():
            yield YES if base is None else self._part_fits(given, base, depth)
        if depth >= _MAX_DEPTH or not names:
            return
        own = self.names_of(given) if is_object and len(required) < len(names) else []
        common = list(dict.fromkeys([*required, *(name for name in own if name in names)]))
        if not common and not self.signatures(wanted) and not is_indexed:
            # A type whose members are all optional takes only what has one of them, or has none.
            has_others = own or not is_object or isinstance(given, Function)
            has_more = isinstance(wanted, Instance) and self.opaque_bases(wanted)
            yield NO if has_others and is_whole and not has_more else YES
        for name in common[:_MAX_COMPARED_MEMBERS]:
            yield self._member_fits(given, wanted, name, depth)

    def _member_fits(self, given: Value, wanted: Value, name: str, depth: int) -> Fit:
        needed = self.member_type(wanted, name)
        if needed is ANYTHING or needed is TOP:
            return YES
        own = self.member_type(given, name)
        # Unions do not keep track of null, so it is taken to fit any member.
        return YES if own == NULL else self.fits(own, needed, depth + 1)

    def _items_fit(self, given: Value, wanted: Value, depth: int) -> Fit:
        needed = self.reduce(self.member_type(wanted, STRING_INDEX))
        if needed is ANYTHING:
            return YES
        if isinstance(given, Function | Tuple) or self.classes.library_name(given):
            return NO
        # The members of a table are alike, and each may take a whole file to work out. So a few
        # stand for all, and a table inside another type is taken on trust.
        if needed is TOP or (depth and needed is not NEVER):
            return YES
        names = self.names_of(given)[:_SAMPLED_MEMBERS]
        return every(self.fits(self.member_type(given, n), needed, depth + 1) for n in names)

    def element_of(self, value: Value) -> Value:
        return self.reduce(Operation(ELEMENT, [value]))


def _has_rule(value: Value, kind: type) -> bool:
    return isinstance(value, Operation) and isinstance(value.rule, kind)


def _is_standard(*values: Value) -> bool:
    return any(isinstance(value, External) and value.is_standard for value in values)


def _agreed(verdicts: set[Fit]) -> Fit:
    return verdicts.pop() if len(verdicts) == 1 else UNSURE

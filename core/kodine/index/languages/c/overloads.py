"""How arguments convert in C++, and which overload a call means."""

from collections.abc import Sequence

from kodine.index.languages.c.binder import CONVERSION, inner_node
from kodine.index.languages.c.constness import Constness
from kodine.index.languages.c.pointers import POINTER
from kodine.index.resolver.lenient_overloads import LenientOverloads
from kodine.index.resolver.overloads import Fit, Overloads
from kodine.index.resolver.values import NULL, Bindings, Instance, Value
from kodine.index.syntax.binder import part_of_type
from kodine.index.syntax.declarations import CALLABLE_KINDS, Declaration
from kodine.index.syntax.expressions import ANY, Call
from kodine.index.syntax.syntax_facts import syntax_fact

_TEXTS = ("string", "string_view", "path")
_CONTAINERS = ("vector", "deque", "list", "set", "unordered_set", "map", "unordered_map")


@syntax_fact(False, kinds=("constructor",))
def is_explicit(constructor: Declaration) -> bool:
    return part_of_type(inner_node(constructor), "explicit_function_specifier") is not None


class _BuiltInConversions(Overloads):
    def conversion(self, given: str, wanted: str) -> Fit | None:
        if given == wanted:
            return None
        if _is_number(wanted):
            is_test = wanted == "$bool" and given in (POINTER, NULL.name)
            return Fit.CONVERTED if _is_number(given) or is_test else Fit.NO if given else None
        if given == "$int" and wanted == POINTER:
            return Fit.UNSURE
        is_text = given in (POINTER, "string", NULL.name) and wanted in ("string", "string_view")
        is_path = wanted == "path" and given in (POINTER, "string", "string_view")
        return Fit.CONVERTED if is_text or is_path else None

    def is_closed(self, library_class: str) -> bool:
        return library_class.startswith("$")


class COverloads(LenientOverloads, _BuiltInConversions):
    def choose(
        self, overloads: Sequence[Declaration], bindings: Bindings, call: Call
    ) -> Sequence[Declaration]:
        if any(overload.kind not in CALLABLE_KINDS for overload in overloads):
            # The branches of a conditional declare it as different things.
            return overloads
        tied = super().choose(overloads, bindings, call)
        if len(tied) < 2 or any(overload.unit.is_stub for overload in tied):
            return tied
        return Constness(self._resolver).choose(tied, call)

    def fit(self, given: Value, wanted: Value, depth: int = 0) -> Fit:
        if isinstance(given, Instance) and isinstance(wanted, Instance) and given != wanted:
            if given.of.name == wanted.of.name == POINTER and _points_to_void(wanted):
                return Fit.CONVERTED
            if given.of.kind == "enum" and _is_number(wanted.of.name):
                return Fit.CONVERTED
        return super().fit(given, wanted, depth)

    def _library_takes(self, given: Value, wanted: Instance) -> bool:
        """Whether a class of the standard library may be made from a value of another class."""
        name, classes = wanted.of.name, self._resolver.classes
        if self.is_closed(name) or name in _TEXTS or name in _CONTAINERS:
            return False
        if name != "span" or not isinstance(given, Instance):
            return True
        if not given.of.unit.is_stub:
            return bool(classes.member_of(given, "data", ANY).found) or classes.has_unseen_ancestor(
                given.of
            )
        element = (
            "$char"
            if given.of.name in _TEXTS
            else classes.library_name(next(iter(given.arguments), None))
        )
        own = classes.library_name(next(iter(wanted.arguments), None))
        return not _is_number(given.of.name) and not (
            "$char" in (element, own) and element != own and element and own
        )

    def may_convert(self, given: Value, wanted: Value) -> bool:
        classes = self._resolver.classes
        if isinstance(given, Instance) and any(
            classes.declared_in(owner, CONVERSION) for owner in classes.lineage(given.of)
        ):
            return True
        if not isinstance(wanted, Instance):
            return True
        if wanted.of.unit.is_stub:
            return self._library_takes(given, wanted)
        # One declared conversion cannot lead to another.
        plain = _BuiltInConversions(self._resolver)
        return any(
            len([p for p in made.opened().parameters if not p.is_optional])
            <= 1
            <= len(made.parameters)
            and not is_explicit(made)
            and plain.fit(given, self._resolver.evaluate(made.parameters[0].type)) != Fit.NO
            for made in classes.constructors(wanted.of)
        )


def _is_number(library_class: str) -> bool:
    return library_class.startswith("$") and library_class not in (POINTER, "$void")


def _points_to_void(pointer: Instance) -> bool:
    return any(isinstance(to, Instance) and to.of.name == "$void" for to in pointer.arguments)

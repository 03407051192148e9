"""How the arguments of a C# call fit its parameters."""

from kodine.index.languages.csharp.binder import CONVERSION
from kodine.index.resolver.lenient_overloads import LenientOverloads
from kodine.index.resolver.overloads import Fit
from kodine.index.resolver.values import External, Instance, Resolution, Value
from kodine.index.syntax.expressions import Call

_REALS = ("Single", "Double", "Decimal")
_WIDER = {
    "SByte": ("Int16", "Int32", "Int64", *_REALS),
    "Byte": ("Int16", "UInt16", "Int32", "UInt32", "Int64", "UInt64", *_REALS),
    "Char": ("UInt16", "Int32", "UInt32", "Int64", "UInt64", *_REALS),
    "Int16": ("Int32", "Int64", *_REALS),
    "UInt16": ("Int32", "UInt32", "Int64", "UInt64", *_REALS),
    "Int32": ("Int64", *_REALS),
    "UInt32": ("Int64", "UInt64", *_REALS),
    "Int64": _REALS,
    "UInt64": _REALS,
    "Single": ("Double",),
    "Double": (),
    "Decimal": (),
}


class CSharpOverloads(LenientOverloads):
    """Knows the conversions between numbers, and those that a class declares."""

    single_method_lambdas = True
    closed_classes = frozenset({*_WIDER, "Boolean", "String", "StringBuilder", "Array"})

    def conversion(self, given: str, wanted: str) -> Fit | None:
        if given not in _WIDER or wanted not in _WIDER:
            return None
        if given == wanted or wanted in _WIDER[given]:
            return Fit.SUBTYPE
        # A constant may be narrowed.
        return Fit.CONVERTED if given == "Int32" and wanted != "Char" else Fit.NO

    def may_convert(self, given: Value, wanted: Value) -> bool:
        classes = self._resolver.classes
        sides = [side.of for side in (given, wanted) if isinstance(side, Instance)]
        is_span = isinstance(wanted, Instance) and wanted.of.name.endswith(("Span", "Memo"))
        return is_span or any(classes.declared_in(side, CONVERSION) for side in sides)

    def surely_takes(self, methods: Resolution, call: Call) -> bool:
        """Whether all the arguments are known to fit one of them."""
        return any(
            Fit.UNSURE not in self._candidate(method, bindings, call).fits
            for overloads, bindings in methods.found
            for method in self.choose(overloads, bindings, call)
        )

    def mixes_library_types(self, methods: Resolution, call: Call) -> bool:
        """Whether each of them is given one library's type where it wants another."""
        candidates = (
            self._candidate(method, bindings, call)
            for overloads, bindings in methods.found
            for method in self.choose(overloads, bindings, call)
        )
        return all(any(map(_are_two_library_types, c.given, c.wanted)) for c in candidates)


def _are_two_library_types(given: Value, wanted: Value) -> bool:
    sides = (given, wanted)
    return given != wanted and all(isinstance(v, External) and v.is_instance for v in sides)

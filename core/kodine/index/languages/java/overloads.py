"""Java's conversions between primitives and their boxes."""

from kodine.index.resolver.overloads import Fit, Overloads
from kodine.index.resolver.values import NULL

_BOXES = {
    "$boolean": "Boolean",
    "$char": "Character",
    "$byte": "Byte",
    "$short": "Short",
    "$int": "Integer",
    "$long": "Long",
    "$float": "Float",
    "$double": "Double",
}
_UNBOXED = {box: primitive for primitive, box in _BOXES.items()}
_NUMBERS = ("$byte", "$short", "$int", "$long", "$float", "$double")


class JavaOverloads(Overloads):
    """Prefers an overload that needs no boxing."""

    single_method_lambdas = True
    closed_classes = frozenset(
        {*_BOXES, *_UNBOXED, "String", "StringBuilder", "Class", "Optional", "$Array"}
    )

    def conversion(self, given: str, wanted: str) -> Fit | None:
        if given in _BOXES and wanted in _BOXES:
            return Fit.SUBTYPE if _widens(given, wanted) else Fit.NO
        if given in _BOXES:
            is_number = wanted == "Number" and given in _NUMBERS
            boxes = is_number or wanted in (_BOXES[given], "Object", "Comparable", "Serializable")
            return Fit.CONVERTED if boxes else Fit.NO
        if wanted in _BOXES:
            unboxes = given != NULL.name and _widens(_UNBOXED.get(given, ""), wanted)
            return Fit.CONVERTED if unboxes else Fit.NO
        return None


def _widens(given: str, wanted: str) -> bool:
    if given == "$char" and wanted != given:
        given = "$int"
    return given == wanted or (given in _NUMBERS and wanted in _NUMBERS[_NUMBERS.index(given) :])

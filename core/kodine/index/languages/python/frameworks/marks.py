"""What pytest's decorators say about a function: that it is a fixture, or who fills a parameter."""

import re
from collections.abc import Iterator
from typing import Literal

from kodine.index.languages.python.frameworks.calls import WrittenCall, call_at, strings_in
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import DECORATED, Declaration
from kodine.index.syntax.syntax_facts import syntax_fact

FIXTURE_DECORATORS = ("fixture", "yield_fixture")

Supplier = Literal["fixture", "decorator", "unknown"]


@syntax_fact("", kinds=("function", "method", "variable"))
def fixture_name(symbol: Declaration) -> str:
    """The name by which tests ask for it. Empty if it is no fixture."""
    if symbol.kind != "variable" and not symbol.traits & DECORATED:
        return ""
    mark = _fixture_mark(symbol)
    return "" if mark is None else mark.text_of("name").strip("'\"") or symbol.name


@syntax_fact(False, kinds=("function", "method", "variable"))
def is_autouse(symbol: Declaration) -> bool:
    mark = _fixture_mark(symbol)
    return mark is not None and mark.text_of("autouse") not in ("", "False")


@syntax_fact(False, kinds=("function", "method"))
def is_step(function: Declaration) -> bool:
    """Whether it is a step of pytest-bdd, whose parameters are fixtures or parts of its text."""
    return any(mark.name in ("given", "when", "then", "step") for mark in _decorators(function))


def supplier(function: Declaration, name: str) -> Supplier:
    """Who gives a test the argument of this name."""
    names = [parameter.name for parameter in function.opened().parameters]
    patches, is_unknown = 0, False
    for mark in _marks_around(function):
        if mark.name == "parametrize":
            written = strings_in(mark.unit, mark.argument(0, "argnames"))
            if written is None:
                is_unknown = True
            elif name in re.findall(r"\w+", " ".join(written)):
                if not is_indirect(mark, name):
                    return "decorator"
                # A name among several in one string cannot be renamed along with a fixture.
                return "fixture" if name in written else "unknown"
        elif mark.name == "given":
            if name in mark.keywords or name in names[::-1][: len(mark.arguments)]:
                return "decorator"
        elif mark.name == "patch" or mark.callee.endswith("patch.object"):
            patches += mark.argument(1 if mark.name == "patch" else 2, "new") is None
    if name in names[:patches]:
        return "decorator"
    return "unknown" if is_unknown else "fixture"


def is_indirect(parametrize: WrittenCall, name: str) -> bool:
    """Whether the values go to the fixture of this name, and not to the test itself."""
    indirect = parametrize.argument(2, "indirect")
    if parametrize.unit.source.text(indirect) == "True":
        return True
    return name in (strings_in(parametrize.unit, indirect) or ())


def _fixture_mark(symbol: Declaration) -> WrittenCall | None:
    if symbol.kind == "variable" and (value := symbol.node.child_by_field_name("right")):
        # As in `cart = pytest.fixture(scope="module")(make_cart)`.
        while value.type == "call" and parts(value)[0].type == "call":
            value = parts(value)[0]
        marks = [call_at(symbol.unit, value)] if value.type == "call" else []
    else:
        marks = _decorators(symbol)
    return next((mark for mark in marks if mark.name in FIXTURE_DECORATORS), None)


def _decorators(symbol: Declaration) -> list[WrittenCall]:
    if not symbol.traits & DECORATED:
        return []
    written = (first_part(part) for part in parts(symbol.node) if part.type == "decorator")
    return [call_at(symbol.unit, node) for node in written if node is not None]


def _marks_around(function: Declaration) -> Iterator[WrittenCall]:
    """Its own decorators, those of its classes, and every `pytestmark` that it is under."""
    yield from _decorators(function)
    for scope in function.parent.outwards():
        if scope.owner is not None:
            yield from _decorators(scope.owner)
        for variable in scope.names.get("pytestmark", ()):
            if (value := variable.node.child_by_field_name("right")) is not None:
                listed = parts(value) if value.type in ("list", "tuple") else [value]
                yield from (call_at(function.unit, node) for node in listed)

"""What pytest's decorators say about a function: that it is a fixture, or who fills a parameter."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tree_sitter import Node

from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import DECORATED, Declaration
from kodine.index.syntax.syntax_facts import syntax_fact
from kodine.index.syntax.unit import SourceUnit

FIXTURE_DECORATORS = ("fixture", "yield_fixture")

Supplier = Literal["fixture", "decorator", "unknown"]


class Mark(NamedTuple):
    """A decorator or a call, as it is written."""

    unit: SourceUnit
    callee: str
    arguments: list[Node]
    keywords: dict[str, Node]

    @property
    def name(self) -> str:
        """The last part of the callee, under the name that it had before any import."""
        originals = (found.original for found in self.unit.scope.names.get(self.callee, ()))
        return next(originals, "") or self.callee.rpartition(".")[2]

    def argument(self, place: int, keyword: str) -> Node | None:
        return self.arguments[place] if place < len(self.arguments) else self.keywords.get(keyword)

    def text_of(self, keyword: str) -> str:
        return self.unit.source.text(self.keywords.get(keyword))


def mark_at(unit: SourceUnit, node: Node) -> Mark:
    """Reads a decorator's expression. A variable of the file stands for the call that it holds."""
    text = unit.source.text
    for variable in unit.scope.names.get(text(node), ()) if node.type == "identifier" else ():
        node = variable.node.child_by_field_name("right") or node
    if node.type != "call":
        return Mark(unit, text(node), [], {})
    given = parts(node.child_by_field_name("arguments"))
    keywords = {text(first_part(a)): parts(a)[-1] for a in given if a.type == "keyword_argument"}
    arguments = [argument for argument in given if argument.type != "keyword_argument"]
    return Mark(unit, text(first_part(node)), arguments, keywords)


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


def strings_in(unit: SourceUnit, node: Node | None) -> list[str] | None:
    """The text of a string, or of each in a list. None unless all are plain strings."""
    if node is None:
        return []
    if node.type == "string":
        is_plain = all(part.type != "interpolation" for part in parts(node))
        return ["".join(map(unit.source.text, parts(node)[1:-1]))] if is_plain else None
    if node.type not in ("list", "tuple", "expression_list", "parenthesized_expression"):
        return None
    inner = [strings_in(unit, item) for item in parts(node)]
    return None if None in inner else [text for texts in inner for text in texts or ()]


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


def is_indirect(parametrize: Mark, name: str) -> bool:
    """Whether the values go to the fixture of this name, and not to the test itself."""
    indirect = parametrize.argument(2, "indirect")
    if parametrize.unit.source.text(indirect) == "True":
        return True
    return name in (strings_in(parametrize.unit, indirect) or ())


def _fixture_mark(symbol: Declaration) -> Mark | None:
    if symbol.kind == "variable" and (value := symbol.node.child_by_field_name("right")):
        # As in `cart = pytest.fixture(scope="module")(make_cart)`.
        while value.type == "call" and parts(value)[0].type == "call":
            value = parts(value)[0]
        marks = [mark_at(symbol.unit, value)] if value.type == "call" else []
    else:
        marks = _decorators(symbol)
    return next((mark for mark in marks if mark.name in FIXTURE_DECORATORS), None)


def _decorators(symbol: Declaration) -> list[Mark]:
    if not symbol.traits & DECORATED:
        return []
    written = (first_part(part) for part in parts(symbol.node) if part.type == "decorator")
    return [mark_at(symbol.unit, node) for node in written if node is not None]


def _marks_around(function: Declaration) -> Iterator[Mark]:
    """Its own decorators, those of its classes, and every `pytestmark` that it is under."""
    yield from _decorators(function)
    for scope in function.parent.outwards():
        if scope.owner is not None:
            yield from _decorators(scope.owner)
        for variable in scope.names.get("pytestmark", ()):
            if (value := variable.node.child_by_field_name("right")) is not None:
                listed = parts(value) if value.type in ("list", "tuple") else [value]
                yield from (mark_at(function.unit, node) for node in listed)

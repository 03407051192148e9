"""The expressions that TypeScript adds to the shared ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.expressions import Call, Expr, Operator

CALL, CONSTRUCT, INDEX, STRING_INDEX = "()", "new()", "[]", "[string]"
"""The names under which signatures that have none are kept."""
SPREAD = "..."
"""The start of the keyword under which a JSX element's call keeps a spread attribute."""

ASYNC, GENERATOR = 1 << 16, 1 << 17
"""Traits of functions whose results are not what their return statements give."""

ALL, KEYS, ITEM = "&", "keyof", "[]"
AWAITED, ELEMENT, WIDENED = "await", "for of", "let"
ONE_OF = "one of"
"""Unlike a union, it is just one of its operands, and we cannot tell which."""


@dataclass(slots=True, eq=False)
class Constant(Operator):
    """A literal of a library class. With no class, one of the types that a keyword names."""

    text: str
    library_class: str = ""


@dataclass(slots=True, eq=False)
class EnumMember(Operator):
    member: Declaration


@dataclass(slots=True, eq=False)
class Applied(Operator):
    """One of the operators above, such as `KEYS`, with its operands."""

    rule: str
    operands: Sequence[Expr]


@dataclass(slots=True, eq=False)
class Template(Operator):
    """A type such as `on${Name}`. It has one text more than it has operands."""

    texts: Sequence[str]
    operands: Sequence[Expr]


@dataclass(slots=True, eq=False)
class Variadic(Operator):
    """A tuple type in which the items at the places in `spread` stand for any number."""

    spread: Sequence[int]
    operands: Sequence[Expr]


@dataclass(slots=True, eq=False)
class Rest(Operator):
    """The type of each argument that a rest parameter of the type `of` takes."""

    of: Expr


@dataclass(slots=True, eq=False)
class FunctionType(Operator):
    outer: Sequence[Declaration]
    """The type parameters around it that it uses."""
    signature: Declaration


@dataclass(slots=True, eq=False)
class Conditional(Operator):
    """`checked extends pattern ? then : otherwise`."""

    outer: Sequence[Declaration]
    checked: Expr
    pattern: Expr
    then: Expr
    otherwise: Expr
    inferred: Sequence[Declaration]
    is_filter: bool
    """It gives either `never` or what it checks, as `Exclude` does."""


@dataclass(slots=True, eq=False)
class Mapped(Operator):
    """`{ [key in keys as name]: template }`."""

    outer: Sequence[Declaration]
    key: Declaration
    keys: Expr
    name: Expr
    template: Expr
    optionality: Literal["", "+", "-"]
    keeps_names: bool
    """Its `as` clause, if it has one, only leaves keys out."""
    is_filter: bool
    """Its template gives either `never` or the key."""


@dataclass(slots=True, eq=False)
class Wanted(Operator):
    """The type that a call wants for an argument, or that a JSX element wants for its props."""

    call: Call
    place: int | str
    horizon: Declaration | None
    """The function or object literal that asks. Nothing that depends on it is inferred from."""
    context: Expr
    """The type that is wanted of the call's own result."""


@dataclass(slots=True, eq=False)
class Filled(Operator):
    """Those options of the type `context` of which a key or an attribute may fill a member."""

    context: Expr
    constants: Mapping[str, Expr]
    """The keys beside it that have a constant value."""
    name: str


@dataclass(slots=True, eq=False)
class RestOf(Operator):
    """The tuple of a function type's parameters, from one place on."""

    function: Expr
    place: int


@dataclass(slots=True, eq=False)
class Test(Operator):
    """What a condition has shown of a value."""

    kind: Literal["is", "typeof", "has", "equals", "truthy"]
    holds: bool
    name: str = ""
    """The member that is tested, if any, or the word that `typeof` gave."""
    operands: Sequence[Expr] = ()
    """The type for `is`. For `equals`, the values of which the member has one."""


@dataclass(slots=True, eq=False)
class Narrowed(Operator):
    """The value of a path such as `a.b`, after these tests."""

    value: Expr
    tests: Sequence[Expr]


@dataclass(slots=True, eq=False)
class Selected(Operator):
    """The result of an array's `filter` or `find`, whose items have passed these tests."""

    call: Expr
    tests: Sequence[Expr]


@dataclass(slots=True, eq=False)
class Spreading(Operator):
    """What is spread into an object literal, where it overrides the keys before it."""

    value: Expr
    earlier_keys: Sequence[str]


def element(iterable: Expr) -> Expr:
    return Applied(ELEMENT, [iterable])


def awaited(promise: Expr) -> Expr:
    return Applied(AWAITED, [promise])

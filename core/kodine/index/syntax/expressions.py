"""The expressions that a binder turns syntax into, and that the resolver evaluates.

Values and types share them: a type stands for an instance of itself. They are compared by
identity, and None is an expression of which nothing is known.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

if TYPE_CHECKING:
    from kodine.index.syntax.declarations import Declaration
    from kodine.index.syntax.unit import SourceUnit

# Name spaces, as bits. A name finds only the declarations that share one with it.
VALUE, TYPE, METHOD = 1, 2, 4
ANY = VALUE | TYPE | METHOD

TRAILING = "<last>"
"""The keyword of an argument that fills the last parameter, whatever that is called."""


@dataclass(slots=True, eq=False)
class Site:
    """Where a name is written, for a language whose scoping depends on that."""

    unit: SourceUnit
    offset: int
    call: Call | None = None
    """The call that the name is the callee of."""
    type_arguments: int = 0
    qualifier: str = ""
    """What stands before a member, joined by dots, if it is made of names alone."""
    facts: Mapping[str, Any] | None = None
    """In a summary, the values of its language's syntax facts."""


@dataclass(slots=True, eq=False)
class Name:
    """Looked up from the scope around `offset` outwards."""

    name: str
    unit: SourceUnit
    offset: int
    space: int = ANY
    site: Site | None = None


@dataclass(slots=True, eq=False)
class Member:
    of: Expr
    name: str
    space: int = ANY
    site: Site | None = None


@dataclass(slots=True, eq=False)
class Import:
    """The module that this text names."""

    module: str
    unit: SourceUnit


@dataclass(slots=True, eq=False)
class Call:
    callee: Expr
    arguments: Sequence[Expr] = ()
    keywords: Mapping[str, Expr] = field(default_factory=dict)
    type_arguments: Sequence[Expr] = ()
    constructs: bool = False
    is_incomplete: bool = False
    """The number of arguments is unknown, as with a spread or a method reference."""


@dataclass(slots=True, eq=False)
class Keyword:
    """The parameter that a named argument fills."""

    call: Call
    name: str
    site: Site | None = None


@dataclass(slots=True, eq=False)
class Type:
    """An instance of the class, alias or type parameter that `of` names."""

    of: Expr
    arguments: Sequence[Expr] = ()


@dataclass(slots=True, eq=False)
class Builtin:
    """An instance of a class in the language's library stub, whatever the file has in scope."""

    name: str
    arguments: Sequence[Expr] = ()


@dataclass(slots=True, eq=False)
class Null:
    """The absent value. It fits any reference and adds nothing to a union."""


@dataclass(slots=True, eq=False)
class Declared:
    """What a declaration stands for, be it a lambda or a class with no name."""

    declaration: Declaration


@dataclass(slots=True, eq=False)
class This:
    """An instance of this class. As a type, it becomes the receiver's class."""

    owner: Declaration
    is_type: bool = False


@dataclass(slots=True, eq=False)
class Super:
    owner: Declaration


@dataclass(slots=True, eq=False)
class ClassOf:
    instance: Expr


@dataclass(slots=True, eq=False)
class Either:
    """A union. It can serve for an intersection too, since members are sought in every part."""

    options: Sequence[Expr]


@dataclass(slots=True, eq=False)
class First:
    """The first of these that is known."""

    options: Sequence[Expr]


@dataclass(slots=True, eq=False)
class Promoted:
    """The result of arithmetic: the first library class of `ladder` that an operand has."""

    operands: Sequence[Expr]
    ladder: Mapping[str, str]
    """From an operand's class to the result's."""


@dataclass(slots=True, eq=False)
class Items:
    """A tuple."""

    items: Sequence[Expr]


@dataclass(slots=True, eq=False)
class Item:
    """One place of a tuple, or `otherwise` if `of` is no tuple."""

    of: Expr
    index: int
    otherwise: Expr = None


@dataclass(slots=True, eq=False)
class Expected:
    """The type that a call wants for one argument."""

    call: Call
    place: int | str


@dataclass(slots=True, eq=False)
class SignaturePart:
    """The type of one of a function type's parameters, of its result or of its receiver."""

    function: Expr
    part: int | Literal["result", "receiver"] = "result"


@dataclass(slots=True, eq=False)
class Lazy:
    """Most expressions are never asked about, so they are made on demand."""

    make: Callable[[], Expr]


@dataclass(slots=True, eq=False)
class Inferred:
    """In a summary, what a function's body gives. Whoever evaluates it depends on that body."""

    unit: SourceUnit
    part: int
    place: int


@dataclass(slots=True, eq=False)
class Computed:
    """A value that takes a rule of one language to work out.

    For a summary to hold it, `work` must be a `partial` of a module's function.
    """

    work: Callable[[Any], Any]
    """It takes the resolver, which this layer does not know, and gives a value or a resolution."""


class Operator:
    """The base of the expressions that one language adds, and that its `Types` evaluates."""

    __slots__ = ()


Expr: TypeAlias = (
    Name
    | Member
    | Import
    | Call
    | Keyword
    | Type
    | Builtin
    | Null
    | Declared
    | This
    | Super
    | ClassOf
    | Either
    | First
    | Promoted
    | Items
    | Item
    | Expected
    | SignaturePart
    | Lazy
    | Inferred
    | Computed
    | Operator
    | None
)


def invoke(receiver: Expr, method: str) -> Call:
    """A call that the language makes unseen, such as to an iterator."""
    return Call(Member(receiver, method), is_incomplete=True)


@dataclass(slots=True)
class Use:
    """What one identifier does."""

    expression: Expr
    call: Call | None = None
    """The call that it is the callee of."""
    is_import: bool = False
    context: Expr = None
    """For a function used as a value, the function type that picks its overload."""

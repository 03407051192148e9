"""Declarations, and the scopes that hold them. A scope is read only when it is first needed."""

from __future__ import annotations

from bisect import bisect_right, insort
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from kodine.index.facts import DeclarationKind
from kodine.index.syntax.expressions import ANY, Expr

if TYPE_CHECKING:
    from tree_sitter import Node

    from kodine.index.syntax.unit import SourceUnit

CLASS_KINDS = frozenset({"class", "interface", "enum"})
CALLABLE_KINDS = frozenset({"function", "method", "constructor"})

# Traits, as bits.
STATIC = 1
ABSTRACT = 2
PRIVATE = 4
"""No subclass can override it."""
PUBLIC = 8
"""Code outside the project may use it."""
DECORATED = 16
PROPERTY = 32
"""A function that is read like a field."""
OVERLOAD = 64
"""One signature of a function whose body is declared apart."""
ASSIGNED = 128
"""A field that an assignment inside a method brings into being."""
UNLISTED = 256
"""Left out of outlines."""
STANDS_FOR_TYPES = 512
"""A variable that acts as a type parameter."""
OPTIONAL = 1024
"""A member that a value of its type may lack."""
UNNAMEABLE = 2048
"""A parameter that no named argument can fill, such as a variadic one."""


class Parameter(NamedTuple):
    name: str
    type: Expr
    """Of each argument, if it is variadic."""
    is_optional: bool = False
    is_variadic: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Declaration:
    """One place where a name is declared, in a parsed file or in a summary."""

    name: str
    """Empty for a lambda, a function type, or a class with no name."""
    kind: DeclarationKind
    unit: SourceUnit
    parent: Scope
    _token: Node | None
    _node: Node | None
    space: int = ANY
    traits: int = 0
    type: Expr = None
    """As declared. For a function the result, for a type parameter the bound."""
    value: Expr = None
    """What is assigned or imported. For a lambda, the function type that its place asks for.
    For a type parameter, its default."""
    alias: Expr = None
    """What it stands for when it is used as a type."""
    also: Expr = None
    """A second thing that its name refers to, as in `{x}`."""
    receiver: Expr = None
    """The class that it is a member of, if it is declared outside that class."""
    receiver_name: str = ""
    """That class as it is written, to qualify the member's name."""
    original: str = ""
    """For an import under another name, the name that it has where it comes from."""
    scope: Scope | None = None
    bases: Sequence[Expr] = ()
    base_names: Sequence[str] = ()
    type_parameters: Sequence[Declaration] = ()
    parameters: Sequence[Parameter] = ()
    """Without the receiver."""
    this_type: Expr = None
    """The receiver that a function type promises its body."""
    returned: list[Expr] | None = None
    visible_from: int = 0
    certain_until: int = 1 << 30
    """The end of the block that assigns it. Up to there it hides earlier assignments."""
    first: Declaration | None = None
    """The earlier declaration that this one continues."""
    offset: int = 0
    """Of its name."""
    start: int = 0
    end: int = 0
    """With `start`, the offsets around all of it, decorators included."""
    node_type: str = ""
    facts: Mapping[str, Any] | None = None
    """In a summary, the values of its language's syntax facts."""
    number: int = -1
    """In a summary, its entry. That stays the same for as long as its part's digest does."""

    def __post_init__(self) -> None:
        if self._token is not None and self._node is not None:
            self.place(self._token, self._node)

    @property
    def token(self) -> Node:
        """The node of its name. For a declaration of a summary, this parses the file."""
        return self._token or self.unit.nodes_of(self)[0]

    @property
    def node(self) -> Node:
        """The node of all of it. For a declaration of a summary, this parses the file."""
        return self._node or self.unit.nodes_of(self)[1]

    @property
    def line(self) -> int:
        return self.unit.source.position(self.offset)[0]

    def place(self, token: Node, node: Node) -> None:
        self._token, self._node = token, node
        self.offset, self.node_type = token.start_byte, node.type
        self.start, self.end = node.byte_range

    def drop_nodes(self) -> None:
        self._token = self._node = None

    @property
    def symbol(self) -> Declaration:
        """The one declaration that stands for all those of the same thing."""
        return self.first or self

    @property
    def owner(self) -> Declaration | None:
        """The class that it is declared in."""
        is_member = self.parent.kind == "class" and self.kind != "type_parameter"
        return self.parent.owner if is_member else None

    @property
    def container(self) -> str:
        return self.receiver_name or self.parent.qualified_name

    @property
    def qualified_name(self) -> str:
        return ".".join(filter(None, (self.container, self.name)))

    @property
    def is_listed(self) -> bool:
        unlisted = ("local", "parameter", "type_parameter", "import", "module")
        return bool(self.name) and self.kind not in unlisted and not self.traits & UNLISTED

    def opened(self) -> Declaration:
        """With its parameters, type parameters and members read."""
        if self.scope is not None:
            self.scope.fill()
        return self

    def spans(self, offset: int) -> bool:
        return self.start <= offset < self.end


class Narrowing(NamedTuple):
    """Between two offsets, a test has shown a name to be of a certain type."""

    name: str
    start: int
    end: int
    type: Expr


ScopeKind = Literal["module", "class", "function", "block"]


class Scope:
    __slots__ = (
        "body_start",
        "children",
        "details",
        "end",
        "kind",
        "may_define",
        "names",
        "narrowings",
        "owner",
        "parent",
        "pending",
        "start",
        "usings",
        "wildcards",
    )

    def __init__(
        self, kind: ScopeKind, parent: Scope | None, start: int, end: int, owner: Declaration | None
    ) -> None:
        self.kind, self.parent, self.owner = kind, parent, owner
        self.start, self.end = start, end
        self.body_start = start
        """Before this offset, only its type parameters are in scope."""
        self.names: dict[str, list[Declaration]] = {}
        self.children: list[Scope] = []
        self.wildcards: Sequence[Expr] = ()
        """Modules and classes whose members are all in scope."""
        self.usings: Sequence[str] = ()
        """The namespaces that it opens, with dots between their parts."""
        self.narrowings: Sequence[Narrowing] = ()
        self.pending: Callable[[], None] | None = None
        """Reads its content."""
        self.details: Callable[[], None] | None = None
        """Reads what only a use inside it needs, and no outline does."""
        self.may_define = True
        """False spares the index from reading it for the outline."""
        if parent is not None:
            insort(parent.children, self, key=_start)

    @property
    def qualified_name(self) -> str:
        for scope in self.outwards():
            if scope.owner is not None and scope.owner.name:
                return scope.owner.qualified_name
        return ""

    def fill(self) -> Scope:
        if (pending := self.pending) is not None:
            self.pending = None
            pending()
        return self

    def fill_all(self) -> Scope:
        """Like `fill`, with the details."""
        if (details := self.fill().details) is not None:
            self.details = None
            details()
        return self

    def outwards(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.parent

    def nearest(self, kind: ScopeKind) -> Declaration | None:
        """The class or function around it."""
        return next((scope.owner for scope in self.outwards() if scope.kind == kind), None)

    def innermost(self, offset: int) -> Scope:
        scope = self
        while True:
            if scope.pending is not None or scope.details is not None:
                scope.fill_all()
            at = bisect_right(scope.children, offset, key=_start)
            if not at or offset >= scope.children[at - 1].end:
                return scope
            scope = scope.children[at - 1]


def _start(scope: Scope) -> int:
    return scope.start

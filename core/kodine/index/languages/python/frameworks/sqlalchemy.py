"""SQLAlchemy's ORM: relationships, and the arguments and strings that name a mapped attribute."""

from tree_sitter import Node

from kodine.index.languages.python.frameworks.calls import (
    call_around,
    call_at,
    field_call,
    holds,
    string_in,
)
from kodine.index.resolver.frameworks import Framework
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import (
    UNKNOWN,
    Instance,
    Resolution,
    Static,
    Tuple,
    Value,
    among,
    options,
    union,
)
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.syntax_facts import syntax_fact
from kodine.index.syntax.unit import SourceUnit

_STARTS = ("query", "select", "update", "insert", "delete")
_JOINS = ("join", "outerjoin", "join_from", "outerjoin_from", "select_from")


@syntax_fact(None, kinds=("field",))
def relationship(field: Declaration) -> tuple[e.Expr, str] | None:
    """The class that a relationship leads to, as an expression or else by its name."""
    if (call := field_call(field)) is None or call.name != "relationship":
        return None
    target = call.argument(0, "argument")
    name = string_in(field.unit, target)
    return None if name else field.unit.binder.later_value(target), name


class SqlAlchemy(Framework):
    declaration_facts = (relationship,)

    def named_by_string(self, unit: SourceUnit, content: Node) -> e.Expr:
        node = call_around(content)
        if node is None or (call := call_at(unit, node)).name != "relationship":
            return None
        name = unit.source.text(content)
        if holds(call.argument(0, "argument"), content):
            return e.Computed(lambda r: among(filter(None, [_class_named(name, unit, r)])))
        field = unit.declaration_at(node.parent.start_byte) if node.parent else None
        if field is None or not holds(call.keywords.get("back_populates"), content):
            return None
        return e.Computed(lambda resolver: _attribute(_related(field, resolver), name, resolver))

    def member_value(self, member: e.Member, value: Value, resolver: Resolver) -> Value:
        found = resolver.names.resolution(member).declarations
        if len(found) != 1 or not relationship(found[0]):
            return value
        if found[0].type is not None and value is not None:
            return value
        related, many = _related(found[0], resolver), resolver.names.library_class("list")
        if not (related and many and isinstance(resolver.evaluate(member.of), Instance)):
            return None
        # With no annotation, only the tables tell whether it holds one object or a list.
        return union([Instance(related), Instance(many, (Instance(related),))])

    def keyword(self, argument: e.Keyword, resolver: Resolver) -> Resolution | None:
        callee = argument.call.callee
        if not isinstance(callee, e.Member) or callee.name not in ("filter_by", "values"):
            return None
        entity = _entity(callee.of, resolver)
        return _attribute(entity, argument.name, resolver) if entity else None


def _attribute(owner: Declaration | None, name: str, resolver: Resolver) -> Resolution:
    return resolver.names.member(Instance(owner), name, e.ANY) if owner else UNKNOWN


def _class_named(name: str, user: SourceUnit, resolver: Resolver) -> Declaration | None:
    """SQLAlchemy finds a mapped class by its name, whether or not the file imports it."""
    imported = resolver.evaluate(e.Name(name, user, user.scope.end - 1))
    if isinstance(imported, Static):
        return imported.of
    units = resolver.project.defining(name, user.syntax.language)
    named = [found for unit in units for found in unit.scope.names.get(name, ()) if found.bases]
    return named[0] if len(named) == 1 else None


def _related(field: Declaration, resolver: Resolver) -> Declaration | None:
    target, name = relationship(field) or (None, "")
    if name:
        return _class_named(name, field.unit, resolver)
    return _class_in(resolver.evaluate(target or field.type))


def _class_in(value: Value) -> Declaration | None:
    """The project's class in a value such as `Book`, `Mapped[list[Book]]` or `Query[Book]`."""
    value = options(value)[0]
    if isinstance(value, Tuple):
        return _class_in(value.items[0]) if value.items else None
    if isinstance(value, (Instance, Static)) and not value.of.unit.is_library:
        return value.of
    return (
        _class_in(value.arguments[0]) if isinstance(value, Instance) and value.arguments else None
    )


def _entity(statement: e.Expr, resolver: Resolver) -> Declaration | None:
    """The mapped class that a statement's named arguments belong to."""
    if isinstance(statement, e.Lazy):
        return _entity(statement.make(), resolver)
    if isinstance(statement, e.Member) and statement.name == "query":
        model = resolver.evaluate(statement.of)
        return model.of if isinstance(model, Static) else None
    if isinstance(statement, e.Name):
        held = [found.value for found in resolver.names.resolution(statement).declarations]
        entities = {resolver.memo.memoize(_held_entity, (v, resolver), None) for v in held}
        return entities.pop() if len(entities) == 1 else None
    if not (isinstance(statement, e.Call) and isinstance(statement.callee, (e.Name, e.Member))):
        return None
    callee = statement.callee
    if callee.name in (*_STARTS, *_JOINS):
        # After a join, the names are those of the class that was joined last.
        given = statement.arguments[callee.name.endswith("join_from") :]
        first = resolver.evaluate(next(iter(given), None))
        return first.of if isinstance(first, Static) and first.of.bases else None
    return _entity(callee.of, resolver) if isinstance(callee, e.Member) else None


def _held_entity(key: tuple[e.Expr, Resolver]) -> Declaration | None:
    return _entity(*key)

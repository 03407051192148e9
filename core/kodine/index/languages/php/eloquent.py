"""Laravel's Eloquent: scopes, relations and accessors, and the model that a query returns."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from kodine.index.languages.php.inference import array_of
from kodine.index.languages.php.namespaces import FUNCTION, VARIABLE, full_name, symbol_path
from kodine.index.languages.php.types import Types
from kodine.index.resolver.frameworks import Framework
from kodine.index.resolver.project import Project
from kodine.index.resolver.values import (
    NULL,
    External,
    Function,
    Instance,
    Resolution,
    Static,
    Value,
    options,
    union,
)
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.syntax_facts import syntax_fact

if TYPE_CHECKING:
    from kodine.index.resolver.resolver import Resolver

_ELOQUENT = "Illuminate\\Database\\Eloquent\\"
_MODEL, _BUILDER, _COLLECTION = (_ELOQUENT + name for name in ("Model", "Builder", "Collection"))
_QUERIES = (_BUILDER, f"{_ELOQUENT}Relations\\Relation")
_UNSEEN_MODELS = ("Model", "Pivot", "MorphPivot", "User")
"""The bases of a model, where Laravel is not installed."""
_RELATION = re.compile(
    rb"return\s+\$this\s*->((?:has|morph)(?:One|Many)\w*|belongsTo(?:Many)?|morph(?:To|edBy)Many"
    rb"|morphTo)\(\s*(?:([\w\\]+)::class)?"
)
_RELATION_CLASS = re.compile(r"(?:Has|Morph)(?:One|Many)(?:Through)?|(?:Belongs|Morph)To(?:Many)?")
_GIVES_ONE = re.compile(
    r"(?:first|find)(?:Or[A-Z]\w+|Where)?|sole|(?:force|updateOr)?[cC]reate|make"
)
_SCOPE = re.compile(r"scope([A-Z])(\w*)")
_ACCESSOR = re.compile(r"[gs]et([A-Z]\w*)Attribute")


@syntax_fact(None, kinds=("method",))
def relation(method: Declaration) -> tuple[bool, e.Expr] | None:
    """If it returns a relation: whether that leads to many models, and their class."""
    unit = method.unit
    found = _RELATION.search(unit.source.data, method.start, method.end)
    if found is None or not isinstance(unit.binder, Types):
        # It may narrow another relation down, and then only its declared type tells.
        written = _result_name(method)
        return ("Many" in written, None) if _RELATION_CLASS.fullmatch(written) else None
    related = unit.binder.instance_named(found[2].decode(), found.start()) if found[2] else None
    return b"Many" in found[1], related


@syntax_fact(False, kinds=("method",))
def is_cast(method: Declaration) -> bool:
    """Whether it is an accessor of the newer sort, which returns an `Attribute`."""
    return _result_name(method) == "Attribute"


def _result_name(method: Declaration) -> str:
    written = method.unit.source.text(method.node.child_by_field_name("return_type"))
    return written.rpartition("\\")[2]


class Eloquent(Framework):
    declaration_facts = (relation, is_cast)

    def missing_member(
        self, receiver: Instance | Static, name: str, resolver: Resolver
    ) -> Resolution | None:
        """The name of a property starts with its `$` here."""
        if (model := _model_of(receiver, resolver)) is None:
            return None
        if name.startswith("$"):
            return _attribute(model, name[1:], resolver) if model.of is receiver.of else None
        if scope := _method(model, f"scope{name}", resolver):
            return scope
        # A model passes any other call on to a new query.
        builder = _library_class(_BUILDER, [model], resolver) if model.of is receiver.of else None
        passed_on = resolver.names.member(builder, name, FUNCTION)
        return passed_on if passed_on.found else None

    def member_value(self, member: e.Member, value: Value, resolver: Resolver) -> Value:
        if member.space != VARIABLE:
            return value
        return union(_attribute_value(option, resolver) for option in options(value))

    def result(self, call: e.Call, resolver: Resolver) -> Value:
        member = call.callee
        if not isinstance(member, e.Member):
            return None
        receiver = resolver.evaluate(member.of)
        if not isinstance(receiver, Instance | Static) or not (
            model := _model_of(receiver, resolver)
        ):
            return None
        method = next(iter(resolver.names.resolution(member).declarations), None)
        if method is None:
            return None
        if _SCOPE.fullmatch(method.name) and method.name != member.name:
            is_query = isinstance(receiver, Instance) and receiver.of is not model.of
            return receiver if is_query else _library_class(_BUILDER, [model], resolver)
        declared = resolver.calls.declared_result(call)
        if (leads_to := relation(method)) is not None:
            return _with_model(declared, resolver.evaluate(leads_to[1]), resolver)
        if not (method.owner and full_name(method.owner).startswith(_ELOQUENT)):
            return declared
        if _GIVES_ONE.fullmatch(method.name):
            return model
        if method.name in ("get", "all", "findMany"):
            return _library_class(_COLLECTION, [NULL, model], resolver)
        return _with_model(declared, model, resolver)

    def namesakes(self, symbol: Declaration, resolver: Resolver) -> Iterable[Declaration]:
        """A `@property` may describe the relation of its name."""
        named = symbol.parent.names.get(symbol.name, ()) if symbol.owner else ()
        described = [found for found in named if found.node_type == "name" or relation(found)]
        return described if symbol in described and any(map(relation, described)) else ()

    def other_names(
        self, symbol: Declaration, project: Project
    ) -> Iterable[tuple[str, Iterable[str]]]:
        owner = symbol.owner
        may_be_in_model = owner and (owner.bases or owner.node_type == "trait_declaration")
        if symbol.kind != "method" or not may_be_in_model:
            return ()
        words = {_scope_name(symbol.name)}
        if accessor := _ACCESSOR.fullmatch(symbol.name):
            words.add(_snake_case(accessor[1]))
        elif is_cast(symbol):
            words.add(_snake_case(symbol.name))
        return [(word, project.mentioning(word)) for word in sorted(words - {"", symbol.name})]

    def respelled(self, symbol: Declaration, word: str, new: str, project: Project) -> str | None:
        return (_scope_name(new) or None) if word == _scope_name(symbol.name) else None


def _scope_name(method: str) -> str:
    scope = _SCOPE.fullmatch(method)
    return scope[1].lower() + scope[2] if scope else ""


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


def _is_below(value: Value, names: tuple[str, ...], resolver: Resolver) -> bool:
    if not isinstance(value, Instance | Static):
        return False
    key = value.of, resolver
    lineage: frozenset[str] = resolver.memo.memoize(_lineage_names, key, frozenset())
    return not lineage.isdisjoint(names)


def _lineage_names(key: tuple[Declaration, Resolver]) -> frozenset[str]:
    owner, resolver = key
    return frozenset(map(full_name, resolver.classes.lineage(owner)))


def _model_of(receiver: Instance | Static, resolver: Resolver) -> Instance | None:
    """The model that a value is, or that it is a query for."""
    if _is_below(receiver, _QUERIES, resolver):
        queried = (
            receiver.arguments[0] if isinstance(receiver, Instance) and receiver.arguments else None
        )
        return queried if isinstance(queried, Instance) else None
    unseen = (a for a in resolver.classes.ancestors(receiver.of) if isinstance(a, External))
    is_model = _is_below(receiver, (_MODEL,), resolver) or any(
        a.name in _UNSEEN_MODELS for a in unseen
    )
    return Instance(receiver.of) if is_model else None


def _method(model: Instance, name: str, resolver: Resolver) -> Resolution | None:
    """A method that the model really has."""
    classes = resolver.classes
    for owner in classes.lineage(model.of):
        if found := classes.declared_in(owner, name, FUNCTION):
            return resolver.names.follow(found, classes.bindings(model))
    return None


def _attribute(model: Instance, name: str, resolver: Resolver) -> Resolution | None:
    joined = name.replace("_", "")
    if accessor := _method(model, f"get{joined}Attribute", resolver):
        return accessor
    for spelled, gives_it in ((name, relation), (joined, is_cast)):
        if (found := _method(model, spelled, resolver)) and gives_it(found.declarations[0]):
            return found
    return None


def _attribute_value(value: Value, resolver: Resolver) -> Value:
    """What reading a relation or an accessor as a property gives."""
    if not isinstance(value, Function) or (method := value.overloads[0]).kind != "method":
        return value
    if (leads_to := relation(method)) is None:
        return None if is_cast(method) else resolver.calls.signature_part(value, "result")
    is_many, related = leads_to
    if not is_many:
        return resolver.evaluate(related)
    collection = _library_class(_COLLECTION, [NULL, resolver.evaluate(related)], resolver)
    return collection or resolver.evaluate(array_of(related))


def _with_model(declared: Value, model: Value, resolver: Resolver) -> Value:
    """Each query among the values is given the model, which its declaration may leave out."""
    if model is None:
        return declared
    return union(
        Instance(value.of, (model, *value.arguments[1:]))
        if isinstance(value, Instance) and _is_below(value, _QUERIES, resolver)
        else value
        for value in options(declared)
    )


def _library_class(name: str, arguments: list[Value], resolver: Resolver) -> Instance | None:
    model = next((value for value in arguments if isinstance(value, Instance)), None)
    if model is None:
        return None
    named = resolver.names.imported(e.Import(symbol_path("class", name), model.of.unit))
    return Instance(named.declarations[0], tuple(arguments)) if named.found else None

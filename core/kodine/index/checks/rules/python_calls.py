"""Whether a Python call's arguments can fill the parameters of what it calls."""

import ast
from collections.abc import Sequence

from tree_sitter import Node

from kodine.index.checks.rules.base import are_functions, class_of, members_of, text_of
from kodine.index.checks.rules.python_classes import (
    PythonClassRules,
    header_of,
    last_names,
    metaclass_of,
)
from kodine.index.resolver.values import Instance, Static, Value, options
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import ASSIGNED, Declaration

_KEEP_THE_SIGNATURE = frozenset(
    {"staticmethod", "classmethod", "abstractmethod", "override", "final", "overload"}
    | {"cache", "lru_cache", "contextmanager", "asynccontextmanager", "atomic"}
)
_BOUND_TO_THE_CLASS = ("__new__", "__init_subclass__", "__class_getitem__")
_ADD_NO_CONSTRUCTOR = ("object", "ABC", "Generic", "Protocol")


class PythonCallRules(PythonClassRules):
    """The part of Python's rules that is about calls."""

    def refusing(self, use: e.Use, call: e.Call, node: Node) -> Sequence[Declaration]:
        resolution = self.names.resolution(use.expression)
        callees = resolution.declarations
        if call.is_incomplete or resolution.is_incomplete or resolution.values or not callees:
            return ()
        if any(callee.unit.is_library for callee in callees):
            return ()
        if len(callees) == 1 and callees[0].kind == "class":
            return self._refusing_constructor(callees[0], call)
        if not are_functions(callees):
            return ()
        receivers: tuple[Value, ...] = ()
        if isinstance(use.expression, e.Member):
            receivers = options(self.resolver.evaluate(use.expression.of))
        is_on_class = any(isinstance(receiver, Static) for receiver in receivers)
        is_on_object = any(isinstance(receiver, Instance) for receiver in receivers)
        if any(callee.owner for callee in callees) and is_on_class == is_on_object:
            return ()
        if is_on_class and isinstance(use.expression, e.Member):
            # A field that starts with a class, as a form's `widget` does, may get an instance.
            holders = self.names.resolution(use.expression.of).declarations
            if any(holder.kind == "field" for holder in holders):
                return ()
        if any(_may_take(callee, call, is_on_object) for callee in callees):
            return ()
        owners = filter(None, map(class_of, receivers))
        if any(self._may_be_replaced(owner, callees[0].name, call) for owner in owners):
            return ()
        return () if receivers and self.is_retyped(node) else callees

    def _may_be_replaced(self, owner: Declaration, name: str, call: e.Call) -> bool:
        """Whether an unseen base, or a class below, may have a method that takes the call."""
        if not self.classes.declared_in(owner, name) and not self._is_first_base_seen(owner, name):
            return True
        if (below := self.subclasses(owner)) is None:
            return True
        overriding = (m for subclass in below for m in self.classes.declared_in(subclass, name))
        return any(_may_take(method, call, is_bound=True) for method in overriding)

    def _is_first_base_seen(self, owner: Declaration, name: str) -> bool:
        """Whether the chain of first bases leads to the member, so that nothing can hide it."""
        if self.is_wholly_seen(owner):
            return True
        for ancestor in self.classes.lineage(owner):
            if self.classes.declared_in(ancestor, name):
                return True
            if not all(isinstance(base, Instance) for base in self.classes.bases(ancestor)[:1]):
                return False
        return False

    def _refusing_constructor(self, owner: Declaration, call: e.Call) -> Sequence[Declaration]:
        if not self.is_wholly_seen(owner) and not self.classes.declared_in(owner, "__init__"):
            return ()
        lineage = self.classes.lineage(owner)
        if any(self.classes.declared_in(a, "__new__") for a in lineage if not a.unit.is_stub):
            return ()
        for at, ancestor in enumerate(lineage):
            if ancestor.unit.is_stub and ancestor.name in _ADD_NO_CONSTRUCTOR:
                continue
            header = None if ancestor.unit.is_library else header_of(ancestor)
            if not isinstance(header, ast.ClassDef) or metaclass_of(header) not in ("", "ABCMeta"):
                return ()
            decorators = last_names(header.decorator_list)
            if decorators - {"dataclass", "final", "total_ordering"}:
                return ()
            if own := self.classes.declared_in(ancestor, "__init__"):
                is_enum = any(a.name.endswith(("Enum", "Flag")) for a in lineage)
                fits = is_enum or any(_may_take(each, call, is_bound=True) for each in own)
                return () if fits else own
            if decorators == {"dataclass"}:
                return () if _fields_may_take(lineage[at:], call) else [ancestor]
        return [owner] if call.arguments or call.keywords else ()


def _may_take(function: Declaration, call: e.Call, is_bound: bool) -> bool:
    """`is_bound` says that a method is called on an object, and so gets that as well."""
    header = header_of(function)
    if header is None or isinstance(header, ast.ClassDef):
        return True
    decorators = last_names(header.decorator_list)
    if decorators - _KEEP_THE_SIGNATURE or function.name in _BOUND_TO_THE_CLASS:
        return True
    gets_receiver = "classmethod" in decorators or (is_bound and "staticmethod" not in decorators)
    count = len(call.arguments) + (function.owner is not None and gets_receiver)
    parameters = header.args
    by_place = [parameter.arg for parameter in (*parameters.posonlyargs, *parameters.args)]
    nameable = {parameter.arg for parameter in (*parameters.args, *parameters.kwonlyargs)}
    named = call.keywords.keys()
    if count > len(by_place) and parameters.vararg is None:
        return False
    if (named - nameable and parameters.kwarg is None) or named & nameable & {*by_place[:count]}:
        return False
    required = by_place[count : len(by_place) - len(parameters.defaults)]
    pairs = zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True)
    required += [parameter.arg for parameter, default in pairs if default is None]
    return set(required) <= named & nameable


def _fields_may_take(lineage: Sequence[Declaration], call: e.Call) -> bool:
    """Whether the call may suit the constructor that `dataclass` makes of the fields."""
    is_required: dict[str, bool] = {}
    for ancestor in reversed([a for a in lineage if not a.unit.is_stub]):
        header = None if ancestor.unit.is_installed else header_of(ancestor)
        if header is None or "pydantic.dataclasses" in ancestor.unit.source.between(
            0, ancestor.start
        ):
            return True
        if "init=" in "".join(map(ast.unparse, header.decorator_list)):
            return True
        for member in members_of(ancestor) if header.decorator_list else ():
            target, has_default, _ = text_of(member).partition("=")
            is_field = member.kind == "field" and not member.traits & ASSIGNED and ":" in target
            if is_field and "ClassVar" not in target and "KW_ONLY" not in target:
                is_required[member.name] = not has_default and is_required.get(member.name, True)
    given = len(call.arguments) + len(call.keywords)
    if not call.keywords.keys() <= is_required.keys() or given > len(is_required):
        return False
    unnamed = [name for name in is_required if is_required[name] and name not in call.keywords]
    return len(unnamed) <= len(call.arguments)

"""Django's HTTP routes: `urlpatterns`, `include`, and the routers of Django REST framework."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from kodine.index.languages.python.frameworks.calls import (
    call_around,
    call_at,
    calls_named,
    declarations_of,
    string_in,
    text_value,
)
from kodine.index.resolver.frameworks import Framework, Route
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import Module
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import SourceUnit

_PATTERNS = ("path", "re_path", "url")
_GROUP = re.compile(r"\((?:\?P<(\w+)>)?(?:[^()]|\([^()]*\))*\)")


class DjangoUrls(Framework):
    route_words = ("urlpatterns", "ROOT_URLCONF", "register")
    route_sign = re.compile(r"urlpatterns|ROOT_URLCONF|outer\.register\(")

    def routes(self, unit: SourceUnit, resolver: Resolver) -> Iterator[Route]:
        for setting in unit.scope.names.get("ROOT_URLCONF", ()):
            for module in _included(unit, setting.node.child_by_field_name("right"), resolver):
                yield Route("root", None, "", module)
        for node in calls_named(unit, _PATTERNS):
            yield from _pattern(unit, node, resolver)
        for node in calls_named(unit, ("register",)):
            yield from _viewset(unit, node, resolver)
        for name in re.findall(rb"urlpatterns\s*\+?=\s*(\w+)\.urls", unit.source.data):
            for router in resolver.names.resolution(_top_level(unit, name.decode())).declarations:
                yield Route("mount", unit.module, "", router)


def _top_level(unit: SourceUnit, name: str) -> e.Name:
    return e.Name(name, unit, unit.scope.end - 1)


def _pattern(unit: SourceUnit, node: Node, resolver: Resolver) -> Iterator[Route]:
    view = call_at(unit, node).argument(1, "view")
    if view is None:
        return
    path, outer = _path(unit, node, resolver), node
    # A list of patterns may be included in place.
    while (around := call_around(outer)) is not None:
        is_pattern = call_at(unit, outer := around).name in _PATTERNS
        path = _path(unit, outer, resolver) * is_pattern + path
    router = _list_holding(unit, outer)
    if view.type == "call" and (call := call_at(unit, view)).name == "include":
        for included in _included(unit, call.argument(0, "arg"), resolver):
            yield Route("mount", router, path, included)
    else:
        for handler in declarations_of(unit, view, resolver):
            yield Route("handler", router, path, handler)


def _viewset(unit: SourceUnit, node: Node, resolver: Resolver) -> Iterator[Route]:
    call = call_at(unit, node)
    if not call.callee.lower().endswith("router.register"):
        return
    path = _path(unit, node, resolver)
    for router in declarations_of(unit, first_part(first_part(node)), resolver):
        for viewset in declarations_of(unit, call.argument(1, "viewset"), resolver):
            yield Route("handler", router, path, viewset)
            yield Route("handler", router, f"{path}/{{pk}}", viewset)


def _path(unit: SourceUnit, node: Node, resolver: Resolver) -> str:
    call = call_at(unit, node)
    written = text_value(unit, call.argument(0, "route"), resolver)
    if call.name == "path":
        return written
    plain = _GROUP.sub(lambda group: f"{{{group[1] or 'part'}}}", written)
    return re.sub(r"[\\^$?]", "", plain)


def _list_holding(unit: SourceUnit, node: Node) -> Declaration:
    """The variable whose list holds a pattern. The module stands for its `urlpatterns`."""
    while node.parent is not None and not node.type.endswith("assignment"):
        node = node.parent
    name = unit.source.text(node.child_by_field_name("left"))
    own = unit.scope.names.get(name) if name != "urlpatterns" else None
    return own[0] if own else unit.module


def _included(unit: SourceUnit, node: Node | None, resolver: Resolver) -> list[Declaration]:
    """The module, the list or the router that `include` is given."""
    if node is not None and node.type == "tuple":
        node = first_part(node)
    name = string_in(unit, node)
    module = resolver.evaluate(e.Import(name, unit) if name else unit.binder.value(node))
    if isinstance(module, Module):
        return [found.module for path in module.paths if (found := resolver.project.unit(path))]
    is_router = unit.source.text(node).endswith(".urls")
    return declarations_of(unit, first_part(node) if is_router else node, resolver)

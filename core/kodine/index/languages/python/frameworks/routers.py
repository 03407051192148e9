"""The HTTP routes of FastAPI and Flask, which both add handlers to routers by decorators."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from kodine.index.languages.python.frameworks.calls import (
    WrittenCall,
    call_at,
    calls_named,
    declarations_of,
    strings_in,
    text_value,
)
from kodine.index.resolver.frameworks import Framework, Route
from kodine.index.resolver.resolver import Resolver
from kodine.index.syntax.binder import first_part
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import SourceUnit

_VERBS = ("get", "post", "put", "patch", "delete", "head", "options", "websocket")
_DECORATORS = (*_VERBS, "route", "api_route")
_ADDERS = {"add_api_route": (1, "endpoint"), "add_url_rule": (2, "view_func")}
"""With the place and the name of the handler among their arguments."""
_MOUNTS = ("include_router", "register_blueprint", "mount")
_APPS = ("FastAPI", "Flask", "Quart", "Starlette")
_PREFIXES = ("prefix", "url_prefix")

_Routers = Sequence[Declaration | None]
"""What the receiver of a call may be. None is a router that is not known."""


class Routers(Framework):
    route_words = (*_DECORATORS, *_ADDERS, *_MOUNTS, *_APPS, *_PREFIXES)
    route_sign = re.compile(
        rf"@[\w.]+\.(?:{'|'.join(_DECORATORS)})\(|\.(?:{'|'.join((*_ADDERS, *_MOUNTS))})\("
        rf"|(?:{'|'.join(_APPS)}|Router|Blueprint)\("
    )

    def routes(self, unit: SourceUnit, resolver: Resolver) -> Iterator[Route]:
        for node in calls_named(unit, (*_DECORATORS, *_ADDERS, *_MOUNTS)):
            call = call_at(unit, node)
            named = declarations_of(unit, first_part(first_part(node)), resolver)
            routers: _Routers = named or (None,)
            if "." in call.callee and call.name in _MOUNTS:
                yield from _mounts(call, routers, resolver)
            elif "." in call.callee:
                yield from _handlers(call, node, routers, resolver)
        for node in calls_named(unit, (*_APPS, r"\w*Router", r"\w*Blueprint")):
            call, holder = call_at(unit, node), node.parent
            left = holder.child_by_field_name("left") if holder else None
            for router in declarations_of(unit, left, resolver):
                if call.name in _APPS:
                    yield Route("root", None, "", router)
                yield Route("prefix", None, text_value(unit, _prefix(call), resolver), router)


def _prefix(call: WrittenCall) -> Node | None:
    return next(filter(None, map(call.keywords.get, _PREFIXES)), None)


def _mounts(call: WrittenCall, routers: _Routers, resolver: Resolver) -> Iterator[Route]:
    if call.name == "mount":
        prefix, child = call.argument(0, "path"), call.argument(1, "app")
    else:
        prefix, child = _prefix(call), call.argument(0, "router")
    path = text_value(call.unit, prefix, resolver)
    # Flask's `url_prefix` takes the place of the blueprint's own.
    replaces_prefix = call.name == "register_blueprint" and prefix is not None
    for mounted in declarations_of(call.unit, child, resolver):
        for router in routers:
            yield Route("mount", router, path, mounted, replaces_prefix=replaces_prefix)


def _handlers(
    call: WrittenCall, node: Node, routers: _Routers, resolver: Resolver
) -> Iterator[Route]:
    unit, decorator = call.unit, node.parent
    if call.name in _ADDERS:
        handler = call.argument(*_ADDERS[call.name])
    elif decorator and decorator.type == "decorator" and decorator.parent:
        handler = first_part(decorator.parent.child_by_field_name("definition"))
    else:
        return
    path = text_value(unit, call.argument(0, "path") or call.keywords.get("rule"), resolver)
    # `@mock.patch("a.b")` is written just like a route.
    if path[:1].isalnum():
        return
    listed = strings_in(unit, call.keywords.get("methods"))
    methods = [call.name] if call.name in _VERBS else ["get"] if listed == [] else listed or ()
    for target in declarations_of(unit, handler, resolver):
        for router in routers:
            yield Route("handler", router, path, target, tuple(map(str.upper, methods)))

"""The HTTP routes of Express, whose routers get their handlers by calls such as `app.get`."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from kodine.index.languages.typescript.frameworks.base import Title, WebFramework
from kodine.index.languages.typescript.types.values import Literal
from kodine.index.resolver.frameworks import UNKNOWN_PATH, Route
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import Function
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import SourceUnit

_VERBS = ("get", "post", "put", "patch", "delete", "head", "options", "all")
_METHOD = re.compile(rf"\.\s*({'|'.join(_VERBS)}|use)\s*[(<]".encode())
_ROUTER_NAME = re.compile(r"(?i)(?:app|application|router|routes?|server)$")
_MAKERS = ("express", "Router")


class Express(WebFramework):
    route_words = (*_VERBS, "use")
    route_sign = re.compile(
        rf"""\.(?:{"|".join(_VERBS)}|route)\(\s*["'`]/|\bexpress\b|\bRouter\(|(?:app|outer)\.use\("""
    )

    def callback_title(self, unit: SourceUnit, call: Node) -> Title | None:
        outer = call.parent and call.parent.parent
        if not _method(unit, call) and outer and call.parent and parts(call.parent)[-1] == call:
            # The handler may be wrapped, as in `app.get("/", catchErrors(() => {}))`.
            call = outer
        verb, listed = _method(unit, call), call.child_by_field_name("arguments")
        path = _receiver_and_path(unit, call)[1] if verb in _VERBS else None
        if listed is None or path is None or unit.source.text(path)[1:2] not in ("/", "*"):
            return None
        return Title(f"{verb}({unit.source.text(path)})", listed, call)

    def routes(self, unit: SourceUnit, resolver: Resolver) -> Iterator[Route]:
        for found in _METHOD.finditer(unit.source.data):
            name = unit.root.descendant_for_byte_range(*found.span(1))
            call = name and name.parent and name.parent.parent
            if call is None or _method(unit, call) != found[1].decode():
                continue
            receiver, path = _receiver_and_path(unit, call)
            routers = _routers(unit, receiver, resolver)
            for router in routers:
                if router is not None and _maker(router) == "express":
                    yield Route("root", None, "", router)
                add = _mounts if found[1] == b"use" else _handlers
                yield from add(unit, call, path, router, resolver)


def _method(unit: SourceUnit, call: Node) -> str:
    callee = first_part(call) if call.type == "call_expression" else None
    is_method = callee is not None and callee.type == "member_expression"
    name = unit.source.text(parts(callee)[-1]) if is_method else ""
    return name if name in (*_VERBS, "use", "route") else ""


def _receiver_and_path(unit: SourceUnit, call: Node) -> tuple[Node | None, Node | None]:
    """Calls can be chained, and after `route("/a")` they have no path of their own."""
    path, receiver = first_part(call.child_by_field_name("arguments")), first_part(first_part(call))
    while receiver is not None and (method := _method(unit, receiver)):
        if method == "route":
            path = first_part(receiver.child_by_field_name("arguments"))
        receiver = first_part(first_part(receiver))
    return receiver, path


def _routers(
    unit: SourceUnit, node: Node | None, resolver: Resolver
) -> Sequence[Declaration | None]:
    """None stands for a router that is not known. An HTTP client has the same methods."""
    named = _named(unit, node, resolver)
    if made := [found for found in named if _maker(found) in _MAKERS]:
        return made
    return [None] if _ROUTER_NAME.search(unit.source.text(node)) else []


def _maker(variable: Declaration) -> str:
    """The last name of the function whose result a variable holds."""
    value = variable.value.make() if isinstance(variable.value, e.Lazy) else variable.value
    callee = value.callee if isinstance(value, e.Call) else None
    if isinstance(callee, e.Import):
        return callee.module
    return callee.name if isinstance(callee, e.Name | e.Member) else ""


def _named(unit: SourceUnit, node: Node | None, resolver: Resolver) -> list[Declaration]:
    value = unit.binder.value(node)
    if not isinstance(value, e.Name | e.Member | e.Import):
        return []
    declared = resolver.names.resolution(value).declarations
    return list(dict.fromkeys(found.symbol for found in declared if not found.unit.is_library))


def _text(unit: SourceUnit, node: Node | None, resolver: Resolver) -> str:
    if node is not None and node.type == "template_string":
        holes = (first_part(p) if p.type == "template_substitution" else p for p in parts(node))
        return "".join(_text(unit, hole, resolver) for hole in holes)
    if node is not None and node.type == "string_fragment":
        return unit.source.text(node)
    if node is not None and node.type == "binary_expression":
        return "".join(_text(unit, side, resolver) for side in parts(node))
    value = resolver.evaluate(unit.binder.value(node))
    return value.text if isinstance(value, Literal) else UNKNOWN_PATH


def _mounts(
    unit: SourceUnit, call: Node, path: Node | None, router: Declaration | None, resolver: Resolver
) -> Iterator[Route]:
    given = parts(call.child_by_field_name("arguments"))
    for argument in given:
        for mounted in _named(unit, argument, resolver):
            if _maker(mounted) in _MAKERS:
                has_path = argument != given[0] and not _is_function(unit, given[0], resolver)
                yield Route(
                    "mount", router, _text(unit, path, resolver) if has_path else "", mounted
                )


def _is_function(unit: SourceUnit, node: Node, resolver: Resolver) -> bool:
    is_call = node.type == "call_expression"
    return is_call or isinstance(resolver.evaluate(unit.binder.value(node)), Function)


def _handlers(
    unit: SourceUnit, call: Node, path: Node | None, router: Declaration | None, resolver: Resolver
) -> Iterator[Route]:
    listed, verb = call.child_by_field_name("arguments"), _method(unit, call)
    given = [argument for argument in parts(listed) if argument != path]
    if not given or listed is None:
        return
    handler = given[-1]
    if handler.type == "call_expression":
        callee, wrapped = first_part(handler), parts(handler.child_by_field_name("arguments"))
        is_bound = unit.source.text(callee).endswith(".bind")
        handler = (first_part(callee) if is_bound else next(reversed(wrapped), callee)) or handler
    titled = unit.declared.get(listed.start_byte)
    methods = () if verb == "all" else (verb.upper(),)
    for written in parts(path) if path and path.type == "array" else [path]:
        for target in [titled] if titled else _named(unit, handler, resolver):
            yield Route("handler", router, _text(unit, written, resolver), target, methods)

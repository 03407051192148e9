"""Spring's HTTP routes: the mappings of controllers, and functional routers."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from kodine.index.resolver.frameworks import UNKNOWN_PATH, Framework, Route
from kodine.index.resolver.resolver import Resolver
from kodine.index.syntax.binder import part_of_type, parts
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import SourceUnit

_VERBS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_MAPPINGS = {f"{verb.title()}Mapping": (verb,) for verb in _VERBS} | {"RequestMapping": ()}
_FUNCTIONAL = re.compile(rf"\b(?:{'|'.join(_VERBS)})\(".encode())
_MAX_CONSTANTS = 5
"""How many constants in a row are followed, each of which is made from the next."""


class Spring(Framework):
    route_words = (*_MAPPINGS, *_VERBS)
    route_sign = re.compile(r"@[\w.]*Mapping\b|RouterFunction")

    def routes(self, unit: SourceUnit, resolver: Resolver) -> Iterator[Route]:
        # A client's interface has the mappings of the routes that it calls.
        declared = [] if b"@FeignClient" in unit.source.data else unit.definitions()
        for method in (found for found in declared if found.kind == "method"):
            for path, verbs in _mappings(method, resolver):
                shared = list(_mappings(method.owner, resolver)) if method.owner else []
                for start, class_verbs in shared or [("", ())]:
                    yield Route("handler", None, f"{start}/{path}", method, verbs or class_verbs)
        for found in _FUNCTIONAL.finditer(unit.source.data):
            name = unit.identifier_at(found.start(), found.end() - 1)
            if name is not None and name.parent is not None:
                yield from _functional(unit, name.parent, unit.source.text(name), resolver)


def _mappings(holder: Declaration, resolver: Resolver) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each path that the annotations of a class or a method give, with its methods."""
    unit, text = holder.unit, holder.unit.source.text
    for annotation in parts(part_of_type(holder.node, "modifiers")):
        name = text(annotation.child_by_field_name("name")).rpartition(".")[2]
        if name not in _MAPPINGS:
            continue
        options = {
            text(part.child_by_field_name("key")): part.child_by_field_name("value") or part
            for part in parts(annotation.child_by_field_name("arguments"))
        }
        verbs = _MAPPINGS[name] or tuple(re.findall(r"\b[A-Z]+\b", text(options.get("method"))))
        written = options.get("") or options.get("value") or options.get("path")
        is_list = written is not None and written.type == "element_value_array_initializer"
        listed = parts(written) if is_list else [written] if written else []
        for path in [_text_value(unit, node, resolver) for node in listed] or [""]:
            yield path, verbs


def _functional(unit: SourceUnit, call: Node, verb: str, resolver: Resolver) -> Iterator[Route]:
    """The route of `.GET("/a", this::list)`, or of `route(GET("/a"), this::list)`."""
    path, *rest = parts(call.child_by_field_name("arguments")) or [call]
    if not rest and call.parent is not None and call.parent.type == "argument_list":
        rest = parts(call.parent)
    handler = next((n for n in rest if n.type in ("method_reference", "lambda_expression")), None)
    if handler is None:
        return
    use = unit.binder.use(handler.children[-1]) if handler.type == "method_reference" else None
    targets = resolver.names.resolution(use.expression).declarations if use else ()
    around = unit.binder.around(call, "function")
    for target in targets or ([around] if around and around.name else []):
        yield Route("handler", None, _text_value(unit, path, resolver), target, (verb,))


def _text_value(unit: SourceUnit, node: Node, resolver: Resolver, depth: int = 0) -> str:
    """The string that an expression of constants makes, with `UNKNOWN_PATH` for any other part."""
    if node.type == "string_literal":
        # A placeholder is filled in from the application's settings.
        return re.sub(r"\$\{[^}]*\}", UNKNOWN_PATH, unit.source.text(node)[1:-1])
    if node.type in ("binary_expression", "parenthesized_expression"):
        return "".join(_text_value(unit, part, resolver, depth) for part in parts(node))
    is_name = node.type in ("identifier", "field_access") and depth < _MAX_CONSTANTS
    for found in resolver.names.resolution(unit.binder.value(node)).declarations if is_name else ():
        declarator = None if found.unit.is_stub else found.token.parent
        if declarator and (value := declarator.child_by_field_name("value")):
            parsed = resolver.project.files.parsed(found.unit.path)
            return _text_value(parsed, value, resolver, depth + 1)
    return UNKNOWN_PATH

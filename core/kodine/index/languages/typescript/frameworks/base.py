"""The points at which the binder of TypeScript asks its frameworks."""

from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from kodine.index.resolver.frameworks import Framework
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.support import support_of
from kodine.index.resolver.values import External, Value
from kodine.index.syntax.binder import parts
from kodine.index.syntax.unit import SourceUnit


class Title(NamedTuple):
    """What an outline calls a function that has no name of its own."""

    name: str
    token: Node
    call: Node


class WebFramework(Framework):
    def element_props(self, tag: str, unit: SourceUnit, resolver: Resolver) -> Value:
        """The type of the attributes of a built-in JSX element, such as `div`."""
        return None

    def callback_title(self, unit: SourceUnit, call: Node) -> Title | None:
        """The title of the function that is a call's last one."""
        return None


def element_props(tag: str, unit: SourceUnit, resolver: Resolver) -> Value:
    found = (each.element_props(tag, unit, resolver) for each in _with("element_props", unit))
    # Whatever renders it, a built-in element's attributes are not the project's.
    return next(filter(None, found), External(tag, is_standard=True))


def callback_title(unit: SourceUnit, function: Node) -> Title | None:
    listed = function.parent
    if listed is None or listed.type != "arguments" or (call := listed.parent) is None:
        return None
    functions = [each for each in parts(listed) if "function" in each.type]
    if function != functions[-1]:
        return None
    titles = (each.callback_title(unit, call) for each in _with("callback_title", unit))
    return next(filter(None, titles), None)


def _with(method: str, unit: SourceUnit) -> Iterator[WebFramework]:
    return (f for f in support_of(unit).frameworks_with(method) if isinstance(f, WebFramework))

"""The collectors of `java.util.stream`, whose types Java infers from the stream around them."""

from kodine.index.resolver.frameworks import Framework
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import Instance, Value
from kodine.index.syntax import expressions as e

_CONTAINERS = {
    **dict.fromkeys(("toList", "toUnmodifiableList"), "List"),
    **dict.fromkeys(("toSet", "toUnmodifiableSet"), "Set"),
}


class Streams(Framework):
    def result(self, call: e.Call, resolver: Resolver) -> Value:
        callee = call.callee
        if not (isinstance(callee, e.Member) and callee.name == "collect" and call.arguments):
            return None
        collector = call.arguments[0]
        collector = collector.make() if isinstance(collector, e.Lazy) else collector
        maker = collector.callee if isinstance(collector, e.Call) else None
        if not (isinstance(maker, (e.Name, e.Member)) and maker.name in _CONTAINERS):
            return None
        stream = resolver.evaluate(callee.of)
        container = resolver.names.library_class(_CONTAINERS[maker.name])
        if container and isinstance(stream, Instance) and stream.of.name == "Stream":
            return Instance(container, stream.arguments)
        return None

"""React's types for the built-in JSX elements. The types of its hooks need no rules."""

from kodine.index.languages.typescript.frameworks.base import WebFramework
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import Value
from kodine.index.syntax.expressions import TYPE, VALUE, Import, Member, Name, Type
from kodine.index.syntax.unit import SourceUnit


class React(WebFramework):
    def element_props(self, tag: str, unit: SourceUnit, resolver: Resolver) -> Value:
        def elements() -> Value:
            # Before version 18.2, the namespace was only a global one.
            for namespace in (
                Member(Import("react", unit), "JSX", TYPE),
                Name("JSX", unit, 0, TYPE),
            ):
                listed = Member(namespace, "IntrinsicElements", TYPE)
                if resolver.names.resolution(listed).found:
                    return resolver.evaluate(Type(listed))
            return None

        holder = resolver.project.memoize(("JSX elements", unit), elements)
        props = resolver.names.member(holder, tag, VALUE)
        return resolver.value_of(props) if props.found else None

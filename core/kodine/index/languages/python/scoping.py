"""Python's scoping: a name means the assignments that can reach it."""

from kodine.index.resolver.scoping import Scoping
from kodine.index.syntax.declarations import ASSIGNED, OVERLOAD, Declaration, Scope


class PythonScoping(Scoping):
    """Follows the order of statements in the scope that runs the use."""

    def visible(self, scope: Scope) -> list[Declaration]:
        if self.offset < scope.body_start:
            return super().visible(scope)
        declared = self.declared(scope)
        if scope.kind != "class" and len(declared) == 1:
            return declared
        if self._runs_with(scope):
            written = [found for found in declared if not found.traits & ASSIGNED]
            before = reaching(written, self.offset)
            return before if before or scope.kind == "class" else declared
        # A function runs later, and does not see the body of its class.
        if scope.kind == "module":
            return reaching(declared, scope.end - 1)
        return super().visible(scope)

    def _runs_with(self, scope: Scope) -> bool:
        """Whether the use runs along with this scope's statements, and not in a body inside it."""
        inner: Scope | None = self.scope
        while inner is not None and inner is not scope:
            if inner.kind != "block" and self.offset >= inner.body_start:
                return False
            inner = inner.parent
        return True


def reaching(declared: list[Declaration], offset: int) -> list[Declaration]:
    """The last assignment that surely ran before `offset`, and the later ones that may have."""
    kept: list[Declaration] = []
    is_settled = False
    for found in reversed(declared):
        if found.visible_from > offset:
            continue
        if found.traits & OVERLOAD or not is_settled:
            kept.append(found)
            is_settled |= offset <= found.certain_until
    return kept[::-1]

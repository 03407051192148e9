"""PHP's scoping: a variable means the assignments that can reach it, within its own function."""

from collections.abc import Iterator

from kodine.index.languages.php.namespaces import CLASS
from kodine.index.languages.php.variables import captures, ends_in_exit
from kodine.index.resolver.scoping import Scoping
from kodine.index.resolver.values import Resolution, Union, Value
from kodine.index.syntax.declarations import Declaration, Scope


class PhpScoping(Scoping):
    """Finds variables and the templates of doc comments. Any other name is lowered to an import."""

    def name_levels(self) -> Iterator[Resolution]:
        found = self._templates() if self.space == CLASS else self._assignments()
        yield self.resolver.names.follow(found, {})

    def conclude_member(self, chosen: Resolution, receiver: Value) -> Resolution:
        """Where one class of a union lacks the member, a subclass of it may have one."""
        is_open = isinstance(receiver, Union) and bool(chosen.values)
        return chosen._replace(is_incomplete=True) if is_open else chosen

    def _templates(self) -> list[Declaration]:
        named = (self.declared(scope) for scope in self.scopes())
        types = ([d for d in declared if d.kind != "field"] for declared in named)
        return next(filter(None, types), [])

    def _assignments(self) -> list[Declaration]:
        found: list[Declaration] = []
        offset, loop = self.offset, None
        for scope in self.scopes():
            if scope.kind == "block":
                loop = scope
                continue
            declared = [] if scope.kind == "class" else self.declared(scope)
            earlier, is_settled = _reaching(declared, offset)
            found += earlier
            if loop is not None and not (is_settled and earlier[0].offset >= loop.start):
                found += _from_earlier_rounds(declared, offset, loop)
            if is_settled or not captures(scope, self.name) or scope.parent is None:
                return found or declared[:1]
            offset, loop = scope.start, None
        return found


def _reaching(declared: list[Declaration], offset: int) -> tuple[list[Declaration], bool]:
    """The assignments before `offset` that may still hold, and whether one has surely run."""
    kept: list[Declaration] = []
    for found in reversed(declared):
        if found.visible_from > offset:
            continue
        if offset <= found.certain_until:
            return [found, *reversed(kept)], True
        if not (found.certain_until and ends_in_exit(found)):
            kept.append(found)
    return kept[::-1], False


def _from_earlier_rounds(
    declared: list[Declaration], offset: int, loop: Scope
) -> list[Declaration]:
    return [found for found in declared if offset < found.visible_from <= loop.end]

"""pytest: a parameter that asks for a fixture is a use of it, and holds what it gives."""

from collections.abc import Iterable, Iterator, Sequence

from tree_sitter import Node

from kodine.index.languages.python.frameworks import fixtures, marks
from kodine.index.languages.python.lowering import element
from kodine.index.resolver.frameworks import Framework
from kodine.index.resolver.project import Project
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import Value, union
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part
from kodine.index.syntax.declarations import CALLABLE_KINDS, Declaration
from kodine.index.syntax.syntax_facts import syntax_fact
from kodine.index.syntax.unit import SourceUnit


@syntax_fact(None, kinds=("function", "method"))
def yielded(fixture: Declaration) -> e.Expr:
    """What a fixture yields. None if it returns its value."""
    waiting = list(fixture.node.named_children) if marks.fixture_name(fixture) else []
    while waiting:
        node = waiting.pop()
        if node.type == "yield":
            declared, value = fixture.opened().type, first_part(node)
            # People often annotate such a fixture with what it yields, and not as a generator.
            items = [element(declared), element(declared, is_async=True), declared]
            return e.First([*items, fixture.unit.binder.later_value(value)])
        if node.type != "function_definition" or node.parent == fixture.node:
            waiting += node.named_children
    return None


class Pytest(Framework):
    declaration_facts = (
        marks.fixture_name,
        marks.is_autouse,
        marks.is_step,
        fixtures.declared_plugins,
        yielded,
    )

    def provided_words(self, source: str) -> Iterable[str]:
        return fixtures.possible_names(source)

    def named_by_string(self, unit: SourceUnit, content: Node) -> e.Expr:
        return fixtures.named_by_string(unit, content)

    def parameter_value(self, parameter: Declaration, resolver: Resolver) -> Value:
        def given_by(fixture: Declaration) -> Value:
            if fixture.kind not in CALLABLE_KINDS:
                return None
            item = yielded(fixture)
            return resolver.evaluate(item) if item else resolver.result_of(fixture)

        return union(map(given_by, self.stands_for(parameter, resolver)))

    def stands_for(self, declaration: Declaration, resolver: Resolver) -> Sequence[Declaration]:
        return fixtures.request_of(declaration, resolver).fixtures

    def may_stand_for_other(self, declaration: Declaration, resolver: Resolver) -> bool:
        return fixtures.request_of(declaration, resolver).is_incomplete

    def namesakes(self, symbol: Declaration, resolver: Resolver) -> Iterable[Declaration]:
        return fixtures.autouse_family(symbol, resolver)

    def other_names(
        self, symbol: Declaration, project: Project
    ) -> Iterator[tuple[str, Sequence[str]]]:
        if (asked := marks.fixture_name(symbol)) not in ("", symbol.name):
            yield asked, project.mentioning(asked)

    def respelled(self, symbol: Declaration, word: str, new: str, project: Project) -> str | None:
        # The name that a fixture is given with `name=` does not depend on its function's.
        return word if word == marks.fixture_name(symbol) else None

    def has_unnamed_uses(self, symbol: Declaration) -> bool:
        return marks.is_autouse(symbol)

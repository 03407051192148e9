"""Chooses among items of one name under different `#[cfg]`, as a default build for tests would."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from tree_sitter import Node

from kodine.index.facts import KINDS
from kodine.index.languages.rust.crates import default_features
from kodine.index.resolver.project import Project
from kodine.index.syntax.binder import first_part, part_of_type
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.syntax_facts import syntax_fact
from kodine.index.syntax.unit import SourceUnit

_MAX_COMMENT_LINES = 300
"""Each step back through a run of comments takes as long as the run."""
_ASSUMED = frozenset(
    {"test", "debug_assertions", "unix", 'target_os="linux"', 'target_family="unix"'}
    | {'target_arch="x86_64"', 'target_pointer_width="64"', 'target_endian="little"'}
)

_Condition = str | tuple[str, list["_Condition"]]


def attributes(item: Node) -> list[Node]:
    found: list[Node] = []
    above, comments = item.prev_named_sibling, 0
    while above is not None and (above.is_extra or above.type == "attribute_item"):
        if not above.is_extra:
            found.insert(0, above)
        elif (comments := comments + 1) > _MAX_COMMENT_LINES:
            break
        above = above.prev_named_sibling
    return found


def in_default_build(rivals: Sequence[Declaration], project: Project) -> Sequence[Declaration]:
    """All of them, if it has none."""
    return rivals if len(rivals) < 2 else [d for d in rivals if _is_built(d, project)] or rivals


@syntax_fact([], kinds=(*KINDS, "import"))
def build_conditions(item: Declaration) -> list[_Condition]:
    """All that the `#[cfg]` attributes on an item ask for."""
    return [
        condition
        for attribute in map(first_part, attributes(item.node))
        if item.unit.source.text(first_part(attribute)) == "cfg"
        for condition in _conditions(part_of_type(attribute, "token_tree"), item.unit)
    ]


def _is_built(item: Declaration, project: Project) -> bool:
    features = project.ask(default_features, item.unit.path)
    holding = _ASSUMED | {f'feature="{name}"' for name in features}
    conditions = [*build_conditions(item), *(build_conditions(item.owner) if item.owner else ())]
    return all(_holds(condition, holding) for condition in conditions)


def _holds(condition: _Condition, holding: Collection[str]) -> bool:
    if isinstance(condition, str):
        return condition in holding
    word, inner = condition
    truths = [_holds(part, holding) for part in inner]
    return {"all": all(truths), "any": any(truths)}.get(word, not any(truths))


def _conditions(listed: Node | None, unit: SourceUnit) -> list[_Condition]:
    """Each of `(a, b = "c", not(d))`."""
    terms: list[list[Node]] = [[]]
    for token in listed.children[1:-1] if listed else ():
        if token.type == ",":
            terms.append([])
        elif not token.is_extra:
            terms[-1].append(token)
    conditions: list[_Condition] = []
    for term in filter(None, terms):
        if term[-1].type == "token_tree":
            conditions.append((unit.source.text(term[0]), _conditions(term[-1], unit)))
        else:
            conditions.append("".join(map(unit.source.text, term)))
    return conditions

"""The names that Django makes of a model's field, such as `price__gte` and `shelf_id`."""

import re
from collections.abc import Iterable, Iterator

from kodine.index.facts import JOINS
from kodine.index.resolver.project import Project
from kodine.index.syntax.binder import first_part
from kodine.index.syntax.declarations import ASSIGNED, Declaration
from kodine.index.syntax.syntax_facts import syntax_fact

_RELATIONS = ("ForeignKey", "OneToOneField", "ParentalKey")
_METHODS = ("get_{}_display", "get_next_by_{}", "get_previous_by_{}")
_MADE_METHOD = re.compile(r"get_(?:(\w+)_display|(?:next|previous)_by_(\w+))")


def joined_names(words: Iterable[str]) -> Iterator[str]:
    """The names of the fields that these words may be made from."""
    for word in words:
        if made := _MADE_METHOD.fullmatch(word):
            yield made[1] or made[2]
        if word.endswith("_id") or ("__" in word and not word.startswith("__")):
            for step in word.split("__"):
                yield from (step, step.removesuffix("_id"))


def derived_names(field: Declaration, project: Project) -> Iterator[tuple[str, list[str]]]:
    """Each such word that the project holds, with its files."""
    maker = field_class(field)
    # A plain `Field` is pydantic's.
    if maker == "Field" or not maker.endswith(("Field", "Relation", *_RELATIONS)):
        return
    steps = {field.name, f"{field.name}_id"} if maker.endswith(_RELATIONS) else {field.name}
    methods = {method.format(field.name) for method in _METHODS}
    words = re.compile(rf"\b\w*{re.escape(field.name)}\w*")
    files: dict[str, list[str]] = {}
    # A lookup may join the name to any other, so the index keeps the parts of such words too.
    for path in project.marked(field.name, JOINS):
        for word in set(words.findall(project.text(path))) - {field.name}:
            is_lookup = not word.startswith("__") and not steps.isdisjoint(word.split("__"))
            if is_lookup or word in methods:
                files.setdefault(word, []).append(path)
    yield from sorted(files.items())


@syntax_fact("", kinds=("field",))
def field_class(field: Declaration) -> str:
    """What the class body calls to make the field, such as `CharField`."""
    owner = field.owner
    if field.kind != "field" or owner is None or not owner.bases or field.traits & ASSIGNED:
        return ""
    value = field.node.child_by_field_name("right")
    callee = first_part(value) if value and value.type == "call" else None
    return field.unit.source.text(callee).rpartition(".")[2]

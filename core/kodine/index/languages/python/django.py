"""The names that Django makes of a model's field, such as `price__gte` and `shelf_id`."""

import re
from collections.abc import Iterator

from kodine.index.resolver.project import Project
from kodine.index.syntax.declarations import ASSIGNED, Declaration
from kodine.index.syntax.reader import first_part

_RELATIONS = ("ForeignKey", "OneToOneField", "ParentalKey")
_METHODS = ("get_{}_display", "get_next_by_{}", "get_previous_by_{}")


def derived_names(field: Declaration, project: Project) -> Iterator[tuple[str, list[str]]]:
    """Each such word that the project holds, with its files."""
    maker = _field_class(field)
    # A plain `Field` is pydantic's.
    if maker == "Field" or not maker.endswith(("Field", "Relation", *_RELATIONS)):
        return
    steps = {field.name, f"{field.name}_id"} if maker.endswith(_RELATIONS) else {field.name}
    methods = {method.format(field.name) for method in _METHODS}
    words = re.compile(rf"\b\w*{re.escape(field.name)}\w*")
    files: dict[str, list[str]] = {}
    # The index knows only whole words, and a lookup may join the name to any other.
    for path in sorted(path for path in project.paths if path.endswith(".py")):
        text = project.text(path) or ""
        for word in set(words.findall(text)) - {field.name} if field.name in text else ():
            is_lookup = not word.startswith("__") and not steps.isdisjoint(word.split("__"))
            if is_lookup or word in methods:
                files.setdefault(word, []).append(path)
    yield from sorted(files.items())


def _field_class(field: Declaration) -> str:
    """What the class body calls to make the field, such as `CharField`."""
    owner, value = field.owner, field.node.child_by_field_name("right")
    if field.kind != "field" or owner is None or not owner.bases or field.traits & ASSIGNED:
        return ""
    callee = first_part(value) if value and value.type == "call" else None
    return field.unit.source.text(callee).rpartition(".")[2]

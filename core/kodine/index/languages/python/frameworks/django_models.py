"""Django's models: their fields, and the relations between them in both directions."""

import re
from collections.abc import Iterator, Sequence
from posixpath import dirname
from typing import NamedTuple

from kodine.index.facts import PROVIDES
from kodine.index.languages.python.frameworks.calls import field_call, string_in
from kodine.index.resolver.namespaces import shared_folders
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import Instance, Resolution, Static, Value, among, options
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.syntax_facts import syntax_fact
from kodine.index.syntax.unit import SourceUnit

TO_ONE = ("ForeignKey", "OneToOneField", "ParentalKey")
RELATIONS = (*TO_ONE, "ManyToManyField", "GenericRelation")
_QUOTES = re.compile("[\"']")
_USER_MODEL = "AUTH_USER_MODEL"
_IN_DJANGO = re.compile(r"(?:^|/)django(?:-stubs)?/db/models/")
_MAY_NAME_A_RELATION = re.compile(r"""class\s+(\w+)|related_(?:query_)?name\s*=\s*["'](\w+)""")


class Step(NamedTuple):
    """Where one name leads from a model."""

    named: tuple[Declaration, ...]
    """What the name is made from: a field, or the model on the other side of a relation."""
    is_relation: bool = False
    model: Declaration | None = None
    """The model that it leads to, if that is known."""
    is_many: bool = False


@syntax_fact("", kinds=("field",))
def field_class(field: Declaration) -> str:
    """What makes a model's field, such as `CharField`. Empty for any other field."""
    maker = call.name if (call := field_call(field)) else ""
    # A plain `Field` is pydantic's.
    return maker if maker != "Field" and maker.endswith(("Field", *RELATIONS)) else ""


@syntax_fact(None, kinds=("field",))
def relation(field: Declaration) -> tuple[e.Expr, str, str, str] | None:
    """The other model as an expression or as a label, and the two names of the way back."""
    if not (field_class(field).endswith(RELATIONS) and (call := field_call(field))):
        return None
    unit, target = field.unit, call.argument(0, "to")
    is_user = unit.source.text(target).endswith((_USER_MODEL, "get_user_model()"))
    label = _USER_MODEL if is_user else string_in(unit, target)
    names = (string_in(unit, call.keywords.get(f"related_{k}")) for k in ("name", "query_name"))
    return None if label else unit.binder.later_value(target), label, next(names), next(names)


def possible_reverse_names(source: str) -> list[str]:
    """At least the names by which other models reach those of a file."""
    if not any(maker in source for maker in RELATIONS):
        return []
    return [model.lower() or name for model, name in _MAY_NAME_A_RELATION.findall(source)]


def is_django(declaration: Declaration) -> bool:
    """Whether it is part of `django.db.models`, be that installed, the project or the stub."""
    return declaration.unit.is_stub or _IN_DJANGO.search(declaration.unit.path) is not None


def django_class(name: str, user: SourceUnit, resolver: Resolver) -> Declaration | None:
    """A class of `django.db.models`, as a file would import it."""
    models = resolver.evaluate(e.Import("django.db.models", user))
    found = resolver.value_of(resolver.names.member(models, name, e.ANY))
    return next((option.of for option in options(found) if isinstance(option, Static)), None)


def role_of(value: Value, resolver: Resolver) -> str:
    """`Model`, `Manager` or `QuerySet` for such a class or instance. Otherwise nothing."""
    if not isinstance(value, (Instance, Static)) or not value.of.bases:
        is_base = isinstance(value, (Instance, Static)) and value.of.name == "BaseManager"
        return "Manager" if is_base else ""
    return resolver.memo.memoize(_role, (value.of, resolver), "")


def step_from(
    model: Declaration, name: str, resolver: Resolver, *, in_query: bool = False
) -> Step | None:
    """Follows an attribute of a model, or with `in_query`, one part of a lookup."""
    for own in (name, name.removesuffix("_id")):
        for owner in resolver.classes.lineage(model):
            for field in filter(field_class, resolver.classes.declared_in(owner, own)):
                if own == name and relation(field):
                    is_many = not field_class(field).endswith(TO_ONE)
                    return Step((field,), True, related_model(field, resolver, model), is_many)
                if own == name or field_class(field).endswith(TO_ONE):
                    return Step((field,))
    return next(_reverse_steps(model, name, resolver, in_query), None)


def lookup(model: Declaration, path: str, resolver: Resolver) -> Resolution:
    """The fields that a lookup such as `author__name__in` names."""
    named: list[Declaration] = []
    for name in path.split("__"):
        if (step := step_from(model, name, resolver, in_query=True)) is None:
            # What follows a relation may be a comparison, and a first name may be an annotation.
            is_incomplete = not named or resolver.classes.has_unseen_ancestor(model)
            return among(named)._replace(is_incomplete=is_incomplete)
        named += step.named
        if step.model is None:
            return among(named)._replace(is_incomplete=step.is_relation and path != name)
        model = step.model
    return among(named)


def related_model(
    field: Declaration, resolver: Resolver, holder: Declaration | None = None
) -> Declaration | None:
    """The model that a relation leads to. `holder` is the class that has or inherits the field."""
    target, label, _, _ = relation(field) or (None, "", "", "")
    if label == "self":
        return holder or field.owner
    if label:
        return model_labelled(label, field.unit, resolver)
    value = resolver.evaluate(target)
    return value.of if isinstance(value, Static) else None


def model_labelled(label: str, user: SourceUnit, resolver: Resolver) -> Declaration | None:
    """The model that a string such as `shop.Book` or `Book` names."""
    project = resolver.project
    if label == _USER_MODEL:
        signatures = (found.signature for _, found in project.definitions(label))
        labels = {written for text in signatures for written in re.findall(r"\w+\.\w+", text)}
        label = labels.pop() if len(labels) == 1 else ""
    app, _, name = label.rpartition(".")
    if not app and (own := _classes_named(user, name)):
        return own[0]
    defined = project.definitions(name) if name else ()
    paths = list(dict.fromkeys(path for path, found in defined if not found.container))

    def models_in(homes: Sequence[str]) -> list[Declaration]:
        # Many apps may have a model of one name, so only the files in question are loaded.
        chosen = (path for path in paths if any(home in f"/{path}" for home in homes))
        units = filter(None, map(project.unit, chosen))
        own = (unit for unit in units if user.syntax.language.can_use(unit.syntax.language))
        classes = [found for unit in own for found in _classes_named(unit, name)]
        return [found for found in classes if role_of(Static(found), resolver) == "Model"]

    if app:
        # An app's label is the name of its folder, unless its configuration gives another.
        configured = (
            s for s in project.definitions("label") if app in _QUOTES.split(s[1].signature)
        )
        models = models_in([f"/{app}/", *(f"/{dirname(path)}/" for path, _ in configured)])
    else:
        home = f"/{user.path}".rpartition("/models")[0] + "/"
        beside = [model for model in models_in([home]) if f"/{model.unit.path}".startswith(home)]
        models = beside or models_in(["/"])
    return models[0] if len(models) == 1 else None


def _classes_named(unit: SourceUnit, name: str) -> list[Declaration]:
    return [found for found in unit.scope.names.get(name, ()) if found.kind == "class"]


def _role(key: tuple[Declaration, Resolver]) -> str:
    owner, resolver = key
    for base in resolver.classes.lineage(owner):
        if base.name in ("Model", "Manager", "BaseManager", "QuerySet") and is_django(base):
            return base.name.removeprefix("Base")
    return ""


def _reverse_steps(
    model: Declaration, name: str, resolver: Resolver, in_query: bool
) -> Iterator[Step]:
    """The relations of other models that lead back from `model` under this name."""
    project, lineage = resolver.project, resolver.classes.lineage(model)
    words = dict.fromkeys([name, name.removesuffix("_set")])

    def units() -> Iterator[SourceUnit | None]:
        # The name is unique for the model, so a relation in its own file spares the search.
        yield model.unit
        for word in words:
            paths = project.marked(word, PROVIDES)
            near_first = sorted(paths, key=lambda path: -shared_folders(path, model.unit.path))
            yield from map(project.unit, near_first)

    for unit in filter(None, units()):
        for field in _reverse_names(unit, resolver).get((name, in_query), ()):
            if related_model(field, resolver) in lineage and (other := field.owner):
                _, _, related_name, query_name = relation(field) or (None, "", "", "")
                is_default = not (related_name or (in_query and query_name))
                # A name that is written out stays as it is, whatever the field is called.
                named = (other,) if is_default else () if name == field.name else (field,)
                yield Step(named, True, other, not field_class(field).endswith("OneToOneField"))


def _reverse_names(
    unit: SourceUnit, resolver: Resolver
) -> dict[tuple[str, bool], list[Declaration]]:
    """A file's relations, by their name on the way back and whether that is for queries."""

    def read() -> dict[tuple[str, bool], list[Declaration]]:
        found: dict[tuple[str, bool], list[Declaration]] = {}
        for field in unit.definitions_with(relation) if unit.syntax is resolver.support else ():
            if (written := relation(field)) and field.owner:
                own, (_, _, name, query_name) = field.owner.name.lower(), written
                is_single = field_class(field).endswith("OneToOneField")
                attribute = name or (own if is_single else f"{own}_set")
                found.setdefault((attribute, False), []).append(field)
                found.setdefault((query_name or name or own, True), []).append(field)
        return found

    return resolver.project.memoize(("django relations", unit), read)

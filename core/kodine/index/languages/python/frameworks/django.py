"""Django's ORM: managers, querysets, relations, and the names that it makes from a field's.

Django's source has no types. So a queryset is given the arguments (model, row) here, and a manager
the arguments (model, queryset), whether or not their classes have type parameters.
"""

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from kodine.index.facts import JOINS
from kodine.index.languages.python.frameworks import django_models as models
from kodine.index.languages.python.frameworks.calls import call_around, call_at, holds
from kodine.index.languages.python.frameworks.django_models import field_class, role_of, step_from
from kodine.index.resolver.frameworks import Framework
from kodine.index.resolver.memo import Memo
from kodine.index.resolver.project import Project
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.support import support_of
from kodine.index.resolver.values import (
    UNKNOWN,
    Instance,
    Resolution,
    Static,
    Tuple,
    Value,
    Variable,
    among,
    merge,
    options,
    union,
)
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.syntax_facts import syntax_fact
from kodine.index.syntax.unit import SourceUnit

_CHAINED = frozenset(
    {"all", "alias", "annotate", "complex_filter", "defer", "difference", "distinct", "exclude"}
    | {"extra", "filter", "get_queryset", "intersection", "none", "only", "order_by", "reverse"}
    | {"prefetch_related", "select_for_update", "select_related", "union", "using", "_chain"}
    | {"_clone", "__and__", "__or__"}
)
_OTHER_ROWS = frozenset({"dates", "datetimes", "values", "values_list"})
_ONE_ROW = frozenset({"create", "earliest", "first", "get", "last", "latest", "__getitem__"})
_MAY_CREATE = frozenset({"get_or_create", "update_or_create"})
_SHORTCUTS = ("get_object_or_404", "aget_object_or_404", "get_list_or_404")
_TAKE_LOOKUPS = frozenset({"create", "exclude", "filter", "get", "update", *_MAY_CREATE})
TAKE_NAMES = (
    *("defer", "distinct", "only", "order_by", "prefetch_related", "select_related"),
    *("values", "values_list"),
)
_DEFAULT_MANAGERS = ("objects", "_default_manager", "_base_manager")
_MADE_METHOD = re.compile(r"get_(?:(\w+)_display|(?:next|previous)_by_(\w+))")
_PLAIN_VALUES = {
    **dict.fromkeys(("CharField", "EmailField", "SlugField", "TextField", "URLField"), "str"),
    **dict.fromkeys(("AutoField", "IntegerField", "PositiveIntegerField"), "int"),
}


@syntax_fact(None, kinds=("class",))
def manager_base(owner: Declaration) -> tuple[e.Expr, e.Expr] | None:
    """The two classes of a base that is written `Manager.from_queryset(Books)`."""
    unit, node = owner.unit, owner.node.child_by_field_name("definition") or owner.node
    for base in parts(node.child_by_field_name("superclasses")):
        if base.type == "call" and (call := call_at(unit, base)).name == "from_queryset":
            manager, queryset = first_part(first_part(base)), call.argument(0, "queryset_class")
            return unit.binder.later_type(manager), unit.binder.later_type(queryset)
    return None


class Django(Framework):
    declaration_facts = (field_class, models.relation, manager_base)

    def provided_words(self, source: str) -> Iterable[str]:
        return models.possible_reverse_names(source)

    def joined_words(self, words: Iterable[str]) -> Iterator[str]:
        for word in words:
            if made := _MADE_METHOD.fullmatch(word):
                yield made[1] or made[2]
            if word.endswith("_id") or ("__" in word and not word.startswith("__")):
                for step in word.split("__"):
                    yield from (step, step.removesuffix("_id"))

    def named_by_string(self, unit: SourceUnit, content: Node) -> e.Expr:
        if (node := call_around(content)) is None:
            return None
        call, name = call_at(unit, node), unit.source.text(content)
        is_target = call.name.endswith(models.RELATIONS) and holds(call.argument(0, "to"), content)
        if is_target and name != "self":
            return e.Computed(lambda r: among(filter(None, [models.model_labelled(name, unit, r)])))
        is_listed = call.name in TAKE_NAMES and any(holds(a, content) for a in call.arguments)
        if is_listed and (query := unit.binder.call(node)):
            return e.Computed(lambda resolver: _lookup(query, name, resolver) or UNKNOWN)
        return None

    def bases(self, owner: Declaration, resolver: Resolver) -> list[Value] | None:
        if (written := manager_base(owner)) is None:
            return None
        others = [base for base in map(resolver.evaluate, owner.bases) if base is not None]
        return [resolver.evaluate(written[0]), *others]

    def missing_member(
        self, receiver: Instance | Static, name: str, resolver: Resolver
    ) -> Resolution | None:
        role = role_of(receiver, resolver)
        if role == "Manager" and isinstance(receiver, Instance) and not name.startswith("_"):
            copied = resolver.names.member(_queryset(receiver, resolver), name, e.ANY)
            return copied if copied.found else None
        if role != "Model":
            return None
        made = _MADE_METHOD.fullmatch(name)
        step = step_from(receiver.of, (made[1] or made[2]) if made else name, resolver)
        return among(step.named) if step and step.named else None

    def member_value(self, member: e.Member, value: Value, resolver: Resolver) -> Value:
        receivers = _receivers(member.of, resolver)
        if not any(role_of(receiver, resolver) == "Model" for receiver in receivers):
            return value
        return union(_attribute(receiver, member.name, value, resolver) for receiver in receivers)

    def result(self, call: e.Call, resolver: Resolver) -> Value:
        callee = call.callee
        if isinstance(callee, e.Call):
            return _made_manager(callee, resolver)
        if isinstance(callee, (e.Name, e.Member)) and callee.name in _SHORTCUTS:
            row = union(_instance(model) for model in _queried_models(call, resolver))
            return _container("list", row, resolver) if "list" in callee.name else row
        if not isinstance(callee, e.Member):
            return None
        receivers = _receivers(callee.of, resolver)
        if not any(role_of(r, resolver) in ("Manager", "QuerySet") for r in receivers):
            return None
        return union(_query_result(receiver, call, callee.name, resolver) for receiver in receivers)

    def keyword(self, argument: e.Keyword, resolver: Resolver) -> Resolution | None:
        call, name, site = argument.call, argument.name, argument.site
        if not isinstance(call.callee, (e.Name, e.Member)):
            return None
        if call.callee.name == "Q" and site is not None:
            node: Node | None = site.unit.root.descendant_for_byte_range(site.offset, site.offset)
            while node and (node := call_around(node)) and call_at(site.unit, node).name == "Q":
                pass
            query = site.unit.binder.call(node)
            return _lookup(query, name, resolver) if query and _takes_lookups(query) else None
        if _takes_lookups(call):
            if _is_own_parameter(call, name, resolver):
                return None
            return None if name.endswith("defaults") else _lookup(call, name, resolver)
        made = resolver.evaluate(call.callee)
        if isinstance(made, Static) and role_of(made, resolver) == "Model":
            step = step_from(made.of, name, resolver)
            return among(step.named) if step and step.named else None
        return None

    def other_names(self, symbol: Declaration, project: Project) -> Iterator[tuple[str, list[str]]]:
        if symbol.kind == "class":
            if not (relations := _relations_of(symbol, project)):
                return
            own = symbol.name.lower()
            yield f"{own}_set", list(project.mentioning(f"{own}_set"))
            # Alone, the name is an attribute only for a one-to-one relation, and else a lookup.
            is_attribute = any(field_class(field).endswith("OneToOneField") for field in relations)
            as_lookup = re.compile(rf"[(,\s]{own}=|[\"']{own}[\"']")
            paths = project.mentioning(own) if own != symbol.name else ()
            yield own, [p for p in paths if is_attribute or as_lookup.search(project.text(p))]
        elif field_class(symbol):
            own = symbol.name
        else:
            return
        words = re.compile(rf"\b\w*{re.escape(own)}\w*")
        files: dict[str, list[str]] = {}
        # A lookup may join the name to any other, so the index keeps the parts of such words too.
        for path in project.marked(own, JOINS):
            for word in set(words.findall(project.text(path))) - {own}:
                if _with_name(symbol, word, "") is not None:
                    files.setdefault(word, []).append(path)
        yield from sorted(files.items())

    def respelled(self, symbol: Declaration, word: str, new: str, project: Project) -> str | None:
        is_model = symbol.kind == "class"
        # Two parts of one spelling may be fields of different models.
        is_clear = word.split("__").count(symbol.name.lower() if is_model else symbol.name) < 2
        is_known = _relations_of(symbol, project) if is_model else field_class(symbol)
        return _with_name(symbol, word, new) if is_clear and is_known else None


def _relations_of(model: Declaration, project: Project) -> list[Declaration]:
    """The relations, inherited ones too, whose way back is named after a class."""

    def find() -> list[Declaration]:
        lineage = Resolver(project, Memo(), support_of(model.unit)).classes.lineage(model)
        scopes = (owner.scope for owner in lineage if owner.scope and not models.is_django(owner))
        members = (m for scope in scopes for named in scope.fill().names.values() for m in named)
        return [m for m in members if (written := models.relation(m)) and not written[2]]

    return project.memoize(("django relations", model), find) if model.bases else []


def _with_name(symbol: Declaration, word: str, new: str) -> str | None:
    """The word as it would be if the symbol were called `new`. None if it is not made from it."""
    own = symbol.name
    if symbol.kind == "class":
        forms, own, new = ["{}", "{}_set"], own.lower(), new.lower()
    else:
        forms = ["{}", "get_{}_display", "get_next_by_{}", "get_previous_by_{}"]
        forms += ["{}_id"] if field_class(symbol).endswith(models.TO_ONE) else []
    changed = {form.format(own): form.format(new) for form in forms}
    steps = word.split("__")
    if not steps[0] or changed.keys().isdisjoint(steps):
        return None
    return "__".join(changed.get(step, step) for step in steps)


def _receivers(expression: e.Expr, resolver: Resolver) -> list[Value]:
    """The values of an expression, with `Self` as the class that it stands in."""
    values = options(resolver.evaluate(expression))
    return [Instance(v.of) if isinstance(v, Variable) and v.of.scope else v for v in values]


def _attribute(receiver: Value, name: str, declared: Value, resolver: Resolver) -> Value:
    """What reading an attribute of a model, or of its class, gives."""
    if not isinstance(receiver, (Instance, Static)) or role_of(receiver, resolver) != "Model":
        return declared
    model = receiver.of
    if isinstance(declared, Instance) and role_of(declared, resolver) == "Manager":
        return Instance(declared.of, (Instance(model), *declared.arguments[1:]))
    members = resolver.names.member(receiver, name, e.ANY).declarations
    if name in _DEFAULT_MANAGERS and all(map(models.is_django, members)):
        return _manager(model, resolver, is_plain=True)
    if members and not any(field_class(m) or m.name != name for m in members):
        return declared
    step = step_from(model, name, resolver) if isinstance(receiver, Instance) else None
    if step is None or step.model is None:
        is_own = step and not step.is_relation and step.named[0].name == name
        plain = _PLAIN_VALUES.get(field_class(step.named[0])) if step and is_own else None
        return resolver.evaluate(e.Builtin(plain)) if plain else None
    return _manager(step.model, resolver) if step.is_many else Instance(step.model)


def _manager(model: Declaration, resolver: Resolver, *, is_plain: bool = False) -> Value:
    """The default manager of a model. With `is_plain`, the one that Django adds by itself."""
    own = resolver.names.member(Static(model), "objects", e.ANY)
    declared = None if is_plain or not own.found else resolver.value_of(own)
    if isinstance(declared, Instance) and role_of(declared, resolver) == "Manager":
        return Instance(declared.of, (Instance(model), *declared.arguments[1:]))
    plain = models.django_class("Manager", model.unit, resolver)
    return _instance(plain, Instance(model))


def _made_manager(maker: e.Call, resolver: Resolver) -> Value:
    """The value of `Manager.from_queryset(Books)()`, given its first call."""
    callee = maker.callee
    if not (isinstance(callee, e.Member) and callee.name == "from_queryset" and maker.arguments):
        return None
    manager, queryset = resolver.evaluate(callee.of), resolver.evaluate(maker.arguments[0])
    if isinstance(manager, Static) and isinstance(queryset, Static):
        return Instance(manager.of, (None, Instance(queryset.of)))
    return None


def _queryset(source: Instance, resolver: Resolver) -> Value:
    """The queryset that a manager starts from. A queryset is its own."""
    if role_of(source, resolver) == "QuerySet":
        return source._replace(is_super=False)
    model, queryset, *_ = (*source.arguments, None, None)
    for owner in resolver.classes.lineage(source.of):
        if queryset is None and (written := manager_base(owner)):
            queryset = resolver.evaluate(written[1])
        for own in resolver.classes.declared_in(owner, "get_queryset"):
            if queryset is None and not (source.is_super or models.is_django(own)):
                made = resolver.result_of(own)
                queryset = made if role_of(made, resolver) == "QuerySet" else None
    if isinstance(queryset, Instance):
        return Instance(queryset.of, (model, model))
    plain = models.django_class("QuerySet", source.of.unit, resolver)
    return _instance(plain, model, model)


def _query_result(receiver: Value, call: e.Call, name: str, resolver: Resolver) -> Value:
    """What a method of a manager or a queryset returns."""
    role = role_of(receiver, resolver)
    if isinstance(receiver, Static) and (role, name) == ("QuerySet", "as_manager"):
        manager = models.django_class("Manager", receiver.of.unit, resolver)
        return _instance(manager, None, Instance(receiver.of))
    if not isinstance(receiver, Instance) or role not in ("Manager", "QuerySet"):
        return resolver.calls.declared_result(call)
    queryset = _queryset(receiver, resolver)
    if not isinstance(queryset, Instance):
        return None
    model, row, *_ = (*queryset.arguments, None, None)
    # django-stubs lets `QuerySet[Book]` stand for `QuerySet[Book, Book]`.
    row = model if len(queryset.arguments) == 1 else row
    if all(map(models.is_django, resolver.names.member(receiver, name, e.ANY).declarations)):
        verb = name if name in _CHAINED else name.removeprefix("a")
        if verb in _CHAINED or verb in _OTHER_ROWS:
            return Instance(queryset.of, (model, row if verb in _CHAINED else None))
        if verb in _ONE_ROW:
            return row
        if verb in _MAY_CREATE:
            return Tuple((model, None))
        if verb in ("__iter__", "iterator", "__aiter__", "bulk_create"):
            kinds = {"__aiter__": "AsyncIterator", "bulk_create": "list"}
            return _container(kinds.get(verb, "Iterator"), row, resolver)
        if verb == "db_manager":
            return receiver
    declared = resolver.calls.declared_result(call)
    # The project's own method does not say which model its queryset is of.
    if isinstance(declared, Instance) and role_of(declared, resolver) == "QuerySet":
        return declared if any(declared.arguments) else Instance(declared.of, (model, row))
    return declared


def _instance(of: Declaration | None, *arguments: Value) -> Value:
    return Instance(of, arguments) if of else None


def _container(name: str, item: Value, resolver: Resolver) -> Value:
    return _instance(resolver.names.library_class(name), item)


def _takes_lookups(call: e.Call) -> bool:
    name = call.callee.name if isinstance(call.callee, (e.Name, e.Member)) else ""
    return name in _SHORTCUTS or name.removeprefix("a") in _TAKE_LOOKUPS


def _is_own_parameter(call: e.Call, name: str, resolver: Resolver) -> bool:
    """Whether the project's own method of a manager takes the argument for itself."""
    methods = resolver.names.resolution(call.callee).declarations
    own = (method.opened() for method in methods if not models.is_django(method))
    return any(parameter.name == name for method in own for parameter in method.parameters)


def _queried_models(call: e.Call, resolver: Resolver) -> list[Declaration | None]:
    """The models that a call of a queryset's method, or of a shortcut, may be about."""
    callee = call.callee
    is_shortcut = isinstance(callee, (e.Name, e.Member)) and callee.name in _SHORTCUTS
    source = callee.of if isinstance(callee, e.Member) else None
    found: list[Declaration | None] = []
    for value in _receivers(next(iter(call.arguments), None) if is_shortcut else source, resolver):
        role = role_of(value, resolver)
        if isinstance(value, Instance) and role in ("Manager", "QuerySet"):
            model = next(iter(value.arguments), None)
            found.append(model.of if isinstance(model, Instance) else None)
        else:
            is_model = is_shortcut and role == "Model" and isinstance(value, Static)
            found.append(value.of if is_model and isinstance(value, Static) else None)
    return found


def _lookup(call: e.Call, path: str, resolver: Resolver) -> Resolution | None:
    """None if the call is not known to be about a model."""
    queried = _queried_models(call, resolver)
    if not any(queried):
        return None
    return merge([models.lookup(model, path, resolver) if model else UNKNOWN for model in queried])

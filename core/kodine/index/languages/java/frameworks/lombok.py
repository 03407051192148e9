"""The members that Lombok generates. Each stands for the field that it is made from."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from posixpath import dirname, join

from tree_sitter import Node

from kodine.index.facts import DeclarationKind
from kodine.index.resolver.frameworks import Framework
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.project import Project
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.settings import upwards
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.declarations import (
    CLASS_KINDS,
    PUBLIC,
    STATIC,
    UNLISTED,
    Declaration,
    Parameter,
    Scope,
)
from kodine.index.syntax.syntax_facts import syntax_fact

Options = dict[str, str]
"""An annotation's arguments as they are written, without the quotes around a string."""

_BUILDERS = ("Builder", "SuperBuilder")
_ANY_BUILDER = "<builder>"
"""A class's builder is also kept under this name, by which a subclass's builder finds it."""
_USE_FIELDS = (
    *("Data", "Value", "Getter", "Setter", "With", "Wither", *_BUILDERS),
    *("ToString", "EqualsAndHashCode", "FieldNameConstants"),
)
_SETTING = re.compile(r"^\s*lombok\.([\w.]+)\s*(\+?)=\s*(.*?)\s*$", re.MULTILINE)
_STOPS = re.compile(r"^\s*config\.stopBubbling\s*=\s*true", re.MULTILINE | re.IGNORECASE)
_IMPORTS_ALL = re.compile(rb"import\s+lombok\.(?:experimental\.)?\*")
_PLURAL_ENDINGS = (
    *(("children", "child"), ("people", "person"), ("indices", "index"), ("men", "man")),
    *(("aliases", "alias"), ("statuses", "status"), ("caches", "cache"), ("movies", "movie")),
    *(("cookies", "cookie"), ("ies", "y"), ("sses", "ss"), ("xes", "x"), ("ches", "ch")),
    *(("shes", "sh"), ("s", "")),
)


def uses_field(field: Declaration) -> bool:
    """Whether generated code reads or writes it."""
    holders = (field, field.owner) if field.kind == "field" and field.owner else ()
    return any(_annotation(holder, *_USE_FIELDS) is not None for holder in holders)


def _generated_names(source: Declaration, name: str, project: Project) -> dict[str, str]:
    """By role, the names that are generated from a field, parameter or class if it has `name`."""
    if not _uses_lombok(source.unit.module):
        return {}
    if source.kind in CLASS_KINDS:
        return {
            f"builder class {at}": _builder_class_name(options, name, source, project)
            for at, (_, options) in enumerate(_built(source))
        }
    holder = source.parent.owner
    if holder is None or source.kind not in ("field", "parameter"):
        return {}
    names = _accessor_names(source, name, project) if source.kind == "field" else {}
    if (options := _annotation(holder, *_BUILDERS)) is not None and _is_built(source):
        names |= _builder_names(source, name, options, project)
    if _annotation(holder, "FieldNameConstants") is not None:
        names["constant"] = name
    return names


def _generated_members(owner: Declaration, project: Project) -> dict[str, list[Declaration]]:
    """By name, what Lombok adds to a class."""
    if owner.scope is None or not _uses_lombok(owner.unit.module):
        return {}
    members = [m for field in _fields(owner) for m in _accessors(field, owner, project)]
    for holder, options in _built(owner):
        members += _builder_entries(holder, options, owner, project)
    # A builder class that is written out gets whatever it does not declare itself.
    if (outer := owner.owner) is not None:
        for holder, options in _built(outer):
            if _builder_class_name(options, outer.name, outer, project) == owner.name:
                members += _builder_methods(holder, options, outer, owner, project)
    named: dict[str, list[Declaration]] = {}
    for member in members:
        if not _is_written(member, owner.scope):
            named.setdefault(member.name, []).append(member)
    return named


def _accessor_names(field: Declaration, name: str, project: Project) -> dict[str, str]:
    style = _style(field, project)
    if not (stem := _without_prefix(name, style)):
        return {}
    is_fluent = style.get("fluent") == "true"
    is_asked = _is_boolean(field) and _settings(field, project).get("getter.noisprefix") != "true"
    word = _capitalized(re.sub(r"^is(?=[^a-z])", "", stem) if is_asked else stem)
    names = {}
    if _is_wanted(field, "Getter", "Data", "Value"):
        names["getter"] = stem if is_fluent else ("is" if is_asked else "get") + word
    if _is_wanted(field, "Setter", "Data") and not _is_final(field):
        names["setter"] = stem if is_fluent else f"set{word}"
    if _is_wanted(field, "With", "Wither"):
        names["wither"] = f"with{word}"
    return names


def _builder_names(
    source: Declaration, name: str, options: Options, project: Project
) -> dict[str, str]:
    if source.kind == "field":
        name = _without_prefix(name, _style(source, project)) or name
    prefix = options.get("setterPrefix", "")
    words = {"builder": name}
    if (singular := _annotation(source, "Singular")) is not None:
        # Where no singular can be told, the plural stands in, so that a rename sees the clash.
        words["adder"] = singular.get("value") or _singular(name) or name
    names = {role: prefix + _capitalized(word) if prefix else word for role, word in words.items()}
    return names if singular is None else names | {"clearer": f"clear{_capitalized(name)}"}


def _accessors(field: Declaration, owner: Declaration, project: Project) -> Iterator[Declaration]:
    style = _style(field, project)
    is_chained = style.get("chain", style.get("fluent")) == "true"
    value = [Parameter(field.name, field.type)]
    for role, name in _accessor_names(field, field.name, project).items():
        if role == "getter":
            yield _method(name, field, owner, field.type)
        else:
            result = e.This(owner) if role == "wither" or is_chained else None
            yield _method(name, field, owner, result, value)


def _builder_entries(
    holder: Declaration, options: Options, owner: Declaration, project: Project
) -> Iterator[Declaration]:
    """The builder class, and the methods of `owner` that lead to it."""
    assert owner.scope is not None
    name = _builder_class_name(options, owner.name, owner, project)
    builder = next((d for d in owner.scope.names.get(name, ()) if d.kind == "class"), None)
    if builder is None:
        builder = _member(name, "class", owner, owner, e.TYPE)
        builder.scope = Scope("class", None, 0, 0, builder)
        for method in _builder_methods(holder, options, owner, builder, project):
            builder.scope.names.setdefault(method.name, []).append(method)
        if _annotation(owner, "SuperBuilder") is not None and _has_superclass(owner):
            builder.bases = [e.Type(e.Member(owner.bases[0], _ANY_BUILDER, e.TYPE))]
        yield builder
    alias = _member(_ANY_BUILDER, "type", owner, owner, e.TYPE)
    alias.alias = e.This(builder)
    yield alias
    yield _method(options.get("builderMethodName", "builder"), holder, owner, alias.alias)
    if options.get("toBuilder") == "true":
        yield _method("toBuilder", holder, owner, alias.alias)


def _builder_methods(
    holder: Declaration,
    options: Options,
    owner: Declaration,
    builder: Declaration,
    project: Project,
) -> Iterator[Declaration]:
    itself = e.This(builder, is_type=True)
    for source in filter(_is_built, _fields(holder)):
        takes = {"builder": [Parameter(source.name, source.type)], "clearer": []}
        # The adder of a map takes a key and a value.
        items = [Parameter("", None), Parameter("", None, is_optional=True)]
        for role, name in _builder_names(source, source.name, options, project).items():
            yield _method(name, source, builder, itself, takes.get(role, items))
    built = holder.opened().type if holder.kind == "method" else e.This(owner)
    yield _method(options.get("buildMethodName", "build"), holder, builder, built)


def _method(
    name: str,
    source: Declaration,
    owner: Declaration,
    result: e.Expr,
    parameters: Sequence[Parameter] = (),
) -> Declaration:
    method = _member(name, "method", source, owner, e.METHOD)
    method.type, method.parameters = result, parameters
    method.scope = Scope("function", None, 0, 0, method)
    if source.kind in ("field", "parameter"):
        method.first = source
        method.traits |= source.traits & STATIC
    return method


def _member(
    name: str, kind: DeclarationKind, source: Declaration, owner: Declaration, space: int
) -> Declaration:
    """A member of `owner` that is placed where `source` is written."""
    assert owner.scope is not None
    traits = PUBLIC | UNLISTED
    member = Declaration(name, kind, source.unit, owner.scope, None, None, space, traits, facts={})
    member.offset, member.start, member.end = source.offset, source.start, source.end
    member.node_type = source.node_type
    return member


def _is_written(member: Declaration, scope: Scope) -> bool:
    """Lombok leaves a method out if one of its name takes as many arguments."""
    return any(
        other.kind == "method" and len(other.opened().parameters) == len(member.parameters)
        for other in scope.names.get(member.name, ())
    )


def _fields(holder: Declaration) -> list[Declaration]:
    """The fields of a class, or the parameters of a method."""
    named = holder.scope.fill().names.values() if holder.scope else ()
    return [d for same in named for d in same if d.kind in ("field", "parameter")]


def _built(owner: Declaration) -> list[tuple[Declaration, Options]]:
    """The class, and those of its constructors and methods, that ask for a builder."""
    named = owner.scope.fill().names.values() if owner.scope else ()
    holders = [owner, *(d for same in named for d in same if d.kind in ("constructor", "method"))]
    found = ((holder, _annotation(holder, *_BUILDERS)) for holder in holders)
    return [(holder, options) for holder, options in found if options is not None]


def _builder_class_name(options: Options, name: str, owner: Declaration, project: Project) -> str:
    pattern = _settings(owner, project).get("builder.classname", "*Builder")
    return options.get("builderClassName", pattern).replace("*", name)


def _is_built(source: Declaration) -> bool:
    return not source.traits & STATIC and not source.name.startswith("$")


def _is_wanted(field: Declaration, own: str, *shorthands: str) -> bool:
    """Whether the field, or else its class, asks for one kind of accessor."""
    options = _annotation(field, own)
    if options is None and field.owner is not None and _is_built(field):
        options = _annotation(field.owner, own, *shorthands)
    return options is not None and not options.get("value", "").endswith("NONE")


@syntax_fact(False, kinds=("module",))
def _uses_lombok(module: Declaration) -> bool:
    return b"lombok" in module.unit.source.data


@syntax_fact(False, kinds=("field",))
def _is_boolean(field: Declaration) -> bool:
    return field.unit.source.text(field.node.child_by_field_name("type")) == "boolean"


@syntax_fact(False, kinds=("field",))
def _is_final(field: Declaration) -> bool:
    return part_of_type(part_of_type(field.node, "modifiers"), "final") is not None


@syntax_fact(False, kinds=CLASS_KINDS)
def _has_superclass(owner: Declaration) -> bool:
    return owner.node.child_by_field_name("superclass") is not None


def _style(field: Declaration, project: Project) -> Options:
    """The options of `@Accessors` for a field. The nearest setting of each one holds."""
    settings = _settings(field, project)
    style = {key.removeprefix("accessors."): value for key, value in settings.items()}
    for scope in reversed(list(field.parent.outwards())):
        if scope.owner is not None:
            style |= _annotation(scope.owner, "Accessors") or {}
    return style | (_annotation(field, "Accessors") or {})


def _without_prefix(name: str, style: Options) -> str:
    """Empty for a name that has none of the required prefixes, and so gets no accessor."""
    if "prefix" not in style:
        return name
    for prefix in (word.strip('{}" \r\n') for word in style["prefix"].split(",")):
        rest = name.removeprefix(prefix)
        if name.startswith(prefix) and not (prefix[-1:].isalpha() and rest[:1].islower()):
            return rest[:1].lower() + rest[1:] if prefix else rest
    return ""


def _capitalized(name: str) -> str:
    return name[:1].upper() + name[1:]


def _singular(name: str) -> str:
    for plural, singular in _PLURAL_ENDINGS:
        if name.lower().endswith(plural):
            start = len(name) - len(plural)
            return name[:start] + (_capitalized(singular) if name[start].isupper() else singular)
    return ""


def _settings(declaration: Declaration, project: Project) -> Options:
    """What the lombok.config files above it say, by keys in lower case and without `lombok.`."""
    return project.ask(_settings_in, dirname(declaration.unit.path))


def _settings_in(folder: str, layout: Layout) -> Options:
    files = []
    for above in upwards(folder):
        files.append(layout.text(join(above, "lombok.config")) or "")
        if _STOPS.search(files[-1]):
            break
    settings: Options = {}
    for key, adds, value in _SETTING.findall("\n".join(reversed(files))):
        earlier = settings.get(key.lower()) if adds else None
        settings[key.lower()] = value if earlier is None else f"{earlier},{value}"
    return settings


def _annotation(declaration: Declaration, *names: str) -> Options | None:
    """The options of the first of these annotations that it has. None if it has none."""
    written = _annotations(declaration)
    return next((written[name] for name in names if name in written), None)


@syntax_fact({}, kinds=(*CLASS_KINDS, "field", "parameter", "method", "constructor"))
def _annotations(declaration: Declaration) -> dict[str, Options]:
    """By name, the options of each of Lombok's annotations on it."""
    text, found = declaration.unit.source.text, {}
    for node in parts(part_of_type(declaration.node, "modifiers")):
        spelled = text(node.child_by_field_name("name"))
        if spelled and _is_lomboks(spelled, declaration):
            pairs = map(_option, parts(node.child_by_field_name("arguments")))
            options = {text(key) or "value": text(value).strip('"') for key, value in pairs}
            found[spelled.rpartition(".")[2]] = options
    return found


def _option(argument: Node) -> tuple[Node | None, Node | None]:
    if argument.type == "element_value_pair":
        return first_part(argument), argument.child_by_field_name("value")
    return None, argument


def _is_lomboks(spelled: str, declaration: Declaration) -> bool:
    """Other libraries have a `@Value` and a `@Builder` too."""
    unit = declaration.unit
    if "." in spelled:
        return spelled.startswith("lombok.")
    if imports := [d for d in unit.scope.names.get(spelled, ()) if d.kind == "import"]:
        return "lombok." in unit.source.text(imports[0].node)
    return _IMPORTS_ALL.search(unit.source.data) is not None


class Lombok(Framework):
    declaration_facts = (_uses_lombok, _is_boolean, _is_final, _has_superclass, _annotations)

    def generated_members(
        self, owner: Declaration, project: Project
    ) -> dict[str, list[Declaration]]:
        return _generated_members(owner, project)

    def namesakes(self, symbol: Declaration, resolver: Resolver) -> Iterator[Declaration]:
        """It completes a builder class that is written out, if that is named after its class."""
        if symbol.kind == "class" and symbol.scope is not None:
            for name in _generated_names(symbol, symbol.name, resolver.project).values():
                yield from symbol.scope.fill().names.get(name, ())

    def other_names(
        self, symbol: Declaration, project: Project
    ) -> Iterator[tuple[str, Sequence[str]]]:
        for name in sorted(set(_generated_names(symbol, symbol.name, project).values())):
            yield name, project.mentioning(name)

    def respelled(self, symbol: Declaration, word: str, new: str, project: Project) -> str | None:
        before, after = (_generated_names(symbol, name, project) for name in (symbol.name, new))
        choices = {after.get(role) for role, name in before.items() if name == word}
        return choices.pop() if len(choices) == 1 else None

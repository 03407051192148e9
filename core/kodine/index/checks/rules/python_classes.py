"""Which members a Python class can be proven to lack, and which abstract methods it must supply."""

import ast
import collections
import enum
import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from kodine.index.checks.rules.base import Rules, members_of, nodes_around, source_text, text_of
from kodine.index.resolver.values import Instance, Static
from kodine.index.syntax.binder import first_part
from kodine.index.syntax.declarations import ABSTRACT, ASSIGNED, Declaration
from kodine.index.syntax.expressions import Name

_PLAIN_DECORATORS = frozenset(
    {"dataclass", "final", "total_ordering", "runtime_checkable", "unique", "type_check_only"}
    | {"disjoint_base", "override_settings", "skip", "skipIf", "skipUnless", "deconstructible"}
)
_ADDS_MEMBERS = re.compile(r"setattr(?:__)?\((?:self|cls)\b|__dict__|vars\(self|__slots__")
_KEEPS_EXTRA_FIELDS = re.compile(r"""extra["']?\s*[=:]\s*\S*allow""")
_FRAMEWORK = re.compile(
    r"-packages/(django|rest_framework|sqlalchemy|pydantic|pydantic_settings)\b"
)
"""Their classes add members at run time, but only those that the project spells out somewhere."""
_MADE_BY_A_FRAMEWORK = re.compile(
    r"_.*|model_.*|.*_(?:set|id|ptr)|get_.*_(?:display|order)|set_.*_order|get_(?:next|previous)_by_.*"
    r"|objects|DoesNotExist|MultipleObjectsReturned|NotUpdated|id|pk|query|metadata|registry|media"
    r"|base_fields|declared_fields|dict|json|copy|construct|validate|from_orm|parse_.*|schema.*"
    r"|update_forward_refs|.*__.*"
)
_ANY_VERSION = frozenset({"copy", "clear", "is_integer", "from_number", "exceptions", "resize"})
"""A later Python than the one that runs Kodine adds these to some built-in classes."""
_BUILT_IN: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("object", "ABC", "Generic", "Protocol"), (object, type)),
    # The resolver reads a literal of bytes as a string.
    "str": (str, bytes),
    "list": (list,),
    "dict": (collections.OrderedDict, collections.defaultdict, collections.Counter),
    "set": (set,),
    "Exception": (Exception,),
    "Enum": (enum.Enum, enum.EnumType),
    "IntEnum": (enum.IntEnum, enum.EnumType),
    "NamedTuple": (tuple,),
}
"""The real classes behind those of the stub, which lists only some of their members."""
_LOOPS = ("for_statement", "while_statement")
_CONTAINERS = ("str", "list", "dict", "set")
_FALLBACKS = ("__getattr__", "__getattribute__")
_MEANT_TO_BE_EXTENDED = re.compile(r"Mixin|^_?(?:Base|Abstract)|(?:Base|ABC)$")


def header_of(
    definition: Declaration,
) -> ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef | None:
    """A class or a function with its decorators and an empty body. None if it cannot be parsed."""
    if definition.scope is None:
        return None
    text = definition.unit.source.between(definition.start, definition.scope.body_start)
    lines = [line.lstrip() for line in text.splitlines()]
    try:
        parsed = ast.parse("\n".join([*lines, " pass"])).body[0]
    except (SyntaxError, ValueError, IndexError):
        return None
    is_definition = isinstance(parsed, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef)
    return parsed if is_definition else None  # type: ignore[return-value]


def last_names(expressions: Sequence[ast.expr]) -> set[str]:
    """`cache` for each of `cache`, `functools.cache` and `cache()`."""
    called = (each.func if isinstance(each, ast.Call) else each for each in expressions)
    return {ast.unparse(each).rpartition(".")[2] for each in called}


def metaclass_of(header: ast.ClassDef) -> str:
    return "".join(last_names([k.value for k in header.keywords if k.arg == "metaclass"]))


class PythonClassRules(Rules):
    """The part of Python's rules that is about classes."""

    def cannot_have(self, owner: Declaration, name: str) -> bool:
        """Whether neither the class nor any class below it gives its objects this attribute."""
        if owner.unit.is_stub:
            return owner.name in _CONTAINERS and not self._may_add(owner, name)
        if owner.unit.is_installed or not self._is_closed(owner, name):
            return False
        # A class with nothing in it is there to be given attributes.
        if not owner.bases and not any(members_of(owner)):
            return False
        below = self.subclasses(owner)
        if below is None or (not below and "Mixin" in owner.name):
            return False
        if not all(self._is_closed(subclass, name) for subclass in below):
            return False
        from_outside = r"""(?<!self)\.WORD\s*(?::[^=\n]+)?=[^=]|attr\([^\n]*["']WORD["']"""
        return not self.is_written(name, from_outside)

    def is_retyped(self, member: Node) -> bool:
        """Whether the receiver of a member may be of another type than the resolver has found."""
        receiver = first_part(member.parent)
        if receiver is None or receiver.type not in ("identifier", "attribute"):
            return False
        written = self.text(receiver)
        if written in ("self", "cls"):
            return re.search(rf"isinstance\({written},", self.function_text(member)) is not None
        path = re.escape(written)
        tests = rf"(?:isinstance|issubclass|type|\bis_\w+|IsInstance)\({path}[,)]|match {path}:"
        if re.search(tests, text := self.function_text(member)):
            tested = " ".join(re.findall(rf"isinstance\({path},([^)]*)", text))
            classes = re.findall(r"\w+", tested)
            if not classes or not all(self._lacks_for_sure(word, member) for word in classes):
                return True
        # The resolver follows the order of the text, and so misses what a loop assigns later.
        scopes = self.unit.scope_at(member.start_byte).outwards()
        assigned = next((s.names[written] for s in scopes if written in s.names), [])
        is_in_loop = any(outer.type in _LOOPS for outer in nodes_around(member))
        is_shared = re.search(rf"(?:global|nonlocal) .*\b{path}\b", source_text(self.unit))
        return bool(is_shared) or (is_in_loop and len(assigned) > 1)

    def _lacks_for_sure(self, class_name: str, member: Node) -> bool:
        named = self.resolver.evaluate(Name(class_name, self.unit, member.start_byte))
        return isinstance(named, Static) and self.cannot_have(named.of, self.text(member))

    def unimplemented(self, owner: Declaration) -> Iterator[Declaration]:
        lineage = self.classes.lineage(owner)
        missing = [
            member
            for ancestor in lineage[1:]
            for member in members_of(ancestor)
            if member.traits & ABSTRACT and not member.unit.is_library
            if self._supplier(lineage, member.name) is ancestor
        ]
        if missing and self.is_wholly_seen(owner) and self._must_be_concrete(owner, lineage):
            yield from missing

    def is_wholly_seen(self, owner: Declaration) -> bool:
        """Whether each base that it or its ancestors name is a class whose file was understood."""
        for ancestor in self.classes.lineage(owner):
            if ancestor.unit.is_stub:
                continue
            bases = self.classes.bases(ancestor)
            if ancestor.unit.has_error or not all(isinstance(base, Instance) for base in bases):
                return False
        return True

    def _is_closed(self, owner: Declaration, name: str) -> bool:
        lineage = self.classes.lineage(owner)
        # The real `str` has all that the stub's abstract classes behind it stand for.
        containers = [a for a in lineage if a.unit.is_stub and a.name in _CONTAINERS]
        behind = {base for container in containers for base in self.classes.lineage(container)[1:]}
        if not self.is_wholly_seen(owner):
            return False
        if any(self._may_add(ancestor, name) for ancestor in lineage if ancestor not in behind):
            return False
        if not any(map(_is_of_framework, lineage)):
            return True
        spelled = r"""["']WORD["']|[(,\s]WORD=|class (?i:WORD)\b"""
        if _MADE_BY_A_FRAMEWORK.fullmatch(name) or self.is_written(name, spelled):
            return False
        # Django names the other end of a relation after its model.
        return not any(found.name.lower() == name for found in self._related_classes())

    def _related_classes(self) -> Iterator[Declaration]:
        for path in self.project.mentioning("OneToOneField"):
            unit = self.project.unit(path)
            yield from (d for d in (unit.definitions() if unit else ()) if d.kind == "class")

    def _may_add(self, ancestor: Declaration, name: str) -> bool:
        """Whether one class of a lineage has this member, or may make it at run time."""
        if self.classes.declared_in(ancestor, name):
            return True
        if ancestor.unit.is_stub:
            if _is_of_framework(ancestor):
                return False
            if (real := _BUILT_IN.get(ancestor.name)) is None:
                return True
            is_special = ancestor.name != "object" and name in (*_ANY_VERSION, "name", "value")
            is_special |= name.startswith("_") and ancestor.name in ("Enum", "NamedTuple")
            return is_special or any(hasattr(each, name) for each in real)
        if ancestor.unit.is_installed and re.search(rf"\b{name}\b", source_text(ancestor.unit)):
            return True
        has_fallback = any(self.classes.declared_in(ancestor, hook) for hook in _FALLBACKS)
        if _is_of_framework(ancestor):
            return has_fallback and "pydantic" not in ancestor.unit.path
        text, header = text_of(ancestor), header_of(ancestor)
        if has_fallback or not isinstance(header, ast.ClassDef):
            return True
        # A model of Pydantic refuses an attribute that it does not declare.
        is_model = any(
            a.name == "BaseModel" and _is_of_framework(a) for a in self.classes.lineage(ancestor)
        )
        if (_ADDS_MEMBERS.search(text) and not is_model) or _KEEPS_EXTRA_FIELDS.search(text):
            return True
        is_plain = last_names(header.decorator_list) <= _PLAIN_DECORATORS
        return not is_plain or metaclass_of(header) not in ("", "ABCMeta")

    def _supplier(self, lineage: Sequence[Declaration], name: str) -> Declaration | None:
        """The first class whose body binds the name."""
        for ancestor in lineage:
            declared = self.classes.declared_in(ancestor, name)
            if any(not member.traits & ASSIGNED for member in declared):
                return ancestor
        return None

    def _must_be_concrete(self, owner: Declaration, lineage: Sequence[Declaration]) -> bool:
        """Python objects only when an instance is made, so a class may be abstract on purpose."""
        written = [header_of(ancestor) for ancestor in lineage if not ancestor.unit.is_stub]
        headers = [header for header in written if isinstance(header, ast.ClassDef)]
        if len(headers) < len(written) or last_names(headers[0].decorator_list) - _PLAIN_DECORATORS:
            return False
        has_abc = any(a.unit.is_stub and a.name in ("ABC", "Protocol") for a in lineage)
        if not has_abc and not any(metaclass_of(header) == "ABCMeta" for header in headers):
            return False
        says_abstract = (
            any(member.traits & ABSTRACT for member in members_of(owner))
            or any(base.endswith(("ABC", "Protocol")) for base in owner.base_names)
            or metaclass_of(headers[0])
            or _MEANT_TO_BE_EXTENDED.search(owner.name)
        )
        if says_abstract:
            return False
        return self.subclasses(owner) == [] or self.is_written(owner.name, r"(?<!class )\bWORD\(")


def _is_of_framework(owner: Declaration) -> bool:
    if owner.unit.is_stub:
        return owner.name in ("BaseModel", "RootModel", "BaseSettings")
    return owner.unit.is_installed and _FRAMEWORK.search(owner.unit.path) is not None

"""Java's packages and conversions, its complexity as checkstyle counts it, and what may be dead."""

import posixpath
import re
from collections.abc import Iterator, Sequence

import tree_sitter_java
from tree_sitter import Node

from kodine.index.languages.java import lombok
from kodine.index.languages.java.classes import JavaClasses
from kodine.index.languages.java.reader import CONSTRUCTOR, JavaReader
from kodine.index.languages.rules import Rules
from kodine.index.resolver.layout import Layout, files_named
from kodine.index.resolver.overloads import Fit
from kodine.index.resolver.project import Project
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import NULL, Module
from kodine.index.syntax.declarations import DECORATED, PRIVATE, Declaration
from kodine.index.syntax.reader import Reader
from kodine.index.syntax.unit import LIBRARY, Unit

_BOXES = {
    "$boolean": "Boolean",
    "$char": "Character",
    "$byte": "Byte",
    "$short": "Short",
    "$int": "Integer",
    "$long": "Long",
    "$float": "Float",
    "$double": "Double",
}
_UNBOXED = {box: primitive for primitive, box in _BOXES.items()}
_NUMBERS = ("$byte", "$short", "$int", "$long", "$float", "$double")
_FINAL = frozenset({*_BOXES, *_UNBOXED, "String", "StringBuilder", "Class", "Optional", "$Array"})
_BRANCHES = frozenset(
    {f"{word}_statement" for word in ("if", "while", "do", "for", "enhanced_for")}
    | {"catch_clause", "ternary_expression", "&&", "||", "case"}
)
_CALLED_BY_THE_RUNTIME = frozenset(
    {"main", "finalize", "serialVersionUID", "serialPersistentFields", "readObjectNoData"}
    | {"readObject", "writeObject", "readResolve", "writeReplace"}
)


class JavaRules(Rules):
    members_in_scope = True
    ordered_locals = True
    has_overloads = True
    private_to_file = True
    single_method_lambdas = True
    root_class = "Object"
    tuple_class = "$Array"
    constructor_name = CONSTRUCTOR
    soft_keywords = ("when",)
    constructor_words = ("this", "super")
    classes_class = JavaClasses
    has_unwritten_members = True
    declaration_facts = lombok.FACTS
    function_nodes = frozenset(
        {"method_declaration", "constructor_declaration", "compact_constructor_declaration"}
        | {"static_initializer"}
    )

    def grammar(self, path: str) -> object:
        return tree_sitter_java.language()

    def reader(self, unit: Unit) -> Reader:
        return JavaReader(unit)

    def find_module(self, name: str, importer: Unit, project: Project) -> Module | None:
        if name.startswith("java.") and not project.ask(_has_package, name):
            return Module(name, (LIBRARY,))
        # The importer's path settles which of two classes with one full name is meant.
        return Module(name, (importer.path,))

    def module_files(self, module: Module, name: str, project: Project) -> Sequence[Unit]:
        near = module.paths[0]
        paths = sorted(
            project.ask(files_named, f"{name}.java"),
            key=lambda p: -len(posixpath.commonprefix([p, near])),
        )
        ending = f"{module.name.replace('.', '/')}/{name}.java"
        likely = [path for path in paths if path.endswith(ending)]
        units = map(project.unit, likely or paths)
        return [unit for unit in units if unit and unit.package == module.name]

    def global_files(self, name: str, user: Unit, project: Project) -> Sequence[Unit]:
        if user.is_library:
            return ()
        if found := self.module_files(Module(user.package, (user.path,)), name, project):
            return found
        if name.isupper() or name[:1].islower() or name in project.library(self).scope.names:
            return ()
        # A class that is not public may sit in another's file.
        return [
            unit for unit in project.defining(name, self.language) if unit.package == user.package
        ]

    def namesakes(self, symbol: Declaration, resolver: Resolver) -> Iterator[Declaration]:
        """Lombok completes a builder class that is written out, if it is named after its class."""
        if symbol.kind == "class" and symbol.scope is not None:
            for name in lombok.generated_names(symbol, symbol.name, resolver.project).values():
                yield from symbol.scope.fill().names.get(name, ())

    def other_names(
        self, symbol: Declaration, project: Project
    ) -> Iterator[tuple[str, Sequence[str]]]:
        for name in sorted(set(lombok.generated_names(symbol, symbol.name, project).values())):
            yield name, project.mentioning(name)
        if symbol.kind == "method" and not symbol.traits & PRIVATE:
            for name in self.language.template_names(symbol.name):
                # Spring's expressions, such as "#user.nick", reach an accessor by its property.
                quoted = re.compile(rf'"[^"\n]*[#$][^"\n]*\.{name}\b')
                paths = project.mentioning(name)
                if paths := [path for path in paths if quoted.search(project.text(path))]:
                    yield name, paths

    def conversion(self, given: str, wanted: str) -> int | None:
        if given in _BOXES and wanted in _BOXES:
            return Fit.SUBTYPE if _widens(given, wanted) else Fit.NO
        if given in _BOXES:
            is_number = wanted == "Number" and given in _NUMBERS
            boxes = is_number or wanted in (_BOXES[given], "Object", "Comparable", "Serializable")
            return Fit.CONVERTED if boxes else Fit.NO
        if wanted in _BOXES:
            unboxes = given != NULL.name and _widens(_UNBOXED.get(given, ""), wanted)
            return Fit.CONVERTED if unboxes else Fit.NO
        return None

    def has_unnamed_uses(self, symbol: Declaration) -> bool:
        is_element = symbol.node_type == "annotation_type_element_declaration"
        return is_element and symbol.name == "value"

    def is_closed(self, library_class: str) -> bool:
        return library_class in _FINAL

    def decisions(self, node: Node) -> int:
        return int(node.type in _BRANCHES)

    def may_be_dead(self, declaration: Declaration) -> bool:
        members = declaration.scope.fill().names.values() if declaration.scope else ()
        # A launcher or a test runner finds such a class by its members.
        if any(m.name == "main" or m.traits & DECORATED for named in members for m in named):
            return False
        if lombok.uses_field(declaration):
            return False
        return super().may_be_dead(declaration) and declaration.name not in _CALLED_BY_THE_RUNTIME


def _has_package(name: str, layout: Layout) -> bool:
    folder = f"{name.replace('.', '/')}/"
    return any(folder in path for path in layout.paths)


def _widens(given: str, wanted: str) -> bool:
    if given == "$char" and wanted != given:
        given = "$int"
    return given == wanted or (given in _NUMBERS and wanted in _NUMBERS[_NUMBERS.index(given) :])

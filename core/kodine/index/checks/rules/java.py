"""What can be proven of Java's names, imports, members, calls and interfaces."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from kodine.index.checks.findings import KIND_WORDS
from kodine.index.checks.rules.base import (
    Imported,
    Rules,
    are_functions,
    class_of,
    members_of,
    modifiers_of,
    nodes_around,
    source_text,
    takes_count,
    text_of,
)
from kodine.index.languages.java.libraries import classpath
from kodine.index.resolver.values import External, Instance, Module, Static, Value, options
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, part_of_type
from kodine.index.syntax.declarations import ABSTRACT, STATIC, Declaration
from kodine.index.syntax.unit import STUB

_GENERATED = re.compile(
    r"R|BR|BuildConfig|Manifest|Q[A-Z]\w*|\w+_\w*|(?:Dagger|Immutable|Modifiable|Hilt)[A-Z]\w*"
    r"|\w+(?:Kt|Binding|Grpc|Protos?|OuterClass|OrBuilder|MapperImpl|Directions|Lexer"
    r"|BaseVisitor|BaseListener)"
)
"""The names that annotation processors and other generators give their classes."""
_OF_EVERY_OBJECT = frozenset(
    {"equals", "hashCode", "toString", "getClass", "notify", "notifyAll", "wait", "clone"}
    | {"finalize", "class", "this", "super", "annotationType"}
)
_OF_EVERY_ENUM = frozenset(
    {"name", "ordinal", "compareTo", "values", "valueOf", "getDeclaringClass", "describeConstable"}
)
_STABLE = frozenset(
    {
        "Serializable",
        "Cloneable",
        "Comparable",
        "Constable",
        "AutoCloseable",
        "Closeable",
        "Runnable",
    }
    | {"Iterable", "EventListener", "Throwable", "Exception", "RuntimeException", "IOException"}
)
"""The classes of the JDK that gain no members, so that an older one shows them whole."""
_ACCESSOR = re.compile(r"(?:get|set|is|with|clear)(?=[A-Z])")
_MADE_BY_LOMBOK = re.compile(r"log|of|canEqual|Fields|\w*[bB]uild(?:er)?")
_QUALIFIED_CLASS = re.compile(rb"(?:\s*\.\s*[a-z_]\w*)*\s*\.\s*[A-Z]\w*[a-z]")
_PACKAGE_ROOTS = ("java", "javax", "jakarta", "org", "com", "io", "net", "android", "sun", "jdk")
_USUAL_PACKAGES = ("java.util", "java.io", "java.time", "java.nio.file", "java.util.function")


class JavaRules(Rules):
    """A class is judged only if all its ancestors can be seen, in the version that is built."""

    kinds = frozenset(KIND_WORDS)
    has_unseen_globals = True

    def imports(self) -> Iterator[Imported]:
        """A single class is a member of its package, so only whole packages count here."""
        for node in self.unit.root.children:
            if node.type == "import_declaration" and part_of_type(node, "asterisk"):
                path = first_part(node)
                if path is not None and self.text(path).islower():
                    yield Imported(path, self.text(path))

    def is_missing(self, imported: Imported) -> bool:
        package = imported.module
        if not package.startswith("java.") or not classpath.is_jdk_current(self.layout):
            return False
        return not self._is_known_package(package)

    def is_unbound(self, name: e.Name, node: Node) -> bool:
        word = name.name
        if word in ("var", "_", *_OF_EVERY_OBJECT) or self.unit.path.endswith("module-info.java"):
            return False
        resolution = self.names.resolution(name)
        if resolution.found and not self._needs_import(resolution.declarations[0]):
            return False
        if any(found.kind == "import" for found in self.unit.scope.names.get(word, ())):
            return False
        is_class = (word[:1].isupper() and not word.isupper()) or name.space == e.TYPE
        if self._may_be_package(node) or (is_class and self._may_be_unseen_class(word)):
            return False
        if not all(self._offers_nothing(source, word, is_class) for source in self._wildcards()):
            return False
        scopes = self.unit.scope_at(name.offset).outwards()
        around = [s.owner for s in scopes if s.kind == "class" and s.body_start <= name.offset]
        if all(self._cannot_have(owner, word) for owner in around if owner):
            return not is_class or classpath.has_jdk(self.layout) or self._is_importable(word)
        # An unseen base seldom has a nested class that is named like one of the project's own.
        return is_class and self._is_importable(word)

    def lacks_export(self, module: Module, member: e.Member, node: Node) -> bool:
        name, package = member.name, module.name
        is_import = any(outer.type == "import_declaration" for outer in nodes_around(node))
        if not is_import or not name[:1].isupper() or module.paths == (STUB,):
            return False
        if package.startswith("java."):
            return classpath.is_jdk_current(self.layout)
        if self._may_be_unseen_class(name) or classpath.has_package(package, self.layout):
            return False
        homes = {unit.package for unit in self.project.defining(name, self.unit.syntax.language)}
        if package in homes:
            return False
        if self._is_own_package(package):
            return not self._is_imported_elsewhere(package, name)
        # The class is the project's, but lies in a package beside the one that is written.
        words = package.split(".")
        depth = 2 if self._is_own_package(".".join(words[:2])) else 3
        return any(home.split(".")[:depth] == words[:depth] for home in homes)

    def lacks_member(self, receiver: Value, member: e.Member, node: Node) -> bool:
        owner = class_of(receiver)
        if owner is None or member.name in _OF_EVERY_OBJECT or owner.name == "Object":
            return False
        return self._cannot_have(owner, member.name)

    def refusing(self, use: e.Use, call: e.Call, node: Node) -> Sequence[Declaration]:
        if call.is_incomplete:
            return ()
        if call.constructs:
            made = self.resolver.evaluate(call.callee)
            return self._refusing_constructor(made.of, call) if isinstance(made, Static) else ()
        resolution = self.names.resolution(use.expression)
        callees = resolution.declarations
        if resolution.is_incomplete or not are_functions(callees):
            return ()
        for found in resolution.found:
            for overload in found.declarations:
                if self.resolver.overloads.may_take(overload, found.bindings, call):
                    return ()
        name = callees[0].name
        if name in _OF_EVERY_OBJECT | _OF_EVERY_ENUM:
            return ()
        # If the call suited the project's method before, an unseen overload is not what it meant.
        if name in self.narrowed and not any("@Override" in modifiers_of(c) for c in callees):
            return callees
        if not all(self._is_wholly_seen(owner, name) for owner in self._searched(use, callees)):
            return ()
        return callees

    def unimplemented(self, owner: Declaration) -> Iterator[Declaration]:
        if owner.kind == "interface" or (owner.name and "abstract " in modifiers_of(owner)):
            return
        # Each constant of an enum may have a body that supplies the method.
        if owner.kind == "enum" and owner.scope and "" in owner.scope.fill().names:
            return
        lineage = self.classes.lineage(owner)
        required = [
            method
            for ancestor in lineage[1:]
            for method in members_of(ancestor)
            if method.kind == "method" and method.traits & ABSTRACT and not method.traits & STATIC
            if self._is_certain(ancestor) and method.name not in _OF_EVERY_OBJECT
        ]
        for method in required:
            if any(self._supplies(ancestor, method) for ancestor in lineage):
                continue
            if "native " not in modifiers_of(method) and self._has_seen_superclasses(owner, method):
                yield method

    def standard_import(self, name: str, node: Node) -> str:
        packages = classpath.standard_packages(name, self.layout)
        usual = [package for package in _USUAL_PACKAGES if package in packages] or packages
        return f"import {usual[0]}.{name};" if usual else ""

    def _supplies(self, owner: Declaration, required: Declaration) -> bool:
        count = len(required.opened().parameters)
        for member in self.classes.declared_in(owner, required.name, e.METHOD):
            if member.kind != "method":
                return True
            is_concrete = not member.traits & ABSTRACT or member.unit.is_stub
            has_count = len(member.opened().parameters) == count
            if is_concrete and has_count and not self._differ_in_types(member, required):
                return True
        return False

    def _differ_in_types(self, method: Declaration, other: Declaration) -> bool:
        """Whether the two name different classes for one parameter."""
        for pair in zip(method.parameters, other.parameters, strict=True):
            own, wanted = (self.resolver.evaluate(parameter.type) for parameter in pair)
            is_plain = not any(parameter.is_variadic for parameter in pair)
            names = {value.of.name for value in (own, wanted) if isinstance(value, Instance)}
            if is_plain and len(names) > 1:
                return True
        return False

    def _has_seen_superclasses(self, owner: Declaration, method: Declaration) -> bool:
        """A library's interface cannot supply a method for the project's, but its class can."""
        if method.unit.is_library:
            return self._is_wholly_seen(owner, method.name)
        for ancestor in self.classes.lineage(owner):
            if ancestor.kind == "interface" or ancestor.name in ("Object", "Enum", "$Enum"):
                continue
            if ancestor.unit.is_stub or ancestor.unit.has_error:
                return False
            if _lombok_may_add(ancestor, method.name):
                return False
            bases, scope = self.classes.bases(ancestor), ancestor.scope
            header = (
                ancestor.unit.source.between(ancestor.offset, scope.body_start) if scope else ""
            )
            has_superclass = not ancestor.name or re.search(r"\bextends\b", header)
            if has_superclass and bases and not isinstance(bases[0], Instance):
                return False
        return method.name not in _OF_EVERY_ENUM or owner.kind != "enum"

    def _refusing_constructor(self, owner: Declaration, call: e.Call) -> Sequence[Declaration]:
        if owner.kind == "interface" or not self._is_certain(owner) or _uses_lombok(owner):
            return ()
        declared = self.classes.constructors(owner)
        if any(self.resolver.overloads.may_take(each, {}, call) for each in declared):
            return ()
        if owner.unit.is_installed and any(takes_count(c, len(call.arguments)) for c in declared):
            return ()
        if owner.node_type == "record_declaration":
            components = [
                m for m in members_of(owner) if m.kind == "field" and not m.traits & STATIC
            ]
            count = len(call.arguments)
            is_variadic = bool(components) and "..." in text_of(components[-1])
            fits = count >= len(components) - 1 if is_variadic else count == len(components)
            return () if fits else [owner]
        return declared or ([owner] if call.arguments and not owner.unit.is_installed else ())

    def _searched(self, use: e.Use, callees: Sequence[Declaration]) -> Iterator[Declaration | None]:
        """The classes in which another overload could be. None stands for an unknown one."""
        if isinstance(use.expression, e.Member):
            yield from map(class_of, options(self.resolver.evaluate(use.expression.of)))
        elif isinstance(use.expression, e.Name):
            scopes = self.unit.scope_at(use.expression.offset).outwards()
            around = [scope.owner for scope in scopes if scope.kind == "class" and scope.owner]
            yield from around
            lineages = {ancestor for owner in around for ancestor in self.classes.lineage(owner)}
            if callees[0].owner not in lineages:
                # Several static imports may each bring overloads of one name.
                imports = self.unit.scope.names.get(use.expression.name, ())
                yield callees[0].owner if len(imports) == 1 else None

    def _cannot_have(self, owner: Declaration, name: str) -> bool:
        if owner.kind == "enum" and name in _OF_EVERY_ENUM:
            return False
        lineage = self.classes.lineage(owner)
        is_declared = any(self.classes.declared_in(a, name) for a in lineage if a.unit.is_library)
        return not is_declared and self._is_wholly_seen(owner, name)

    def _is_wholly_seen(self, owner: Declaration | None, name: str) -> bool:
        """Whether all the members of this name that a class has are known."""
        if owner is None or self.classes.has_unseen_ancestor(owner):
            return False
        return all(
            ancestor.name in ("Object", "Enum", "$Enum")
            or (self._is_certain(ancestor) and not _lombok_may_add(ancestor, name))
            for ancestor in self.classes.lineage(owner)
        )

    def _is_certain(self, owner: Declaration) -> bool:
        """Whether it is the Java class that the build uses. A jar may be of another version."""
        unit = owner.unit
        if unit.is_stub or unit.has_error or unit.syntax.language is not self.unit.syntax.language:
            return False
        if not unit.is_installed:
            return True
        if not classpath.is_of_jdk(unit.path):
            return classpath.is_as_asked(unit.path, self.layout)
        is_stable = owner.name in _STABLE or unit.package == "java.util.function"
        return is_stable or classpath.is_jdk_current(self.layout)

    def _needs_import(self, found: Declaration) -> bool:
        """The resolver finds the commonest classes of the JDK, such as `List`, with no import."""
        unit = found.unit
        if not unit.is_installed or found.owner or unit.package in ("java.lang", self.unit.package):
            return False
        modules = (source for source in self._wildcards() if isinstance(source, Module))
        return all(module.name != unit.package for module in modules)

    def _wildcards(self) -> list[Value]:
        return self.modules.wildcard_sources(self.unit.scope)

    def _offers_nothing(self, source: Value, name: str, is_class: bool) -> bool:
        """Whether a wildcard import surely does not bring the name in."""
        if isinstance(source, Module):
            return not name[:1].isupper() or self._is_known_package(source.name)
        if isinstance(source, Static):
            return self._cannot_have(source.of, name)
        return isinstance(source, External) and is_class and self._is_importable(name)

    def _may_be_package(self, node: Node) -> bool:
        word, data = self.text(node), self.unit.source.data
        if not word.islower() or not data.startswith(b".", node.end_byte):
            return False
        is_type = node.type == "type_identifier"
        return (
            is_type or word in _PACKAGE_ROOTS or bool(_QUALIFIED_CLASS.match(data, node.end_byte))
        )

    def _may_be_unseen_class(self, name: str) -> bool:
        """Whether a generator or another language of the JVM may supply the class."""
        if _GENERATED.fullmatch(name):
            return True
        return any(self.layout.named(f"{name}.{suffix}") for suffix in ("scala", "kt"))

    def _is_importable(self, name: str) -> bool:
        return bool(self.project.defining(name, self.unit.syntax.language))

    def _is_imported_elsewhere(self, package: str, name: str) -> bool:
        """A class that other files import too, though no file defines it, may be generated."""
        statement = f"import {package}.{name};"
        others = (path for path in self.project.mentioning(name) if path != self.unit.path)
        return any(statement in self.project.text(path) for path in others)

    def _is_own_package(self, package: str) -> bool:
        ending = "/" + package.replace(".", "/")
        folders = self.layout.memoize(
            "java folders",
            lambda: {f"/{p}".rpartition("/")[0] for p in self.layout.paths if p.endswith(".java")},
        )
        return any(folder.endswith(ending) for folder in folders)

    def _is_known_package(self, package: str) -> bool:
        return self._is_own_package(package) or classpath.has_package(package, self.layout)


def _uses_lombok(owner: Declaration) -> bool:
    return not owner.unit.is_library and "lombok" in source_text(owner.unit)


def _lombok_may_add(owner: Declaration, name: str) -> bool:
    """It makes its names from those of fields, but for a few."""
    if not _uses_lombok(owner):
        return False
    text = source_text(owner.unit)
    if _MADE_BY_LOMBOK.fullmatch(name) or re.search(
        r"@(?:Delegate|ExtensionMethod|Singular)", text
    ):
        return True
    field = re.escape(_ACCESSOR.sub("", name, count=1))
    outermost = owner.owner or owner
    return re.search(rf"""(?i){field}\s*[;=,)"]""", text_of(outermost)) is not None

"""What can be proven of the names, imports and exports of TypeScript and JavaScript."""

import posixpath
import re
from collections.abc import Iterator, Set

from tree_sitter import Node

from kodine.index.checks.findings import Kind
from kodine.index.checks.rules.base import Imported, Rules, nodes_around, source_text
from kodine.index.checks.rules.web_globals import is_usual_global
from kodine.index.languages.typescript import installed, manifests
from kodine.index.languages.typescript.bundlers import aliased
from kodine.index.languages.typescript.global_types import files_declaring
from kodine.index.languages.typescript.strategies import types_of
from kodine.index.languages.typescript.tsconfig import mapped
from kodine.index.navigation.navigator import Navigator
from kodine.index.resolver.settings import upwards
from kodine.index.resolver.values import Module
from kodine.index.syntax import expressions as e
from kodine.index.syntax.unit import SourceUnit

_MAX_STEPS = 300
"""A type that takes more comes from a library's type-level code, and would prove nothing."""
DECLARED_OR_IMPORTED = r"\b(?:import|export|const|class|interface|type)\b[^;()=]*\bWORD\b"
_MODULE_PATH = re.compile(rb"""\b(?:from\s*|import\s*\(?\s*|require\(\s*)(["'][^"'\n]+["'])""")
_SILENCED = re.compile(
    rb"@ts-(?:ignore|expect-error)|eslint-disable[^\n]*(?:no-undef|no-unresolved)"
)
_IMPORTS_BY_ITSELF = r'"(?:nuxt|nitropack|wxt|unplugin-auto-import|unimport|meteor-\w+)"'
_COMMON_JS = re.compile(rb"\bmodule\.exports\b|\bexports[.\[,]|\bexport\s*=")
_COMPILED_SUFFIX = re.compile(r"\.[cm]?jsx?$")
_NODE_MODULES = ("fs", "path", "os", "url", "util", "http", "https", "zlib", "readline")
_DECLARES_IN_A_TYPE = (
    *("rest_pattern", "index_signature", "type_predicate", "asserts"),
    *("jsx_namespace_name", "infer_type"),
)
_BOUND_UNSEEN = (
    r"(?:class|function\*?|infer) WORD\b|\busing (?:\w+\s*=[^;\n]*,\s*)?WORD\s*[=:]"
    r"|typeof WORD\s*[!=]=|/\*\s*globals?\b[^*]*\bWORD\b"
)
"""The declarations that no scope holds, and the signs that a file expects a global."""


class WebModuleRules(Rules):
    """The part of the rules that TypeScript and JavaScript share."""

    has_unseen_globals = True

    def __init__(
        self, navigator: Navigator, unit: SourceUnit, narrowed: Set[str] = frozenset()
    ) -> None:
        super().__init__(navigator, unit, narrowed)
        types_of(self.resolver).budget.max_steps = _MAX_STEPS

    def imports(self) -> Iterator[Imported]:
        for path in _MODULE_PATH.finditer(self.unit.source.data):
            node = self.unit.root.descendant_for_byte_range(*path.span(1))
            if node is None or node.type != "string" or node.byte_range != path.span(1):
                continue
            holder = node.parent
            # A string that is added to, as in `require("./a/" + b)`, is no whole path.
            if holder is not None and holder.type != "binary_expression":
                is_method = self.unit.source.data.endswith(b".", 0, path.start())
                yield from [] if is_method else [Imported(node, self.text(node)[1:-1])]

    def is_missing(self, imported: Imported) -> bool:
        name, folder = imported.module.partition("?")[0], posixpath.dirname(self.unit.path)
        if "!" in name or self.modules.find(name, self.unit) is not None:
            return False
        if installed.is_relative(name):
            places = [posixpath.join(folder, name)]
            if self._setting_holds(r'"rootDirs"', "tsconfig.json"):
                return False
        else:
            places = [*mapped(name, folder, self.layout), *aliased(name, folder, self.layout)]
            package = re.escape(manifests.split_package(name)[0])
            if self._setting_holds(rf'"{package}"\s*:', "package.json"):
                return False
        stems = [_COMPILED_SUFFIX.sub("", place) for place in places]
        return bool(stems) and not any(map(self.may_appear, stems))

    def needs_no_import(self, name: e.Name, node: Node) -> bool:
        return is_usual_global(name.name) and not self.is_unbound(name, node)

    def is_unbound(self, name: e.Name, node: Node) -> bool:
        word = name.name
        if self.is_declared(name) or ".d." in self.unit.path:
            return False
        if word == "React" and name.space == e.VALUE and self.unit.exports is not self.unit.scope:
            # Its types are global, but its values are not.
            is_typeof = self.unit.source.data.endswith(b"typeof ", 0, node.start_byte)
            return not is_typeof and not self.is_written(word, r"\.WORD\s*=|\bWORD:|jsxInject")
        if is_usual_global(word):
            return False
        if node.parent is None or not self._is_use(node, node.parent):
            return False
        if self.names.resolution(name).found:
            return False
        if self.project.ask(files_declaring, word):
            return False
        # Any package of types may declare a global namespace, as in `GeoJSON.Feature`.
        is_namespace = node.parent.type in ("nested_type_identifier", "nested_identifier")
        if is_namespace and not self.project.definitions(word):
            return False
        # Without the compiler's library, a type that the project never declares may be a global.
        is_type_unseen = name.space == e.TYPE and not self.project.ask(files_declaring, "Array")
        if is_type_unseen and not self.is_written(word, DECLARED_OR_IMPORTED):
            return False
        if self._setting_holds(_IMPORTS_BY_ITSELF, "package.json"):
            return False
        if re.search(_BOUND_UNSEEN.replace("WORD", re.escape(word)), source_text(self.unit)):
            return False
        return not self.is_written(
            word,
            r"(?:window|global|globalThis|self)(?: as \w+\))?\.WORD\s*=[^=]"
            r"|declare global[\s\S]*\bWORD\b|as namespace WORD\b"
            r"""|(?:ProvidePlugin|DefinePlugin|define:|globals:)[^;]*\bWORD["']?\s*:""",
        )

    def lacks_export(self, module: Module, member: e.Member, node: Node) -> bool:
        return not self._may_export(module, member.name, set())

    def is_left_to_library(self, expression: e.Expr) -> bool:
        library = self.library_at_root(expression)
        # A script's names are global, and may be declared in any other script.
        return library is not None and (library != "" or self.unit.exports is not self.unit.scope)

    def is_excused(self, node: Node, kind: Kind) -> bool:
        if b"@ts-nocheck" in self.unit.source.data or _SILENCED.search(self.line_of(node, above=1)):
            return True
        return kind == "import" and any(n.type == "try_statement" for n in nodes_around(node))

    def standard_import(self, name: str, node: Node) -> str:
        is_qualifier = self.unit.source.data.startswith(b".", node.end_byte)
        return (
            f'import {name} from "node:{name}";' if is_qualifier and name in _NODE_MODULES else ""
        )

    def _is_use(self, node: Node, parent: Node) -> bool:
        """False for the labels of a tuple type and the like, which the binder takes for names."""
        if parent.type == "export_statement":
            return b" as namespace " not in self.line_of(node)
        if parent.type in ("required_parameter", "optional_parameter"):
            return node == parent.child_by_field_name("value")
        # An enum's members are in scope inside it.
        is_in_enum = any(outer.type == "enum_body" for outer in nodes_around(node))
        return parent.type not in _DECLARES_IN_A_TYPE and not is_in_enum

    def _may_export(self, module: Module, name: str, seen: set[Module]) -> bool:
        if module in seen:
            return False
        seen.add(module)
        units = self.modules.files(module, name) if module.is_file else ()
        if len(units) != len(module.paths) or not all(map(self._is_plain_module, units)):
            return True
        for unit in units:
            if name in unit.exports.names or name == "__esModule":
                return True
            sources = self.modules.wildcard_sources(unit.exports) if name != "default" else ()
            for source in sources:
                if not isinstance(source, Module) or self._may_export(source, name, seen):
                    return True
        return False

    def _is_plain_module(self, unit: SourceUnit) -> bool:
        """Whether it is one of the project's ES modules, all of whose exports are written out."""
        if unit.is_library or unit.has_error or unit.exports is unit.scope or ".d." in unit.path:
            return False
        is_script = unit.syntax.language.name in ("TypeScript", "JavaScript")
        return is_script and not _COMMON_JS.search(unit.source.data)

    def _setting_holds(self, pattern: str, file_name: str) -> bool:
        """Whether a file of this name matches, in the file's folder or in one above it."""
        folders = upwards(posixpath.dirname(self.unit.path))
        texts = (self.layout.text(posixpath.join(folder, file_name)) for folder in folders)
        return any(re.search(pattern, text) for text in texts if text)

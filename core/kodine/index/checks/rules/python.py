"""What can be proven of Python's names, imports and attributes."""

import builtins
import posixpath
import re
import sys
from collections.abc import Iterator
from difflib import get_close_matches

from tree_sitter import Node

from kodine.index.checks.findings import KIND_WORDS, Kind
from kodine.index.checks.rules.base import Imported, class_of, nodes_around, source_text, text_of
from kodine.index.checks.rules.python_calls import PythonCallRules
from kodine.index.languages.python.environments import find_installed, standard_stubs
from kodine.index.resolver.values import Module, Value
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import ASSIGNED
from kodine.index.syntax.unit import STUB, SourceUnit
from kodine.workspace.system import pathnames

_ALWAYS_BOUND = frozenset(
    {*dir(builtins), "WindowsError", "PythonFinalizationError", "frozendict", "reveal_type"}
    | {"exit", "quit", "help", "copyright", "credits", "license"}
    # IPython, Jupyter's settings, Sphinx's, Databricks and Snakemake put these into a file.
    | {"get_ipython", "get_config", "dbutils", "spark", "snakemake"}
) - {"_"}
_PYTHON_2 = frozenset(
    {"unicode", "basestring", "long", "xrange", "unichr", "raw_input", "file", "cmp", "buffer"}
    | {"execfile", "reload", "intern", "reduce", "StandardError"}
)
_BINDS_UNSEEN = re.compile(
    rb"\b(?:globals|locals|vars)\(\)\s*(?:\[|\.update|\.setdefault)|=\s*(?:globals|locals)\(\)"
    rb"|[(,]\s*globals\(\)|\bexec\(|\bexecfile\(|sys\.modules\[|\bglobal_enum\b|\._convert_\("
)
_EXTENDS_PACKAGE = re.compile(rb"__path__|sys\.modules|meta_path|declare_namespace")
_SILENCED = re.compile(
    rb"#\s*(?:noqa(?!:)|noqa:.*F8|type:\s*ignore|pyright:|ty:|pylint:\s*disable)"
)
_EXPECTED_ERRORS: dict[Kind, str] = {
    "name": "NameError",
    "import": "ImportError|ModuleNotFoundError",
    "member": "AttributeError",
    "arguments": "TypeError",
}
_TESTS_THE_PLATFORM = re.compile(r"version|PY\d|PY_|platform|hasattr\(|os\.name")
_LITERAL = re.compile(r"""\w+ = (?:\[.*\]|\{.*\}|f?"[^"]*")$""", re.DOTALL)
_STANDARD_HOMES = (
    *("typing", "collections", "dataclasses", "pathlib", "datetime", "enum", "abc", "functools"),
    *("itertools", "contextlib", "decimal", "uuid", "io", "copy", "urllib.parse", "unittest.mock"),
)


class PythonRules(PythonCallRules):
    """Python may bind any name at run time, so each proof rules out the usual ways to do that."""

    kinds = frozenset(KIND_WORDS)

    def imports(self) -> Iterator[Imported]:
        root = self.unit.root
        for keyword in re.finditer(rb"\bimport\b", self.unit.source.data):
            token = root.descendant_for_byte_range(*keyword.span())
            statement = token.parent if token and token.type == "import" else None
            if statement is None or statement.type == "future_import_statement":
                continue
            origin = statement.child_by_field_name("module_name")
            for node in [origin] if origin else statement.children_by_field_name("name"):
                path = node.child_by_field_name("name") or node
                yield Imported(path, "".join(self.text(path).split()))

    def is_missing(self, imported: Imported) -> bool:
        name = imported.module
        if self.modules.find(name, self.unit) is not None:
            return False
        dots = name[: len(name) - len(name.lstrip("."))]
        words = name.removeprefix(dots).split(".")
        # The longest part of the name that exists must be the project's own.
        for count in reversed(range(0 if dots else 1, len(words))):
            parent = self.modules.find(dots + ".".join(words[:count]), self.unit)
            if parent is not None:
                is_own = bool(dots or parent.paths) or self._is_own_folder(parent, words[count])
                return is_own and self._lacks_submodule(parent, words[count])
        return False

    def needs_no_import(self, name: e.Name, node: Node) -> bool:
        return name.name in _ALWAYS_BOUND

    def is_unbound(self, name: e.Name, node: Node) -> bool:
        word = name.name
        if word in _ALWAYS_BOUND or _is_special(word) or self.is_declared(name):
            return False
        if self._is_in_class_body(name) or self._is_no_use(node):
            return False
        if self._may_bind(self.unit, word, set()):
            return False
        is_conditional = any("if" in n.type or "conditional" in n.type for n in nodes_around(node))
        if (
            word in _PYTHON_2
            and is_conditional
            and _TESTS_THE_PLATFORM.search(source_text(self.unit))
        ):
            return False
        if word == "_" and self.is_written("gettext", r"\.install\("):
            return False
        if word == "tags" and self.unit.path.endswith("conf.py"):
            return False
        injection = r"""builtins_*(?:\.WORD\s*=|[^\n]*["']WORD["'])"""
        return not self.is_written(word, injection)

    def lacks_export(self, module: Module, member: e.Member, node: Node) -> bool:
        name = member.name
        if _is_special(name) or _is_assigned(node) or self.modules.submodule(module, name):
            return False
        if module.paths == (STUB,) or pathnames.isabs(module.name):
            return self._is_not_standard(module, name)
        units = self.modules.files(module, name)
        if len(units) < len(module.paths) or any(self._may_offer(u, name, set()) for u in units):
            return False
        if not module.paths and not self._is_own_folder(module, name):
            return False
        if self.may_appear(posixpath.join(module.name, name)):
            return False
        return not self.is_written(name, r"""(?<!self)\.WORD\s*=[^=]|attr\([^\n]*["']WORD["']""")

    def lacks_member(self, receiver: Value, member: e.Member, node: Node) -> bool:
        owner, name = class_of(receiver), member.name
        if owner is None or _is_special(name) or _is_assigned(node) or re.match(r"_\w+__", name):
            return False
        # Inside its class, a property's name stands for the property and not for its value.
        if name in ("setter", "getter", "deleter", "fget", "fset", "expression", "inplace"):
            return False
        if self.names.resolution(member).is_guess or not self.cannot_have(owner, name):
            return False
        if owner.unit.is_stub and not self._is_spelled_out(member.of):
            return False
        return not self.is_retyped(node)

    def is_left_to_library(self, expression: e.Expr) -> bool:
        library = self.library_at_root(expression)
        if library is None:
            return False
        # Of the standard library, the names that each module has are known.
        is_attribute = isinstance(expression, e.Member) and not isinstance(expression.of, e.Call)
        return not (is_attribute and self.unit.syntax.language.is_standard_module(library))

    def is_excused(self, node: Node, kind: Kind) -> bool:
        if _SILENCED.search(self.line_of(node)):
            return True
        error = _EXPECTED_ERRORS.get(kind, "TypeError")
        for outer in nodes_around(node):
            if outer.type == "import_from_statement" and _SILENCED.search(self.line_of(outer)):
                return True
            if outer.type == "with_statement":
                if re.search(rf"\b(?:{error})\b", self.text(first_part(outer))):
                    return True
            elif outer.type == "try_statement":
                # Around an import, a clause that catches anything is there for that import.
                caught = rf"except\b[^:]*\b(?:{error})\b"
                caught += r"|except(?: Exception\b.*)?:" if kind == "import" else ""
                if any(re.match(caught, self.text(clause)) for clause in parts(outer)[1:]):
                    return True
            elif outer.type in ("if_statement", "conditional_expression") and kind != "arguments":
                condition = outer.child_by_field_name("condition") or parts(outer)[1]
                if _TESTS_THE_PLATFORM.search(self.text(condition)) and kind != "name":
                    return True
        return False

    def standard_import(self, name: str, node: Node) -> str:
        is_qualifier = self.unit.source.data.startswith(b".", node.end_byte)
        is_the_class = name == "datetime" and re.search(
            rb"datetime\.(?:now|utcnow|from|strp)", self.line_of(node)
        )
        if name in sys.stdlib_module_names and is_qualifier and not is_the_class:
            return f"import {name}"
        for home in _STANDARD_HOMES:
            listed = self._standard_stub(home)
            if listed and re.search(rf'__all__[^\])]*"{name}"|\n(?:class|def) {name}\b', listed):
                return f"from {home} import {name}"
        return ""

    def _is_spelled_out(self, receiver: e.Expr) -> bool:
        """Whether a string or a container is a literal, or a variable that is plainly one."""
        if isinstance(receiver, e.Builtin):
            return True
        variables = self.names.resolution(receiver).declarations
        is_own = bool(variables) and not any(found.unit.is_library for found in variables)
        return is_own and all(v.type or _LITERAL.match(text_of(v)) for v in variables)

    def _standard_stub(self, name: str) -> str:
        module = find_installed(name, standard_stubs())
        return self.project.text(module.paths[0]) if module and module.paths else ""

    def _is_not_standard(self, module: Module, name: str) -> bool:
        """Whether a module of the standard library lacks a public name in every version."""
        if module.paths == (STUB,):
            whole = find_installed(module.name, standard_stubs())
        else:
            whole = module if module.name.startswith(standard_stubs()) else None
        if whole is None or not whole.paths or name.startswith("_"):
            return False
        # Programs add attributes to these, and a module's imports are attributes too.
        if (
            whole.name.endswith(("/sys", "/builtins", "/__main__"))
            or name in sys.stdlib_module_names
        ):
            return False
        if self.modules.submodule(whole, name):
            return False
        units = self.modules.files(whole, name)
        if not units or any(self._may_offer(unit, name, set()) for unit in units):
            return False
        loaded = sys.modules.get(whole.name.rpartition("/stdlib/")[2].replace("/", "."))
        if loaded is not None and name in vars(loaded):
            return False
        return not self.is_written(name, r"""\.WORD\s*=[^=]|attr\([^\n]*["']WORD["']""")

    def _may_offer(self, unit: SourceUnit, name: str, seen: set[str]) -> bool:
        """Whether a module has this attribute, or may come to have it."""
        names = unit.scope.names
        return name in names or "__getattr__" in names or self._may_bind(unit, name, seen)

    def _may_bind(self, unit: SourceUnit, name: str, seen: set[str]) -> bool:
        """Whether a module may bind a name with no statement at its top level that spells it."""
        if unit.path in seen:
            return False
        seen.add(unit.path)
        data = unit.source.data
        if unit.has_error or _BINDS_UNSEEN.search(data):
            return True
        if re.search(rb"\bglobal [^\n]*\b%b\b" % re.escape(name.encode()), data):
            return True
        for source in self.modules.wildcard_sources(unit.scope):
            if not isinstance(source, Module) or source.paths in ((), (STUB,)):
                return True
            units = self.modules.files(source, name)
            if not units or self.modules.submodule(source, name):
                return True
            if any(self._may_offer(other, name, seen) for other in units):
                return True
        return False

    def _lacks_submodule(self, parent: Module, name: str) -> bool:
        if parent.paths == (STUB,) or pathnames.isabs(parent.name):
            return False
        units = self.modules.files(parent, name)
        if any(_EXTENDS_PACKAGE.search(unit.source.data) for unit in units):
            return False
        return not self.may_appear(posixpath.join(parent.name, name))

    def _is_own_folder(self, package: Module, wanted: str) -> bool:
        """A folder with no `__init__.py` may only share its name with a library, as `alembic` does.

        It is the project's package if a package holds it, if one of its modules is imported
        somewhere, or if one is spelt almost as the wanted one.
        """
        above, name = posixpath.split(package.name)
        if above and posixpath.join(above, "__init__.py") in self.layout.paths:
            return True
        stems = [entry.removesuffix(".py") for entry in self.listing(package.name)]
        inner = "|".join(stem for stem in stems if stem.isidentifier())
        if get_close_matches(wanted, stems, cutoff=0.8):
            return True
        return bool(inner) and self.is_written(name, rf"(?:from|import) [\w.]*WORD\.(?:{inner})\b")

    def _is_in_class_body(self, name: e.Name) -> bool:
        """Whether it is a member that the class's own body uses, or a type parameter."""
        is_in_body = True
        for scope in self.unit.scope_at(name.offset).outwards():
            for found in scope.names.get(name.name, ()):
                if found.kind == "type_parameter" or (is_in_body and not found.traits & ASSIGNED):
                    return True
            is_in_body &= scope.kind != "function" or name.offset < scope.body_start
        return False

    def _is_no_use(self, node: Node) -> bool:
        """Whether the word binds a name, in a form that the binder does not read."""
        if node.parent is not None and node.parent.type in (
            "global_statement",
            "as_pattern_target",
        ):
            return True
        word = re.escape(self.text(node))
        forms = rf"(?:def|class|type) \w+\[[^\n]*\b{word}\b|except\s*\*[^\n]* as {word}\b"
        return re.search(forms, source_text(self.unit)) is not None


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _is_assigned(name: Node) -> bool:
    """Whether it is an attribute that is being given a value, which creates it."""
    target = name.parent
    if target is None or target.type != "attribute":
        return False
    while target.parent is not None and target.parent.type.endswith(("pattern", "pattern_list")):
        target = target.parent
    holder = target.parent
    if holder is None or holder.type == "as_pattern_target":
        return holder is not None
    return holder.type in ("assignment", "for_statement") and target == first_part(holder)

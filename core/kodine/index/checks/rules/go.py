"""What can be proven of Go's names, packages, selectors, calls and interfaces."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from tree_sitter import Node

from kodine.index.checks.findings import KIND_WORDS, Focus
from kodine.index.checks.rules.base import (
    Imported,
    Rules,
    Shortfall,
    are_functions,
    class_of,
    header_of,
    members_of,
    source_text,
    takes_count,
)
from kodine.index.checks.rules.go_flows import passed_values, value_at
from kodine.index.languages.go import GO
from kodine.index.languages.go.packages import Key, modules_in
from kodine.index.resolver.values import Function, Instance, Module, Static, Tuple, Value
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import parts
from kodine.index.syntax.declarations import CLASS_KINDS, Declaration
from kodine.index.syntax.parsing import read_bytes
from kodine.index.syntax.unit import STUB
from kodine.workspace.system import pathnames

_PREDECLARED = frozenset(
    {"_", "any", "bool", "byte", "comparable", "complex64", "complex128", "error", "float32"}
    | {"float64", "rune", "string", "uintptr", "true", "false", "iota", "nil", "append", "cap"}
    | {"clear", "close", "complex", "copy", "delete", "imag", "len", "make", "max", "min", "new"}
    | {"panic", "print", "println", "real", "recover"}
    | {f"{sign}int{bits}" for sign in ("", "u") for bits in ("", 8, 16, 32, 64)}
)
_NESTED_PACKAGES = (
    *("encoding/json", "encoding/base64", "encoding/hex", "encoding/csv", "encoding/xml"),
    *("net/http", "net/url", "net/http/httptest", "path/filepath", "os/exec", "os/signal"),
    *("sync/atomic", "log/slog", "database/sql", "unicode/utf8", "crypto/sha256", "io/fs"),
)


class GoRules(Rules):
    """All of a package is in one folder, so a miss there is a proof unless files are unseen."""

    kinds = frozenset(KIND_WORDS)
    has_unseen_globals = True

    def imports(self) -> Iterator[Imported]:
        waiting = [node for node in self.unit.root.children if node.type == "import_declaration"]
        for node in waiting:
            if node.type != "import_spec":
                waiting += parts(node)
            elif path := node.child_by_field_name("path"):
                yield Imported(path, self.text(path).strip('"`'))

    def is_missing(self, imported: Imported) -> bool:
        path = imported.module
        if self.modules.find(path, self.unit) is not None:
            return False
        for name, folder in modules_in(self.layout):
            if path.startswith(f"{name}/"):
                inner = path.removeprefix(f"{name}/")
                # A module of its own may be published below this one's name, as `name/v2` is.
                required = self.layout.text(posixpath.join(folder, "go.mod")) or ""
                if re.search(
                    rf"{re.escape(name)}/{re.escape(inner.partition('/')[0])}\S* v", required
                ):
                    return False
                return not self.may_appear(posixpath.join(folder, inner))
        return False

    def is_unbound(self, name: e.Name, node: Node) -> bool:
        word = name.name
        if word in _PREDECLARED or self.unit.scope.wildcards:
            return False
        resolution = self.names.resolution(name)
        if any(not found.unit.is_stub for found in resolution.declarations):
            return False
        if word in self.unit.scope.names and any(
            found.kind == "import" for found in self.unit.scope.names[word]
        ):
            return False
        if self.needs_no_import(name, node):
            return False
        return not self._is_in_unseen_file(word, posixpath.dirname(self.unit.path))

    def needs_no_import(self, name: e.Name, node: Node) -> bool:
        """A package need not be named after its folder."""
        if any(isinstance(value, Module) for value in self.names.resolution(name).values):
            return True
        is_qualifier = self.unit.source.data.startswith(b".", node.end_byte)
        return is_qualifier and self._has_import_of_unknown_name()

    def lacks_export(self, module: Module, member: e.Member, node: Node) -> bool:
        if module.paths == (STUB,) or module.name == "unsafe":
            return False
        return not self._is_in_unseen_file(member.name, module.paths[0])

    def lacks_member(self, receiver: Value, member: e.Member, node: Node) -> bool:
        owner = class_of(receiver)
        if owner is None or self.names.resolution(member).is_incomplete:
            return False
        if isinstance(member, Key) and (owner.type is not None or owner.unit.is_stub):
            return False
        return self._cannot_have(owner, member.name)

    def refusing(self, use: e.Use, call: e.Call, node: Node) -> Sequence[Declaration]:
        callee = self.resolver.evaluate(use.expression)
        # A method of a library's interface is incomplete, though its signature is certain.
        callees = self.names.resolution(use.expression).declarations
        if not are_functions(callees):
            callees = callee.overloads if isinstance(callee, Function) else ()
        if not are_functions(callees):
            return ()
        if isinstance(use.expression, e.Member):
            receiver = self.resolver.evaluate(use.expression.of)
            # In `T.Method(x)`, the receiver is among the arguments.
            if isinstance(receiver, Static):
                return ()
        count = len(call.arguments)
        if any(takes_count(function, count) for function in callees):
            return ()
        if count == 1 and isinstance(only := _made(call.arguments[0]), e.Call):
            # All the results of one call may be passed on.
            results = self.resolver.evaluate(only)
            if any(f.parameters for f in callees) and (
                results is None or isinstance(results, Tuple)
            ):
                return ()
        return callees

    def shortfalls(self, focus: Focus) -> Iterator[Shortfall]:
        """A type says nothing of its interfaces, so the places where it is passed as one count."""
        for node, wanted in passed_values(self.unit, focus):
            interface = self.resolver.evaluate(wanted)
            if not isinstance(interface, Instance) or interface.of.kind != "interface":
                continue
            methods = [m for part in self.classes.lineage(interface.of) for m in members_of(part)]
            given = self.resolver.evaluate(value_at(self.unit, node)) if methods else None
            word = re.search(r"[^\W\d]\w*", self.text(node))
            if isinstance(given, Instance) and given.of.name and word:
                for method in methods:
                    if method.kind == "method" and self._lacks_method(given.of, method):
                        yield Shortfall(node.start_byte, word[0], given.of.name, method)

    def dependents(self, name: str, members: Collection[str]) -> Iterable[tuple[str, str]]:
        """A value becomes an interface where that is named, or something declared with it is."""
        interfaces = [d for d in self.unit.definitions_named(name) if d.kind == "interface"]
        for member in members if not interfaces else ():
            # Few methods share their name with an interface's, and the index tells that at once.
            signatures = (found.signature for _, found in self.project.definitions(member))
            if all(signature.startswith("func ") for signature in signatures):
                continue
            for method in self.unit.definitions_named(member):
                served = self.classes.overridden(method) if method.receiver_name == name else ()
                interfaces += [other.owner for other in served if other.owner]
        for interface in {
            d.name for d in interfaces if d.name and not GO.is_library_path(d.unit.path)
        }:
            holders = self._own_files_with(interface, rf"\b{interface}\b")
            yield from ((interface, path) for path in holders)
            for word in self._declared_with(interface, holders):
                given = rf"\b{word}(?:\(|:[^=]|\s*=[^=])"
                yield from ((word, path) for path in self._own_files_with(word, given))

    def _declared_with(self, interface: str, paths: Sequence[str]) -> set[str]:
        """The functions, fields and variables that have the interface in their first lines."""
        named = re.compile(rf"\b{interface}\b")
        return {
            found.name
            for unit in self.navigator.units(paths, self.unit)
            for found in unit.definitions()
            if found.kind not in CLASS_KINDS and named.search(header_of(found))
        }

    def _own_files_with(self, word: str, pattern: str) -> list[str]:
        paths = (p for p in self.project.mentioning(word) if not GO.is_library_path(p))
        return [p for p in paths if p.endswith(".go") and re.search(pattern, self.project.text(p))]

    def standard_import(self, name: str, node: Node) -> str:
        if not self.unit.source.data.startswith(b".", node.end_byte):
            return ""
        nested = [path for path in _NESTED_PACKAGES if path.endswith(f"/{name}")]
        path = name if GO.is_standard_module(name) else "".join(nested)
        return f'import "{path}"' if path else ""

    def _lacks_method(self, owner: Declaration, method: Declaration) -> bool:
        own = self.names.member(Instance(owner), method.name, e.ANY).declarations
        if not own:
            return not owner.unit.is_stub and self._cannot_have(owner, method.name)
        wanted = len(method.opened().parameters)
        return are_functions(own) and all(len(each.opened().parameters) != wanted for each in own)

    def _cannot_have(self, owner: Declaration, name: str) -> bool:
        """Whether the type, what it is made from and all that it embeds can be seen to lack it."""
        holders = [owner]
        for holder in holders:
            if holder.unit.is_stub:
                if holder.name not in ("error", "_Slice", "_Map"):
                    return False
                continue
            folder = posixpath.dirname(holder.unit.path)
            if holder.kind == "type_parameter" or self._is_in_unseen_file(name, folder):
                return False
            made_from = [self.resolver.evaluate(holder.type)] if holder.type else []
            for part in (*self.classes.bases(holder), *made_from):
                if isinstance(part, Instance):
                    holders += [part.of] if part.of not in holders else []
                elif (
                    not isinstance(part, Function) and getattr(part, "name", "") not in _PREDECLARED
                ):
                    return False
        return True

    def _is_in_unseen_file(self, word: str, folder: str) -> bool:
        """Whether a file that was not wholly read holds the word, as a library's may."""
        wanted = re.compile(rb"\b%b\b" % re.escape(word.encode()))
        for name in self.listing(folder):
            path = posixpath.join(folder, name)
            if not name.endswith(".go") or path == self.unit.path:
                continue
            if wanted.search(read_bytes(pathnames.join(self.layout.root, path)) or b""):
                unit = self.project.unit(path) if path in self.layout.paths else None
                if unit is None or unit.has_error:
                    return True
        return False

    def _has_import_of_unknown_name(self) -> bool:
        """A package that is not installed may be called otherwise than its path suggests."""
        text = source_text(self.unit)
        for name, declared in self.unit.scope.names.items():
            module = declared[0].value
            if declared[0].kind != "import" or not isinstance(module, e.Import) or name == "_":
                continue
            is_known = GO.is_standard_module(module.module) or self.modules.find(
                module.module, self.unit
            )
            if not is_known and not re.search(rf"(?<![\w./-]){name}\.[A-Z]", text):
                return True
        return False


def _made(expression: e.Expr) -> e.Expr:
    return expression.make() if isinstance(expression, e.Lazy) else expression

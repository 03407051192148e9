"""What a language must answer for its mistakes to be proven, and the steps that languages share.

The resolver says what a name may refer to, so its miss proves nothing. Each rule here adds the
conditions under which a miss is a mistake. In doubt, a rule finds nothing.
"""

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from typing import NamedTuple

from pathspec import GitIgnoreSpec
from tree_sitter import Node

from kodine.index.checks.findings import Focus, Kind
from kodine.index.facts import EXTENDS
from kodine.index.navigation.navigator import Navigator, able_to_use
from kodine.index.resolver.settings import upwards
from kodine.index.resolver.values import Instance, Module, Static, Value
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import CALLABLE_KINDS, Declaration
from kodine.index.syntax.parsing import read_bytes
from kodine.index.syntax.unit import STUB, SourceUnit
from kodine.workspace.system import pathnames

_MAX_SEARCHED_FILES = 300
_MAX_SUBCLASSES = 100
_GENERATED_PATH = re.compile(
    r"generated|(?:^|[/._-])(?:gen|pb|pb2|pb2_grpc|_version|[$+]types)(?:$|[/._-])", re.IGNORECASE
)


class Imported(NamedTuple):
    """The place where an import names a module."""

    node: Node
    module: str


class Shortfall(NamedTuple):
    """A member that a class must have and does not."""

    offset: int
    word: str
    """By which a `Focus` finds the place again."""
    class_name: str
    member: Declaration


class Rules:
    """The proofs for one parsed file. As it stands, it proves nothing."""

    kinds: frozenset[Kind] = frozenset()
    """The kinds of mistake that it looks for."""
    limit = ""
    """What it leaves out of those kinds, as words that can follow `Not checked:`."""
    has_unseen_globals = False
    """A name that other files leave unbound too may come from a build step or the host."""

    def __init__(
        self, navigator: Navigator, unit: SourceUnit, narrowed: Set[str] = frozenset()
    ) -> None:
        self.narrowed = narrowed
        self.navigator, self.unit = navigator, unit
        self.resolver = navigator.resolver(unit)
        self.names, self.classes = self.resolver.names, self.resolver.classes
        self.modules, self.project = self.resolver.modules, self.resolver.project
        self.layout = navigator.files.layout

    def imports(self) -> Iterable[Imported]:
        """Each module that the file imports."""
        return ()

    def is_missing(self, imported: Imported) -> bool:
        """Whether an import surely leads to nothing."""
        return False

    def is_unbound(self, name: e.Name, node: Node) -> bool:
        """Whether nothing can declare a bare name."""
        return False

    def needs_no_import(self, name: e.Name, node: Node) -> bool:
        """Whether a name may be bound although no import spells it out, as a built-in one is."""
        return False

    def lacks_export(self, module: Module, member: e.Member, node: Node) -> bool:
        """Whether a module surely has nothing of this name."""
        return False

    def lacks_member(self, receiver: Value, member: e.Member, node: Node) -> bool:
        """Whether a value surely has no such member, given that the resolver found none."""
        return False

    def refusing(self, use: e.Use, call: e.Call, node: Node) -> Sequence[Declaration]:
        """What the call may mean, if none of that takes its arguments. Otherwise nothing."""
        return ()

    def unimplemented(self, owner: Declaration) -> Iterable[Declaration]:
        """The members of its ancestors that a class must supply and does not."""
        return ()

    def is_left_to_library(self, expression: e.Expr) -> bool:
        """Whether nothing could be proven of a member or a call, so that resolving it is wasted."""
        return False

    def is_excused(self, node: Node, kind: Kind) -> bool:
        """Whether the code shows that its author expects this, by a guard or a comment."""
        return False

    def standard_import(self, name: str, node: Node) -> str:
        """The statement that imports this name from the standard library, if it is there."""
        return ""

    def shortfalls(self, focus: Focus) -> Iterator[Shortfall]:
        """What the classes in focus lack."""
        for owner in self._classes_in(focus):
            name = owner.name or owner.base_names[0].rpartition(".")[2]
            for member in self.unimplemented(owner):
                yield Shortfall(owner.offset, name, name, member)

    def dependents(self, name: str, members: Collection[str]) -> Iterable[tuple[str, str]]:
        """Where a change to these members of a class may leave one short: words with files."""
        names = [name]
        for base in names:
            for path in able_to_use(self.project.marked(base, EXTENDS), self.unit):
                unit = self.project.unit(path)
                for subclass in unit.classes_extending({base}) if unit else ():
                    yield subclass.name or base, path
                    if subclass.name and subclass.name not in names:
                        names.append(subclass.name)

    def subclasses(self, owner: Declaration) -> list[Declaration] | None:
        """At least the project's classes below this one. None if they are too many to follow."""
        found, names = list[Declaration](), [owner.name]
        for name in filter(None, names):
            for path in able_to_use(self.project.marked(name, EXTENDS), self.unit):
                unit = self.project.unit(path)
                for subclass in unit.classes_extending({name}) if unit else ():
                    lineage = self.resolver.for_unit(subclass.unit).classes.lineage(subclass)
                    if subclass not in found and any(_is_same(owner, a) for a in lineage[1:]):
                        found.append(subclass)
                        names += [subclass.name] if subclass.name not in names else []
                if len(found) > _MAX_SUBCLASSES:
                    return None
        return found

    def text(self, node: Node | None) -> str:
        return self.unit.source.text(node)

    def is_declared(self, name: e.Name) -> bool:
        """Whether a scope around the name declares or imports it, members aside."""
        scopes = self.unit.scope_at(name.offset).outwards()
        return any(name.name in scope.names for scope in scopes if scope.kind != "class")

    def library_at_root(self, expression: e.Expr) -> str | None:
        """The module of `a` in `a.b().c`, if that is imported from outside the project.

        It is empty if nothing in the file declares `a`. No file of a library is read.
        """
        root = _root_of(expression)
        if isinstance(root, e.Name):
            scopes = self.unit.scope_at(root.offset).outwards()
            named = [found for scope in scopes for found in scope.names.get(root.name, ())]
            if not named:
                return None if self.unit.scope.wildcards else ""
            root = _root_of(named[0].value) if named[0].kind == "import" else None
        if not isinstance(root, e.Import):
            return None
        module = self.modules.find(root.module, self.unit)
        if module is None or module.paths == (STUB,):
            return root.module
        return root.module if pathnames.isabs((*module.paths, module.name)[0]) else None

    def is_written(self, word: str, pattern: str) -> bool:
        """Whether a source file that holds the word matches. True if too many hold it."""
        paths = able_to_use(self.project.mentioning(word), self.unit)
        if len(paths) > _MAX_SEARCHED_FILES:
            return True
        wanted = re.compile(pattern.replace("WORD", re.escape(word)))
        texts = (self.project.text(path) for path in paths if path != self.unit.path)
        return bool(wanted.search(source_text(self.unit))) or any(map(wanted.search, texts))

    def may_appear(self, path: str) -> bool:
        """Whether a file that the index lacks is there all the same, or may come from a build.

        `path` is relative to the root, and may lack its suffix.
        """
        folder, stem = posixpath.split(path := posixpath.normpath(path))
        if path.startswith("..") or pathnames.isabs(path) or _GENERATED_PATH.search(path):
            return True
        for name in self.listing(folder):
            is_folder = os.path.isdir(pathnames.join(self.layout.root, folder, name))
            if is_folder and name == stem:
                # A folder that holds nothing but caches is what a move leaves behind.
                if set(self.listing(path)) - {"__pycache__"}:
                    return True
            elif not is_folder and (name == stem or name.startswith(f"{stem}.")):
                return True
        suffix = posixpath.splitext(self.unit.path)[1]
        return any(self._is_ignored(path + ending) for ending in ("", "/", suffix))

    def listing(self, folder: str) -> list[str]:
        """The names in a folder on disk."""
        try:
            return os.listdir(pathnames.join(self.layout.root, folder))
        except (OSError, ValueError):
            return []

    def line_of(self, node: Node, above: int = 0) -> bytes:
        """The text of its line, with so many lines above it."""
        data, start = self.unit.source.data, node.start_byte
        for _ in range(above + 1):
            start = max(data.rfind(b"\n", 0, start), 0)
        end = data.find(b"\n", node.start_byte)
        return data[start : end if end >= 0 else len(data)]

    def function_text(self, node: Node) -> str:
        """The text of the outermost function around a node, or else that of the file."""
        scopes = self.unit.scope_at(node.start_byte).outwards()
        outermost = [scope for scope in scopes if scope.kind == "function"][-1:]
        scope = outermost[0] if outermost else self.unit.scope
        return self.unit.source.between(scope.start, scope.end)

    def _is_ignored(self, path: str) -> bool:
        for folder in upwards(posixpath.dirname(path.rstrip("/"))):
            data = read_bytes(pathnames.join(self.layout.root, folder, ".gitignore"))
            lines = (data or b"").decode(errors="replace").splitlines()
            try:
                if GitIgnoreSpec.from_lines(lines).match_file(path[len(folder) :].lstrip("/")):
                    return True
            except ValueError:
                continue
        return False

    def _classes_in(self, focus: Focus) -> Iterator[Declaration]:
        """Those that are named, and those whose first line is in a span."""
        if focus.classes:
            yield from (
                owner
                for owner in self.unit.definitions()
                if owner.base_names
                and (owner.name or owner.base_names[0]).rpartition(".")[2] in focus.classes
            )
        waiting = [self.unit.scope] if focus.spans else []
        while waiting:
            scope = waiting.pop().fill()
            owner = scope.owner
            is_subclass = owner is not None and bool(owner.base_names) and scope.kind == "class"
            if owner and is_subclass and focus.touches(owner.offset, owner.offset + 1):
                yield owner
            waiting += (inner for inner in scope.children if focus.touches(inner.start, inner.end))


def class_of(value: Value) -> Declaration | None:
    """The class of an instance, or the class itself."""
    return value.of if isinstance(value, Instance | Static) else None


def source_text(unit: SourceUnit) -> str:
    return unit.source.data.decode(errors="replace")


def header_of(declaration: Declaration) -> str:
    """Its text up to the first brace that ends a line."""
    return re.split(r"\{\r?\n", text_of(declaration), maxsplit=1)[0]


def text_of(declaration: Declaration) -> str:
    """All of its text. For a declaration of a summary, this reads the file but parses nothing."""
    return declaration.unit.source.between(declaration.start, declaration.end)


def modifiers_of(declaration: Declaration) -> str:
    """What stands before its name."""
    return declaration.unit.source.between(declaration.start, declaration.offset)


def members_of(owner: Declaration) -> Iterator[Declaration]:
    """The members that are written inside a class."""
    for named in owner.scope.fill().names.values() if owner.scope else ():
        yield from (member for member in named if member.kind != "type_parameter")


def are_functions(declarations: Sequence[Declaration]) -> bool:
    """Whether there are any, and each is a function in a file that was wholly understood."""
    return bool(declarations) and all(
        found.kind in CALLABLE_KINDS and not (found.unit.is_stub or found.unit.has_error)
        for found in declarations
    )


def takes_count(function: Declaration, count: int) -> bool:
    """Whether so many arguments, given by place, can fill its parameters."""
    parameters = function.opened().parameters
    has_room = count <= len(parameters) or any(p.is_variadic for p in parameters)
    return has_room and all(p.is_optional or p.is_variadic for p in parameters[count:])


def nodes_around(node: Node) -> Iterator[Node]:
    """Its parent, and so on up to the root."""
    while node.parent is not None:
        node = node.parent
        yield node


def _is_same(first: Declaration, second: Declaration) -> bool:
    """One may come from a parsed file, and the other from its summary."""
    return (first.unit.path, first.offset) == (second.unit.path, second.offset)


def _root_of(expression: e.Expr) -> e.Expr:
    """What a chain of members and calls starts from."""
    match expression:
        case e.Member(of) | e.Call(of):
            return _root_of(of)
        case e.Lazy(make):
            return _root_of(make())
        case e.First(choices):
            return _root_of(choices[-1])
    return expression

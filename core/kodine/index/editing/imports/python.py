"""Python's import statements, and the dotted name by which one file reaches a module."""

import keyword
import posixpath
import re
import sys
from collections.abc import Iterable, Iterator, Sequence

from tree_sitter import Node

from kodine.index.editing.edits import Splice
from kodine.index.editing.imports.statements import (
    Entry,
    Imported,
    ImportList,
    comments_end,
)
from kodine.index.languages.python.modules import find_absolute, module_at
from kodine.index.languages.python.settings import mounts
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.settings import upwards
from kodine.index.syntax.binder import parts
from kodine.workspace.system import pathnames

FUTURE = "__future__"
_STATEMENTS = ("import_statement", "import_from_statement", "future_import_statement")
_MAX_LINE = 88


class PythonImports(ImportList):
    """It holds the imports inside functions and conditions too."""

    empty_body = "pass"
    joins_names = True

    def _read(self) -> Iterator[Entry]:
        for offset in self.source.occurrences("import"):
            token = self.unit.root.descendant_for_byte_range(offset, offset + len("import"))
            if token and token.parent and token.parent.type in _STATEMENTS:
                yield from self._entries(token.parent)

    def _entries(self, statement: Node) -> Iterator[Entry]:
        text = self.source.text
        module = None if statement.type == "import_statement" else statement.children[1]
        is_top_level = statement.parent == self.unit.root
        is_type = self._is_for_type_checker(statement)
        items = statement.children_by_field_name("name")
        items += [child for child in statement.children if child.type == "wildcard_import"]
        for item in items:
            name = item.child_by_field_name("name") or item
            alias = text(item.child_by_field_name("alias"))
            if module is None:
                imported = Imported(text(name), "", alias, is_type)
            else:
                imported = Imported("".join(text(module).split()), text(name), alias, is_type)
            yield Entry(imported, item, statement, module or name, is_top_level)

    def _is_for_type_checker(self, statement: Node) -> bool:
        holder = statement.parent and statement.parent.parent
        if holder is None or holder.type != "if_statement":
            return False
        return self.source.text(holder.child_by_field_name("condition")).endswith("TYPE_CHECKING")

    def add(self, imported: Imported, beside: Entry | None = None) -> None:
        if imported.is_type and beside is None:
            beside = next((entry for entry in self.entries if entry.imported.is_type), None)
            if beside is None:
                super().add(Imported("typing", "TYPE_CHECKING"))
        elif beside is None:
            # An import that runs takes the place of one for the type checker alone.
            for entry in self.entries:
                if entry.imported == imported._replace(is_type=True):
                    self.drop(entry)
        super().add(imported, beside)

    def word(self, imports: Sequence[Imported]) -> str:
        first = imports[0]
        if not first.name:
            return f"import {first.module}" + f" as {first.alias}" * bool(first.alias)
        items = [self._item(imported) for imported in imports]
        line = f"from {first.module} import {', '.join(items)}"
        if len(line) <= _MAX_LINE or len(items) == 1:
            return line
        return f"from {first.module} import (\n" + "".join(f"    {i},\n" for i in items) + ")"

    def _lines(self, imports: Iterable[Imported], beside: Node | None = None) -> list[str]:
        imports = list(imports)
        if beside is not None and self._is_for_type_checker(beside):
            return super()._lines(imports)
        lines = super()._lines(imported for imported in imports if not imported.is_type)
        if guarded := super()._lines(imported for imported in imports if imported.is_type):
            body = "\n".join(guarded).replace("\n", "\n    ")
            lines.append("\n" * bool(lines) + f"if TYPE_CHECKING:\n    {body}")
        return lines

    def _removals(self, statements: Sequence[Node]) -> list[Splice]:
        """An `if TYPE_CHECKING` that loses all its imports goes too."""
        outermost: dict[Node, None] = {}
        for statement in statements:
            block = statement.parent if self._is_for_type_checker(statement) else None
            guard = block.parent if block and set(parts(block)) <= set(statements) else None
            outermost[guard if guard and len(parts(guard)) == 2 else statement] = None
        return super()._removals(list(outermost))

    def rank(self, imported: Imported) -> int:
        if imported.module == FUTURE:
            return 0
        if imported.is_type:
            return 4
        if imported.module.partition(".")[0] in sys.stdlib_module_names:
            return 1
        return 3 if imported.module.startswith(".") else 2

    def header_end(self) -> int:
        first = next((node for node in self.unit.root.named_children if not node.is_extra), None)
        is_docstring = first is not None and re.match(r"[ru]?['\"]", self.source.text(first)[:2])
        return first.end_byte if first and is_docstring else comments_end(self.unit)

    def _line_feeds_after_imports(self) -> int:
        return 3 if re.match(rb"(?:#.*\n)*(?:@|def |class |async )", self.source.data) else 2

    def module_name(self, base: str, layout: Layout, folder: str | None = None) -> str | None:
        """How this file would name a module: relatively, if it names its own package's so.

        With `folder`, the name is for a file there that follows this one's style.
        """
        own_folder = posixpath.dirname(self.unit.path)
        folder = own_folder if folder is None else folder
        written = [entry.imported.module for entry in self.entries]
        absolute = [name for name in written if not name.startswith(".")]
        roots = [root_of(name, own_folder, layout) for name in absolute]
        name = absolute_name(base, folder, layout, [root for root in roots if root is not None])
        top = (name or "").partition(".")[0]
        own_package = sum(other.partition(".")[0] == top for other in absolute)
        if len(written) - len(absolute) > own_package or name is None:
            return relative_name(base, folder, layout) or name
        return name


def base_of(path: str) -> str:
    """A module's path with no suffix. That of a package is its folder."""
    stem = posixpath.splitext(path)[0]
    return posixpath.dirname(stem) if posixpath.basename(stem) == "__init__" else stem


def find_base(name: str, folder: str, layout: Layout) -> str | None:
    """The base of the project's module that an import in `folder` names."""
    inner = name.lstrip(".")
    if dots := len(name) - len(inner):
        for _ in range(dots - 1):
            folder = posixpath.dirname(folder)
        module = module_at(posixpath.join(folder, *inner.split(".")).rstrip("/"), layout)
    else:
        key = "python base", name, folder
        module = layout.memoize(key, lambda: find_absolute(name, folder, layout))
    is_own = module is not None and all(path in layout.paths for path in module.paths)
    return module.name if module and is_own and not pathnames.isabs(module.name) else None


def root_of(name: str, folder: str, layout: Layout) -> str | None:
    """The folder from which an absolute import of one of the project's modules starts."""
    base, tail = find_base(name, folder, layout), "/" + name.replace(".", "/")
    if base is None or not f"/{base}".endswith(tail):
        return None
    return f"/{base}".removesuffix(tail).lstrip("/")


def absolute_name(base: str, folder: str, layout: Layout, roots: Iterable[str] = ()) -> str | None:
    """The dotted name that leads from `folder` to a module. `roots` are tried first."""
    above = list(upwards(posixpath.dirname(base)))
    packages = [place for place in above if place and is_package(place, layout)]
    outside = above[above.index(packages[-1]) + 1 :] if packages else above
    names = [
        ".".join(filter(None, (package, _dotted(base, home))))
        for place in above
        for package, home in mounts(place, layout)
        if package and f"{base}/".startswith(f"{home}/")
    ]
    for root in (*(root for root in roots if root in above), *outside):
        name = _dotted(base, root)
        # A `src` folder holds packages, and is none itself.
        if not name.startswith("src.") or is_package(posixpath.join(root, "src"), layout):
            names.append(name)
    names.append(_dotted(base, ""))
    return next((n for n in names if _is_valid(n) and find_base(n, folder, layout) == base), None)


def relative_name(base: str, folder: str, layout: Layout) -> str | None:
    """None unless one package holds both the folder and the module."""
    for dots, shared in enumerate(upwards(folder), start=1):
        if f"{base}/".startswith(posixpath.join(shared, "")):
            inner = _dotted(base, shared)
            is_inside = any(is_package(place, layout) for place in upwards(shared))
            # A package with no `__init__.py` shows only in that its files import each other.
            is_inside |= bool(shared) and dots == 1 and not is_package(base, layout)
            return "." * dots + inner if is_inside and (not inner or _is_valid(inner)) else None
    return None


def split_module(name: str) -> tuple[str, str]:
    """The two names of the `from ... import ...` that imports a module. The first may be empty."""
    inner = name.lstrip(".")
    package, _, last = inner.rpartition(".")
    return "." * (len(name) - len(inner)) + package, last


def is_package(folder: str, layout: Layout) -> bool:
    return posixpath.join(folder, "__init__.py") in layout.paths


def _dotted(base: str, root: str) -> str:
    return base.removeprefix(root).strip("/").replace("/", ".")


def _is_valid(name: str) -> bool:
    return all(word.isidentifier() and not keyword.iskeyword(word) for word in name.split("."))

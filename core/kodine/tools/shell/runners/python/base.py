"""What the Python runners share: the interpreter, test files, and the test at a line."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kodine.tools.shell.runners.base import Suite, argument_for
from kodine.tools.shell.runners.enclosing import name_of, nodes_around
from kodine.tools.shell.runners.targets import Target
from kodine.tools.shell.runners.tree import Tree, has
from kodine.workspace.environments import virtual_environment
from kodine.workspace.system import pathnames
from kodine.workspace.system.programs import find_program
from kodine.workspace.system.python_layout import python_of
from kodine.workspace.text import some

TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py|tests?\.py")
LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry", "Pipfile.lock": "pipenv"}
_NAMED_FILES = 5


class PythonSuite(Suite):
    suffixes: tuple[str, ...] = (".py",)

    def is_test_file(self, file: Path) -> bool:
        return TEST_FILE.fullmatch(file.name) is not None

    def has_tests(self, owned: Sequence[Path]) -> bool:
        return bool(owned)

    def test_files(self, top: Path) -> list[Path]:
        return list(filter(self.is_test_file, self.tree.files(top, ".py")))

    def test_at(self, target: Target) -> Target | None:
        assert target.path is not None and target.line is not None
        names = []
        for node in nodes_around(self.tree, target.path, target.line):
            definition = node.child_by_field_name("definition") or node
            if node.parent and node.parent.type == "decorated_definition":
                continue
            if definition.type == "class_definition":
                names.append(name_of(definition))
            elif definition.type == "function_definition":
                # A line in `setUp` stands for its class.
                names += [name_of(definition)] * name_of(definition).startswith("test")
                break
        return replace(target, name="::".join(names)) if names else None

    def located(self, target: Target) -> Target:
        """Reads a bare `package.module.Class.test` as a file and a name, if the file exists."""
        if target.path or not re.fullmatch(r"\w+(\.\w+)+", target.name):
            return target
        parts = target.name.split(".")
        for end in range(len(parts), 0, -1):
            for top in self.import_folders():
                if (file := top.joinpath(*parts[:end]).with_suffix(".py")).is_file():
                    return replace(target, path=file, name="::".join(parts[end:]))
        return target

    def import_folders(self) -> list[Path]:
        """The folders from which the names of test modules start."""
        return [self.folder]


def project_python(tree: Tree, cwd: Path) -> list[str] | None:
    """The command for the project's own interpreter, if it has one."""
    if environment := virtual_environment(cwd, tree.root):
        return [pathnames.relpath(python_of(environment), cwd)]
    for lock, tool in LOCKS.items():
        is_locked = any(has(up, lock) for up in tree.folders_up(cwd))
        if is_locked and find_program(tool, tree.search_path):
            return [tool, "run", "python"]
    return None


def left_out(files: Sequence[Path], tree: Tree, why: str) -> list[str]:
    """The note for test files that a runner does not collect."""
    named = some([argument_for(file, tree.cwd) for file in files], _NAMED_FILES)
    return [f"Tests in {named} were not run: {why}. Give them as targets."] * bool(files)

"""Decides which of pytest, Django's runner and unittest a Python project is meant for."""

import importlib.util
import re
from pathlib import Path

from kodine.tools.shell.runners.base import Suite
from kodine.tools.shell.runners.python.base import LOCKS
from kodine.tools.shell.runners.python.pytest_runs import Pytest, settings_in
from kodine.tools.shell.runners.python.unittest_runs import Django, Unittest
from kodine.tools.shell.runners.tree import Tree, has
from kodine.workspace.environments import virtual_environment
from kodine.workspace.system.programs import find_program
from kodine.workspace.system.python_layout import LIBRARIES_PATTERN

_PROJECT_FILES = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.py", "setup.cfg", "tox.ini")
MANIFESTS = (*_PROJECT_FILES, "manage.py", "runtests.py")
_SETS_UP_DJANGO = re.compile(r"DJANGO_SETTINGS_MODULE|--ds\b|django\.setup\(|settings\.configure\(")


def detect(tree: Tree, folder: Path) -> Suite | None:
    if script := _django_script(tree, folder):
        if not _pytest_knows_django(tree, folder):
            return Django(tree, folder, script)
        if not any(has(up, *_PROJECT_FILES) for up in tree.folders_up(folder)):
            return Pytest(tree, folder)
    if folder != tree.cwd and _is_part_of_outer_project(tree, folder):
        return None
    if has(folder, *_PROJECT_FILES) or (folder == tree.cwd and _has_topmost_conftest(tree)):
        return without_manifest(tree, folder)
    return None


def without_manifest(tree: Tree, folder: Path) -> Suite:
    """pytest runs unittest's tests too, so unittest is only for what pytest cannot do."""
    pytest = Pytest(tree, folder)
    if has(folder, "conftest.py") or _settings_above(tree, folder):
        return pytest
    files = pytest.test_files(folder)
    is_unseen = all(file.name in ("test.py", "tests.py") for file in files)
    if not (is_unseen or _lacks_pytest(tree, folder)):
        return pytest
    uses_unittest = any("unittest" in tree.text(file) for file in files)
    return Unittest(tree, folder) if uses_unittest else pytest


def _is_part_of_outer_project(tree: Tree, folder: Path) -> bool:
    """Whether its tests are meant to run from a project above, though it has a project file."""
    above = [up for up in tree.folders_up(folder)[1:] if has(up, *_PROJECT_FILES)]
    if not (above and has(folder, *_PROJECT_FILES)) or has(folder, *LOCKS):
        return False
    if virtual_environment(folder, tree.root) != virtual_environment(above[0], tree.root):
        return False
    if folder.name in ("test", "tests") and not has(folder, "pyproject.toml", "setup.py"):
        return True
    outer = settings_in(tree, above[0])
    if outer is None or settings_in(tree, folder) is not None:
        return False
    listed = re.search(r"testpaths\s*[=:](.*(?:\n[ \t].*)*)", outer)
    return listed is None or folder.relative_to(above[0]).parts[0] in listed[1]


def _has_topmost_conftest(tree: Tree) -> bool:
    is_inside = any(has(up, *MANIFESTS) for up in tree.folders_up(tree.cwd))
    return has(tree.cwd, "conftest.py") and not is_inside


def _django_script(tree: Tree, folder: Path) -> Path | None:
    # A script in `tests` belongs to the project above, if there is one.
    if folder.name == "tests" and folder != tree.root and not has(folder, "manage.py"):
        return None
    for name in ("runtests.py", "tests/runtests.py", "manage.py"):
        text = tree.text(folder / name)
        if "django" in text.lower() and not (name != "manage.py" and "pytest" in text):
            return folder / name
    return None


def _settings_above(tree: Tree, folder: Path) -> list[str]:
    found = (settings_in(tree, up) for up in tree.folders_up(folder))
    return [text for text in found if text is not None]


def _pytest_knows_django(tree: Tree, folder: Path) -> bool:
    places = [*tree.folders_up(folder), folder / "tests"]
    texts = [*_settings_above(tree, folder), *(tree.text(up / "conftest.py") for up in places)]
    return any(map(_SETS_UP_DJANGO.search, texts))


def _lacks_pytest(tree: Tree, folder: Path) -> bool:
    if environment := virtual_environment(folder, tree.root):
        sites = list(environment.glob(LIBRARIES_PATTERN))
        is_closed = "include-system-site-packages = true" not in tree.text(
            environment / "pyvenv.cfg"
        )
        return bool(sites) and is_closed and not any((site / "pytest").is_dir() for site in sites)
    locks = (up / name for up in tree.folders_up(folder) for name in LOCKS)
    if locked := "".join(map(tree.text, locks)):
        return '"pytest"' not in locked
    return not (find_program("pytest", tree.search_path) or importlib.util.find_spec("pytest"))

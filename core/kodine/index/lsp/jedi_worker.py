"""Answers each position with where jedi finds its name defined. It runs no project code."""

import os
import pickle
import shutil
import sys
from pathlib import Path
from typing import Any

import jedi  # type: ignore[import-untyped]

from kodine.index.facts import DeclarationKind, Definition, Symbol
from kodine.index.navigation.answers import Place
from kodine.index.workers.child import HostPipe
from kodine.workspace import text
from kodine.workspace.system import pathnames
from kodine.workspace.system.cpu import OutOfCpuTime, cpu_time_limit

_KINDS: dict[str, DeclarationKind] = {
    "class": "class",
    "function": "function",
    "property": "method",
    "module": "module",
    "param": "parameter",
}
_SITE_SECONDS = 4


def main() -> None:
    host = HostPipe()
    root, jedi.settings.cache_directory, sites = host.receive()
    # Without an explicit environment, jedi would run the interpreter that it finds in the project.
    environment = jedi.InterpreterEnvironment()
    project = jedi.Project(root, sys_path=_import_path(Path(root)), load_unsafe_extensions=False)
    script: Any = None

    def answer(path: str, line: int, column: int) -> list[Place]:
        nonlocal script
        with cpu_time_limit(_SITE_SECONDS):
            file = Path(root, path)
            if script is None or script.path != file:
                code = text.scrub(text.decode(file.read_bytes()))
                script = jedi.Script(code, path=file, project=project, environment=environment)
            return _places(root, script, line, column)

    for site in sites:
        try:
            try:
                places = answer(*site)
            except (EOFError, pickle.UnpicklingError):
                # A worker that is stopped may leave half a file in the cache, which jedi keeps.
                shutil.rmtree(jedi.settings.cache_directory, ignore_errors=True)
                script = None
                places = answer(*site)
        except (Exception, OutOfCpuTime):
            # jedi fails in many ways on unusual code, and then it simply has no opinion.
            places, script = [], None
        host.send(places)
    host.receive()


def _places(root: str, script: Any, line: int, column: int) -> list[Place]:
    names = script.goto(line, column - 1, follow_imports=True, follow_builtin_imports=True)
    if not all(name.module_path for name in names):
        names = script.goto(line, column - 1, follow_imports=True, prefer_stubs=True)
    return [_place(root, name) for name in names if name.module_path and name.line]


def _import_path(root: Path) -> list[str]:
    """The project's own environment if it has one, and else the one that Kodine runs in."""
    places = [root / ".venv", root / "venv"]
    places += [
        Path(os.environ[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if name in os.environ
    ]
    standard = [entry for entry in sys.path if "-packages" not in entry]
    for place in places:
        # An environment that was made under WSL has the layout of Linux.
        patterns = ("lib/python*/site-packages", "Lib/site-packages")
        if installed := sorted(found for pattern in patterns for found in place.glob(pattern)):
            return [str(root / "src"), *standard, *map(str, installed)]
    return [str(root / "src"), *sys.path]


def _place(root: str, name: Any) -> Place:
    path = pathnames.realpath(name.module_path).removeprefix(pathnames.join(root, ""))
    signatures = name.get_signatures()
    signature = signatures[0].to_string() if signatures else name.get_line_code().strip()
    container = (name.full_name or "").removeprefix(name.module_name).rpartition(".")[0].strip(".")
    end = name.get_definition_end_position() or (name.line,)
    definition = Definition(
        name.name,
        container,
        _KINDS.get(name.type, "variable"),
        name.line,
        name.column + 1,
        name.line,
        end[0],
        text.shorten(signature, 200),
    )
    summary = " ".join(name.docstring(raw=True).partition("\n\n")[0].split())
    return Place(Symbol(path, definition), remark=text.shorten(summary, 300))


if __name__ == "__main__":
    main()

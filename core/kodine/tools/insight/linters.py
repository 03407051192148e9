"""Names the linters and type checkers that a project has set up, each with its command.

It runs none. Each of them runs the project's own code or plugins, and most write caches into it,
which a read-only tool must not do. `run_command` judges such a command by the user's rules.
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from kodine.index.resolver.settings import upwards
from kodine.index.syntax.parsing import read_bytes
from kodine.tools.access import Screen
from kodine.tools.base import Context
from kodine.workspace.system import pathnames

_MAX_NAMED = 8


class _Linter(NamedTuple):
    command: str
    files: str
    """A regular expression for the names of the files that are there only if it is used."""
    sections: tuple[tuple[str, str], ...] = ()
    """Shared files, each with a regular expression for what it holds if the linter is used."""


def _python(command: str, files: str) -> _Linter:
    name = command.partition(" ")[0]
    in_ini = ((file, rf"(?m)^\[{name}\b") for file in ("setup.cfg", "tox.ini"))
    return _Linter(command, files, (("pyproject.toml", rf"(?m)^\[tool\.{name}[.\]]"), *in_ini))


_WEB = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".vue", ".svelte")
_LINTERS: dict[tuple[str, ...], Sequence[_Linter]] = {
    (".py", ".pyi", ".ipynb"): (
        _python("ruff check .", r"\.?ruff\.toml"),
        _python("mypy .", r"\.?mypy\.ini"),
        _python("pyright", r"pyrightconfig\.json"),
        _python("basedpyright", ""),
        _python("ty check", r"ty\.toml"),
        _python("pyrefly check", r"pyrefly\.toml"),
        _python("flake8", r"\.flake8"),
        _python("pylint --recursive=y .", r"\.?pylintrc"),
    ),
    _WEB: (
        _Linter("npx --no-install tsc --noEmit", r"tsconfig\.json"),
        _Linter("npx --no-install vue-tsc --noEmit", "", (("package.json", r'"vue-tsc"\s*:'),)),
        _Linter("npx --no-install svelte-check", "", (("package.json", r'"svelte-check"\s*:'),)),
        _Linter(
            "npx --no-install eslint .",
            r"eslint\.config\.\w+|\.eslintrc(?:\.\w+)?",
            (("package.json", r'"eslintConfig"\s*:'),),
        ),
        _Linter("npx --no-install biome lint", r"biome\.jsonc?"),
        _Linter("npx --no-install oxlint", r"\.oxlintrc\.json"),
        _Linter("deno lint", r"deno\.jsonc?"),
    ),
    (".go",): (
        _Linter("go vet ./...", r"go\.mod"),
        _Linter("golangci-lint run", r"\.golangci\.\w+"),
    ),
    (".rs",): (
        _Linter("cargo check", r"Cargo\.toml"),
        _Linter("cargo clippy", r"\.?clippy\.toml", (("Cargo.toml", r"lints\.clippy\]"),)),
    ),
    (".java", ".kt", ".kts"): (
        _Linter("mvn -q test-compile", r"pom\.xml"),
        _Linter("gradle testClasses", r"settings\.gradle(?:\.kts)?|gradlew"),
    ),
    (".cs",): (_Linter("dotnet build", r".*\.(?:csproj|slnx?)"),),
    (".php",): (
        _Linter("vendor/bin/phpstan analyse", r"phpstan(?:\.dist)?\.neon(?:\.dist)?"),
        _Linter("vendor/bin/psalm", r"psalm\.xml(?:\.dist)?"),
    ),
    (".c", ".h", ".cc", ".cpp", ".hpp"): (_Linter("run-clang-tidy", r"\.clang-tidy"),),
}
_WRAPPERS = {"mvn": "mvnw", "gradle": "gradlew"}


def linters_note(ctx: Context, paths: Sequence[str], screen: Screen) -> str:
    """A sentence on the linters for these files, which are relative to the root. It blocks."""
    root, commands = ctx.workspace.root, list[str]()
    for suffixes, linters in _LINTERS.items():
        starts = {
            os.path.dirname(p) for p in paths if p.endswith(suffixes) and not pathnames.isabs(p)
        }
        folders = {above for start in starts for above in upwards(start)}
        configured = {folder: set(_used_in(root, folder, linters, screen)) for folder in folders}
        for linter in linters:
            for home in sorted(
                {_home(linter, start, configured) for start in starts} - {None}, key=str
            ):
                place = ctx.workspace.display(root / str(home))
                where = "" if place in ("", ".") else f" in {shlex.quote(place)}"
                commands.append(f"`{_command(linter, root / str(home))}`{where}")
    if not commands:
        return ""
    more = ", and more" if len(commands) > _MAX_NAMED else ""
    return (
        f"The project's own checkers, which were not run: {', '.join(commands[:_MAX_NAMED])}{more}."
    )


def _home(linter: _Linter, start: str, configured: dict[str, set[_Linter]]) -> str | None:
    """The nearest folder that sets it up. A module of Maven is built from the topmost one."""
    homes = [folder for folder in upwards(start) if linter in configured[folder]]
    if not homes:
        return None
    return homes[-1] if linter.command.startswith("mvn") else homes[0]


def _used_in(
    root: Path, folder: str, linters: Sequence[_Linter], screen: Screen
) -> Iterator[_Linter]:
    try:
        names = os.listdir(root / folder)
    except OSError:
        return
    for linter in linters:
        if any(re.fullmatch(linter.files, name) for name in names):
            yield linter
        for name, section in linter.sections:
            path = pathnames.realpath(root / folder / name)
            data = read_bytes(path) if name in names and screen.admits(path) else None
            if data and re.search(section, data.decode(errors="replace")):
                yield linter


def _command(linter: _Linter, home: Path) -> str:
    program, _, arguments = linter.command.partition(" ")
    if program in _WRAPPERS and (home / _WRAPPERS[program]).is_file():
        return f"./{_WRAPPERS[program]} {arguments}"
    settings = read_bytes(str(home / "tsconfig.json")) if " tsc " in linter.command else None
    # A file that only refers to other projects checks nothing by itself.
    if settings and re.search(rb'"files"\s*:\s*\[\s*\]', settings):
        return linter.command.replace("tsc", "tsc --build")
    return linter.command

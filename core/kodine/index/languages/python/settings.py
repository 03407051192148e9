"""What a Python project's build files say: where its packages lie, and how pytest is set up."""

import ast
import configparser
import shlex
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from posixpath import join, normpath, split
from typing import Any, NamedTuple

from kodine.index.resolver.layout import Layout
from kodine.index.resolver.settings import table, tables, texts, upwards

# Under `tool` in pyproject.toml, the keys that name a folder of packages.
_ROOT_KEYS = (
    ("setuptools", "packages", "find", "where"),
    ("pdm", "build", "package-dir"),
    ("maturin", "python-source"),
    ("uv", "build-backend", "module-root"),
)


class Mount(NamedTuple):
    """A folder that is imported under a package's name."""

    package: str
    """Empty for a folder whose modules are all importable by their own names."""
    folder: str


def mounts(folder: str, layout: Layout) -> list[Mount]:
    """Where the build files in a folder say that its packages lie."""

    def read() -> list[Mount]:
        written = [
            *_of_pyproject(table(_pyproject(folder, layout), "tool")),
            *_of_setup_cfg(layout.settings(join(folder, "setup.cfg"), _parse_ini)),
        ]
        if (script := join(folder, "setup.py")) in layout.paths:
            written += _of_table(layout.settings(script, _parse_package_dir))
        return [Mount(package, _inside(folder, place)) for package, place in written]

    return layout.memoize(("python mounts", folder), read)


def pytest_path(folder: str, layout: Layout) -> list[str]:
    """The folders that pytest's `pythonpath` puts before all others, for a file in `folder`."""
    home, _ = _pytest_settings(folder, layout)
    return [_inside(home, place) for place in pytest_option("pythonpath", folder, layout)]


def pytest_option(name: str, folder: str, layout: Layout) -> list[str]:
    """The words of one of pytest's options, for a file in `folder`."""
    value = _pytest_settings(folder, layout)[1].get(name)
    if isinstance(value, str):
        with suppress(ValueError):
            return shlex.split(value)
    return texts(value)


def pytest_plugins(folder: str, layout: Layout) -> list[str]:
    """The modules that the settings load as plugins, for a file in `folder`."""
    words = pytest_option("addopts", folder, layout)
    modules = [module for flag, module in pairwise(words) if flag == "-p"]
    for home in upwards(folder):
        modules += texts(table(_pyproject(home, layout), "project", "entry-points", "pytest11"))
    return modules


def _pytest_settings(folder: str, layout: Layout) -> tuple[str, dict[str, Any]]:
    """The nearest folder that configures pytest, and its options."""

    def sections(home: str) -> Iterator[dict[str, Any]]:
        yield table(layout.settings(join(home, "pytest.toml"), tomllib.loads), "pytest")
        yield table(layout.settings(join(home, "pytest.ini"), _parse_ini), "pytest")
        options = table(_pyproject(home, layout), "tool", "pytest")
        yield table(options, "ini_options") or options
        yield table(layout.settings(join(home, "tox.ini"), _parse_ini), "pytest")
        yield table(layout.settings(join(home, "setup.cfg"), _parse_ini), "tool:pytest")

    def find() -> tuple[str, dict[str, Any]]:
        found = ((home, options) for home in upwards(folder) for options in sections(home))
        return next((entry for entry in found if entry[1]), ("", {}))

    return layout.memoize(("pytest settings", folder), find)


def _pyproject(folder: str, layout: Layout) -> dict[str, Any]:
    return layout.settings(join(folder, "pyproject.toml"), tomllib.loads)


def _of_pyproject(tools: dict[str, Any]) -> Iterator[Mount]:
    yield from _of_table(table(tools, "setuptools", "package-dir"))
    for *path, key in _ROOT_KEYS:
        yield from (Mount("", place) for place in texts(table(tools, *path).get(key)))
    for entry in tables(table(tools, "poetry").get("packages")):
        package = "".join(texts(entry.get("to"))).replace("/", ".")
        yield Mount(package, "".join(texts(entry.get("from"))))
    hatch = table(tools, "hatch", "build")
    for build in (table(hatch, "targets", "wheel"), hatch):
        for place in texts(build.get("packages")):
            yield Mount(split(normpath(place))[1], place)
        if renamed := table(build, "sources"):
            for place, package in renamed.items():
                yield Mount("".join(texts(package)).strip("/").replace("/", "."), place)
        else:
            yield from (Mount("", place) for place in texts(build.get("sources")))


def _of_setup_cfg(sections: dict[str, Any]) -> Iterator[Mount]:
    for entry in table(sections, "options").get("package_dir", "").replace(",", "\n").splitlines():
        package, is_pair, place = entry.partition("=")
        if is_pair:
            yield Mount(package.strip(), place.strip())
    if place := table(sections, "options.packages.find").get("where"):
        yield Mount("", place.strip())


def _of_table(package_dir: dict[str, Any]) -> list[Mount]:
    return [Mount(name, place) for name, value in package_dir.items() for place in texts(value)]


def _inside(folder: str, place: str) -> str:
    path = normpath(join(folder, place))
    return "" if path == "." else path


def _parse_ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text, "the file")
    except configparser.Error as error:
        raise ValueError(error.message) from error
    return {name: dict(section) for name, section in parser.items()}


def _parse_package_dir(script: str) -> dict[str, object]:
    """The constant entries of `package_dir` in a setup.py, which is never run."""
    if "package_dir" not in script:
        return {}
    try:
        nodes = ast.walk(ast.parse(script, ""))
    except SyntaxError as error:
        raise ValueError(f"line {error.lineno}: {error.msg}") from error
    return {
        str(key.value): value.value
        for node in nodes
        if isinstance(node, ast.keyword) and node.arg == "package_dir"
        if isinstance(node.value, ast.Dict)
        for key, value in zip(node.value.keys, node.value.values, strict=True)
        if isinstance(key, ast.Constant) and isinstance(value, ast.Constant)
    }

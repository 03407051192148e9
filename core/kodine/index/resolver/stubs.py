"""The built-in declarations of standard libraries, and of some widely used packages."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable

from kodine.index.syntax.support import SyntaxSupport


def standard_stub(syntax: SyntaxSupport) -> Traversable:
    """The stub of a language's standard library, written in that language."""
    return files(_package(syntax)) / "library.txt"


def package_stub(syntax: SyntaxSupport, module: str) -> Traversable | None:
    """The stub that stands for an imported module, if there is one."""
    package = syntax.language.package_of(module)
    return _stubs(_package(syntax)).get(f"{package}.txt")


@cache
def stub_words(syntax: SyntaxSupport) -> frozenset[str]:
    """At least the names that any of a language's stubs declares."""
    stubs = [standard_stub(syntax), *_stubs(_package(syntax)).values()]
    return frozenset(word for stub in stubs for word in re.findall(r"\w+", stub.read_text("utf-8")))


def _package(syntax: SyntaxSupport) -> str:
    return type(syntax).__module__.rpartition(".")[0]


@cache
def _stubs(language_package: str) -> Mapping[str, Traversable]:
    folder = files(language_package) / "stubs"
    return {stub.name: stub for stub in folder.iterdir()} if folder.is_dir() else {}
